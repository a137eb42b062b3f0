"""Lemma invention: the model states something more general, which is used, and then proved."""

from daps.prove.bench import Refused, State
from daps.prove.replies import Stated, code_of, theorems_in
from daps.prove.strategies.gaps import complete, prove_gap
from daps.prove.strategies.steps import steps
from daps.prove.strategies.whole import whole
from daps.prove.work import Work

_REMEMBERED = 3
_SEARCH_SECONDS = 15


async def _by_search(work: Work, gap: State) -> str | None:
    return await work.bench.search("recall", gap.number, _SEARCH_SECONDS)


async def _by_any_means(work: Work, gap: State) -> str | None:
    return (
        await work.run(_by_search, gap, 0.5)
        or await work.run(whole, gap, 0.5)
        or await work.run(steps, gap)
    )


async def _through(work: Work, goal: State, lemma: Stated) -> str:
    sketch = await work.bench.sketch(goal, f"{lemma.as_have()}\nsorry")
    if sketch.text.strip() == "sorry" or not sketch.gaps:
        raise Refused(sketch.objection)
    *inside, last = sketch.gaps
    # Using it is the quicker half, and a lemma that is of no use needs no proof.
    if not (use := await prove_gap(work, last, _by_any_means, 0.3)):
        raise Refused("The goal could not be proved from it.")
    proofs = [
        await prove_gap(work, runs, _by_any_means, min(0.8, 1.5 / (len(inside) - number)))
        for number, runs in enumerate(inside)
    ]
    return await complete(work, goal, sketch, [*proofs, use])


async def lemma(work: Work, goal: State) -> str | None:
    failures: list[str] = []
    work.is_helped = True
    while True:
        exchange = await work.ask("lemma", goal, failures="\n\n".join(failures[-_REMEMBERED:]))
        known = {one.name for one in theorems_in(work.file)} | {"goal"}
        stated = [one for one in theorems_in(code_of(exchange.text)) if one.name not in known]
        try:
            if not stated:
                raise Refused("The reply states no new lemma.")
            return await _through(work, goal, stated[0])
        except Refused as error:
            shown = [f"lemma {one.name} {one.signature}" for one in stated[:1]]
            failures.append("\n".join([*shown, work.refused(error, exchange)]))
