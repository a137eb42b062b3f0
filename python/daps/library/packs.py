"""The cache's file format: a checksum, a msgpack header, and arrays that can be used in place."""

import mmap
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import numpy as np
import xxhash

from daps import storage
from daps.jit import Array

_WORD = 8
# A file's modification time tells when it was last used, to within this.
USE_SECONDS = 3600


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
    storage.write_atomically(path, checksum.digest(), *chunks, is_cache=True)


def _content(path: Path) -> memoryview:
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if status.st_mtime < time.time() - USE_SECONDS:
            with suppress(OSError):
                os.utime(path)
        if storage.IS_WINDOWS or not status.st_size:
            content = memoryview(bytearray(status.st_size))
            return content[: file.readinto(content)]
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))


def read_pack(path: Path) -> Pack:
    try:
        content = _content(path)
    except OSError as error:
        # Nothing is removed: another process may be putting the file there.
        raise DamagedCache(error) from error
    if xxhash.xxh3_64_digest(content[_WORD:]) != content[:_WORD]:
        storage.remove(path)
        raise DamagedCache(path)
    end = 2 * _WORD + int.from_bytes(content[_WORD : 2 * _WORD])
    header, sizes = msgpack.unpackb(content[2 * _WORD : end], use_list=False)
    parts = {}
    for name, size in sizes.items():
        start = end + -end % _WORD
        end = start + size
        parts[name] = content[start:end]
    return Pack(header, parts)
