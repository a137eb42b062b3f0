"""The forms in which a goal can be given."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from daps.asking.heads import MODIFIER, THEOREM
from daps.asking.limits import limited
from daps.errors import DapsError
from daps.leandojo.objects import TacticState, split_state, statement_of

_DECLARATION_HEAD = re.compile(
    rf"(?>\s+|/-.*?-/|--[^\n]*|@\[.*?\]|{MODIFIER})*+{THEOREM}", re.DOTALL
)


@dataclass(frozen=True)
class Position:
    """
    A point of a Lean file. Lines and columns count characters from 1. With no column it is the
    line's first `sorry`, or else its first tactic. `text` stands in for what is saved.
    """

    file: str | os.PathLike[str]
    line: int
    column: int | None = None
    text: str | None = None

    def described(self, folder: Path) -> dict[str, Any]:
        source = folder / self.file
        if source.suffix != ".lean":
            raise DapsError(f"{self.file} is not a .lean file")
        try:
            text = source.read_bytes().decode() if self.text is None else self.text
        except (OSError, ValueError) as error:
            raise DapsError(f"cannot read {source}: {error}") from error
        text = text.removeprefix("\ufeff")
        lines = text.split("\n")
        if not 1 <= self.line <= len(lines):
            raise DapsError(f"{self.file} has lines 1 to {len(lines)}, and no line {self.line}")
        last = len(lines[self.line - 1].removesuffix("\r")) + 1
        if self.column is not None and not 1 <= self.column <= last:
            raise DapsError(f"line {self.line} has columns 1 to {last}, and no {self.column}")
        column = None if self.column is None else self.column - 1
        return {"source": str(source), "text": text, "line": self.line, "column": column}


class Problem(NamedTuple):
    """A file without imports, whose last `sorry` is the goal."""

    name: str
    text: str

    def position(self) -> Position:
        # With bound implicits, a name that is not imported would become a variable.
        text = f"set_option autoImplicit false\n{self.text}"
        *above, line = text.rpartition("sorry")[0].split("\n")
        return Position("Problem.lean", len(above) + 1, len(line) + 1, text)


def described(goal: str | TacticState, is_lenient: bool) -> dict[str, Any]:
    """A proposition, a `theorem` or `example`, or a goal as Lean prints it."""
    if not isinstance(goal, str | TacticState):
        raise DapsError(f"a goal is a string or a tactic state, not a {type(goal).__name__}")
    text = limited(goal if isinstance(goal, str) else goal.pp, "a goal")
    fields = {"statement": text, "isSignature": False, "isLenient": False, "hypotheses": []}
    if head := _DECLARATION_HEAD.match(text):
        return fields | {"statement": text[head.end() :], "isSignature": True, "name": head["name"]}
    # Inside a line, a turnstile is the project's own notation.
    if not isinstance(goal, str) or re.search(r"^[^\S\n]*⊢", text, re.MULTILINE):
        named = ["✝" not in name for names, _ in split_state(text)[0] for name in names]
        return fields | {
            "statement": statement_of(text),
            "isLenient": is_lenient,
            "hypotheses": named,
        }
    return fields
