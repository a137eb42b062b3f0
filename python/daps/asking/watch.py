"""
Tells whether any of thousands of files has changed, without a look at each.

Running processes have a module's files mapped, so Lean and Lake replace them and never write into
them. That changes their folder, and there are far fewer folders than files. In case something else
does write into one, each look also covers the last files that were added, and some others in turn.
"""

import os
import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

_ALWAYS = 64
_IN_TURN = 64
# Some file systems keep times to two seconds, within which a second change leaves no mark.
_TICK = 2 * 10**9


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
        self._stamps: dict[str, _Stamp | None] = {}
        self._by_folder: dict[str, list[str]] = {}
        # Only those whose files were all unchanged when they had this stamp.
        self._folders: dict[str, _Stamp] = {}
        self._always: deque[str] = deque(maxlen=_ALWAYS)
        self._turns: deque[str] = deque()
        self._changed: str | None = None

    def add(self, files: Iterable[str]) -> None:
        for file in files:
            stamp = self._stamps[file] = _stamp(file)
            if not stamp or stamp.is_since(self._started):
                self._changed = file
            self._by_folder.setdefault(os.path.dirname(file), []).append(file)  # noqa: PTH120
            self._always.append(file)
            self._turns.append(file)

    def _first_changed(self, files: Iterable[str]) -> str | None:
        return next((file for file in files if _stamp(file) != self._stamps[file]), None)

    def _look_at_folders(self) -> str | None:
        settled = time.time_ns() - _TICK
        for folder, files in self._by_folder.items():
            stamp = _stamp(folder)
            if not stamp or stamp != self._folders.get(folder):
                if changed := self._first_changed(files):
                    return changed
                if stamp and not stamp.is_since(settled):
                    self._folders[folder] = stamp
        return None

    def _look(self) -> str | None:
        if len(self._stamps) <= _ALWAYS + _IN_TURN:
            return self._first_changed(self._stamps)
        self._turns.rotate(-_IN_TURN)
        sample = [*self._always, *(self._turns[place] for place in range(_IN_TURN))]
        return self._first_changed(sample) or self._look_at_folders()

    def changed(self, is_thorough: bool = False) -> str | None:
        """A file that has changed or gone, if there is one. A thorough look is at every file."""
        if not self._changed:
            self._changed = self._first_changed(self._stamps) if is_thorough else self._look()
        return self._changed
