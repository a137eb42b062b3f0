"""A sorted store on disk, so that a new server maps one file and need not merge the shards."""

from collections.abc import Set
from contextlib import suppress
from pathlib import Path

import numpy as np

from daps.library.packs import DamagedCache, read_pack, write_pack
from daps.library.store import Store
from daps.release import PACKAGE
from daps.storage import digest_files

_LAYOUT = digest_files(
    PACKAGE / "library" / f"{name}.py" for name in ("postings", "store", "snapshot")
)
# After an update of Mathlib, say, most of a snapshot would be dead weight.
_LEAST_CURRENT_SHARE = 0.7


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{_LAYOUT[:16]}.snapshot"

    def save(self, store: Store) -> None:
        """Writes the store as it was when last sorted, unless that has been done."""
        if state := store.take_sorted_state():
            header, arrays = state
            layout = {name: (array.dtype.str, array.shape[1:]) for name, array in arrays.items()}
            # With room to grow, a restored store takes new rows without copying itself.
            room = {name: size // 16 for name, size in header["sizes"].items()}
            write_pack(self._path, (header, layout), arrays, room)

    def restore(self, current_keys: Set[str]) -> Store:
        """The saved store if its rows are mostly of these shards, or else an empty one."""
        with suppress(DamagedCache):
            (header, layout), parts = read_pack(self._path)
            spans = (span for key, span in header["shard_rows"].items() if key in current_keys)
            current = sum(stop - start for start, stop in spans)
            if current >= _LEAST_CURRENT_SHARE * header["sizes"]["flags"]:
                arrays = {
                    name: np.frombuffer(parts[name], dtype).reshape(-1, *shape)
                    for name, (dtype, shape) in layout.items()
                }
                return Store.from_sorted_state(header, arrays)
        return Store()
