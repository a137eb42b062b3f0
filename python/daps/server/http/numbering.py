"""The numbers by which clients name modules and premises."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from daps.errors import DapsError
from daps.storage import write_atomically


class Numbering:
    """A client keeps a list for as long as its file is open, so numbers outlive the server."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _names(self) -> list[str]:
        with suppress(OSError, ValueError):
            names = json.loads(self._path.read_bytes())
            if isinstance(names, list) and all(isinstance(name, str) for name in names):
                return names
        return []

    def listing(self, current: Collection[str]) -> list[str]:
        """Each name at its number. One that is gone leaves an empty string."""
        known = set(self._names)
        if new := [name for name in current if name not in known]:
            write_atomically(self._path, json.dumps(self._names + new).encode())
            self._names += new
        return [name if name in current else "" for name in self._names]

    def named(self, entries: Sequence[int | str]) -> list[str]:
        names = self._names
        if any(isinstance(entry, int) and not 0 <= entry < len(names) for entry in entries):
            message = "the request has a number from another server's list. Restart the Lean file"
            raise DapsError(message, "bad_request")
        return [names[entry] if isinstance(entry, int) else entry for entry in entries]
