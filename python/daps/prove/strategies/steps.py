"""COPRA's search (Thakur et al., 2024): depth first, a tactic a call, with a table of failures."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass, field

from daps.prove.bench import Refused, State
from daps.prove.conversation import Exchange
from daps.prove.replies import steps_of
from daps.prove.work import Work

MAX_STEPS = 50
_TRIES = 4
_HAMMER_SECONDS = 1.5
_SHOWN_FAILURES = 8


def first_tactic(work: Work, exchange: Exchange, done: list[str]) -> str:
    """A model may well repeat the proof so far."""
    steps = steps_of(work.tactics_in(exchange))
    if not steps:
        raise Refused("The reply has no tactics.")
    return steps[len(done) if len(steps) > len(done) and steps[: len(done)] == done else 0]


async def advance(work: Work, stack: list[State], done: list[str], tactic: str) -> State:
    """The state after a tactic that makes progress. With no goals left, the proof is checked."""
    state = await work.bench.step(stack[-1], tactic)
    if not state.goals:
        await work.bench.check(stack[0].number, "\n".join([*done, tactic]))
    elif any(map(state.is_as_hard_as, stack)):
        raise Refused("It runs, but leaves goals that are no easier than earlier ones.")
    return state


@dataclass
class _Search:
    work: Work
    # By printed state: each tactic that has failed there, and why.
    failures: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))

    async def _ask(self, stack: list[State], done: list[str]) -> Exchange:
        failed = list(self.failures[stack[-1].shown].items())[-_SHOWN_FAILURES:]
        # Lean's whole message for the last, and a line for the others.
        lines = [f"- `{tactic}`: {why.splitlines()[0]}" for tactic, why in failed[:-1]]
        lines += [f"- `{tactic}`: {why}" for tactic, why in failed[-1:]]
        return await self.work.ask(
            "step",
            stack[-1],
            theorem=f"theorem goal {stack[0].signature}",
            steps=textwrap.indent("\n".join(done), "  "),
            failures="\n".join(lines),
        )

    async def _take(self, stack: list[State], done: list[str], tactic: str) -> str:
        state, steps = await advance(self.work, stack, done, tactic), [*done, tactic]
        if not state.goals:
            return "\n".join(steps)
        if len(steps) < MAX_STEPS and (proof := await self.descend([*stack, state], steps)):
            return proof
        raise Refused("It runs, but led nowhere.")

    async def descend(self, stack: list[State], done: list[str]) -> str | None:
        work, failed = self.work, self.failures[stack[-1].shown]
        if done and work.is_helped and (tactics := await work.hammer(stack[-1], _HAMMER_SECONDS)):
            try:
                return await self._take(stack, done, tactics)
            except Refused:
                # The goal is closed either way, so the fault is with those after it.
                return None
        for _ in range(_TRIES):
            exchange, tactic = await self._ask(stack, done), ""
            try:
                tactic = first_tactic(work, exchange, done)
                if tactic in failed:
                    return None
                return await self._take(stack, done, tactic)
            except Refused as error:
                failed[tactic] = work.refused(error, exchange)
        return None


async def steps(work: Work, goal: State) -> str | None:
    search = _Search(work)
    while not (proof := await search.descend([goal], [])):
        pass
    return proof
