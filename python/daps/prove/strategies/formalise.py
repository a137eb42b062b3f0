"""States the informal problem that stands in for the draft. Lean checks that it is a statement."""

from daps.prove.bench import Refused, State
from daps.prove.replies import code_of, theorems_in
from daps.prove.work import Work


async def formalise(work: Work, goal: State) -> None:
    failures = ""
    while not work.formalised:
        exchange = await work.ask("formalise", goal, problem=work.approach.draft, failures=failures)
        stated = theorems_in(code_of(exchange.text))[-1:]
        try:
            if not stated:
                raise Refused("The reply states no theorem.")
            claim = stated[0]._replace(name="problem", tactics="sorry")
            sketch = await work.bench.sketch(goal, f"{claim.as_have()}\ntrivial")
            if sketch.objection or len(sketch.gaps) != 1:
                raise Refused(sketch.objection or "The statement has a `sorry`.")
            work.formalised = f"example {claim.signature}"
        except Refused as error:
            failures = "\n".join(
                [*(one.signature for one in stated), work.refused(error, exchange)]
            )
