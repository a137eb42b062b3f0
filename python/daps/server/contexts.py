"""Open files' imports: brought up to date in the background, and shown to queries as views."""

import logging
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from daps.blueprint.live import LiveBlueprint
from daps.errors import DapsError
from daps.library.indexer import Indexer, Progress
from daps.library.lemmas import Record, name_ids, to_columns
from daps.library.snapshot import Snapshot
from daps.library.store import Store
from daps.library.unimported import importable_modules, with_all_imported
from daps.library.view import Header, Imported, View
from daps.model.devices import engine_for
from daps.rank.dense import DenseIndex
from daps.rank.model import Model

_log = logging.getLogger(__name__)
_MAX_CONTEXTS = 128
_CONTEXT_SECONDS = 1800
# Lean does not say when a file is closed, and what a context sees of Mathlib takes megabytes. So
# all but the last few give that up when they have been idle for a while.
_AWAKE_CONTEXTS = 8
_AWAKE_SECONDS = 20
_VIEWS = 4
# A view this close to what is wanted is moved there, rather than a new one made.
_NEAR_ROWS = 2000
_PARTIAL_LOAD_SECONDS = 2.0
_SPARE_ROWS = 100_000
_KEY_BYTES = 8


@dataclass
class Workspace:
    """A search path. One refresh at a time may read its modules, beside those of other projects."""

    folders: tuple[str, ...]
    reading: threading.Lock = field(default_factory=threading.Lock)
    # Of the refresh that is reading, or last was.
    progress: Progress = field(default_factory=Progress)


@dataclass
class Context:
    """The imports of one Lean process, as they were on disk when it first asked."""

    workspace: Workspace
    header: Header
    progress: Progress = field(default_factory=Progress)
    imported: Future[Imported] = field(default_factory=Future)
    # Done once the imports have their vectors too.
    embedded: Future[None] = field(default_factory=Future)
    opened: float = field(default_factory=time.monotonic)
    used: float = field(default_factory=time.monotonic)
    # Whether it also sees every built module that the file could import.
    is_wide: bool = False
    # Whether the file's own compiled module is indexed too.
    is_built: bool = False
    # Of the folder that Lean runs in, which may have none.
    blueprint: LiveBlueprint | None = None
    # Started by the first words that are asked here, and by the first search.
    read: Future[None] | None = None
    encoded: Future[None] | None = None
    # Whether `imported` and `read` were given up, to be made again when they are needed.
    is_asleep: bool = False

    @property
    def is_busy(self) -> bool:
        return not all(job.done() for job in (self.embedded, self.read, self.encoded) if job)

    def module_of(self, store: Store, row: int) -> str | None:
        outlines = list(self.progress.outlines.values())
        return next((o.name for o in outlines if row in store.shard_rows.get(o.key, ())), None)


