"""A project's modules as they were built at one time, and each caller's part of them."""

import copy
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache

import numpy as np

from daps.library.modules import SearchPath
from daps.library.view import HIDDEN, Imported
from daps.reading.declarations import Reader
from daps.reading.vocabulary import Vocabulary
from daps.server.contexts import Context, Contexts
from daps.server.http.numbering import Numbering
from daps.server.http.request import Scope
from daps.server.http.sight import imported_by

_SCOPES = 8


class Library:
    def __init__(
        self, contexts: Contexts, context: Context, modules: Numbering, premises: Numbering
    ) -> None:
        self.contexts, self.context = contexts, context
        self.outlines = context.progress.outlines
        self._modules, self._premises = modules, premises
        search_path, catalog = SearchPath(context.workspace.folders), contexts.indexer.catalog
        signatures = [catalog[search_path.olean(module)].signatures for module in self.outlines]
        self._whole = context.imported.result().flattened(contexts.store, np.zeros(0, np.int64))
        self.vocabulary = Vocabulary(contexts.store, self._whole, self.outlines, signatures)
        self.reader = lru_cache(_SCOPES)(self._reader)
        self.narrowed = lru_cache(_SCOPES)(self._narrowed)

    def _imported(self, scope: Scope) -> Imported:
        if scope.modules is None and scope.premises is None:
            return self._whole
        store = self.contexts.store
        modules, opened = map(self._modules.named, (scope.modules or (), scope.opened))
        with store.lock:
            imported = imported_by(store, self.outlines, modules, scope.is_module, opened)
        if scope.premises:
            rows = self.vocabulary.rows_named(self._premises.named(scope.premises))
            return imported.flattened(store, rows)
        return imported

    def _reader(self, scope: Scope) -> Reader:
        return Reader(self.vocabulary, self._imported(scope))

    def _narrowed(self, reader: Reader, restated: tuple[int, ...]) -> Context:
        """A context that sees what `reader` does, less the rows that the caller has sent anew."""
        imported = copy.copy(reader.imported)
        imported.state = imported.state.copy()
        imported.state[list(restated)] = HIDDEN
        ready: Future[Imported] = Future()
        ready.set_result(imported)
        return replace(self.context, imported=ready)
