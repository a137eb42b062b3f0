"""What `daps train --prover` does. It imports nothing heavy, since `daps --help` shows it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Lessons:
    # A Hugging Face model's name or folder.
    prover: str
    # Name prefixes of the modules to take theorems from. None: the project's own modules.
    modules: tuple[str, ...] = ()
    # Training theorems whose proofs are explained, and others that each round tries.
    theorems: int = 1000
    # Validation theorems that each model is measured on.
    measured: int = 100
    rounds: int = 1
    epochs: int = 2
    rate: float = 1e-4
    # The budget of one attempt.
    seconds: int = 60
    calls: int = 32
    seed: int = 0
