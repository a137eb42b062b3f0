"""What a check finds. Files are relative to the project; lines and columns count from 1."""

from dataclasses import dataclass, field
from typing import Any, Literal

from daps.asking.answers import Premise

REPORT_FORMAT = 1


@dataclass
class Proof:
    """The record of tactics that Lean has accepted in place of a `sorry` or of a call."""

    theorem: str
    file: str
    line: int
    column: int
    replaces: Literal["sorry", "hammer", "suggestions"]
    text: str
    notes: list[str]
    toolchain: str
    daps: str
    # The commit, if there is one, and the file's SHA-256 in case it differs from that.
    revision: str | None
    source_sha256: str
    budget: dict[str, int]
    written: bool = False
    # Of `daps_prove`, as `daps.Attempt` has it.
    attempt: dict[str, Any] | None = None


@dataclass
class Gap:
    """One `sorry`."""

    line: int
    column: int
    goal: str = ""
    premises: list[Premise] = field(default_factory=list)
    proof: str | None = None


@dataclass
class Finding:
    kind: Literal["sorry", "axiom", "call"]
    # The axiom, or the call's keyword.
    subject: str
    declaration: str
    module: str
    file: str
    line: int
    column: int
    # The nearest declaration that has the `sorry` or the axiom itself, if this one has not.
    through: str | None = None
    # How many `sorry`s it has itself, as Lean has marked them.
    sorries: int = 0
    gaps: list[Gap] = field(default_factory=list)

    @property
    def message(self) -> str:
        if self.kind == "call":
            where = f" in `{self.declaration}`" * bool(self.declaration)
            return f"`{self.subject}` is left{where}"
        what = "`sorry`" if self.kind == "sorry" else f"the axiom `{self.subject}`"
        if self.through:
            return f"`{self.declaration}` rests on {what} through `{self.through}`"
        return f"`{self.declaration}` uses {what}"


@dataclass
class Report:
    format: int = REPORT_FORMAT
    modules: int = 0
    theorems: int = 0
    # Those that make the check fail, and those that the baseline has.
    findings: list[Finding] = field(default_factory=list)
    known: list[Finding] = field(default_factory=list)
    # How many of the baseline's entries are found no more.
    resolved: int = 0
    proofs: list[Proof] = field(default_factory=list)
    fixed_files: list[str] = field(default_factory=list)
    diff: str = ""
    notes: list[str] = field(default_factory=list)
