"""
Lean-STaR (Lin et al., 2024): a thought before each tactic, in trajectories that never go back. A
thought is no part of the proof. It is kept only to train on, and only with a proof that holds.
"""

import json

from daps.prove.bench import Refused, State
from daps.prove.replies import prose_of, steps_of
from daps.prove.speaker import Messages
from daps.prove.strategies.steps import MAX_STEPS, advance, first_tactic
from daps.prove.work import Work

_TRIES = 3
_MAX_THOUGHT = 300


def _example(prompt: Messages, reply: str, tactic: str) -> list[str]:
    """A step as a model should have written it."""
    thought = prose_of(reply).partition("```")[0].strip().partition("\n")[0]
    if len(thought) > _MAX_THOUGHT or not thought.endswith("."):
        sentences, stop, _ = thought[:_MAX_THOUGHT].rpartition(". ")
        thought = f"{sentences}." if stop else thought[:_MAX_THOUGHT]
    return [json.dumps(prompt, ensure_ascii=False), f"{thought}\n```lean\n{tactic}\n```".lstrip()]


async def _trajectory(work: Work, goal: State) -> str | None:
    stack, examples = [goal], []
    done: list[str] = []
    tries = 0
    while stack[-1].goals:
        if tries == _TRIES or len(done) == MAX_STEPS:
            return None
        exchange, tries = await work.ask("thought", stack[-1]), tries + 1
        try:
            tactic = first_tactic(work, exchange, done)
            stack.append(await advance(work, stack, done, tactic))
        except Refused as error:
            work.refused(error, exchange)
            continue
        done.append(tactic)
        examples.append(_example(exchange.messages, exchange.text, tactic))
        tries = 0
    work.steps = examples
    return "\n".join(done)


async def thoughts(work: Work, goal: State) -> str | None:
    while not (proof := await _trajectory(work, goal)):
        pass
    return proof


async def hindsight(work: Work, goal: State) -> str | None:
    """Replays the known proof that stands in for the draft, and then has each step explained."""
    states, known = [goal], steps_of(work.approach.draft)
    try:
        for tactic in known:
            states.append(await work.bench.step(states[-1], tactic))
        await work.bench.check(goal.number, "\n".join(known))
    except Refused as error:
        work.objection = str(error)
        return None
    examples = []
    for state, tactic in zip(states, known, strict=False):
        exchange = await work.ask("hindsight", state, proof=tactic, hint="")
        examples.append(
            _example(await work.prompt("thought", state, hint=""), exchange.text, tactic)
        )
    work.steps = examples
    return "\n".join(known)
