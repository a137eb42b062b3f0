"""Goals proved against time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from daps.evaluate.proof_rates import Outcome


def plot(outcomes: Sequence[Outcome], seconds: int, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    moments = np.geomspace(0.01, seconds + 0.2, 120)
    for prover in dict.fromkeys(outcome.prover for outcome in outcomes):
        own = [o for o in outcomes if o.prover == prover and o.stated]
        times = np.sort([o.milliseconds / 1000 for o in own if o.proved])
        shares = 100 * np.searchsorted(times, moments, "right") / max(len(own), 1)
        axes.plot(moments, shares, label=prover, linewidth=2.5 if prover == "daps" else 1.2)
    axes.set(xscale="log", xlabel="Seconds", ylabel="Goals proved (%)", ylim=(0, None))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, format="svg", metadata={"Date": None})
