"""A library's constants by name, and what its statements show of how each is used."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import xxhash

from daps.jit import Array
from daps.library import features, lemmas, terms
from daps.library.extractor import Signatures
from daps.library.features import SLOT_SHIFT
from daps.library.modules import Outline
from daps.library.postings import rows_in_slot
from daps.library.store import Store
from daps.library.terms import BINDER, END, SYMBOL, TYPE
from daps.library.view import EXAMPLE, Imported, View
from daps.rank.analogy import tree_of
from daps.reading.notation import TAGS, TYPED_BY

_STATEMENTS = 24


class Constant(NamedTuple):
    name: str
    symbol: int
    # Whether terms note the type that it works on.
    is_generic: bool


class Usage(NamedTuple):
    """Types are the symbols of their heads, and 0 stands for a variable or for not known."""

    # None if no statement has the constant.
    arity: int | None
    # For each position, the types of the variables that stood there.
    arguments: dict[int, Counter[int]]
    result: int
    works_on: int


def _symbol(name_id: int, tag: int) -> int:
    return (1 << 32 | name_id & 0xFFFFFFFF) << 4 | tag


@lru_cache(1 << 16)
def _slot(kind: int, symbol: int, type_head: int = 0, children: tuple[int, ...] = ()) -> int:
    """Where the index counts a kind of feature of this small term."""
    nodes = [[symbol, type_head, 1 + len(children), -1]]
    nodes += [[child, 0, 2 + at, -1] for at, child in enumerate(children)]
    found = np.empty(16, np.uint32)
    found = found[: features.statement_features(np.array(nodes, np.int64), found)]
    return next(f >> SLOT_SHIFT for f in found.tolist() if features.kind_of(f) == kind)


def _usual(counts: Counter[int]) -> int:
    return next((value for value, n in counts.items() if 3 * n > 2 * counts.total()), 0)


def children_of(tree: list[list[int]], node: int) -> list[int]:
    found, child = [], node + 1
    while child < tree[node][END]:
        found.append(child)
        child = tree[child][END]
    return found


class Vocabulary:
    def __init__(
        self,
        store: Store,
        whole: Imported,
        outlines: Mapping[str, Outline],
        signatures: Sequence[Array],
    ) -> None:
        self.store, self._signatures, self._view = store, Signatures(signatures), View(store)
        with store.lock:
            self._view.show(whole, np.zeros(0, np.int64))
            self._ids = np.zeros(store.names.count + 1, np.uint64)
            self._ids[store.names.table[:, 1]] = store.names.table[:, 0]
        spans = (store.shard_rows[outlines[module].key] for module in sorted(outlines))
        self.rows = {store.name(row): row for span in spans for row in span}
        self._endings: dict[str, list[str]] = defaultdict(list)
        is_definition = (store.rows.flags & lemmas.DEFINITION).tolist()
        for name, row in self.rows.items():
            if is_definition[row]:
                self._endings[name.rpartition(".")[2]].append(name)
        self.names: dict[int, str] = {}
        self._known, self.usage = cache(self._indexed), cache(self._usage)
        self._typed_by = {c.symbol: at for n, at in TYPED_BY.items() if (c := self.constant(n))}

    def public_names(self) -> dict[str, int]:
        return {name: row for name, row in self.rows.items() if name == lemmas.user_name(name)}

    def rows_named(self, names: Iterable[str]) -> Array:
        return np.array([self.rows[name] for name in names if name in self.rows], np.int64)

    def ending_in(self, last: str) -> Sequence[str]:
        return self._endings.get(last, ())

    def id_of(self, name: str) -> int:
        """Lean's id. For a name that no indexed proof can mention, any will do."""
        if name in self.rows:
            return int(self._ids[self.store.rows.name_number[self.rows[name]]])
        return xxhash.xxh3_64_intdigest(name.encode()) >> 1

    def proof_of(self, row: int) -> bytes:
        """What a row's proof or body mentions, as a record has it."""
        rows = self.store.rows
        uses = self._ids[rows.uses[rows.uses_start[row] : rows.uses_start[row + 1]]]
        mentions = self._ids[rows.mentions[rows.mentions_start[row] : rows.mentions_start[row + 1]]]
        return np.concatenate([uses, mentions | ~lemmas.ID_BITS]).astype(">u8").tobytes()

    def _indexed(self, name: str) -> Constant | None:
        if not self.store.rows.flags[self.rows[name]] & (lemmas.DEFINITION | lemmas.AXIOM):
            return None
        name_id = self.id_of(name)
        signature = int.from_bytes(self._signatures.answer(name_id.to_bytes(8)))
        tag = TAGS.get(name, terms.PREDICATE if signature & 1 else terms.CONSTANT)
        self.names[_symbol(name_id, tag)] = name
        return Constant(name, _symbol(name_id, tag), signature & 0xFC > 0)

    def constant(self, name: str) -> Constant | None:
        return self._known(name) if name in self.rows else None

    def new_constant(self, name: str, is_predicate: bool) -> Constant:
        tag = terms.PREDICATE if is_predicate else terms.CONSTANT
        return Constant(name, _symbol(self.id_of(name), tag), False)

    def count(self, symbol: int) -> int:
        """How many statements have a constant."""
        return int(self._view.seen.frequency[_slot(features.CONSTANT, symbol)])

    def count_on(self, symbol: int, type_head: int) -> int:
        if type_head <= terms.TAG_MASK:
            return 0
        return int(self._view.seen.frequency[_slot(features.TYPED, symbol, type_head)])

    def count_above(self, symbol: int, position: int, child: int) -> int:
        children = (*[terms.UNKNOWN] * position, child)
        return int(self._view.seen.frequency[_slot(features.EDGE, symbol, 0, children)])

    def _statements(self, symbol: int) -> list[list[list[int]]]:
        rows, state = self.store.rows, self._view.seen.state
        with self.store.lock:
            found = rows_in_slot(self.store.postings, _slot(features.CONSTANT, symbol))
        found = found[found < len(state)]
        found = found[state[found] >= EXAMPLE]
        found = found[np.argsort(rows.name_hash[found])[:_STATEMENTS]]
        return [tree_of(rows.statement, rows.statement_start, r).tolist() for r in found.tolist()]

    def _usage(self, symbol: int) -> Usage:
        arities, results, works_on = Counter[int](), Counter[int](), Counter[int]()
        arguments: dict[int, Counter[int]] = defaultdict(Counter)
        for tree in self._statements(symbol):
            for node, (head, type_head, _, _) in enumerate(tree):
                if head == symbol:
                    children = children_of(tree, node)
                    arities[len(children)] += 1
                    works_on[type_head] += 1
                    for position, child in enumerate(children):
                        binder = tree[child][BINDER]
                        is_bare = tree[child][END] == child + 1
                        if binder >= 0 and is_bare and tree[binder][SYMBOL] != terms.LAMBDA:
                            arguments[position][tree[binder + 1][SYMBOL]] += 1
                if head in self._typed_by:
                    for child in children_of(tree, node)[self._typed_by[head]]:
                        if tree[child][SYMBOL] == symbol:
                            results[tree[node][TYPE]] += 1
        return Usage(max(arities, default=None), dict(arguments), _usual(results), _usual(works_on))
