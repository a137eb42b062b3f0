"""The terms of a declaration: those of its name, its module, its docstring and its statement."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas, terms
from daps.library.postings import Postings, Rows
from daps.library.store import Store
from daps.library.terms import SYMBOL, TYPE
from daps.rank.analogy import tree_of
from daps.rank.unfolding import rows_defining
from daps.words import formulas
from daps.words.entries import (
    CONCLUSION,
    DOC,
    FIELD_BITS,
    FIELD_MASK,
    FORMULA,
    LEAD,
    MODULE,
    NAME,
    SPACE,
    TITLE,
    WHOLE,
    Table,
)
from daps.words.terms import BOLD, first_sentence, pieces, terms_of, whole

_DOCSTRING_CHARACTERS = 600
_MAX_CONSTANTS = 24
_NUMERALS = ("zero", "one", "two", "three", "four")
# In place of a row's first constant: it is syntax, tactic code or generated, and not to be found.
_UNWANTED = -2
_TACTIC_CODE = lemmas.PLUMBING | lemmas.DEFINITION
_MATCHER = re.compile(r"\.match_\d")
_GENERATED = re.compile(
    r"\.(?:rec|recOn|casesOn|b?recOn|below|ndrec|ndrecOn|ctorIdx|toCtorIdx|ctorElim|ctorElimType"
    r"|noConfusionType|elim|mk|rec_\d+|below_\d+|brecOn_\d+)$"
)


@jit
def _row_of(rows: Rows, postings: Postings, axioms: Array, symbol: int) -> np.int64:
    """
    A row that has a symbol's name, a small numeral's value past the last row, or -1. Only the name
    may count, since the row can be another project's: so axioms are found as definitions are.
    """
    value = symbol >> 4 & 0xFFFFFFFF
    if symbol & terms.TAG_MASK == terms.LITERAL:
        return np.int64(len(rows.flags) + value if value < len(_NUMERALS) else -1)
    if terms.is_constant(symbol):
        for row in rows_defining(rows, postings, symbol):
            return np.int64(row)
        for row in axioms:
            if rows.name_hash[row] == value:
                return np.int64(row)
    return np.int64(-1)


@jit
def _constants(
    rows: Rows, postings: Postings, axioms: Array, members: Array
) -> tuple[Array, Array]:
    """The constants in each row's term, as entries and then -1, and each symbol with its row."""
    found = np.full((len(members), _MAX_CONSTANTS), -1, np.int64)
    defined = {np.int64(0): np.int64(-1)}
    for place, row in enumerate(members):
        tree = tree_of(rows.statement, rows.statement_start, row)
        root, count, out = terms.conclusion_of(tree, 0), 0, found[place]
        for step in range(len(tree)):
            node = (root + step) % len(tree)
            for symbol in (tree[node, SYMBOL], tree[node, TYPE]):
                if symbol not in defined:
                    defined[symbol] = _row_of(rows, postings, axioms, symbol)
                constant = defined[symbol]
                flags = rows.flags[constant] if 0 <= constant < len(rows.flags) else 0
                if flags & _TACTIC_CODE == _TACTIC_CODE:
                    if step == 0 and rows.flags[row] & lemmas.DEFINITION:
                        out[0], count = _UNWANTED, _MAX_CONSTANTS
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


def _table(runs: list[list[int]]) -> Table:
    entries = np.fromiter(itertools.chain.from_iterable(runs), np.int32)
    return Table(entries, lemmas.starts_of(np.array([len(run) for run in runs], np.int64)))


class Describer:
    """`numbers` gives each new term a number."""

    def __init__(
        self, store: Store, docstring: Callable[[int], str], numbers: Mapping[str, int]
    ) -> None:
        self._store, self._docstring, self._numbers = store, docstring, numbers
        self._of_name = lru_cache(1 << 16)(lambda name, field: self._tag(pieces(name), field))

    def _tag(self, found: Iterable[str], field: int) -> list[int]:
        return [self._numbers[term] << FIELD_BITS | field for term in found]

    def _name_entries(self, row: int) -> list[int]:
        space, _, last = lemmas.user_name(self._store.name(row)).rpartition(".")
        in_one = self._tag([whole(last)], WHOLE)
        return in_one + self._of_name(last, NAME) + self._of_name(space, SPACE)

    def _of_fields(self, row: int) -> str:
        """The names and docstrings of a structure's fields, which follow it in its command."""
        store, said = self._store, []
        prefix, shard, commands = f"{store.name(row)}.", store.rows.shard, store.commands
        for other in range(row + 1, min(row + 40, len(shard)) if shard[row] else 0):
            if shard[other] != shard[row] or commands[other] != commands[row]:
                break
            if store.name(other).startswith(prefix) and (docstring := self._docstring(other)):
                said.append(f"{store.name(other).removeprefix(prefix)} {docstring[:120]}")
        return " ".join(said)

    def _own_entries(self, row: int, module: str) -> list[int]:
        entries = self._name_entries(row) + self._of_name(module.partition(".")[2], MODULE)
        if text := self._docstring(row)[:_DOCSTRING_CHARACTERS]:
            lead, rest = first_sentence(text)
            for field, parts in ((TITLE, BOLD.findall(text)), (LEAD, [lead]), (DOC, [rest])):
                for part in parts:
                    entries += self._tag(terms_of(part), field)
            if self._store.rows.flags[row] & lemmas.DEFINITION:
                entries += (formulas.of_text(lead) << FIELD_BITS | FORMULA).tolist()
            entries += self._tag(terms_of(self._of_fields(row)[:_DOCSTRING_CHARACTERS]), DOC)
        return entries

    def describe(self, members: Array, modules: Mapping[int, str]) -> Table:
        """Each row's entries. `modules` is by shard number."""
        store = self._store
        with store.lock:
            rows = store.rows
            axioms = np.flatnonzero(rows.flags & lemmas.AXIOM)
            constants, met = _constants(rows, store.postings, axioms, members)
        for place in np.flatnonzero(rows.flags[members] & lemmas.DEFINITION).tolist():
            name = store.name(members[place])
            if _MATCHER.search(name) or (constants[place, 0] == -1 and _GENERATED.search(name)):
                constants[place, 0] = _UNWANTED
        own = [
            [] if first == _UNWANTED else self._own_entries(row, modules.get(shard, ""))
            for row, shard, first in zip(
                *(part.tolist() for part in (members, rows.shard[members], constants[:, 0])),
                strict=True,
            )
        ]
        constants[constants[:, 0] == _UNWANTED] = -1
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
        return _join(
            _table(own), constants, _table(spelled), forms, formulas.RUNS + len(self._numbers)
        )
