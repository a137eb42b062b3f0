"""Closes the gaps of a sketch, whoever wrote it."""

from daps.prove.bench import Refused, Sketch, State
from daps.prove.work import Strategy, Work

_GAP_SECONDS = 5
# The share of a strategy's budget that one wrong proof may take.
_SALVAGE_SHARE = 0.4


async def by_hammer(work: Work, gap: State) -> str | None:
    return await work.hammer(gap, _GAP_SECONDS)


async def prove_gap(work: Work, runs: list[int], strategy: Strategy, share: float) -> list[str]:
    """A proof for each run of a gap, or none at all."""
    proofs = []
    with work.budget.share(share):
        for number, run in enumerate(runs):
            goal = await work.bench.focus(run)
            proof = await work.run(strategy, goal, 1 / (len(runs) - number))
            if not (settled := proof and await work.settle(run, goal, proof)):
                return []
            proofs.append(settled.proof)
    return proofs


async def complete(work: Work, goal: State, sketch: Sketch, proofs: list[list[str]]) -> str:
    """The sketch with these proofs in it. One that still has gaps is kept, and refused."""
    text, left = await work.bench.fill(sketch, proofs)
    if not left:
        await work.bench.check(goal.number, text)
        return text
    open_goals = [
        (await work.bench.focus(runs[0]))
        for runs, found in zip(sketch.gaps, proofs, strict=True)
        if not found
    ]
    is_detour = any(one.is_as_hard_as(goal) for one in open_goals)
    if goal.number == work.root and not is_detour:
        # The share that is closed counts, and then how many.
        closed = len(sketch.gaps) - left
        named = f"{goal.naming}\n{text}".lstrip()
        work.unfinished = max(work.unfinished, ((closed + 0.5) / (closed + left + 1), named))
    shown = "\n\n".join(one.shown for one in open_goals[:2])
    raise Refused(f"{sketch.objection}\nThese gaps could not be closed:\n{shown}".strip())


async def close_gaps(work: Work, goal: State, tactics: str, strategy: Strategy = by_hammer) -> str:
    sketch = await work.bench.sketch(goal, tactics)
    if sketch.text.strip() == "sorry":
        raise Refused(sketch.objection or "The sketch has no step.")
    proofs = [
        await prove_gap(work, runs, strategy, min(1, 2 / (len(sketch.gaps) - number)))
        for number, runs in enumerate(sketch.gaps)
    ]
    return await complete(work, goal, sketch, proofs)


async def salvage(work: Work, goal: State, tactics: str) -> str | None:
    """Keeps the steps of a wrong proof that hold, and gives the rest to the hammer."""
    try:
        with work.budget.share(_SALVAGE_SHARE):
            return await close_gaps(work, goal, tactics)
    except Refused:
        return None
