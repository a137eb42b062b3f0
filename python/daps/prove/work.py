"""An attempt under way: all that a strategy can use."""

import textwrap
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from daps.prove import replies
from daps.prove.approach import Approach
from daps.prove.bench import Bench, Confirmed, Refused, State
from daps.prove.budget import Budget
from daps.prove.conversation import Conversation, Exchange, OutOfBudget
from daps.prove.speaker import Messages

Strategy = Callable[["Work", State], Awaitable[str | None]]


@dataclass
class Work:
    approach: Approach
    bench: Bench
    budget: Budget
    # None with no model.
    conversation: Conversation | None
    # The file above the goal's declaration.
    file: str
    report: Callable[[str], None]
    # Whether the hammer helps the model with steps and with proofs that are nearly right.
    is_helped: bool = False
    # The number of the attempt's own goal.
    root: int = 0
    found_by: str = ""
    # Why the model's last try failed.
    objection: str = ""
    # The best sketch of the attempt's own goal, after how far it got.
    unfinished: tuple[float, str] = (0, "")
    steps: list[list[str]] = field(default_factory=list)
    formalised: str | None = None
    # By printed goal: its proof, if any, and how long the hammer looked.
    hammered: dict[str, tuple[str | None, float]] = field(default_factory=dict)

    async def _seen(
        self, state: State, given: dict[str, str]
    ) -> tuple[dict[str, str], list[tuple[str, str]], str]:
        approach, theorem = self.approach, f"theorem goal {state.signature}"
        shown = {
            "theorem": theorem,
            "current": theorem,
            "goals": state.shown,
            "hint": approach.draft,
        }
        lemmas = await self.bench.premises(state) if approach.premises else []
        return shown | given, lemmas, self.file * approach.context

    async def prompt(self, prompt: str, state: State, **given: str) -> Messages:
        assert self.conversation
        return self.conversation.messages(prompt, *await self._seen(state, given))

    async def ask(self, prompt: str, state: State, **given: str) -> Exchange:
        """With the state's own premises, and the file."""
        if not self.conversation or min(self.budget.left) <= 0:
            raise OutOfBudget
        return await self.conversation.ask(prompt, *await self._seen(state, given))

    def tactics_in(self, exchange: Exchange) -> str:
        if tactics := replies.tactics_of(exchange.text, self.file):
            return tactics
        cause = "was cut off before its proof" if exchange.is_cut_off else "has no tactics"
        raise Refused(f"The reply {cause if exchange.text.strip() else 'is empty'}.")

    def refused(self, error: Refused, exchange: Exchange) -> str:
        """Notes why a reply failed, in words for the next prompt."""
        self.objection = str(error)
        if exchange.text.strip() and "```" not in exchange.text:
            self.objection = f"The reply has no block of code. {error}"
        elif exchange.is_cut_off:
            self.objection = f"The reply was cut off: be briefer. {error}"
        return self.objection

    async def hammer(self, state: State, seconds: float) -> str | None:
        """Tactics for the state's first goal. It does not repeat a search that has failed."""
        proof, spent = self.hammered.get(state.goals[0], (None, 0))
        seconds = min(seconds, self.budget.left.seconds)
        if not proof and seconds > 2 * spent:
            proof = await self.bench.search("hammer", state.number, seconds)
            self.hammered[state.goals[0]] = proof, seconds
        return proof

    async def run(self, strategy: Strategy, goal: State, share: float = 1) -> str | None:
        with self.budget.share(share), suppress(OutOfBudget):
            return await strategy(self, goal)
        return None

    async def settle(self, state: int, goal: State, proof: str) -> Confirmed | None:
        """A proof of `goal` as one of the state that it was taken from."""
        forms = [proof, f"{goal.naming}\n{proof}"] if goal.naming else [proof]
        bullet = f"· {textwrap.indent(forms[-1], '  ').lstrip()}"
        return await self.bench.confirm(state, [*forms, bullet])
