"""What `daps eval --prove` runs. It imports nothing heavy, since `daps --help` shows it."""

from dataclasses import dataclass
from pathlib import Path

from daps.prove.approach import Approach

# The tactic of each prover. `premises` are the lemmas of the real proof.
PROVERS = {
    "daps": "daps_hammer (seconds := {seconds})",
    "try?": "try?",
    "grind": "grind +suggestions",
    "exact?": "exact?",
    "aesop": "aesop",
    "no-premises": "daps_hammer (seconds := {seconds}) only []",
    "true-premises": "daps_hammer (seconds := {seconds}) only [{premises}]",
    "recall": "daps_prove (seconds := {seconds}) (strategy := recall)",
}


@dataclass(frozen=True)
class Contest:
    # Name prefixes of the modules to take theorems from. None: the project's own modules.
    modules: tuple[str, ...] = ()
    split: str = "held-out"
    provers: tuple[str, ...] = tuple(prover for prover in PROVERS if prover != "recall")
    # The first so many, in a fixed pseudo-random order. 0: all.
    goals: int = 1000
    per_module: int = 16
    seconds: int = 5
    # For DAPS's provers. 0: one for each core.
    threads: int = 0
    # Statements in miniF2F's or IMO-ProofBench's format, in place of the project's theorems.
    problems: Path | None = None
    record: Path | None = None
    plot: Path | None = None
    # With this, `daps_prove` runs in place of the provers, so many times on each goal.
    approach: Approach | None = None
    samples: int = 1
    # With an approach: so many of the project's newest theorems, in place of a split's.
    newest: int = 0
