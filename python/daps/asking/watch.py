"""Tells whether any of some files has changed."""

import os
import time
from collections.abc import Iterable
from typing import NamedTuple


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    # On Windows, when it was made.
    changed: int

    def is_since(self, moment: int) -> bool:
        """An archive may set any time as `modified`, so one in the future says nothing."""
        return self.changed >= moment or moment <= self.modified <= time.time_ns()


def _stamp(path: str) -> _Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Watch:
    """Changes count from when it is made, which may be before the files are known."""

    def __init__(self) -> None:
        self._started = time.time_ns()
        # None for a file that had changed or gone when it was added.
        self._stamps: dict[str, _Stamp | None] = {}

    def add(self, files: Iterable[str]) -> None:
        for file in files:
            stamp = _stamp(file)
            self._stamps[file] = stamp if stamp and not stamp.is_since(self._started) else None

    def changed(self) -> str | None:
        """The first file that has changed or gone, if there is one."""
        return next((f for f, old in self._stamps.items() if not old or _stamp(f) != old), None)
