"""What `daps train` is asked for. It needs no torch, so that the command line can show it."""

from dataclasses import dataclass

STRUCTURE = "structure"
NO_ENCODER = "none"


@dataclass(frozen=True)
class Recipe:
    # Name prefixes of the modules to train on, with their imports. None: the project's own.
    modules: tuple[str, ...] = ()
    # A LeanDojo Benchmark's split folder, to train on in place of the project.
    leandojo: str | None = None
    # At most this many statements train the ranker.
    goals: int = 20_000
    # This many modules are replayed for the goals in the middle of their proofs.
    step_modules: int = 100
    epochs: int = 8
    # `structure`, `none`, or a Hugging Face encoder. None: that of `start`, or else `structure`.
    encoder: str | None = None
    encoder_epochs: int = 4
    neighbourhood: bool = True
    # The encoders' objective: `group` or `pairwise`.
    loss: str = "group"
    # A model whose weights to start from.
    start: str | None = None
    # Tune `start` on the project's own modules, and keep the result only if it is better on them.
    adapt: bool = False
    # Projects, folders of them or exports. With any, stage 3 trains the networks that read words.
    blueprints: tuple[str, ...] = ()
    # Run stage 3 alone, and keep the other networks of `start`.
    words_only: bool = False
    seed: int = 0
