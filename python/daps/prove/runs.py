"""Many attempts, on a record from which a run that was stopped goes on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from math import comb
from pathlib import Path
from statistics import fmean
from typing import Any

import xxhash

from daps.asking.goals import Position
from daps.asking.limits import check_range
from daps.client import Client, OnProgress
from daps.errors import DapsError
from daps.prove.approach import Approach
from daps.prove.choice import chosen_model, user_variables
from daps.prove.prompts import Format
from daps.prove.records import Attempt, append_attempt, read_attempts
from daps.prove.targets import Target
from daps.release import VERSION
from daps.storage import records_folder

_MAX_SAMPLES = 10_000
# After so many void attempts in a row, a goal is left. After so many goals, the model is down.
_MAX_VOID = 3


def pass_at(k: int, samples: int, proved: int) -> float:
    """The chance that k of the samples, drawn at random, have a proof (Chen et al., 2021)."""
    return 1 - comb(samples - proved, k) / comb(samples, k)


@dataclass
class Run:
    """The attempts of one approach. A void one counts as a failure until it is made again."""

    client: Client
    approach: Approach
    samples: int = 1
    record: Path | None = None
    imports: Sequence[str] = ()
    # In place of DAPS_LLM_MODEL.
    model: str | None = None
    on_attempt: Callable[[Attempt], None] = lambda attempt: None
    attempts: list[list[Attempt]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_range(self.samples, 1, _MAX_SAMPLES, "the samples")
        project = xxhash.xxh3_64_hexdigest(bytes(self.client.project.folder))
        self._path = self.record or records_folder(self.client.home) / f"{project}.jsonl"
        choice = chosen_model(user_variables(self.model), self.approach.strategy)
        self._title = choice and choice.title
        same = (self._title, choice and Format(choice).settings, VERSION, False)
        self._done = {
            (a.theorem, a.context, a.approach, a.sample): a
            for a in read_attempts(self._path)
            if (a.model, a.settings, a.daps, a.is_void) == same
        }
        self._resumed = 0
        # The goal of each void attempt since the last that was not.
        self._void: list[str] = []
        self._has_answered = any(attempt.calls for attempt in self._done.values())
        # Better to fail now than after the first attempt.
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.touch()

    def _attempt(self, target: Target, approach: Approach, sample: int) -> Attempt | None:
        assert target.goal is not None
        if earlier := self._done.get((target.name, target.context, approach, sample)):
            self._resumed += 1
            return earlier
        if self._void.count(target.name) >= _MAX_VOID:
            return None
        imports = () if isinstance(target.goal, Position) else self.imports
        made = self.client.attempt(target.goal, approach, imports, self.model, is_recorded=True)
        attempt = replace(made, theorem=target.name, context=target.context, sample=sample)
        append_attempt(self._path, attempt)
        self._has_answered |= bool(attempt.calls) and not attempt.is_void
        self._void = [*self._void, target.name] * attempt.is_void
        if len(set(self._void)) >= (_MAX_VOID if self._has_answered else 1):
            kept = f"What is finished is in {self._path}, and the same command goes on from there"
            raise DapsError(f"{attempt.error}\n{kept}")
        return attempt

    def add(self, target: Target) -> None:
        if target.goal is None:
            self.left_out.append(target.name)
            return
        approach = self.approach
        if approach.strategy == "hindsight":
            approach = replace(approach, draft=target.known)
        self.attempts.append([])
        for sample in range(self.samples):
            if attempt := self._attempt(target, approach, sample):
                self.attempts[-1].append(attempt)
                self.on_attempt(attempt)

    def over(self, targets: Iterable[Target], on_progress: OnProgress, total: int = 0) -> Run:
        for done, target in enumerate(targets):
            on_progress("proving", done, total)
            self.add(target)
        return self

    def summary(self) -> dict[str, Any]:
        """A proof that rests on `sorry` is shown, and does not count."""
        proved = [sum(attempt.is_proved for attempt in own) for own in self.attempts]
        every = [attempt for own in self.attempts for attempt in own]
        calls = [call for attempt in every for call in attempt.calls]
        sizes = sorted({2**power for power in range(self.samples.bit_length())} | {self.samples})
        return {
            "approach": asdict(self.approach),
            "model": self._title,
            "goals": len(proved),
            "left_out": self.left_out,
            "samples": self.samples,
            "proved": sum(map(bool, proved)),
            "pass@k": {
                str(k): round(100 * fmean(pass_at(k, self.samples, c) for c in proved), 1)
                for k in sizes
                if proved
            },
            "calls": len(calls),
            "tokens": sum(call.prompt_tokens + call.reply_tokens for call in calls),
            "seconds": round(sum(attempt.seconds for attempt in every), 1),
            "void": sum(attempt.is_void for attempt in every),
            "resumed": self._resumed,
            "record": str(self._path),
        }

    def report(self) -> dict[str, Any]:
        return self.summary() | {"attempts": [asdict(a) for own in self.attempts for a in own]}
