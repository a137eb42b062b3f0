"""One attempt from start to end, as the server runs it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from daps.prove.approach import Approach
from daps.prove.bench import Bench, Order, Refused
from daps.prove.budget import Budget
from daps.prove.choice import chosen_model
from daps.prove.conversation import Conversation
from daps.prove.prompts import preceding
from daps.prove.records import Attempt, context_version
from daps.prove.speaker import ModelFailure
from daps.prove.strategies.auto import auto, recall
from daps.prove.strategies.formalise import formalise
from daps.prove.strategies.lemma import lemma
from daps.prove.strategies.sketch import sketch
from daps.prove.strategies.steps import steps
from daps.prove.strategies.thoughts import hindsight, thoughts
from daps.prove.strategies.whole import whole
from daps.prove.work import Strategy, Work

_ALL: list[Strategy] = [auto, recall, whole, steps, sketch, lemma, thoughts, formalise, hindsight]
_STRATEGIES = {strategy.__name__: strategy for strategy in _ALL}
_MAX_QUOTED = 400


class Trying:
    """Bad settings are refused here, before Lean gets an order."""

    def __init__(
        self,
        start: Mapping[str, Any],
        imports: str,
        send: Callable[[Order], Awaitable[Order]],
        report: Callable[[str], None],
    ) -> None:
        approach = Approach.from_fields(start["approach"])
        choice = chosen_model(start["variables"], approach.strategy)
        budget, above = Budget(approach), start["above"].replace("\r\n", "\n")
        conversation = Conversation(choice, budget, report) if choice else None
        self._work = Work(
            approach, Bench(send, budget), budget, conversation, preceding(above), report
        )
        self.attempt = Attempt(
            theorem=start["theorem"],
            goal="",
            context=context_version(imports, above),
            toolchain=start["toolchain"],
            approach=approach,
            model=choice.title if choice else None,
            settings=conversation.format.settings if conversation else None,
            calls=conversation.calls if conversation else [],
            checks=self._work.bench.checks,
        )

    def _failure(self) -> str:
        work, count = self._work, len(self.attempt.calls)
        spent = f"in {work.budget.spent.seconds:.0f} s"
        if not work.conversation:
            return (
                f"no proof was found {spent}, with no language model. That does not mean that the "
                "goal is false. Set DAPS_LLM_MODEL and DAPS_LLM_URL to have one help"
            )
        sought = "statement" if work.approach.strategy == "formalise" else "proof"
        lines = [
            f"no {sought} was found {spent} and {count} call{'s' * (count != 1)} to the model."
        ]
        lines += [f"{work.conversation.silence}."] * bool(work.conversation.silence)
        lines += [f"Its last failure: {work.objection[:_MAX_QUOTED]}"] * bool(work.objection)
        return "\n".join(lines)

    async def _prove(self) -> None:
        work, attempt = self._work, self.attempt
        goal = await work.bench.focus(0)
        attempt.goal, work.root, work.found_by = goal.shown, goal.number, work.approach.strategy
        if work.found_by != "auto":
            work.report(
                f"trying `{work.found_by}`" + f" with {attempt.model}" * bool(attempt.model)
            )
        proof = await work.run(_STRATEGIES[work.approach.strategy], goal)
        if settled := proof and await work.settle(0, goal, proof):
            attempt.proof, attempt.notes, attempt.rests_on_sorry = settled
            attempt.found_by, attempt.steps = work.found_by, work.steps
        elif not work.formalised:
            attempt.error = self._failure()

    async def finish(self) -> Attempt:
        """Cancelling it leaves `attempt` with the calls so far."""
        work, attempt = self._work, self.attempt
        try:
            await self._prove()
        except (ModelFailure, Refused) as error:
            attempt.error, attempt.is_void = str(error), isinstance(error, ModelFailure)
        finally:
            attempt.seconds = round(work.budget.spent.seconds, 3)
            attempt.formalised = work.formalised
            attempt.sketch = None if attempt.proof else work.unfinished[1] or None
            if work.conversation:
                attempt.is_void |= work.conversation.is_down and not attempt.proof
                await work.conversation.close()
        return attempt
