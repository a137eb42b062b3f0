"""What `daps eval --prove` runs. It imports nothing heavy, since `daps --help` shows it."""

from dataclasses import dataclass
from pathlib import Path

# The tactic of each prover. `premises` are the lemmas of the real proof.
PROVERS = {
    "daps": "daps_hammer (seconds := {seconds})",
    "try?": "try?",
    "grind": "grind +suggestions",
    "exact?": "exact?",
    "aesop": "aesop",
    "no-premises": "daps_hammer (seconds := {seconds}) only []",
    "true-premises": "daps_hammer (seconds := {seconds}) only [{premises}]",
}


@dataclass(frozen=True)
class Contest:
    # Name prefixes of the modules to take theorems from. None: the project's own modules.
    modules: tuple[str, ...] = ()
    split: str = "held-out"
    provers: tuple[str, ...] = tuple(PROVERS)
    # The first so many, in a fixed pseudo-random order. 0: all.
    goals: int = 1000
    per_module: int = 16
    seconds: int = 5
    # Statements in miniF2F's format, in place of the project's theorems.
    problems: Path | None = None
    record: Path | None = None
    plot: Path | None = None
