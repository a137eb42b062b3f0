"""The endpoints for one project. They read text into terms, and the service ranks as ever."""

import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import accumulate, chain
from pathlib import Path

import xxhash

from daps.errors import DapsError
from daps.library.lemmas import Record
from daps.library.modules import Import
from daps.project import Project
from daps.server.http.library import Library
from daps.server.http.numbering import Numbering
from daps.server.http.request import MAX_NEW_PREMISES, Request, read_request
from daps.server.http.web import Routes, encoded
from daps.server.protocol import Fields
from daps.server.service import Service

# Seconds to wait for the index. lean-lsp-mcp gives up after 10.
_LEAN_PATIENCE, _AGENT_PATIENCE = 20, 8
_POLL_SECONDS = 0.02
_FRESH_SECONDS = 5
# The Lean client waits for curl to exit before it reads, so more than a pipe holds would hang it.
_MAX_REPLY_BYTES = 65_000


def _key(record: Record) -> bytes:
    return xxhash.xxh3_64_digest(repr(record).encode())


def _fitting(scores: dict[str, float]) -> list[Fields]:
    found = [{"name": name, "score": float(f"{score:.4g}")} for name, score in scores.items()]
    sizes = accumulate(len(encoded(entry)) + 1 for entry in found)
    return [entry for entry, size in zip(found, sizes, strict=True) if size < _MAX_REPLY_BYTES]


class Api:
    """Requests come in threads of their own. `turn` is held for each call of the service."""

    def __init__(
        self,
        service: Service,
        turn: threading.Lock,
        project: Project,
        imports: Sequence[str],
        numbers: Path,
    ) -> None:
        self._service, self._turn, self._project, self._imports = service, turn, project, imports
        self._modules = Numbering(numbers / "modules.json")
        self._premises = Numbering(numbers / "premises.json")
        self._lock = threading.Lock()
        self._looked, self._progress = math.inf, "loading the index"
        self._library: Library | None = None
        self._background = ThreadPoolExecutor(1)
        self._looking = self._background.submit(self._look)
        self.routes: Routes = {
            "/retrieve": ("POST", self._retrieve),
            "/indexed-modules": ("GET", self._indexed_modules),
            "/indexed-premises": ("GET", self._indexed_premises),
            "/max-new-premises": ("GET", lambda _: MAX_NEW_PREMISES),
        }

    def _look(self) -> Library:
        """Brings the index up to date with the project's last build."""
        self._looked = time.monotonic()
        modules = ["Init", *(self._imports or self._project.modules() or ["Std"])]
        imports = [Import(module) for module in modules]
        params = {"search_path": list(self._project.search_path), "imports": imports}
        with self._turn:
            contexts, opened = self._service.contexts, self._service.open(params, self._looked)
            context = contexts.get(opened["context"])
        while True:
            with self._turn:
                status = self._service.status(opened, self._looked)
            if status and not status["imports"]["progress"]:
                break
            self._progress = status["imports"]["progress"] if status else self._progress
            time.sleep(_POLL_SECONDS)
        known = self._library
        if not known or (known.contexts, known.outlines) != (contexts, context.progress.outlines):
            known = self._library = Library(contexts, context, self._modules, self._premises)
        return known

    def _ready(self, age: float, patience: float, stale_after: float | None = None) -> Library:
        """
        The project as it was built at most `age` seconds ago or, if that is not to be had in
        `stale_after` seconds, as it was last seen.
        """
        with self._lock:
            known = self._library
            if known and known.contexts is not self._service.contexts:
                # The service has freed its memory.
                known, self._library, age = None, None, 0
            has_failed = self._looking.done() and self._looking.exception()
            if has_failed or self._looked < time.monotonic() - age:
                # Until it starts, this look is as fresh as any later request could want.
                self._looked = math.inf
                self._looking = self._background.submit(self._look)
            looking = self._looking
        if known and stale_after is not None:
            wait([looking], stale_after)
            return looking.result() if looking.done() and not looking.exception() else known
        try:
            return looking.result(patience)
        except TimeoutError:
            message = f"the index is not ready ({self._progress}). Try again"
            raise DapsError(message, "not_ready") from None

    def _indexed_modules(self, _: Fields) -> list[str]:
        # A Lean process asks once, at its first query: the moment at which the tactic looks too.
        library = self._ready(0, _LEAN_PATIENCE)
        with self._lock:
            return self._modules.listing(library.outlines)

    def _indexed_premises(self, _: Fields) -> list[str]:
        library = self._ready(0, _LEAN_PATIENCE)
        with self._lock:
            return self._premises.listing(library.vocabulary.public_names())

    def _rank(self, library: Library, request: Request) -> dict[str, float]:
        reader = library.reader(request.scope)
        goal, records = reader.read(request.state, request.declared)
        rows = library.vocabulary.rows_named(request.declared)
        context = library.narrowed(reader, tuple(rows[reader.imported.state[rows] > 0].tolist()))
        keys, contexts = [_key(record) for record in records], library.contexts
        with self._turn, contexts.store.lock:
            if contexts is not self._service.contexts:
                raise DapsError("the index is being loaded anew. Try again", "not_ready")
            contexts.learn(list(zip(keys, records, strict=True)))
            ranking = self._service.rank(context, {"goal": goal, "file": b"".join(keys)})
            page, _ = ranking.page(0, request.wanted)
        scores: dict[str, float] = {}
        # Modules that no file imports together may declare the same name.
        for suggestion in page:
            scores.setdefault(suggestion.name, suggestion.score)
        return scores

    def _retrieve(self, body: Fields) -> list[Fields]:
        request = read_request(body)
        if not request.wanted:
            return []
        entries = chain(request.scope.modules or (), request.scope.premises or ())
        if any(isinstance(entry, int) for entry in entries):
            # It has had a list, and its imports are still as they were then.
            library = self._ready(math.inf, _LEAN_PATIENCE, stale_after=0)
        else:
            library = self._ready(_FRESH_SECONDS, _AGENT_PATIENCE, stale_after=1)
        with self._lock:
            return _fitting(self._rank(library, request))
