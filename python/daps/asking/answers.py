"""What `daps.Client` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Premise:
    """A suggested lemma. `score` is the probability that the proof uses it."""

    name: str
    score: float
    statement: str
    module: str
    reason: str


@dataclass(frozen=True)
class Verdict:
    """A goal as Lean prints it, with tactics that the kernel has accepted or else an error."""

    goal: str
    proof: str | None
    error: str | None
    # Lemmas that rest on `sorry`, other axioms than the standard three, and the like.
    notes: list[str]


@dataclass(frozen=True)
class Declaration:
    """A constant, what it uses, and the imported declarations that use it."""

    name: str
    kind: str
    statement: str
    docstring: str
    module: str
    file: str | None
    line: int | None
    axioms: list[str]
    statement_uses: list[str]
    proof_uses: list[str]
    users: list[str]
    user_count: int


@dataclass(frozen=True)
class Hit:
    """A theorem or definition that a search found."""

    name: str
    # The chance that it is the one meant or, among premises, that the proof uses it.
    score: float
    statement: str
    docstring: str
    module: str
    reason: str


@dataclass(frozen=True)
class Found:
    """A search's hits, best first. `lack` says what it had to do without, if anything."""

    hits: list[Hit]
    lack: str | None


@dataclass(frozen=True)
class Gap:
    """A `sorry` that stands for a proof. Lines and columns count from 1."""

    declaration: str
    line: int
    column: int
    # Whether Lean has reported an error in its goal, and anywhere above it.
    has_error: bool
    follows_error: bool


@dataclass(frozen=True)
class Formalised:
    """A model's statement of an informal problem, which Lean accepts as a statement."""

    statement: str
    model: str
    caveat: str = "A model wrote this statement. It is not known to be faithful to the problem."
