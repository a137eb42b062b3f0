"""What a hint or a blueprint says of premises, laid over the ranking that the goal alone gives."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array
from daps.library.view import LOGIC
from daps.rank import search
from daps.rank.evidence import CANDIDATES, Evidence
from daps.rank.search import NO_SCORES, Scores

# A lemma with all the words of a hint has its odds raised by e to this power.
FULL_LIFT = 14.0
_PLANNED_GAIN = 2.0
_LIFTED_CANDIDATES = 96


class Lifts(NamedTuple):
    """From a hint, and from what the theorem's node uses and says. Each is at most `FULL_LIFT`."""

    hinted: Scores = NO_SCORES
    planned: Scores = NO_SCORES
    described: Scores = NO_SCORES

    def total(self, scratch: Array) -> Scores:
        members, gains = map(np.concatenate, zip(*self, strict=True))
        return search.tally(members, gains, scratch)


NO_LIFTS = Lifts()


def with_lifted(evidence: Evidence, candidates: Scores, lifted: Scores) -> Scores:
    """The candidates, whose last give way to lifted lemmas. Pure logic is welcome."""
    members, gains = (part[evidence.view.seen.state[lifted.rows] >= LOGIC] for part in lifted)
    # Many lemmas may have a hint's words; those like the goal go first.
    likeness = search.look_up(evidence.sources.similar, members, evidence.scratch)
    wanted = evidence.best(Scores(members, gains / FULL_LIFT + likeness / 2), _LIFTED_CANDIDATES)
    kept = candidates.rows[: CANDIDATES - _LIFTED_CANDIDATES]
    members = np.concatenate([kept, np.setdiff1d(wanted.rows, kept, assume_unique=True)])
    return Scores(members, search.look_up(candidates, members, evidence.scratch))


def raised(log_odds: Array, candidates: Array, lifts: Lifts, scratch: Array) -> Array:
    """The candidates' log-odds under the lifts."""
    hinted, planned, described = (search.look_up(lift, candidates, scratch) for lift in lifts)
    if (gains := hinted + described).any():
        # Words move probability between the candidates, and leave the sum of their odds alone.
        higher = log_odds + gains
        log_odds = higher - (np.logaddexp.reduce(higher) - np.logaddexp.reduce(log_odds))
    # The authors know more than the goal shows, so what they plan is never unlikely.
    least = -np.log1p(np.count_nonzero(planned))
    return np.where(planned > 0, np.logaddexp(log_odds + _PLANNED_GAIN, least), log_odds)
