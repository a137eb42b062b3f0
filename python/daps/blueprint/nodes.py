"""What mining gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """`file` is relative to the project's root, with forward slashes."""

    file: str
    line: int


@dataclass(frozen=True, order=True)
class Problem:
    """Something that could not be mined."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@dataclass(frozen=True)
class Status:
    """What the authors claim. Nothing here is checked against Lean."""

    statement_formalised: bool = False
    proof_formalised: bool = False
    in_mathlib: bool = False
    not_ready: bool = False


@dataclass(frozen=True)
class Node:
    """A definition or result. Its texts are LaTeX, without comments and bookkeeping macros."""

    # Unique in its blueprint. A node with no label of its own gets `FILE:LINE`.
    label: str
    aliases: tuple[str, ...] = ()
    kind: str = "theorem"
    title: str = ""
    statement: str = ""
    proof: str = ""
    lean: tuple[str, ...] = ()
    status: Status = Status()
    statement_uses: tuple[str, ...] = ()
    proof_uses: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    file: str = ""
    line: int = 0

    @property
    def uses(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.statement_uses + self.proof_uses))

    @property
    def is_formal(self) -> bool:
        """Whether it names a Lean declaration."""
        return bool(self.lean)

    @property
    def is_unlabelled(self) -> bool:
        return self.label.startswith(f"{self.file}:{self.line}")

    @property
    def claim(self) -> str:
        return f"{self.title} {self.statement}".strip()

    @property
    def is_open(self) -> bool:
        """Whether its authors have yet to formalise it."""
        status = self.status
        is_done = status.statement_formalised if self.is_definition else status.proof_formalised
        return not (is_done or status.in_mathlib)

    @property
    def is_definition(self) -> bool:
        return is_definition(self.kind)


def is_definition(kind: str) -> bool:
    return kind.lower().startswith(("def", "dfn", "construction", "notation"))


@dataclass(frozen=True)
class Blueprint:
    """One project's nodes, in document order."""

    name: str
    root: Path
    nodes: tuple[Node, ...]
    problems: tuple[Problem, ...] = ()
    # The macros that take no argument, by name without the backslash.
    macros: Mapping[str, str] = field(default_factory=dict)
    # Files and folders whose change or appearance could change the result. Some do not exist.
    sources: tuple[Path, ...] = ()


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal or spoil an SVG file."""
    return "".join(c if c.isprintable() else "\ufffd" for c in text)
