"""What provers did with goals, and their figures."""

from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from daps.evaluate.metrics import ratio_interval


class Outcome(NamedTuple):
    """A line of a record."""

    module: str
    name: str
    prover: str
    seconds: int
    version: str
    stated: bool = True
    # Whether the file imports the prover.
    available: bool = True
    proved: bool = False
    milliseconds: float = 0.0
    # The text that it suggested, and whether that compiles.
    proof: str | None = None
    pastes: bool = True


def summarise(outcomes: Sequence[Outcome], prover: str) -> dict[str, Any]:
    """A prover's figures, and DAPS's beside them on the same goals."""
    own = [outcome for outcome in outcomes if outcome.prover == prover and outcome.stated]
    if not own:
        return {"goals": 0}
    modules, proved = [o.module for o in own], [float(o.proved) for o in own]
    times = [o.milliseconds for o in own if o.proved]
    figures = {
        "goals": len(own),
        "not_imported": sum(not o.available for o in own),
        "proved": len(times),
        "rate": round(100 * len(times) / len(own), 1),
        "interval": ratio_interval(modules, [100 * p for p in proved], [1] * len(own)),
        "median_ms": round(median(times)) if times else None,
        "longest_ms": round(max(o.milliseconds for o in own)),
        "bad_suggestions": sum(not o.pastes for o in own),
    }
    daps = {o[:2]: float(o.proved) for o in outcomes if o.prover == "daps"}
    if prover == "daps" or not daps or not times:
        return figures
    ours = [daps[o[:2]] for o in own]
    both = sum(a * b for a, b in zip(ours, proved, strict=True))
    return figures | {
        "daps_ratio": round(sum(ours) / len(times), 2),
        "daps_ratio_interval": ratio_interval(modules, ours, proved),
        "daps_covers": round(100 * both / len(times), 1),
    }
