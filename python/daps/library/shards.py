"""The index on disk: one file a module, named by the content of its `.olean` files."""

import mmap
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgpack
import numpy as np
import xxhash

from daps.jit import Array
from daps.library import lemmas
from daps.library.lemmas import Columns
from daps.library.modules import Import, Outline
from daps.release import LEAN_SOURCES, PACKAGE
from daps.storage import digest_files, write_atomically

# The format is the code that writes it, so a change to that code cannot meet an old shard.
FORMAT = digest_files(
    [LEAN_SOURCES / "Daps" / "Extract" / f"{name}.lean" for name in ("Term", "Lemma")]
    + [LEAN_SOURCES / "DapsTools" / "Extractor.lean"]
    + [
        PACKAGE / "library" / f"{name}.py"
        for name in ("terms", "features", "lemmas", "extractor", "shards")
    ]
)[:16]

# `signatures` has the id and signature of each constant that is no theorem.
_DTYPES = lemmas.DTYPES | {"signatures": "u8"}
_CHECKSUM_SIZE = 8
_HEAD = _CHECKSUM_SIZE + 4


class DamagedShard(Exception):
    """The shard is missing or is not what was written. It has been removed."""


class Shards:
    """A shard is a checksum, the size of its header, a msgpack header and its columns."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "index" / FORMAT

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.shard"

    def has(self, key: str) -> bool:
        return self._path(key).exists()

    def write(self, outline: Outline, columns: Columns) -> None:
        parts = [columns[name].astype(dtype).tobytes() for name, dtype in _DTYPES.items()]
        header = msgpack.packb([outline.is_module, outline.imports, [len(p) for p in parts]])
        body = b"".join([len(header).to_bytes(4), header, *parts])
        write_atomically(self._path(outline.key), xxhash.xxh3_64_digest(body) + body)

    def _read(self, key: str, names: Collection[str]) -> tuple[bool, list[Import], list[bytes]]:
        path = self._path(key)
        with (
            suppress(OSError, ValueError),
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as shard,
        ):
            if xxhash.xxh3_64_digest(memoryview(shard)[_CHECKSUM_SIZE:]) == shard[:_CHECKSUM_SIZE]:
                start = _HEAD + int.from_bytes(shard[_CHECKSUM_SIZE:_HEAD])
                is_module, imports, sizes = msgpack.unpackb(shard[_HEAD:start])
                parts = []
                for name, size in zip(_DTYPES, sizes, strict=True):
                    if name in names:
                        parts.append(shard[start : start + size])
                    start += size
                return is_module, imports, parts
        path.unlink(missing_ok=True)
        raise DamagedShard(key)

    def outline(self, module: str, key: str) -> tuple[Outline, Array]:
        """A module's outline and its signatures."""
        is_module, imports, (signatures,) = self._read(key, ["signatures"])
        outline = Outline(module, key, is_module, tuple(map(Import._make, imports)))
        return outline, np.frombuffer(signatures, np.uint64)

    def columns(self, keys: Iterable[str], names: Collection[str]) -> tuple[Columns, list[int]]:
        """Some columns of several shards, joined, and the number of lemmas in each shard."""
        wanted = [name for name in _DTYPES if name in names or name == "id"]
        shards = [self._read(key, set(wanted))[2] for key in keys]
        columns = {
            name: np.frombuffer(bytearray().join(parts[index] for parts in shards), _DTYPES[name])
            for index, name in enumerate(wanted)
        }
        return columns, [len(parts[0]) // 8 for parts in shards]