class Contexts:
    """The store and all that points into it. One thread calls it."""

    def __init__(self, indexer: Indexer, model: Model, device: str) -> None:
        self.indexer = indexer
        self._snapshot = Snapshot(indexer.shards.folder)
        self.store = self._snapshot.restore({e.outline.key for e in indexer.catalog.values()})
        self._restored_rows = len(self.store)
        self.dense = None
        if model.encoder_shape:
            engine = engine_for(model, device)
            self.dense = DenseIndex(model, self.store, indexer.shards.folder, engine)
        self.workspaces: WeakValueDictionary[tuple[str, ...], Workspace] = WeakValueDictionary()
        self._wide_workspaces = self.workspaces.copy()
        self._blueprints: WeakValueDictionary[str, LiveBlueprint] = WeakValueDictionary()
        self._contexts: OrderedDict[str, Context] = OrderedDict()
        self._views: list[View] = []
        self._file_rows: dict[bytes, int] = {}

    def open(
        self, folders: tuple[str, ...], header: Header, is_built: bool = False, root: str = ""
    ) -> str:
        workspace = self.workspaces.setdefault(folders, Workspace(folders))
        blueprint = self._blueprints.setdefault(root, LiveBlueprint(Path(root))) if root else None
        handle = secrets.token_hex(8)
        self._start(handle, Context(workspace, header, is_built=is_built, blueprint=blueprint))
        return handle

    def widened(self, handle: str) -> Context:
        """The wide context beside this one. Its index is started by the first call."""
        narrow = self.get(handle)
        if f"{handle}+" not in self._contexts:
            # With a lock of its own, so that no file queues behind modules that nobody imports.
            folders = narrow.workspace.folders
            workspace = self._wide_workspaces.setdefault(folders, Workspace(folders))
            self._start(f"{handle}+", Context(workspace, narrow.header, is_wide=True))
        return self.get(f"{handle}+")

    def _start(self, handle: str, context: Context) -> None:
        background = ThreadPoolExecutor(1)
        context.imported = background.submit(self._refresh, context)
        context.embedded = background.submit(self._embed, context)
        background.submit(self._save_snapshot)
        self._contexts[handle] = context
        if len(self._contexts) > _MAX_CONTEXTS:
            self._contexts.popitem(last=False)
        self.put_idle_to_sleep()

    def put_idle_to_sleep(self) -> None:
        for handle, context in list(self._contexts.items())[:-_AWAKE_CONTEXTS]:
            is_idle = time.monotonic() > context.used + _AWAKE_SECONDS and not context.is_busy
            if is_idle and not context.is_asleep and not context.imported.exception():
                # A copy, since an HTTP port keeps the context that it opened.
                asleep = replace(context, imported=Future(), read=None, is_asleep=True)
                self._contexts[handle] = asleep

    def get(self, handle: str) -> Context:
        if handle not in self._contexts:
            raise DapsError("open the imports again", "unknown_context")
        self._contexts.move_to_end(handle)
        context = self._contexts[handle]
        context.used = time.monotonic()
        if context.is_asleep:
            context.imported.set_result(self._sight_of(context))
            context.is_asleep = False
        return context

    def is_indexing(self) -> bool:
        return any(context.is_busy for context in self._contexts.values())

    def _load(self, progress: Progress) -> None:
        keys = [o.key for name, o in progress.outlines.items() if name not in progress.missing]
        self.store.load(self.indexer.shards, keys)

    def _index(self, context: Context) -> None:
        workspace, roots = context.workspace, [edge.module for edge in context.header.imports]
        roots += [context.header.module] * context.is_built
        if context.is_wide:
            roots += importable_modules(workspace.folders)
        # A file whose imports are all indexed does not queue behind another's first index.
        elif workspace.reading.locked() and self.indexer.recall(
            workspace.folders, roots, context.progress
        ):
            return
        with workspace.reading:
            progress = context.progress = workspace.progress = Progress()
            started = time.monotonic()
            due = started + _PARTIAL_LOAD_SECONDS

            def load_if_due() -> None:
                nonlocal due
                if (began := time.monotonic()) > due:
                    self._load(progress)
                    # Loading may take a tenth of a first index's time at most.
                    due = began + _PARTIAL_LOAD_SECONDS + 10 * (time.monotonic() - began)

            self.indexer.refresh(workspace.folders, roots, progress, load_if_due, context.is_wide)
        if progress.extracted_modules:
            seconds = time.monotonic() - started
            _log.info("indexed %d modules in %.1f s", progress.extracted_modules, seconds)

    def _refresh(self, context: Context) -> Imported:
        def index_and_load() -> None:
            self._index(context)
            self._load(context.progress)

        self.indexer.healing(index_and_load)
        return self._sight_of(context)

    def _sight_of(self, context: Context) -> Imported:
        header, outlines = context.header, context.progress.outlines
        if context.is_wide:
            header, outlines = with_all_imported(header, outlines)
        with self.store.lock:
            return Imported(self.store, header, outlines)

    def _embed(self, context: Context) -> None:
        context.imported.result()
        if self.dense:
            self.dense.load([outline.key for outline in context.progress.outlines.values()])

    def _save_snapshot(self) -> None:
        try:
            self._snapshot.save(self.store)
        except OSError as error:
            _log.warning("the next start will be slower: no snapshot was saved (%s)", error)

    def imported(self, context: Context) -> Imported:
        """All that a context imports or, while it is being indexed, what is loaded of that."""
        if context.imported.done():
            return context.imported.result()
        outlines = context.workspace.progress.outlines | context.progress.outlines
        return Imported(self.store, context.header, outlines)

    def learn(self, described: Sequence[tuple[bytes, Record]]) -> None:
        """Takes in lemmas of an open file, each under the key of its content."""
        if new := {key: record for key, record in described if key not in self._file_rows}:
            rows = self.store.add_lemmas(to_columns(list(new.values())))
            self._file_rows.update(zip(new, rows, strict=True))

    def _built_above(self, context: Context, name_id: bytes) -> list[int]:
        outline = context.progress.outlines.get(context.header.module)
        if not outline or len(name_id) != _KEY_BYTES:
            raise DapsError("`before` is an id, in a context that `is_built`", "bad_request")
        store, span = self.store, self.store.shard_rows[outline.key]
        numbers = store.rows.name_number[span.start : span.stop]
        named = span.start + np.flatnonzero(numbers == store.names.number(name_ids(name_id)))
        return store.above(span, named[0]).tolist() if len(named) else []

    def view(self, context: Context, keys: bytes, before: bytes = b"") -> View:
        """
        What a goal sees, given the keys of the lemmas above it or the id of its compiled
        declaration. Hold the store's lock.
        """
        try:
            file = [
                self._file_rows[keys[at : at + _KEY_BYTES]]
                for at in range(0, len(keys), _KEY_BYTES)
            ]
        except KeyError:
            raise DapsError("send all of the file's lemmas", "unknown_lemmas") from None
        file = self._built_above(context, before) if before else file
        imported = self.imported(context)
        view = next((view for view in self._views if view.imported is imported), None)
        if view is None:
            costs = [view.distance_to(imported) for view in self._views]
            if len(costs) < _VIEWS and min(costs, default=_NEAR_ROWS) >= _NEAR_ROWS:
                self._views.append(view := View(self.store))
            else:
                view = self._views[int(np.argmin(costs))]
        view.show(imported, np.array(file, np.int64))
        return view

    def is_mostly_unused(self) -> bool:
        """Whether edits, rebuilds and closed projects have left most rows without a reader."""
        if self.is_indexing():
            return False
        since = time.monotonic() - _CONTEXT_SECONDS
        recent = (context for context in self._contexts.values() if context.used > since)
        keys = {outline.key for c in recent for outline in c.progress.outlines.values()}
        spans = (self.store.shard_rows.get(key, range(0)) for key in keys)
        # Restored rows are pages of a file, which the system can take back.
        needed = sum(len(span) for span in spans if span.start >= self._restored_rows)
        return len(self.store) - self._restored_rows > 2 * needed + _SPARE_ROWS
