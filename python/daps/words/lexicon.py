"""Each declaration as a run of terms, and the declarations that have each term."""

import itertools
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas, terms
from daps.library.postings import Postings, Rows
from daps.library.runs import joined_runs
from daps.library.store import Column, Store
from daps.library.terms import SYMBOL, TYPE
from daps.rank.analogy import tree_of
from daps.rank.unfolding import rows_defining
from daps.words import formulas
from daps.words.terms import BOLD, first_sentence, pieces, terms_of, whole

# Where a term stands. WHOLE is a name's last component in one piece. TITLE is a docstring's bold
# words, and LEAD its first sentence. For a definition, CONCLUSION and CONTEXT are of its body.
NAME, SPACE, WHOLE, TITLE, LEAD, DOC, CONCLUSION, CONTEXT, MODULE, FORMULA = range(10)
FIELDS = 10
# An entry is a term's number, or in postings a row, above the field.
FIELD_BITS = 4
FIELD_MASK = 15
_DOCSTRING_CHARACTERS = 600
_MAX_CONSTANTS = 24
_NUMERALS = ("zero", "one", "two", "three", "four")
# Postings of this many rows are sorted again at each edit of a file; more join the main table.
_RECENT_ROWS = 4000
_ROWS_PER_STEP = 8192
_MATCHER = re.compile(r"\.match_\d")
_GENERATED = re.compile(
    r"\.(?:rec|recOn|casesOn|b?recOn|below|ndrec|ndrecOn|ctorIdx|toCtorIdx|ctorElim|ctorElimType"
    r"|noConfusionType|elim|mk|rec_\d+|below_\d+|brecOn_\d+)$"
)


class Runs(NamedTuple):
    """The entries of each row. A row that is not to be found has none."""

    entries: Array
    start: Array
    stop: Array


class Table(NamedTuple):
    """The entries of each term."""

    entries: Array
    start: Array


@jit
def _constants(rows: Rows, postings: Postings, members: Array) -> tuple[Array, Array]:
    """
    The definitions in each row's term, as entries, and -1 after them. A small numeral is the row
    after the last plus its value. Syntax and other tactic code has -2 first.
    Also each symbol that was met, with its row.
    """
    found = np.full((len(members), _MAX_CONSTANTS), -1, np.int64)
    defined = {np.int64(0): np.int64(-1)}
    for place, row in enumerate(members):
        tree = tree_of(rows.statement, rows.statement_start, row)
        root, count, out = terms.conclusion_of(tree, 0), 0, found[place]
        for step in range(len(tree)):
            node = (root + step) % len(tree)
            for symbol in (tree[node, SYMBOL], tree[node, TYPE]):
                if symbol not in defined:
                    defined[symbol], value = np.int64(-1), symbol >> 4 & 0xFFFFFFFF
                    if symbol & terms.TAG_MASK == terms.LITERAL:
                        if value < len(_NUMERALS):
                            defined[symbol] = len(rows.flags) + value
                    elif terms.is_constant(symbol):
                        for other in rows_defining(rows, postings, symbol)[:1]:
                            defined[symbol] = other
                constant = defined[symbol]
                if 0 <= constant < len(rows.flags) and rows.flags[constant] & lemmas.PLUMBING:
                    if step == 0 and rows.flags[row] & lemmas.DEFINITION:
                        out[0], count = -2, _MAX_CONSTANTS
                elif constant >= 0 and count < _MAX_CONSTANTS:
                    earlier = 0
                    while earlier < count and out[earlier] >> FIELD_BITS != constant:
                        earlier += 1
                    if earlier == count:
                        out[count] = constant << FIELD_BITS | (CONCLUSION + (node < root))
                        count += 1
    met = np.empty((len(defined), 2), np.int64)
    for place, symbol in enumerate(defined):
        met[place] = symbol, defined[symbol]
    return found, met


@jit
def _join(
    own: Table, constants: Array, spelled: Table, forms: Array, vocabulary_size: int
) -> Table:
    """Each row's own entries, once each the terms of its constants' names, and its `forms`."""
    room = len(own.entries) + np.count_nonzero(forms >= 0)
    for entry in constants.ravel():
        if entry >= 0:
            room += spelled.start[(entry >> FIELD_BITS) + 1] - spelled.start[entry >> FIELD_BITS]
    entries, start = np.empty(room, np.int32), np.zeros(len(constants) + 1, np.int64)
    count, last_row = 0, np.full(vocabulary_size, -1, np.int64)
    for row in range(len(constants)):
        for at in range(own.start[row], own.start[row + 1]):
            entries[count] = own.entries[at]
            count += 1
        for entry in constants[row]:
            constant = entry >> FIELD_BITS
            for at in range(spelled.start[constant], spelled.start[constant + 1] * (entry >= 0)):
                term = spelled.entries[at] >> FIELD_BITS
                if last_row[term] != row:
                    last_row[term], entries[count] = row, term << FIELD_BITS | entry & FIELD_MASK
                    count += 1
        for term in forms[row]:
            if term >= 0 and last_row[term] != row:
                last_row[term], entries[count] = row, term << FIELD_BITS | FORMULA
                count += 1
        start[row + 1] = count
    return Table(entries[:count], start)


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


