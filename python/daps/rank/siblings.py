"""For the hammer: how each premise fits the goal, and whose proofs may carry over to it."""

import re
from typing import NamedTuple

import numpy as np

from daps.jit import Array
from daps.library import lemmas
from daps.rank import matching, search
from daps.rank.analogy import swap_symbols, swaps_between, tree_of
from daps.rank.bags import LEMMA_FEATURES, bag_of_statement
from daps.rank.overlaps import similarities
from daps.rank.ranker import Ranking
from daps.rank.termination import terminating

_LOOKED_AT = 48
_MAX_CITED = 32
_STAND_INS = 96
_ANALOGUES = 4
# This file's theorems share the goal's names, notation and habits.
_OWN_FILE_BONUS = 0.15
_NAME_PIECE = re.compile(r"[A-Z]?[a-z]+|[^a-z_.]")


class Sibling(NamedTuple):
    row: int
    likeness: float
    # For each lemma of its proof, what may stand in for it, best first, with a log-weight.
    analogues: dict[str, list[tuple[str, float]]]


def traits(ranking: Ranking, start: int, count: int) -> bytes:
    """A byte for each candidate of a page, as `Daps.Traits` reads it."""
    view, places = ranking.evidence.view, ranking.order[start : start + count]
    matches = ranking.inputs.matches[places]
    bits = [
        matches[:, matching.IS_EQUATION] > 0,
        matches[:, matching.LEFT_MATCH] > 0,
        matches[:, matching.RIGHT_MATCH] > 0,
        terminating(view.store.rows, view.seen.frequency, ranking.candidates[places]),
    ]
    return np.packbits(bits, axis=0, bitorder="little").tobytes()


def _pieces(name: str) -> set[str]:
    return {piece.lower() for piece in _NAME_PIECE.findall(lemmas.user_name(name))}


class _StandIns:
    """The goal's best premises, as replacements for the lemmas of another proof."""

    def __init__(self, ranking: Ranking) -> None:
        self._view, self._goal = ranking.evidence.view, ranking.evidence.tree
        self._rows = ranking.candidates[ranking.order[:_STAND_INS]]
        self._names = [self._view.store.name(row) for row in self._rows.tolist()]
        self._pieces = [_pieces(name) for name in self._names]
        self._log_probabilities = np.log(ranking.probabilities[:_STAND_INS] + 1e-4)

    def _analogues(self, swaps: Array, cited: int) -> list[tuple[str, float]]:
        """By statement once the symbols are swapped, by name, and by how likely each is."""
        rows, name = self._view.store.rows, self._view.store.name(cited)
        tree = tree_of(rows.statement, rows.statement_start, cited)
        swap_symbols(swaps, tree)
        bag = bag_of_statement(tree, LEMMA_FEATURES)
        cosines, pieces = similarities(rows, self._view.seen, bag, self._rows)[0], _pieces(name)
        shared = np.array([len(pieces & p) / max(1, len(pieces | p)) for p in self._pieces])
        # Its own name must not decide for it against a near namesake that is far more likely.
        shared = np.minimum(shared, shared[shared < 1].max(initial=0) + 0.1)
        weights = 4 * cosines + 5 * shared + 0.8 * self._log_probabilities
        best = {self._names[at]: float(weights[at]) for at in np.argsort(-weights)[:_ANALOGUES]}
        # A general lemma often stays, though the ranking does not expect it.
        best[name] = max(best.get(name, 0.0), 3.5)
        return sorted(best.items(), key=lambda pair: -pair[1])

    def for_proof_of(self, row: int) -> dict[str, list[tuple[str, float]]]:
        store = self._view.store
        theirs = tree_of(store.rows.statement, store.rows.statement_start, row)
        swaps = swaps_between(theirs, self._goal)
        cited = search.citations(store.rows, self._view.seen, np.array([row])).premises
        return {store.name(c): self._analogues(swaps, c) for c in cited[:_MAX_CITED].tolist()}


def siblings(ranking: Ranking, count: int) -> list[Sibling]:
    """The theorems most like the goal whose proofs someone wrote."""
    view, stand_ins = ranking.evidence.view, _StandIns(ranking)
    rows, cosines = (part[:_LOOKED_AT] for part in ranking.evidence.neighbours)
    is_own = view.seen.recency[rows] > 0
    likeness = cosines + _OWN_FILE_BONUS * is_own
    is_written = is_own | (view.store.rows.flags[rows] & lemmas.WRITTEN > 0)
    chosen = [at for at in np.argsort(-likeness, kind="stable") if is_written[at]][:count]
    return [
        Sibling(int(rows[at]), float(likeness[at]), stand_ins.for_proof_of(int(rows[at])))
        for at in chosen
    ]
