"""The server's half of the one checked search: orders to Lean, and what comes back."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from daps.prove.budget import Budget
from daps.prove.records import Check

Order = dict[str, Any]
# A candidate that loops must not take the time of the others.
_STEP_SECONDS = 10
_PROOF_SECONDS = 60
# For what only reads or rechecks, which may finish past the deadline.
_LOOK_SECONDS = 10
_PREMISES = 48
_NEAREST = 4
_UNKNOWN = re.compile(r"(?:Unknown (?:identifier|constant)|environment does not contain) `([^`]+)`")


@dataclass(frozen=True)
class State:
    """Goals that Lean holds under a number."""

    number: int
    goals: list[str]
    # Of the first goal, as what follows a theorem's name.
    signature: str
    # For each goal, its target and its hypotheses.
    parts: list[tuple[str, frozenset[str]]]
    # The tactic that named the first goal's hypotheses, if it took one.
    naming: str = ""

    @property
    def shown(self) -> str:
        return "\n\n".join(self.goals)

    def is_as_hard_as(self, other: State) -> bool:
        """Whether each of the other's goals is still open here, with no more to go on or name."""
        return self.shown.count("✝") >= other.shown.count("✝") and all(
            any(target == wanted and known <= given for target, known in self.parts)
            for wanted, given in other.parts
        )


class Refused(Exception):
    """Lean's objection, worded for the model."""


class Sketch(NamedTuple):
    number: int
    text: str
    # For each gap, the state of each of its runs.
    gaps: list[list[int]]
    # What Lean objected to, before that became a gap too.
    objection: str


class Confirmed(NamedTuple):
    proof: str
    notes: list[str]
    rests_on_sorry: bool


def _state(answer: Order) -> State:
    parts = [(target, frozenset(hypotheses)) for target, hypotheses in answer["parts"]]
    signature, naming = answer.get("signature") or "", answer.get("naming") or ""
    return State(answer["state"], answer["goals"], signature, parts, naming)


class Bench:
    def __init__(self, send: Callable[[Order], Awaitable[Order]], budget: Budget) -> None:
        self._send, self._budget = send, budget
        self._premises: dict[int, list[tuple[str, str]]] = {}
        self.checks: list[Check] = []

    async def _order(self, action: str, state: int, seconds: float, **more: object) -> Order:
        milliseconds, started = max(1, round(1000 * seconds)), time.monotonic()
        answer = await self._send(
            {"action": action, "state": state, "milliseconds": milliseconds, **more}
        )
        if action in ("step", "sketch", "check"):
            taken = round(time.monotonic() - started, 4)
            self.checks.append(Check(action, "error" not in answer, taken))
        return answer

    def _within(self, seconds: float) -> float:
        """A reply that came at the last moment is still worth a second."""
        return min(seconds, max(1, self._budget.whole.seconds))

    async def _objection(self, answer: Order, state: int, text: str) -> str:
        message, lines = answer.get("error", ""), text.split("\n")
        if 0 < (number := answer.get("line") or 0) <= len(lines):
            message = f"At `{lines[number - 1].strip()}`: {message}"
        for name in _UNKNOWN.findall(message)[:1]:
            found = await self._order("nearest", state, _LOOK_SECONDS, text=name, count=_NEAREST)
            if nearest := "".join(f"\n{n} : {stated}" for n, stated in found.get("lemmas", [])):
                message += f"\n`{name}` does not exist. The nearest names are:{nearest}"
        return str(message)

    async def _run(self, action: str, state: int, seconds: float, text: str) -> Order:
        answer = await self._order(action, state, seconds, text=text)
        if "error" in answer:
            raise Refused(await self._objection(answer, state, text))
        return answer

    async def focus(self, state: int) -> State:
        """A state's first goal alone."""
        return _state(await self._run("focus", state, _LOOK_SECONDS, ""))

    async def premises(self, state: State) -> list[tuple[str, str]]:
        if state.number not in self._premises:
            found = await self._order("premises", state.number, _LOOK_SECONDS, count=_PREMISES)
            self._premises[state.number] = [(name, text) for name, text in found.get("lemmas", [])]
        return self._premises[state.number]

    async def step(self, state: State, tactic: str) -> State:
        return _state(await self._run("step", state.number, self._within(_STEP_SECONDS), tactic))

    async def check(self, state: int, proof: str) -> None:
        """Has the kernel check a proof of the state's first goal."""
        await self._run("check", state, self._within(_PROOF_SECONDS), proof)

    async def confirm(self, state: int, proofs: Sequence[str]) -> Confirmed | None:
        """The first of these forms of a proof that holds. It takes its time."""
        for proof in proofs:
            answer = await self._order("confirm", state, _PROOF_SECONDS, text=proof)
            if "error" not in answer:
                return Confirmed(proof, answer["notes"], answer["rests_on_sorry"])
        return None

    async def search(self, action: str, state: int, seconds: float) -> str | None:
        """`hammer` or `recall`, on the state's first goal."""
        if (seconds := min(seconds, self._budget.left.seconds)) < 0.05:
            return None
        return (await self._order(action, state, seconds)).get("proof")

    async def sketch(self, state: State, text: str) -> Sketch:
        answer = await self._order("sketch", state.number, self._within(_PROOF_SECONDS), text=text)
        objection = await self._objection(answer, state.number, text)
        if "sketch" not in answer:
            raise Refused(objection)
        return Sketch(answer["sketch"], answer["text"], answer["gaps"], objection)

    async def fill(self, sketch: Sketch, proofs: list[list[str]]) -> tuple[str, int]:
        """Its text with these proofs in its gaps, and how many gaps are left."""
        answer = await self._order("fill", 0, _PROOF_SECONDS, count=sketch.number, proofs=proofs)
        return answer.get("text", sketch.text), answer.get("left", len(sketch.gaps))
