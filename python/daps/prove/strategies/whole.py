"""Whole proofs, each repaired from Lean's errors a few times before a fresh one is drawn."""

from daps.prove.bench import Refused, State
from daps.prove.strategies.gaps import salvage
from daps.prove.work import Work

_REPAIRS = 2


async def whole(work: Work, goal: State) -> str | None:
    while True:
        failed: dict[str, str] = {}
        for _ in range(1 + _REPAIRS):
            exchange, tactics = await work.ask("repair" if failed else "whole", goal, **failed), ""
            try:
                tactics = work.tactics_in(exchange)
                await work.bench.check(goal.number, tactics)
                return tactics
            except Refused as error:
                failed = {"proof": tactics, "error": work.refused(error, exchange)}
            if work.is_helped and tactics and (proof := await salvage(work, goal, tactics)):
                return proof
