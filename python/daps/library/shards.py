"""The index on disk: one file a module, named by the content of its `.olean` files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daps.jit import Array
from daps.library import lemmas
from daps.library.lemmas import Columns
from daps.library.modules import Import, Outline
from daps.library.packs import read_pack, write_pack
from daps.release import LEAN_SOURCES, PACKAGE
from daps.storage import digest_files, writing_cache

# The format is the code that writes it, so a change to that code cannot meet an old shard.
FORMAT = digest_files(
    [LEAN_SOURCES / "Daps" / "Extract" / f"{name}.lean" for name in ("Term", "Lemma")]
    + [LEAN_SOURCES / "DapsTools" / "Extractor.lean"]
    + [
        PACKAGE / "library" / f"{name}.py"
        for name in ("terms", "features", "lemmas", "extractor", "packs", "shards")
    ]
)[:16]


class Basis(NamedTuple):
    """What a shard owes to its imports: the constants that it mentions, and how they were read."""

    ids: Array
    digest: str


_NO_BASIS = Basis(np.zeros(0, np.uint64), "")


class Shards:
    """Reading one raises `DamagedCache` if it is missing or damaged."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "index" / FORMAT

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.shard"

    def has(self, key: str) -> bool:
        return self._path(key).exists()

    def mark_used(self, key: str) -> None:
        with suppress(OSError):
            os.utime(self._path(key))

    def write(
        self, outline: Outline, signatures: Array, columns: Columns, basis: Basis = _NO_BASIS
    ) -> None:
        arrays = {name: columns[name].astype(dtype) for name, dtype in lemmas.DTYPES.items()}
        arrays |= {"signatures": signatures, "basis": basis.ids}
        header = outline.is_module, outline.imports, basis.digest
        with writing_cache(self.folder):
            write_pack(self._path(outline.key), header, arrays)

    def basis(self, key: str) -> Basis:
        (*_, digest), parts = read_pack(self._path(key))
        return Basis(np.frombuffer(bytes(parts["basis"]), np.uint64), digest)

    def outline(self, module: str, key: str) -> tuple[Outline, Array]:
        """A module's outline, and the id and signature of each constant that is no theorem."""
        (is_module, imports, _), parts = read_pack(self._path(key))
        outline = Outline(module, key, is_module, tuple(map(Import._make, imports)))
        return outline, np.frombuffer(bytes(parts["signatures"]), np.uint64)

    def columns(self, keys: Iterable[str], names: Iterable[str]) -> tuple[Columns, list[int]]:
        """Some columns of several shards, joined, and the number of lemmas in each shard."""
        joined = {name: bytearray() for name in names}
        counts = []
        for key in keys:
            parts = read_pack(self._path(key)).parts
            counts.append(len(parts["id"]) // 8)
            for name, column in joined.items():
                column += parts[name]
        return {name: np.frombuffer(joined[name], lemmas.DTYPES[name]) for name in joined}, counts
