"""The one path from a goal to its ranking, which the tactic, the shell and the benchmarks share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daps.errors import DapsError
from daps.jit import Array
from daps.library import terms
from daps.library.view import LOGIC, View
from daps.rank import reasons, search
from daps.rank.dense import DenseIndex
from daps.rank.evidence import CANDIDATES, Evidence
from daps.rank.inputs import Inputs
from daps.rank.lifts import NO_LIFTS, Lifts, raised
from daps.rank.model import Model
from daps.rank.preparation import prepare
from daps.rank.search import Scores
from daps.rank.termination import terminating


class Suggestion(NamedTuple):
    name: str
    score: float
    reason: str
    witness: str


def goal_tree(statement: bytes) -> Array:
    tree = terms.parse(np.frombuffer(bytearray(statement), np.uint8))
    if not len(tree):
        raise DapsError("the goal is not a term", "bad_request")
    return tree


def _suit(caller: str, view: View, members: Array) -> Array:
    """Which members the calling tactic can be given."""
    if caller in ("simp", "simp_all"):
        return terminating(view.store.rows, view.seen.frequency, members)
    return np.ones(len(members), bool)


@dataclass
class Ranking:
    """Every usable premise in one order: the candidates by probability, and then the rest."""

    evidence: Evidence
    lifts: Lifts
    caller: str
    candidates: Array
    inputs: Inputs
    # Places in `candidates`, best first, and their probabilities.
    order: Array
    probabilities: Array

    def _rest(self, count: int) -> Array:
        """The first `count` of the usable lemmas that are no candidates."""
        evidence = self.evidence
        usable = evidence.view.seen.state >= LOGIC
        usable[self.candidates] = False
        members = np.flatnonzero(usable)
        scores = Scores(
            members, search.look_up(evidence.sources.similar, members, evidence.scratch)
        )
        looked_at = count
        while True:
            best = evidence.best(scores, looked_at).rows
            suited: Array = best[_suit(self.caller, evidence.view, best)]
            if len(suited) >= count or looked_at >= len(members):
                return suited[:count]
            looked_at *= 4

    def page(self, start: int, count: int) -> tuple[list[Suggestion], bool]:
        """Part of the order, and whether more may follow."""
        store, part = self.evidence.view.store, slice(start, start + count)
        places = self.order[part]
        members, matches = self.candidates[places], self.inputs.matches[places]
        texts, witnesses = reasons.explain(self.evidence, self.lifts, members, matches)
        scores = self.probabilities[part].tolist()
        page = list(map(Suggestion, store.names_of(members), scores, texts, witnesses, strict=True))
        if len(page) < count:
            skipped, lowest = max(0, start - len(self.order)), self.probabilities.min(initial=1e-4)
            for place, row in enumerate(
                self._rest(skipped + count - len(page))[skipped:].tolist(), skipped
            ):
                score = float(lowest) * CANDIDATES / (CANDIDATES + 1 + place)
                page.append(Suggestion(store.name(row), score, reasons.TAIL_REASON, ""))
        return page, len(page) == count


class Ranker:
    """A trained model, ready to rank."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._final, self.dependencies = model.network("ranker"), model.network("dependencies")
        self.neighbourhood = model.network("neighbourhood")

    def rank(
        self,
        view: View,
        tree: Array,
        dense: DenseIndex | None,
        lifts: Lifts = NO_LIFTS,
        caller: str = "",
    ) -> Ranking:
        """Without `dense`, as while its vectors are being made, it ranks by the rest."""
        evidence, candidates, inputs = prepare(view, tree, dense, self.neighbourhood, lifts)
        assert self._final
        log_odds = self._final(*(values[None] for values in inputs))[0, : len(candidates)]
        log_odds = log_odds.astype(np.float64)
        if lifts is not NO_LIFTS:
            log_odds = raised(log_odds, candidates, lifts, evidence.scratch)
        order = np.argsort(-log_odds, kind="stable")
        order = order[_suit(caller, view, candidates[order])]
        return Ranking(
            evidence, lifts, caller, candidates, inputs, order, 1 / (1 + np.exp(-log_odds[order]))
        )
