"""Draft, Sketch, Prove (Jiang et al., 2023): words, a proof with gaps, and the hammer."""

from daps.prove.bench import Refused, State
from daps.prove.replies import prose_of
from daps.prove.strategies.gaps import close_gaps
from daps.prove.work import Work

_SKETCHES_PER_DRAFT = 2
_MAX_DRAFT = 4000


async def sketch(work: Work, goal: State) -> str | None:
    while True:
        draft, failures = work.approach.draft, ""
        # With one call left, a sketch is worth more than its draft.
        if not draft and work.budget.left.calls > 1:
            draft = prose_of((await work.ask("draft", goal)).text)[:_MAX_DRAFT]
        for _ in range(_SKETCHES_PER_DRAFT):
            exchange, tactics = await work.ask("sketch", goal, hint=draft, failures=failures), ""
            try:
                tactics = work.tactics_in(exchange)
                return await close_gaps(work, goal, tactics)
            except Refused as error:
                failures = f"{tactics}\n{work.refused(error, exchange)}".strip()
