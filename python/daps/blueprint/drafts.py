"""Statements and proofs as they are written, before their labels are resolved."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from daps.blueprint.nodes import Place


class Reference(NamedTuple):
    r"""The argument of one `\uses`, `\proves` or `\label`."""

    text: str
    place: Place


@dataclass(eq=False)
class Draft:
    """An environment that is a proof, or may turn out to be a node."""

    kind: str
    place: Place
    title: str = ""
    sections: tuple[str, ...] = ()
    pieces: list[str] = field(default_factory=list)
    labels: list[Reference] = field(default_factory=list)
    # Of its equations and items.
    inner_labels: list[str] = field(default_factory=list)
    lean: list[str] = field(default_factory=list)
    uses: list[Reference] = field(default_factory=list)
    # Which of `leanok`, `mathlibok` and `notready` it has.
    marks: set[str] = field(default_factory=set)
    proves: Reference | None = None
    # The statement that it stands after or, for a proof, within.
    follows: Draft | None = None

    @property
    def is_proof(self) -> bool:
        return self.kind == "proof"

    @property
    def is_annotated(self) -> bool:
        return bool(self.lean or self.uses or self.marks)

    @property
    def text(self) -> str:
        lines = (line.strip() for line in "".join(self.pieces).split("\n"))
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def one_line(text: str) -> str:
    return " ".join(text.split())


def comma_separated(text: str) -> list[str]:
    return [part for part in map(one_line, text.split(",")) if part]
