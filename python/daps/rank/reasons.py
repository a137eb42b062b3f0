"""A few words on why a premise is suggested."""

import numpy as np

from daps.jit import Array
from daps.rank import matching, search
from daps.rank.lifts import FULL_LIFT, Lifts
from daps.rank.sources import Evidence

TAIL_REASON = "also in scope"
_SIMILAR_ENOUGH = 0.25


def explain(
    evidence: Evidence, lifts: Lifts, members: Array, matches: Array
) -> tuple[list[str], list[int]]:
    """For each candidate a reason, and the row of the theorem that the reason ends with, or -1."""
    view, scratch = evidence.view, evidence.scratch

    def source(name: str) -> Array:
        return search.look_up(evidence.sources[name], members, scratch)

    def first_user(proofs: Array) -> Array:
        cited = search.citations(view.store.rows, view.seen, proofs)
        return np.concatenate([[-1], proofs])[search.first_users(cited, members, scratch)]

    near, cosines = (part[:64] for part in evidence.neighbours)
    similar_user = first_user(near[cosines >= _SIMILAR_ENOUGH])
    earlier_user = first_user(view.file[::-1][:64].copy())
    nobody = np.full(len(members), -1)
    rewrites = matches[:, matching.IS_EQUATION] > 0
    choices = [
        (search.look_up(lifts.planned, members, scratch) > 0, "the blueprint uses it", nobody),
        (view.seen.recency[members] > 0, "earlier in this file", nobody),
        (search.look_up(lifts.hinted, members, scratch) > FULL_LIFT / 2, "fits the hint", nobody),
        (similar_user >= 0, "used by the similar", similar_user),
        (earlier_user >= 0, "used above by", earlier_user),
        (
            (matches[:, matching.CLOSES_GOAL] > 1.5) & (matches[:, matching.CONCLUSION_MATCH] > 1),
            "its conclusion has the form of the goal",
            nobody,
        ),
        (rewrites & (matches[:, matching.LEFT_MATCH] > 0), "its left side is in the goal", nobody),
        (
            rewrites & (matches[:, matching.RIGHT_MATCH] > 0),
            "its right side is in the goal",
            nobody,
        ),
        (source("analogy") > 0.1, "like a lemma that a similar proof uses", nobody),
        (source("similar") >= _SIMILAR_ENOUGH, "its statement is like the goal", nobody),
        (
            source("unfolded") + source("in_definitions") > 0.3,
            "fits the goal once unfolded",
            nobody,
        ),
        (source("votes_all") + source("used_together") > 0, "used in related proofs", nobody),
        (search.look_up(lifts.described, members, scratch) > 0, "fits the blueprint", nobody),
        (nobody < 0, "related to the likely premises", nobody),
    ]
    applies, texts, witnesses = zip(*choices, strict=True)
    first = np.array(applies).argmax(axis=0)
    witness = np.array(witnesses)[first, np.arange(len(members))]
    return [texts[choice] for choice in first.tolist()], witness.tolist()
