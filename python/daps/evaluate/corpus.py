"""A project's theorems as goals: each sees only its past, and its proof's premises are labels."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from daps.client import Client
from daps.jit import Array
from daps.library import lemmas
from daps.library.indexer import Indexer, Progress
from daps.library.modules import Outline
from daps.library.packs import DamagedCache
from daps.library.shards import Shards
from daps.library.store import Store
from daps.library.view import Header, Imported, View
from daps.rank.search import citations

SPLITS = ("held-out", "validation", "train")


def split_of(module: str) -> str:
    return SPLITS[min(zlib.crc32(module.encode()) % 10, 2)]


class Goal(NamedTuple):
    module: str
    row: int
    statement: bytes
    labels: Array


class Corpus:
    """Indexed modules, loaded into a store of their own."""

    def __init__(self, shards: Shards, outlines: dict[str, Outline]) -> None:
        self.shards, self.outlines = shards, outlines
        self.store = Store()
        self.store.load(shards, [outline.key for outline in outlines.values()])
        self.view = View(self.store)

    @classmethod
    def of_project(cls, client: Client, prefixes: Sequence[str] = ()) -> "Corpus":
        """A project's own modules, or those under `prefixes`, with all that they import."""
        modules = client.project.modules(prefixes)
        client.index(modules)
        indexer = Indexer(client.home)

        def load() -> "Corpus":
            indexer.refresh(client.project.search_path, modules, progress := Progress())
            return cls(indexer.shards, progress.outlines)

        try:
            return load()
        except DamagedCache:
            indexer.forget()
            return load()

    def usable_theorems(self) -> int:
        unusable = lemmas.DEPRECATED | lemmas.INSTANCE | lemmas.PLUMBING | lemmas.LOGIC
        return int(np.count_nonzero(self.store.rows.flags & unusable == 0))

    def written(self, module: str) -> Array:
        """The rows of a module's theorems whose proofs someone wrote: one a command."""
        span = self.store.shard_rows[self.outlines[module].key]
        flags = self.store.rows.flags[span.start : span.stop]
        excluded = lemmas.DEPRECATED | lemmas.INSTANCE | lemmas.PLUMBING
        return span.start + np.flatnonzero(flags & (lemmas.WRITTEN | excluded) == lemmas.WRITTEN)

    def goals(
        self, module: str, rows: Array | None = None, scratch: bool = False
    ) -> Iterator[Goal]:
        """
        Yields the goals that have labels, with `view` showing what each can see. With `scratch`,
        a goal stands alone in a new file, which imports its past as `import Mathlib` would.
        """
        store, outline = self.store, self.outlines[module]
        rows = self.written(module) if rows is None else rows
        if not len(rows):
            return
        span = store.shard_rows[outline.key]
        own, commands = np.arange(span.start, span.stop), store.commands[span.start : span.stop]
        header = Header(module, outline.is_module, outline.imports)
        imported = Imported(store, header, self.outlines)
        for row in rows.tolist():
            earlier = own[commands < store.commands[row]]
            if scratch:
                self.view.show(imported.flattened(store, earlier), own[:0])
            else:
                self.view.show(imported, earlier)
            labels = citations(store.rows, self.view.seen, np.array([row])).premises
            if len(labels):
                start, stop = store.rows.statement_start[row : row + 2]
                yield Goal(module, row, store.rows.statement[start:stop].tobytes(), labels)
