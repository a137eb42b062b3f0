"""Recall, its intervals, latency and calibration."""

from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from daps.evaluate.answers import Answer

_RESAMPLES = 2000
_LABEL_GROUPS = {"1": range(1, 2), "2-4": range(2, 5), "5+": range(5, 10**9)}
_USE_GROUPS = {
    "0": range(1),
    "1": range(1, 2),
    "2-9": range(2, 10),
    "10-99": range(10, 100),
    "100+": range(100, 10**9),
}
_SCORE_BINS = (0, 0.03, 0.1, 0.3, 0.6, 1.01)


class Trial(NamedTuple):
    """One goal, and what the selectors that were asked about it said."""

    module: str
    name: str
    step: int | None
    # How many visible proofs use each label.
    labels: dict[str, int]
    same_file: set[str]
    written: set[str]
    answers: dict[str, Answer]


def recall(answer: Answer, labels: Collection[str], count: int = 32) -> float:
    return 100 * len(set(answer.names[:count]).intersection(labels)) / len(labels)


def _mean(values: Sequence[float]) -> float | None:
    return round(float(np.mean(values)), 2) if values else None


def ratio_interval(
    modules: Sequence[str], above: Sequence[float], below: Sequence[float]
) -> list[float]:
    """The 95% interval of the ratio of two sums over the same goals, resampling modules."""
    _, module = np.unique(modules, return_inverse=True)
    sums, counts = np.bincount(module, above), np.bincount(module, below)
    drawn = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    ratios = sums[drawn].sum(axis=1) / np.maximum(counts[drawn].sum(axis=1), 1)
    return [round(float(bound), 2) for bound in np.percentile(ratios, [2.5, 97.5])]


def interval(trials: Sequence[Trial], values: Sequence[float]) -> list[float]:
    """The 95% interval of the mean over goals."""
    return ratio_interval([trial.module for trial in trials], values, [1] * len(trials))


def _calibration(trials: Sequence[Trial], selector: str) -> list[dict[str, Any]]:
    answers = [(trial.answers[selector], trial.labels) for trial in trials]
    scores = np.array([score for answer, _ in answers for score in answer.scores])
    used = np.array([name in labels for answer, labels in answers for name in answer.names])
    bins = ((low <= scores) & (scores < high) for low, high in pairwise(_SCORE_BINS))
    return [
        {
            "suggestions": int(inside.sum()),
            "mean_score": round(float(scores[inside].mean()), 3),
            "share_used": round(float(used[inside].mean()), 3),
        }
        for inside in bins
        if inside.any()
    ]


def _timings(trials: Sequence[Trial], selector: str) -> dict[str, float]:
    """A file's first query loads things, for every selector, and is left out unless it is alone."""
    times = [trial.answers[selector].milliseconds for trial in trials]
    pairs = zip(times[1:], pairwise(trials), strict=True)
    warm = [time for time, (before, trial) in pairs if time and before.module == trial.module]
    median, tail = np.percentile(warm or times, [50, 99])
    return {"median_ms": round(float(median), 2), "p99_ms": round(float(tail), 2)}


def summarise(all_trials: Sequence[Trial], selector: str) -> dict[str, Any]:
    """A selector's figures on the goals that it was asked about. No answer counts as a miss."""
    trials = [trial for trial in all_trials if selector in trial.answers]
    recalls = [recall(trial.answers[selector], trial.labels) for trial in trials]

    def on_part(part: Callable[[Trial], Collection[str]], count: int = 32) -> float | None:
        pairs = ((trial.answers[selector], part(trial)) for trial in trials)
        return _mean([recall(answer, labels, count) for answer, labels in pairs if labels])

    def used_so_often(users: range) -> float | None:
        return on_part(lambda trial: [name for name, n in trial.labels.items() if n in users])

    figures = {
        "goals": len(trials),
        "failures": sum(trial.answers[selector].error is not None for trial in trials),
        "recall@10": on_part(lambda trial: trial.labels, 10),
        "recall@16": on_part(lambda trial: trial.labels, 16),
        "recall@32": _mean(recalls),
        "interval": interval(trials, recalls),
        "same_file": on_part(lambda trial: trial.same_file),
        "written": on_part(lambda trial: trial.written),
        "by_uses": {name: used_so_often(users) for name, users in _USE_GROUPS.items()},
        "by_labels": {
            name: _mean([r for r, t in zip(recalls, trials, strict=True) if len(t.labels) in sizes])
            for name, sizes in _LABEL_GROUPS.items()
        },
        **_timings(trials, selector),
    }
    if selector == "daps":
        return figures | {"calibration": _calibration(trials, selector)}
    leads = [recall(t.answers["daps"], t.labels) - r for t, r in zip(trials, recalls, strict=True)]
    return figures | {"daps_lead": _mean(leads), "daps_lead_interval": interval(trials, leads)}
