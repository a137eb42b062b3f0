"""Open files' imports in memory: loaded in the background, and shown to queries as views."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from daps.errors import DapsError
from daps.library.indexer import Indexer, Progress
from daps.library.lemmas import Record, name_ids, to_columns
from daps.library.packs import DamagedCache
from daps.library.snapshot import Snapshot
from daps.library.store import Store
from daps.library.unimported import with_all_imported
from daps.library.view import Header, Imported, View
from daps.rank.dense import DenseIndex
from daps.rank.devices import engine_for
from daps.rank.model import Model
from daps.server.imports import Handles, Imports, Workspace, unknown_context

_log = logging.getLogger(__name__)
_CONTEXT_SECONDS = 1800
# Lean does not say when a file is closed, and what a context sees of Mathlib takes megabytes. So
# all but the last few give that up when they have been idle for a while.
_AWAKE_CONTEXTS = 8
_AWAKE_SECONDS = 20
VIEWS = 4
# A view this close to what is wanted is moved there, rather than a new one made.
_NEAR_ROWS = 2000
_PARTIAL_LOAD_SECONDS = 2.0
# Rows that nobody reads may pile up to this many, or to this share of all.
_SPARE_ROWS, _SPARE_SHARE = 5000, 0.05
_KEY_BYTES = 8


@dataclass
class Context(Imports):
    imported: Future[Imported] = field(default_factory=Future)
    # Done once the imports have their vectors too.
    embedded: Future[None] = field(default_factory=Future)
    # Started by the first words that are asked here, and by the first search.
    read: Future[None] | None = None
    encoded: Future[None] | None = None
    # Whether `imported` and `read` were given up, to be made again when they are needed.
    is_asleep: bool = False
    # Whether its rows went with an earlier store, too.
    is_unloaded: bool = False
    # The most declarations that its file has had above a goal.
    file_size: int = 0
    # Only a team member's context has them: the rows of its file's lemmas, which it does not share.
    member_rows: dict[bytes, int] | None = None

    @property
    def is_busy(self) -> bool:
        return not all(job.done() for job in (self.embedded, self.read, self.encoded) if job)

    def asleep(self) -> Context:
        """A copy, since an HTTP port keeps the context that it opened."""
        return replace(self, imported=Future(), read=None, is_asleep=True, file_size=0)

    def module_of(self, store: Store, row: int) -> str | None:
        outlines = list(self.progress.outlines.values())
        return next((o.name for o in outlines if row in store.shard_rows.get(o.key, ())), None)


class Contexts(Handles[Context]):
    """The store and all that points into it. One thread calls it."""

    def __init__(
        self, indexer: Indexer, model: Model, device: str, earlier: Contexts | None = None
    ) -> None:
        """It takes over the handles of `earlier`, and loads their shards when they are used."""
        super().__init__(Context)
        if earlier:
            self._take_over(earlier)
        self.indexer = indexer
        self._snapshot = Snapshot(indexer.shards.folder)
        keys = {e.outline.key for e in indexer.catalog.values()} | self._recent_keys()
        self.store = self._snapshot.restore(keys)
        self._restored_rows = len(self.store)
        self.dense = None
        if model.encoder_shape:
            engine = engine_for(model, device)
            self.dense = DenseIndex(model, self.store, indexer.shards.folder, engine)
        self._views: list[View] = []
        self._file_rows: dict[bytes, int] = {}

    def _take_over(self, earlier: Contexts) -> None:
        self.workspaces, self._wide_workspaces = earlier.workspaces, earlier._wide_workspaces
        for handle, context in earlier._opened.items():
            if context.is_asleep or not context.imported.exception():
                self._opened[handle] = replace(context.asleep(), encoded=None, is_unloaded=True)
                if context.member_rows:
                    context.member_rows.clear()

    def _start(self, opened: Context, narrow: Context | None) -> None:
        self._prepare(opened, self._refresh)

    def _prepare(self, context: Context, load: Callable[[Context], Imported]) -> None:
        background = ThreadPoolExecutor(1)
        context.imported = background.submit(load, context)
        context.embedded = background.submit(self._embed, context)
        background.submit(self._save_snapshot)
        self.put_idle_to_sleep()

    def open_for_member(self, header: Header, found: Progress, beside: Context | None) -> str:
        """Of shards that are here already, with no folder. One `beside` another is its wide one."""
        context = Context(Workspace(()), header, found, is_wide=bool(beside))
        context.member_rows = beside.member_rows if beside else {}
        self._prepare(context, self._load_known)
        return self._keep(context)

    def put_idle_to_sleep(self) -> None:
        for handle, context in list(self._opened.items())[:-_AWAKE_CONTEXTS]:
            is_idle = time.monotonic() > context.used + _AWAKE_SECONDS and not context.is_busy
            if is_idle and not context.is_asleep and not context.imported.exception():
                self._opened[handle] = context.asleep()

    def get(self, handle: str) -> Context:
        context = super().get(handle)
        if context.is_unloaded:
            # The editor is patient with it once more.
            context.opened, context.is_asleep, context.is_unloaded = context.used, False, False
            self._prepare(context, self._load_known)
        elif context.is_asleep:
            context.imported.set_result(self._sight_of(context))
            context.is_asleep = False
        return context

    def is_indexing(self) -> bool:
        return any(context.is_busy for context in self._opened.values())

    def _load(self, progress: Progress) -> None:
        keys = [o.key for name, o in progress.outlines.items() if name not in progress.missing]
        self.store.load(self.indexer.shards, keys)

    def _load_known(self, context: Context) -> Imported:
        try:
            self._load(context.progress)
        except DamagedCache:
            raise unknown_context() from None
        return self._sight_of(context)

    def _refresh(self, context: Context) -> Imported:
        due = time.monotonic() + _PARTIAL_LOAD_SECONDS

        def load_if_due() -> None:
            nonlocal due
            if (began := time.monotonic()) > due:
                self._load(context.progress)
                # Loading may take a tenth of a first index's time at most.
                due = began + _PARTIAL_LOAD_SECONDS + 10 * (time.monotonic() - began)

        def index_and_load() -> None:
            context.index(self.indexer, load_if_due)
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

    def _rows_by_key(self, context: Context | None) -> dict[bytes, int]:
        """A key is taken on trust, so one member's cannot stand for another's lemma."""
        return (
            self._file_rows if not context or context.member_rows is None else context.member_rows
        )

    def learn(
        self, described: Sequence[tuple[bytes, Record]], context: Context | None = None
    ) -> None:
        """Takes in lemmas of an open file, each under the key of its content."""
        known = self._rows_by_key(context)
        if new := {key: record for key, record in described if key not in known}:
            rows = self.store.add_lemmas(to_columns(list(new.values())))
            known.update(zip(new, rows, strict=True))

    def _built_above(self, context: Context, name_id: bytes) -> list[int]:
        outline = context.progress.outlines.get(context.header.module)
        if not outline or len(name_id) != _KEY_BYTES:
            raise DapsError("`before` is an id, in a context that `is_built`", "bad_request")
        store, span = self.store, self.store.shard_rows[outline.key]
        numbers = store.rows.name_number[span.start : span.stop]
        named = span.start + np.flatnonzero(numbers == store.names.number(name_ids(name_id)))
        return store.above(span, named[0]).tolist() if len(named) else []

    def view(
        self, context: Context, keys: bytes, before: bytes = b"", taken: Collection[View] = ()
    ) -> View:
        """
        What a goal sees, given the keys of the lemmas above it or the id of its compiled
        declaration. The `taken` views stay as they are. Hold the store's lock.
        """
        known = self._rows_by_key(context)
        try:
            file = [known[keys[at : at + _KEY_BYTES]] for at in range(0, len(keys), _KEY_BYTES)]
        except KeyError:
            raise DapsError("send all of the file's lemmas", "unknown_lemmas") from None
        file = self._built_above(context, before) if before else file
        context.file_size = max(context.file_size, len(keys) // _KEY_BYTES)
        imported = self.imported(context)
        free = [view for view in self._views if view not in taken]
        view = next((view for view in free if view.imported is imported), None)
        if view is None:
            costs = [view.distance_to(imported) for view in free]
            if len(self._views) < VIEWS and min(costs, default=_NEAR_ROWS) >= _NEAR_ROWS:
                self._views.append(view := View(self.store))
            else:
                view = free[int(np.argmin(costs))]
        view.show(imported, np.array(file, np.int64))
        return view

    def _recent_keys(self) -> set[str]:
        since = time.monotonic() - _CONTEXT_SECONDS
        recent = (context for context in self._opened.values() if context.used > since)
        return {outline.key for c in recent for outline in c.progress.outlines.values()}

    def is_wasteful(self) -> bool:
        """Whether edits, rebuilds and closed projects have left too many rows without a reader."""
        # Restored rows are pages of a file, which the system can take back.
        added = len(self.store) - self._restored_rows
        spare = max(_SPARE_ROWS, _SPARE_SHARE * len(self.store))
        if added <= spare or self.is_indexing():
            return False
        spans = (self.store.shard_rows.get(key, range(0)) for key in self._recent_keys())
        needed = sum(len(span) for span in spans if span.start >= self._restored_rows)
        return added > needed + sum(c.file_size for c in self._opened.values()) + spare
