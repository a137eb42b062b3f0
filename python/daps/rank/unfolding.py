"""The definitions behind a goal's symbols. A proof often works on what they unfold to."""

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import features, terms
from daps.library.features import SLOT_SHIFT, feature_of
from daps.library.postings import Postings, Rows, rows_in_slot
from daps.library.terms import SYMBOL, TYPE
from daps.library.view import DEFINITION, Seen
from daps.rank.analogy import tree_of
from daps.rank.bags import rarity
from daps.rank.search import Scores, highest, joined

_FROM_GOAL = 10
_FROM_BODIES = 8
# Symbols commoner than this, such as `=` and `+`, unfold to nothing of use.
_LEAST_WEIGHT = 0.2


@jit
def rows_defining(rows: Rows, postings: Postings, symbol: int) -> Array:
    """The loaded definitions of a symbol, visible or not."""
    name_hash = symbol >> 4 & 0xFFFFFFFF
    found = rows_in_slot(postings, feature_of(name_hash, features.DEFINES) >> SLOT_SHIFT)
    return found[rows.name_hash[found] == name_hash]  # type: ignore[no-any-return]


@inner
def _note_definitions(
    rows: Rows, postings: Postings, seen: Seen, tree: Array, scale: float, found: dict[int, float]
) -> None:
    """Weighs a term's definitions by rarity, and those of its conclusion most."""
    target = terms.conclusion_of(tree, 0)
    for node in range(len(tree)):
        for symbol in (tree[node, SYMBOL], tree[node, TYPE]):
            if terms.is_constant(symbol):
                slot = feature_of(symbol, features.CONSTANT) >> SLOT_SHIFT
                weight = scale * rarity(seen.frequency, seen.log_total, slot) / seen.log_total
                weight *= 1.0 if node >= target else 0.75
                if weight > max(_LEAST_WEIGHT, found.get(symbol, 0.0)):
                    found[symbol] = weight


@inner
def _definitions(rows: Rows, postings: Postings, seen: Seen, goal: Array, opened: Scores) -> Scores:
    """The definitions in the goal or, given some `opened` ones, the others in their bodies."""
    found = {np.int64(0): 0.0}
    if len(opened.rows) == 0:
        _note_definitions(rows, postings, seen, goal, 1.0, found)  # type: ignore[arg-type]
    for at, row in enumerate(opened.rows):
        body = tree_of(rows.statement, rows.statement_start, row)
        _note_definitions(rows, postings, seen, body, opened.values[at], found)  # type: ignore[arg-type]
    members, weights = np.empty(len(found), np.int64), np.empty(len(found), np.float32)
    count = 0
    for symbol, weight in found.items():
        for row in rows_defining(rows, postings, symbol):  # type: ignore[arg-type]
            if weight and seen.state[row] == DEFINITION and not (opened.rows == row).any():
                members[count], weights[count] = row, weight
                count += 1
                break
    return Scores(members[:count], weights[:count])


@inner
def unfold(rows: Rows, postings: Postings, seen: Seen, goal: Array) -> Scores:
    """The goal's rarest definitions, and those one level down, with weights from 0 to 1."""
    first = Scores(np.empty(0, np.int64), np.empty(0, np.float32))
    first = highest(_definitions(rows, postings, seen, goal, first), _FROM_GOAL, rows.name_hash)
    if not len(first.rows):
        return first
    second = highest(_definitions(rows, postings, seen, goal, first), _FROM_BODIES, rows.name_hash)
    return Scores(joined(first.rows, second.rows), joined(first.values, second.values))
