"""A project's theorems as goals: each sees only its past, and its proof's premises are labels."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from daps.client import Client
from daps.jit import Array
from daps.library import lemmas
from daps.library.indexer import Indexer, Progress
from daps.library.modules import Import, Outline
from daps.library.shards import Shards
from daps.library.store import Store
from daps.library.view import Header, Imported, View
from daps.rank.analogy import tree_of
from daps.rank.dense import DenseIndex
from daps.rank.devices import engine_for
from daps.rank.model import Model
from daps.rank.ranker import goal_tree
from daps.rank.search import citations
from daps.words.meanings import Meanings
from daps.words.searcher import Searcher
from daps.words.sentences import SentenceEncoder

SPLITS = ("held-out", "validation", "train")


def split_of(module: str) -> str:
    return SPLITS[min(zlib.crc32(module.encode()) % 10, 2)]


def shuffled(name: str) -> int:
    """A sort key for a fixed pseudo-random order."""
    return zlib.crc32(name[::-1].encode())


class Goal(NamedTuple):
    module: str
    row: int
    tree: Array
    labels: Array
    # Which step of the proof it is the goal of, or None for the statement.
    step: int | None = None


class Step(NamedTuple):
    """A tactic of a proof: the goal before it, and the constants that it names."""

    theorem: str
    # 0 for a proof's first tactic, whose goal is the statement.
    number: int
    goal: bytes
    named: Sequence[str]


class Corpus:
    """Indexed modules, loaded into a store of their own."""

    def __init__(self, shards: Shards, outlines: dict[str, Outline]) -> None:
        self.shards, self.outlines = shards, outlines
        self.store = Store()
        self.store.load(shards, [outline.key for outline in outlines.values()])
        self.view = View(self.store)

    @classmethod
    def of_project(cls, client: Client, prefixes: Sequence[str] = ()) -> Corpus:
        """A project's own modules, or those under `prefixes`, with all that they import."""
        return cls.of_modules(client, client.project.modules(prefixes))

    @classmethod
    def of_modules(cls, client: Client, modules: Sequence[str]) -> Corpus:
        client.index(modules)
        indexer = Indexer(client.home)

        def load() -> Corpus:
            indexer.refresh(client.project.search_path, modules, progress := Progress())
            return cls(indexer.shards, progress.outlines)

        return indexer.healing(load)

    def dense_index(self, model: Model, device: str = "auto") -> DenseIndex | None:
        """The vectors of all rows, if the model has an encoder."""
        if not model.encoder_shape:
            return None
        dense = DenseIndex(model, self.store, self.shards.folder, engine_for(model, device))
        dense.load(list(self.store.shard_rows))
        return dense

    def searcher(
        self,
        model: Model,
        sentences: SentenceEncoder | None = None,
        rewritten: Mapping[int, str] | None = None,
    ) -> Searcher:
        """One that has read every module."""
        searcher, cache = Searcher(self.store, model, rewritten), self.shards.folder
        searcher.load(self.outlines, cache if rewritten is None else None)
        if sentences:
            searcher.meanings = Meanings(searcher.lexicon, sentences, cache)
            searcher.meanings.load(list(self.store.shard_rows))
        return searcher

    def view_of_all(self) -> View:
        """What a file sees that imports every module."""
        self.view.show(self._all_imported, np.zeros(0, np.int64))
        return self.view

    @cached_property
    def _all_imported(self) -> Imported:
        header = Header("", False, [Import(module) for module in self.outlines])
        return Imported(self.store, header, self.outlines)

    def usable_theorems(self) -> int:
        unusable = lemmas.DEPRECATED | lemmas.INSTANCE | lemmas.PLUMBING | lemmas.LOGIC
        unusable |= lemmas.DEFINITION
        return int(np.count_nonzero(self.store.rows.flags & unusable == 0))

    def written(self, module: str) -> Array:
        """The rows of a module's theorems whose proofs someone wrote: one a command."""
        span = self.store.shard_rows[self.outlines[module].key]
        flags = self.store.rows.flags[span.start : span.stop]
        excluded = lemmas.DEPRECATED | lemmas.INSTANCE | lemmas.PLUMBING
        return span.start + np.flatnonzero(flags & (lemmas.WRITTEN | excluded) == lemmas.WRITTEN)

    @cached_property
    def number_of_name(self) -> dict[str, int]:
        numbers = self.store.rows.name_number.tolist()
        return {self.store.name(row): number for row, number in enumerate(numbers)}

    def _visit(self, module: str, rows: Array, scratch: bool = False) -> Iterator[int]:
        """
        Yields each row with `view` showing its past. With `scratch`, it stands alone in a new file,
        which imports its past as `import Mathlib` would.
        """
        if not len(rows):
            return
        store, outline = self.store, self.outlines[module]
        span = store.shard_rows[outline.key]
        header = Header(module, outline.is_module, outline.imports)
        imported = Imported(store, header, self.outlines)
        for row in rows.tolist():
            earlier = store.above(span, row)
            if scratch:
                self.view.show(imported.flattened(store, earlier), earlier[:0])
            else:
                self.view.show(imported, earlier)
            yield row

    def statements(self, module: str, rows: Array, scratch: bool = False) -> Iterator[Goal]:
        """Yields the theorems' statements, with `view` showing what each can see."""
        table = self.store.rows
        for row in self._visit(module, rows, scratch):
            labels = citations(table, self.view.seen, np.array([row])).premises
            yield Goal(module, row, tree_of(table.statement, table.statement_start, row), labels)

    def goals(self, module: str, rows: Array, scratch: bool = False) -> Iterator[Goal]:
        """Those of the `statements` that have labels."""
        return (goal for goal in self.statements(module, rows, scratch) if len(goal.labels))

    def step_goals(self, module: str, steps: Sequence[Step]) -> Iterator[Goal]:
        """Likewise for steps, whose labels are the premises that they name."""
        by_name: dict[str, list[Step]] = {}
        for step in steps:
            by_name.setdefault(step.theorem, []).append(step)
        rows = self.store.shard_rows[self.outlines[module].key] if steps else ()
        with_steps = np.array([row for row in rows if self.store.name(row) in by_name], np.int64)
        for row in self._visit(module, with_steps):
            for step in by_name[self.store.name(row)]:
                numbers = [self.number_of_name.get(name, 0) for name in step.named]
                labels = np.unique(self.view.seen.premise_named[numbers]).astype(np.int64)
                if (labels >= 0).any():
                    yield Goal(module, row, goal_tree(step.goal), labels[labels >= 0], step.number)
