"""The forms in which a goal can be given."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daps.errors import DapsError
from daps.leandojo.objects import TacticState, split_state, statement_of

MAX_TEXT = 100_000
_DECLARATION_HEAD = re.compile(r"\s*(?:(?:theorem|lemma)\s+[^\s:(\[{⦃]+|example\b)")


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
            text = source.read_bytes().decode("utf-8-sig") if self.text is None else self.text
        except (OSError, ValueError) as error:
            raise DapsError(f"cannot read {source}: {error}") from error
        lines = text.split("\n")
        if not 1 <= self.line <= len(lines):
            raise DapsError(f"{self.file} has lines 1 to {len(lines)}, and no line {self.line}")
        last = len(lines[self.line - 1].removesuffix("\r")) + 1
        if self.column is not None and not 1 <= self.column <= last:
            raise DapsError(f"line {self.line} has columns 1 to {last}, and no {self.column}")
        column = None if self.column is None else self.column - 1
        return {"source": str(source), "text": text, "line": self.line, "column": column}


def limited(text: str, what: str) -> str:
    if len(text) > MAX_TEXT:
        raise DapsError(f"{what} has at most {MAX_TEXT:,} characters, not {len(text):,}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def described(goal: str | TacticState, is_lenient: bool) -> dict[str, Any]:
    """A proposition, a `theorem` or `example`, or a goal as Lean prints it."""
    if not isinstance(goal, str | TacticState):
        raise DapsError(f"a goal is a string or a tactic state, not a {type(goal).__name__}")
    text = limited(goal if isinstance(goal, str) else goal.pp, "a goal")
    fields = {"statement": text, "isSignature": False, "isLenient": False, "hypotheses": []}
    if head := _DECLARATION_HEAD.match(text):
        return fields | {"statement": text[head.end() :], "isSignature": True}
    # Inside a line, a turnstile is the project's own notation.
    if not isinstance(goal, str) or re.search(r"^\s*⊢", text, re.MULTILINE):
        named = ["✝" not in name for names, _ in split_state(text)[0] for name in names]
        return fields | {
            "statement": statement_of(text),
            "isLenient": is_lenient,
            "hypotheses": named,
        }
    return fields