def _table(runs: list[list[int]]) -> Table:
    entries = np.fromiter(itertools.chain.from_iterable(runs), np.int32)
    return Table(entries, lemmas.starts_of(np.array([len(run) for run in runs], np.int64)))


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
        self._of_name = lru_cache(1 << 16)(lambda name, field: self._tag(pieces(name), field))

    def __len__(self) -> int:
        return formulas.RUNS + len(self.numbers)

    def _tag(self, found: Iterable[str], field: int) -> list[int]:
        return [self.numbers[term] << FIELD_BITS | field for term in found]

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

    def _name_entries(self, row: int) -> list[int]:
        space, _, last = lemmas.user_name(self.store.name(row)).rpartition(".")
        in_one = self._tag([whole(last)], WHOLE)
        return in_one + self._of_name(last, NAME) + self._of_name(space, SPACE)

    def _of_fields(self, row: int) -> str:
        """The names and docstrings of a structure's fields, which follow it in its command."""
        store, said = self.store, []
        prefix, shard, commands = f"{store.name(row)}.", store.rows.shard, store.commands
        for other in range(row + 1, min(row + 40, len(shard)) if shard[row] else 0):
            if shard[other] != shard[row] or commands[other] != commands[row]:
                break
            if store.name(other).startswith(prefix) and (docstring := self.docstring(other)):
                said.append(f"{store.name(other).removeprefix(prefix)} {docstring[:120]}")
        return " ".join(said)

    def _own_entries(self, row: int, module: str) -> list[int]:
        entries = self._name_entries(row) + self._of_name(module.partition(".")[2], MODULE)
        if text := self.docstring(row)[:_DOCSTRING_CHARACTERS]:
            lead, rest = first_sentence(text)
            for field, parts in ((TITLE, BOLD.findall(text)), (LEAD, [lead]), (DOC, [rest])):
                for part in parts:
                    entries += self._tag(terms_of(part), field)
            if self.store.rows.flags[row] & lemmas.DEFINITION:
                entries += (formulas.of_text(lead) << FIELD_BITS | FORMULA).tolist()
            entries += self._tag(terms_of(self._of_fields(row)[:_DOCSTRING_CHARACTERS]), DOC)
        return entries

    def _describe(self, members: Array, modules: Mapping[int, str]) -> Table:
        store = self.store
        with store.lock:
            rows, (constants, met) = store.rows, _constants(store.rows, store.postings, members)
        for place in np.flatnonzero(rows.flags[members] & lemmas.DEFINITION).tolist():
            name = store.name(members[place])
            if _MATCHER.search(name) or (constants[place, 0] == -1 and _GENERATED.search(name)):
                constants[place, 0] = -2
        own = [
            [] if first == -2 else self._own_entries(row, modules.get(shard, ""))
            for row, shard, first in zip(
                *(part.tolist() for part in (members, rows.shard[members], constants[:, 0])),
                strict=True,
            )
        ]
        constants[constants[:, 0] == -2] = -1
        given = constants >= 0
        distinct, places = np.unique(constants[given] >> FIELD_BITS, return_inverse=True)
        constants[given] = places << FIELD_BITS | constants[given] & FIELD_MASK
        spelled = [
            self._name_entries(row)
            if row < len(rows.flags)
            else self._tag(pieces(_NUMERALS[row - len(rows.flags)]), NAME)
            for row in distinct.tolist()
        ]
        symbols, defining = met[np.argsort(met[:, 0])].T
        known = defining >= 0
        names = (
            store.name(row) if row < len(rows.flags) else _NUMERALS[row - len(rows.flags)]
            for row in defining[known].tolist()
        )
        spellings = np.array([*map(formulas.spelling_of, names)], np.int64).reshape(-1, 2)
        forms = formulas.of_statements(rows, members, symbols[known], spellings)
        forms[constants[:, 0] < 0] = -1
        return _join(_table(own), constants, _table(spelled), forms, len(self))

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
