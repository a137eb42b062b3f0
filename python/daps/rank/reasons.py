"""A few words on why a premise is suggested."""

import numpy as np

from daps.jit import Array, jit
from daps.library.postings import Rows
from daps.library.view import Seen
from daps.rank import matching
from daps.rank.evidence import Evidence, Sources
from daps.rank.lifts import FULL_LIFT, Lifts
from daps.rank.search import Scores, citations, first_users, look_up

TAIL_REASON = "also in scope"
_SIMILAR_ENOUGH = 0.25
_WITNESSES = 64
# In the order of the tests in `_choose`.
_REASONS = (
    "the blueprint uses it",
    "earlier in this file",
    "fits the hint",
    "used by the similar",
    "used above by",
    "its conclusion has the form of the goal",
    "its left side is in the goal",
    "its right side is in the goal",
    "like a lemma that a similar proof uses",
    "its statement is like the goal",
    "fits the goal once unfolded",
    "used in related proofs",
    "fits the blueprint",
    "related to the likely premises",
)
_BY_SIMILAR, _BY_EARLIER = map(_REASONS.index, ("used by the similar", "used above by"))


@jit
def _choose(
    rows: Rows,
    seen: Seen,
    sources: Sources[Scores],
    lifts: Lifts,
    near: Array,
    latest: Array,
    members: Array,
    matches: Array,
    scratch: Array,
) -> tuple[Array, Array]:
    """For each member the first reason that applies, and its witness."""
    similar_user = first_users(citations(rows, seen, near), members, scratch)
    earlier_user = first_users(citations(rows, seen, latest), members, scratch)
    hinted = look_up(lifts.hinted, members, scratch)
    planned = look_up(lifts.planned, members, scratch)
    described = look_up(lifts.described, members, scratch)
    analogy = look_up(sources.analogy, members, scratch)
    similar = look_up(sources.similar, members, scratch)
    unfolded = look_up(sources.unfolded, members, scratch)
    in_definitions = look_up(sources.in_definitions, members, scratch)
    voted = look_up(sources.votes_all, members, scratch)
    together = look_up(sources.used_together, members, scratch)
    chosen, witnesses = np.zeros(len(members), np.int64), np.zeros(len(members), np.int64)
    for at, match in enumerate(matches):
        applies = (
            planned[at] > 0,
            seen.recency[members[at]] > 0,
            hinted[at] > FULL_LIFT / 2,
            similar_user[at] > 0,
            earlier_user[at] > 0,
            match[matching.CLOSES_GOAL] > 1.5 and match[matching.CONCLUSION_MATCH] > 1,
            match[matching.IS_EQUATION] > 0 and match[matching.LEFT_MATCH] > 0,
            match[matching.IS_EQUATION] > 0 and match[matching.RIGHT_MATCH] > 0,
            analogy[at] > 0.1,
            similar[at] >= _SIMILAR_ENOUGH,
            unfolded[at] + in_definitions[at] > 0.3,
            voted[at] + together[at] > 0,
            described[at] > 0,
            True,
        )
        while not applies[chosen[at]]:
            chosen[at] += 1
        if chosen[at] == _BY_SIMILAR:
            witnesses[at] = near[similar_user[at] - 1]
        elif chosen[at] == _BY_EARLIER:
            witnesses[at] = latest[earlier_user[at] - 1]
    return chosen, witnesses


def explain(
    evidence: Evidence, lifts: Lifts, members: Array, matches: Array
) -> tuple[list[str], list[str]]:
    """For each candidate a reason, and the theorem that the reason ends with, or nothing."""
    view, (near, cosines) = evidence.view, evidence.neighbours
    proofs = near[cosines >= _SIMILAR_ENOUGH][:_WITNESSES], evidence.latest[:_WITNESSES]
    known = view.store.rows, view.seen, evidence.sources, lifts
    chosen, witnesses = _choose(*known, *proofs, members, matches, evidence.scratch)
    texts, names = [_REASONS[reason] for reason in chosen.tolist()], view.store.names_of(witnesses)
    has_witness = ((chosen == _BY_SIMILAR) | (chosen == _BY_EARLIER)).tolist()
    return texts, [name if has else "" for name, has in zip(names, has_witness, strict=True)]
