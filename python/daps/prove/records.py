"""What an attempt leaves behind: a line of JSON in format 1."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from daps.errors import DapsError
from daps.prove.approach import Approach
from daps.release import VERSION

FORMAT = 1
_START = '{"theorem": '


@dataclass(frozen=True)
class Call:
    """One request to the model. `prompt` is the name of its template."""

    prompt: str
    prompt_tokens: int
    reply_tokens: int
    seconds: float


@dataclass(frozen=True)
class Check:
    """One candidate in Lean: a `step`, a `sketch`, or the `check` of a whole proof."""

    order: str
    holds: bool
    seconds: float


@dataclass
class Attempt:
    """One try at a goal. Lean's kernel has accepted `proof`; a `sketch` has gaps, and is none."""

    theorem: str
    goal: str
    # Changes with the text above the goal and with any imported module.
    context: str
    toolchain: str
    approach: Approach
    model: str | None = None
    # Its temperature, the limits on tokens, and a hash of the prompt format.
    settings: dict[str, Any] | None = None
    proof: str | None = None
    found_by: str | None = None
    notes: list[str] = field(default_factory=list)
    rests_on_sorry: bool = False
    sketch: str | None = None
    error: str | None = None
    # Whether the model failed to answer, so that this says nothing about the goal.
    is_void: bool = False
    seconds: float = 0
    calls: list[Call] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    # Each step of a proof made with thoughts, as a prompt and its reply.
    steps: list[list[str]] = field(default_factory=list)
    # What the model made of an informal problem.
    formalised: str | None = None
    sample: int = 0
    daps: str = VERSION
    format: int = FORMAT

    @classmethod
    def from_fields(cls, given: Mapping[str, Any]) -> Attempt:
        if given["format"] > FORMAT:
            raise ValueError(f"its format, {given['format']}, needs a later DAPS")
        nested = {
            "approach": Approach.from_fields(given["approach"]),
            "calls": [Call(**call) for call in given["calls"]],
            "checks": [Check(**check) for check in given["checks"]],
        }
        return cls(**{**given, **nested})

    @property
    def is_proved(self) -> bool:
        return bool(self.proof) and not self.rests_on_sorry

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)


def context_version(imports: str, above: str) -> str:
    return hashlib.sha256(f"{imports}{above}".encode(errors="replace")).hexdigest()


def _is_cut(line: str, error: json.JSONDecodeError) -> bool:
    """Whether the line is the start of a record, and not one with a slip of the hand in it."""
    ends_early = error.msg.startswith("Unterminated") or len(line) - error.pos <= len("\\uFFFF")
    is_slip = error.msg.startswith(("Extra data", "Illegal trailing comma"))
    return _START.startswith(line[: len(_START)]) and ends_early and not is_slip


def read_attempts(path: Path) -> list[Attempt]:
    """None if there is no such file. A line that a crash cut short is passed over."""
    if not path.exists():
        return []
    attempts = []
    # A power cut may leave zeros where a line was to go on.
    lines = path.read_text(encoding="utf-8-sig", errors="replace").replace("\0", "").split("\n")
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                attempts.append(Attempt.from_fields(json.loads(line)))
        except (
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            RecursionError,
            DapsError,
        ) as error:
            if not (isinstance(error, json.JSONDecodeError) and _is_cut(line, error)):
                message = f"{path}, line {number}, is no record of `daps prove`: {error!r}"
                raise DapsError(message) from None
    return attempts


def append_attempt(path: Path, attempt: Attempt) -> None:
    """One write, which starts a line of its own even after one that was cut short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        lead = "" if file.read(1) in (b"", b"\n") else "\n"
        file.write(f"{lead}{attempt.to_json()}\n".encode(errors="replace"))
