"""The one path from a goal to its ranking, which the tactic, the shell and the benchmarks share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daps.errors import DapsError
from daps.jit import Array
from daps.library import terms
from daps.library.view import LOGIC, View
from daps.rank import hints, reasons, search
from daps.rank.dense import DenseIndex
from daps.rank.inputs import CANDIDATES, COSINE, HAS_COSINE, Inputs, describe, note_neighbourhoods
from daps.rank.model import Model
from daps.rank.neighbourhoods import CENTRES, neighbourhoods
from daps.rank.search import NO_SCORES, Scores
from daps.rank.sources import Evidence, gather
from daps.rank.termination import terminating

# A lemma with all the words of a hint has its odds raised by e to this power.
_HINT_LOG_ODDS = 14.0
_HINT_CANDIDATES = 96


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


class Prepared(NamedTuple):
    evidence: Evidence
    candidates: Array
    inputs: Inputs
    # The goal's vector, if there is an encoder.
    vector: Array | None


def _with_hinted(evidence: Evidence, candidates: Scores, hinted: Scores) -> Scores:
    # Many lemmas may have the words; those like the goal go first. Pure logic is welcome.
    members, shares = (part[evidence.view.seen.state[hinted.rows] >= LOGIC] for part in hinted)
    likeness = search.look_up(evidence.sources["similar"], members, evidence.scratch)
    wanted = evidence.best(Scores(members, shares + likeness / 4), _HINT_CANDIDATES)
    kept = candidates.rows[: CANDIDATES - _HINT_CANDIDATES]
    members = np.concatenate([kept, np.setdiff1d(wanted.rows, kept, assume_unique=True)])
    return Scores(members, search.look_up(candidates, members, evidence.scratch))


def prepare(view: View, tree: Array, dense: DenseIndex | None, hint: str = "") -> Prepared:
    """A goal's evidence, its candidates, and the inputs for them but for their neighbourhoods."""
    vector, hits = dense.search(view, tree) if dense else (None, NO_SCORES)
    evidence = gather(view, tree, hits)
    candidates = evidence.fuse(CANDIDATES)
    evidence.sources["hint"] = hinted = hints.hinted(evidence, hint)
    if len(hinted.rows):
        candidates = _with_hinted(evidence, candidates, hinted)
    inputs = describe(evidence, candidates)
    if dense:
        columns = inputs.columns[: len(candidates.rows)]
        columns[:, HAS_COSINE], columns[:, COSINE] = 1, 3 * dense.vectors(candidates.rows) @ vector
    return Prepared(evidence, candidates.rows, inputs, vector)


def _suit(caller: str, view: View, members: Array) -> Array:
    """Which members the calling tactic can be given."""
    if caller in ("simp", "simp_all"):
        return terminating(view.store.rows, view.seen.frequency, members)
    return np.ones(len(members), bool)


@dataclass
class Ranking:
    """Every usable premise in one order: the candidates by probability, and then the rest."""

    evidence: Evidence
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
            members, search.look_up(evidence.sources["similar"], members, evidence.scratch)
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
        name, part = self.evidence.view.store.name, slice(start, start + count)
        places = self.order[part]
        texts, witnesses = reasons.explain(self.evidence, self.candidates, self.inputs)
        page = [
            Suggestion(name(row), score, text, name(witness) if witness >= 0 else "")
            for row, score, text, witness in zip(
                self.candidates[places].tolist(),
                self.probabilities[part].tolist(),
                texts[places].tolist(),
                witnesses[places].tolist(),
                strict=True,
            )
        ]
        if len(page) < count:
            skipped, lowest = max(0, start - len(self.order)), self.probabilities.min(initial=1e-4)
            for place, row in enumerate(
                self._rest(skipped + count - len(page))[skipped:].tolist(), skipped
            ):
                score = float(lowest) * CANDIDATES / (CANDIDATES + 1 + place)
                page.append(Suggestion(name(row), score, reasons.TAIL_REASON, ""))
        return page, len(page) == count


def _with_hint(log_odds: Array, matched: Array) -> Array:
    """A hint moves probability between the candidates, and leaves the sum of their odds alone."""
    raised: Array = log_odds + _HINT_LOG_ODDS * matched**2
    raised -= np.logaddexp.reduce(raised) - np.logaddexp.reduce(log_odds)
    return raised


class Ranker:
    """A trained model, ready to rank."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._final, self._neighbourhood = model.network("ranker"), model.network("neighbourhood")
        self.dependencies = model.network("dependencies")

    def neighbourhood_scores(
        self, evidence: Evidence, centres: Array, dense: DenseIndex, vector: Array
    ) -> Array:
        assert self._neighbourhood
        nodes, columns = neighbourhoods(evidence, centres)
        return self._neighbourhood(np.tile(vector, (CENTRES, 1)), dense.vectors(nodes), columns)

    def rank(
        self, view: View, tree: Array, dense: DenseIndex | None, hint: str = "", caller: str = ""
    ) -> Ranking:
        """Without `dense`, as while its vectors are being made, it ranks by the rest."""
        evidence, candidates, inputs, vector = prepare(view, tree, dense, hint)
        if self._neighbourhood and dense and vector is not None and len(candidates):
            scores = self.neighbourhood_scores(evidence, candidates, dense, vector)
            note_neighbourhoods(inputs.columns, scores)
        assert self._final
        log_odds = self._final(*(values[None] for values in inputs))[0, : len(candidates)]
        log_odds = log_odds.astype(np.float64)
        matched = search.look_up(evidence.sources["hint"], candidates, evidence.scratch)
        log_odds = _with_hint(log_odds, matched) if matched.any() else log_odds
        order = np.argsort(-log_odds, kind="stable")
        order = order[_suit(caller, view, candidates[order])]
        return Ranking(
            evidence, caller, candidates, inputs, order, 1 / (1 + np.exp(-log_odds[order]))
        )
