"""The cache's file format: a checksum, a msgpack header, and arrays that can be used in place."""

import mmap
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import numpy as np
import xxhash

from daps.jit import Array
from daps.storage import write_atomically

_WORD = 8


class DamagedCache(Exception):
    """A file of the cache is missing, or was not what had been written and is now removed."""


class Pack(NamedTuple):
    header: Any
    # Views of the file, which stays mapped while any is alive. Writing to them leaves it alone.
    parts: dict[str, memoryview]


def write_pack(
    path: Path, header: object, arrays: Mapping[str, Array], room: Mapping[str, int] | None = None
) -> None:
    """`room` gives some arrays that many more entries, all zero."""
    sizes = {name: a.nbytes + a.itemsize * (room or {}).get(name, 0) for name, a in arrays.items()}
    head = msgpack.packb([header, sizes])
    chunks: list[bytes | memoryview] = [len(head).to_bytes(_WORD), head, bytes(-len(head) % _WORD)]
    for array, size in zip(arrays.values(), sizes.values(), strict=True):
        padding = bytes(size - array.nbytes + -size % _WORD)
        chunks += [array.reshape(-1).view(np.uint8).data, padding]
    checksum = xxhash.xxh3_64()
    for chunk in chunks:
        checksum.update(chunk)
    write_atomically(path, checksum.digest(), *chunks)


def read_pack(path: Path) -> Pack:
    with suppress(OSError, ValueError), path.open("rb", buffering=0) as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        if xxhash.xxh3_64_digest(content[_WORD:]) == content[:_WORD]:
            end = 2 * _WORD + int.from_bytes(content[_WORD : 2 * _WORD])
            header, sizes = msgpack.unpackb(content[2 * _WORD : end], use_list=False)
            parts = {}
            for name, size in sizes.items():
                start = end + -end % _WORD
                end = start + size
                parts[name] = content[start:end]
            return Pack(header, parts)
    path.unlink(missing_ok=True)
    raise DamagedCache(path)
