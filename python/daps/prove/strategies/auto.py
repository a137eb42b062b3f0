"""The default: each strategy in turn, from the cheap to the dear, on a share of what is left."""

from daps.prove.bench import State
from daps.prove.strategies.lemma import lemma
from daps.prove.strategies.sketch import sketch
from daps.prove.strategies.steps import steps
from daps.prove.strategies.whole import whole
from daps.prove.work import Strategy, Work


async def recall(work: Work, goal: State) -> str | None:
    """The hammer, and then the tactics of similar proof states."""
    return await work.bench.search("recall", goal.number, work.budget.left.seconds)


_DOING: dict[Strategy, str] = {
    recall: "searching with the hammer and similar proofs",
    whole: "asking for whole proofs",
    sketch: "asking for a sketch",
    steps: "asking for a tactic at a time",
    lemma: "asking for a more general lemma",
}


def _stages(work: Work) -> list[tuple[Strategy, float]]:
    if not work.conversation:
        return [(recall, 1)]
    first, second = (sketch, whole) if work.approach.draft else (whole, sketch)
    return [(recall, 0.15), (first, 0.35), (second, 0.35), (steps, 0.4), (lemma, 0.8), (whole, 1)]


async def auto(work: Work, goal: State) -> str | None:
    work.is_helped = True
    stages, searched = _stages(work), 0.0
    for strategy, share in [*stages, (recall, 1)] if work.conversation else stages:
        left = work.budget.left
        # The search starts afresh, so a second one is of use only with more time.
        if left.seconds <= searched if strategy is recall else min(left) <= 0:
            continue
        work.report(_DOING[strategy])
        work.found_by = strategy.__name__
        if proof := await work.run(strategy, goal, share):
            return proof
        if strategy is recall:
            searched = work.budget.spent.seconds
            work.hammered[goal.shown] = None, searched
    return None
