"""Which shard each `.olean` file has, so that a start neither hashes files nor opens shards."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daps.jit import Array
from daps.library.modules import Import, Outline
from daps.library.packs import DamagedCache, read_pack, write_pack


class Entry(NamedTuple):
    # Changes when the module is rebuilt.
    stamp: object
    outline: Outline
    signatures: Array


def read_catalog(path: Path) -> dict[str, Entry]:
    """The entry for each `.olean` path; none if the file is damaged."""
    catalog = {}
    with suppress(DamagedCache):
        entries, parts = read_pack(path)
        signatures, end = np.frombuffer(bytes(parts["signatures"]), np.uint64), 0
        for olean, stamp, (name, key, is_module, imports), size in entries:
            outline = Outline(name, key, is_module, tuple(map(Import._make, imports)))
            catalog[olean] = Entry(stamp, outline, signatures[end : (end := end + size)])
    return catalog


def write_catalog(path: Path, catalog: dict[str, Entry]) -> None:
    entries = [(olean, e.stamp, e.outline, len(e.signatures)) for olean, e in catalog.items()]
    signatures = np.concatenate([np.zeros(0, np.uint64), *(e.signatures for e in catalog.values())])
    write_pack(path, entries, {"signatures": signatures})
