"""Each declaration as a run of terms, and the declarations that have each term."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas
from daps.library.runs import joined_runs
from daps.library.store import Column, Store
from daps.words import formulas
from daps.words.describing import Describer
from daps.words.entries import FIELD_BITS, FIELD_MASK, WHOLE, Runs, Table
from daps.words.terms import whole

# Postings of this many rows are sorted again at each edit of a file; more join the main table.
_RECENT_ROWS = 4000
_ROWS_PER_STEP = 8192


@jit
def _invert(runs: Runs, members: Array, vocabulary_size: int) -> Table:
    start = np.zeros(vocabulary_size + 2, np.int64)
    for row in members:
        for at in range(runs.start[row], runs.stop[row]):
            start[(runs.entries[at] >> FIELD_BITS) + 2] += 1
    start = start.cumsum()
    entries = np.empty(start[-1], np.int32)
    for row in members:
        for at in range(runs.start[row], runs.stop[row]):
            entry = runs.entries[at]
            entries[start[(entry >> FIELD_BITS) + 1]] = row << FIELD_BITS | entry & FIELD_MASK
            start[(entry >> FIELD_BITS) + 1] += 1
    return Table(entries, start[:-1])


class Lexicon:
    """Training has it read other docstrings for some rows, which are `rewritten`."""

    def __init__(self, store: Store, rewritten: Mapping[int, str] | None = None) -> None:
        self.store, self.rewritten = store, rewritten or {}
        # Threads can share it, since a new term gets its number in one step.
        self.numbers: dict[str, int] = defaultdict(itertools.count(formulas.RUNS).__next__)
        self._entries = Column(np.zeros(1, np.int32), 0)
        self.runs = Runs(self._entries.values, np.zeros(0, np.int64), np.zeros(0, np.int64))
        self._recent = np.zeros(0, np.int64)
        self.tables = (_invert(self.runs, self._recent, 0),) * 2
        self._lock = threading.Lock()
        self._describe = Describer(store, self.docstring, self.numbers).describe

    def __len__(self) -> int:
        return formulas.RUNS + len(self.numbers)

    def docstring(self, row: int) -> str:
        return self.rewritten[row] if row in self.rewritten else self.store.docstring(row)

    def rows_named(self, name: str) -> list[int]:
        """Visible or not."""
        term = self.numbers.get(whole(name), len(self))
        runs = [
            t.entries[t.start[term] : t.start[term + 1]]
            for t in self.tables
            if term + 1 < len(t.start)
        ]
        entries = np.concatenate([np.zeros(0, np.int32), *runs])
        members = (entries[entries & FIELD_MASK == WHOLE] >> FIELD_BITS).tolist()
        return [row for row in members if lemmas.user_name(self.store.name(row)) == name]

    def wholes(self, members: Array) -> Array:
        """The term for each row's last component, which is its first entry."""
        return self.runs.entries[self.runs.start[members]] >> FIELD_BITS

    def terms_in(self, members: Array) -> set[int]:
        entries, start, stop = self.runs
        return set((joined_runs(entries, start[members], stop[members]) >> FIELD_BITS).tolist())

    def add(self, members: Array, modules: Mapping[int, str]) -> Array:
        """Reads those of the rows that are new, and returns them. `modules` is by shard number."""
        unusable = lemmas.PLUMBING | lemmas.DEPRECATED
        members = np.compress(self.store.rows.flags[members] & unusable == 0, members)
        is_new: Array = members >= len(start := self.runs.start)
        is_new[~is_new] = start[members[~is_new]] < 0
        members = np.compress(is_new, members)
        if not len(members):
            return members
        steps = np.split(members, range(_ROWS_PER_STEP, len(members), _ROWS_PER_STEP))
        tables = [self._describe(some, modules) for some in steps]
        counts = np.concatenate([np.diff(table.start) for table in tables])
        entries = np.concatenate([table.entries for table in tables])
        self.put(members, Table(entries, lemmas.starts_of(counts)))
        return members

    def put(self, members: Array, table: Table) -> None:
        """Takes in the entries of some rows."""
        with self._lock:
            more = len(self.store) - len(self.runs.start)
            start, stop = (np.pad(part, (0, more), constant_values=-1) for part in self.runs[1:])
            bounds = len(self._entries.values) + table.start
            start[members], stop[members] = bounds[:-1], bounds[1:]
            self._entries.extend(table.entries)
            runs, main = Runs(self._entries.values, start, stop), self.tables[0]
            self._recent = np.union1d(self._recent, members)
            if len(self._recent) > _RECENT_ROWS:
                main = _invert(runs, np.flatnonzero(stop > start), len(self))
                self._recent = self._recent[:0]
            self.runs = runs
            self.tables = main, _invert(runs, self._recent, len(self))
