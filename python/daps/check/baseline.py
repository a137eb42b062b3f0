"""A file of known findings. It has no positions, so that edits and moves do not outdate it."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from daps.check.findings import Finding
from daps.errors import DapsError
from daps.storage import write_atomically

BASELINE_FORMAT = 1
_FIELDS = ("declaration", "kind", "subject")
# For each key, how many `sorry`s each of its findings had itself.
Baseline = Mapping[tuple[str, ...], Sequence[int]]


def key_of(finding: Finding) -> tuple[str, ...]:
    return finding.declaration or finding.module, finding.kind, finding.subject


def read_baseline(path: str | os.PathLike[str]) -> Baseline:
    problem = f"cannot read the baseline {path}"
    try:
        stored = json.loads(Path(path).read_bytes())
        if (found := stored["format"]) != BASELINE_FORMAT:
            raise DapsError(f"{problem}: its format is {found!r}, and DAPS reads {BASELINE_FORMAT}")
        baseline = defaultdict(list)
        for entry in stored["known"]:
            baseline[tuple(entry[name] for name in _FIELDS)].append(int(entry["sorries"]))
        return dict(baseline)
    except OSError as error:
        raise DapsError(f"{problem}: {error.strerror}. Make it with --write-baseline") from error
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise DapsError(f"{problem}: it is damaged, or no baseline ({error!r})") from error


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """Only a baseline may be written over."""
    if Path(path).exists():
        read_baseline(path)


def write_baseline(path: str | os.PathLike[str], findings: Iterable[Finding]) -> None:
    """An entry a line, for small diffs and easy merges."""
    rows = sorted((*key_of(finding), finding.sorries) for finding in findings)
    entries = (dict(zip((*_FIELDS, "sorries"), row, strict=True)) for row in rows)
    lines = ",".join(f"\n {json.dumps(entry, ensure_ascii=False)}" for entry in entries)
    text = f'{{"format": {BASELINE_FORMAT}, "known": [{lines}\n]}}\n'
    write_atomically(Path(path).resolve(), text.encode(), mode=0o644)


def split(findings: Iterable[Finding], baseline: Baseline) -> tuple[list[Finding], list[Finding]]:
    """The new findings and the known ones. An entry covers one, unless that has more `sorry`s."""
    left = {key: sorted(counts) for key, counts in baseline.items()}
    new, known = list[Finding](), list[Finding]()
    for finding in findings:
        counts = left.get(key_of(finding), [])
        if enough := [count for count in counts if count >= finding.sorries]:
            counts.remove(enough[0])
        (known if enough else new).append(finding)
    return new, known


def resolved(findings: Iterable[Finding], baseline: Baseline) -> int:
    """How many entries have no finding any more."""
    entries = Counter({key: len(counts) for key, counts in baseline.items()})
    return (entries - Counter(map(key_of, findings))).total()
