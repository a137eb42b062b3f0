"""Notes which shards are in use and drops what is not, in the background."""

import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from daps.library import pruning
from daps.library.catalog import Entry
from daps.library.packs import USE_SECONDS
from daps.library.shards import Shards

# A start and a file's first queries are over by then.
_DELAY_SECONDS = 10
# A full cache is pruned to this share of its limit, so that the next shards fit too.
_PRUNED_SHARE = 0.9


class Upkeep:
    def __init__(
        self, home: Path, shards: Shards, catalog: dict[str, Entry], save: Callable[[], None]
    ) -> None:
        self._home, self._shards, self._catalog, self._save = home, shards, catalog, save
        self._limit = pruning.size_limit()
        self._lock = threading.Lock()
        # The keys that have been used in this period, and those of them not yet marked on disk.
        self._used: set[str] = set()
        self._unmarked: set[str] = set()
        self._period_ends = 0.0
        self._is_pruned = False

    def note_use(self, keys: Iterable[str]) -> None:
        """A server that answers from its snapshot reads no shard, and still needs them all."""
        with self._lock:
            if time.time() > self._period_ends:
                self._period_ends = time.time() + USE_SECONDS
                self._used, self._is_pruned = set(), False
            new = set(keys) - self._used
            if new and not self._unmarked:
                timer = threading.Timer(_DELAY_SECONDS, self._run)
                timer.daemon = True
                timer.start()
            self._used |= new
            self._unmarked |= new

    def make_room(self, size: int) -> bool:
        """Whether the index can take so many bytes more, once what is not in use has gone."""
        folder, room = self._shards.folder, self._limit - size
        if pruning.size_of(folder) > room:
            pruning.prune(self._home, _PRUNED_SHARE * room, folder)
            return pruning.size_of(folder) <= room
        return True

    def _run(self) -> None:
        with self._lock:
            keys, self._unmarked = self._unmarked, set()
            is_due, self._is_pruned = not self._is_pruned, True
        for key in keys:
            self._shards.mark_used(key)
        if is_due:
            pruning.prune(self._home, self._limit, self._shards.folder)
            self._forget_vanished()

    def _forget_vanished(self) -> None:
        vanished = [
            olean
            for olean, entry in dict(self._catalog).items()
            if entry.outline.key not in self._used
            and not (Path(olean).exists() and self._shards.has(entry.outline.key))
        ]
        for olean in vanished:
            self._catalog.pop(olean, None)
        if vanished and self._shards.folder.exists():
            self._save()
