"""The one path from a goal to its ranking, which the tactic, the shell and the benchmarks share."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from daps.errors import DapsError
from daps.jit import Array
from daps.library import terms
from daps.library.view import LOGIC, View
from daps.rank import hints, reasons, search
from daps.rank.inputs import CANDIDATES, INPUTS_VERSION, Inputs, describe
from daps.rank.search import Scores
from daps.rank.sources import Evidence, gather
from daps.rank.termination import terminating
from daps.release import PACKAGE

DEFAULT_MODEL = PACKAGE / "model" / "default.onnx"
MODEL_FORMAT = f"1.{INPUTS_VERSION}"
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


def prepare(view: View, tree: Array, hint: str = "") -> tuple[Evidence, Array, Inputs]:
    """A goal's evidence, its candidates and the network's inputs for them."""
    scratch = np.zeros(len(view.store), np.float32)
    evidence = gather(view, tree, scratch)
    candidates = evidence.fuse(CANDIDATES)
    evidence.sources["hint"] = hinted = hints.hinted(evidence, hint)
    if len(hinted.rows):
        # Many lemmas may have the words; those like the goal go first. Pure logic is welcome.
        members, shares = (part[view.seen.state[hinted.rows] >= LOGIC] for part in hinted)
        likeness = search.look_up(evidence.sources["similar"], members, scratch)
        wanted = evidence.best(Scores(members, shares + likeness / 4), _HINT_CANDIDATES)
        kept = candidates.rows[: CANDIDATES - _HINT_CANDIDATES]
        members = np.concatenate([kept, np.setdiff1d(wanted.rows, kept, assume_unique=True)])
        candidates = Scores(members, search.look_up(candidates, members, scratch))
    return evidence, candidates.rows, describe(evidence, candidates)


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

    def __init__(self, model: Path = DEFAULT_MODEL) -> None:
        options = onnxruntime.SessionOptions()
        # Lean is using the other cores, and one thread gives the same sums on every run.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(
                model.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Its exceptions share no narrower base.
            raise DapsError(f"cannot load the model {model}: {error}") from error
        found = self._session.get_modelmeta().custom_metadata_map.get("daps_format")
        if found != MODEL_FORMAT:
            raise DapsError(
                f"the model {model} has format {found}, and this DAPS reads {MODEL_FORMAT}. "
                "Make one with `daps train`"
            )

    def rank(self, view: View, statement: bytes, hint: str = "", caller: str = "") -> Ranking:
        evidence, candidates, inputs = prepare(view, goal_tree(statement), hint)
        batch = {name: values[None] for name, values in inputs._asdict().items()}
        log_odds = self._session.run(None, batch)[0][0, : len(candidates)].astype(np.float64)
        matched = search.look_up(evidence.sources["hint"], candidates, evidence.scratch)
        log_odds = _with_hint(log_odds, matched) if matched.any() else log_odds
        order = np.argsort(-log_odds, kind="stable")
        order = order[_suit(caller, view, candidates[order])]
        return Ranking(
            evidence, caller, candidates, inputs, order, 1 / (1 + np.exp(-log_odds[order]))
        )
