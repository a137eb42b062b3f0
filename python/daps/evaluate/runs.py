"""Many attempts, on a record from which a run that was stopped goes on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from math import comb
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import xxhash

from daps.asking.limits import check_range
from daps.client import Client
from daps.cluster.facts import language_model
from daps.cluster.pool import Pool, Work
from daps.errors import DapsError
from daps.evaluate.targets import Target
from daps.progress import OnProgress
from daps.prove.approach import Approach
from daps.prove.choice import chosen_model, user_variables
from daps.prove.prompts import Format
from daps.prove.records import Attempt, append_attempt, read_attempts
from daps.release import VERSION
from daps.storage import records_folder

_MAX_SAMPLES = 10_000
# After so many void attempts in a row, a goal is left. After so many goals, the model is down.
_MAX_VOID = 3


def pass_at(k: int, samples: int, proved: int) -> float:
    """The chance that k of the samples, drawn at random, have a proof (Chen et al., 2021)."""
    return 1 - comb(samples - proved, k) / comb(samples, k)


class _Errand(NamedTuple):
    """One attempt to make, for the run at a place in a list."""

    run: int
    target: Target
    approach: Approach
    model: str | None
    sample: int


def _attempt(client: Client, errand: _Errand) -> list[Attempt]:
    """The model's key is that of the machine that this runs on."""
    _, target, approach, model, sample = errand
    assert target.goal is not None
    made = client.attempt(target.goal, approach, target.imports, model, is_recorded=True)
    return [replace(made, theorem=target.name, context=target.context, sample=sample)]


@dataclass
class Run:
    """The attempts of one approach. A void one counts as a failure until it is made again."""

    client: Client
    approach: Approach
    samples: int = 1
    record: Path | None = None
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

    def errands(self, place: int, target: Target) -> Iterator[_Errand]:
        approach = self.approach
        if approach.strategy == "hindsight":
            approach = replace(approach, draft=target.known)
        for sample in range(self.samples):
            yield _Errand(place, target, approach, self.model, sample)

    def _earlier(self, errand: _Errand) -> Attempt | None:
        target = errand.target
        return self._done.get((target.name, target.context, errand.approach, errand.sample))

    def known(self, errand: _Errand) -> list[Attempt] | None:
        """The recorded attempt; no attempt for a goal that is left; None if one is to be made."""
        if errand.target.goal is None:
            return []
        if earlier := self._earlier(errand):
            return [earlier]
        return [] if self._void.count(errand.target.name) >= _MAX_VOID else None

    def keep(self, attempts: Sequence[Attempt]) -> None:
        for attempt in attempts:
            append_attempt(self._path, attempt)

    def _watch_model(self, attempt: Attempt) -> None:
        self._has_answered |= bool(attempt.calls) and not attempt.is_void
        self._void = [*self._void, attempt.theorem] * attempt.is_void
        if len(set(self._void)) >= (_MAX_VOID if self._has_answered else 1):
            kept = f"What is finished is in {self._path}, and the same command goes on from there"
            raise DapsError(f"{attempt.error}\n{kept}")

    def count(self, errand: _Errand, attempts: Sequence[Attempt]) -> None:
        """Takes the results in the order of the errands, whichever was finished first."""
        if errand.target.goal is None:
            self.left_out += [errand.target.name] * (errand.sample == 0)
            return
        if errand.sample == 0:
            self.attempts.append([])
        for attempt in attempts:
            if self._earlier(errand):
                self._resumed += 1
            else:
                self._watch_model(attempt)
            self.attempts[-1].append(attempt)
            self.on_attempt(attempt)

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


def carry_out(
    runs: Sequence[Run],
    targets: Iterable[Target],
    pool: Pool,
    on_progress: OnProgress,
    total: int = 0,
) -> None:
    """Each run has its turn at a target before the next target is taken."""
    for strategy, model in dict.fromkeys((run.approach.strategy, run.model) for run in runs):
        pool.agree(partial(language_model, strategy=strategy, model=model))
    work = Work(
        _attempt,
        known=lambda errand: runs[errand.run].known(errand),
        on_done=lambda errand, attempts: runs[errand.run].keep(attempts),
        file_of=lambda errand: errand.target.file,
    )
    errands = (e for t in targets for place, run in enumerate(runs) for e in run.errands(place, t))
    turns = sum(run.samples for run in runs)
    on_progress("proving", 0, total)
    for done, (errand, attempts) in enumerate(pool.map(work, errands), 1):
        runs[errand.run].count(errand, attempts)
        on_progress("proving", done // turns, total)
