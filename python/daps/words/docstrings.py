"""The sentence encoder's vector for each declaration that has a docstring."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from daps.jit import Array
from daps.library import lemmas
from daps.library.packs import DamagedCache, read_pack, write_pack
from daps.rank.dense import to_bytes
from daps.release import PACKAGE
from daps.storage import digest_files
from daps.words.lexicon import Lexicon
from daps.words.sentences import WIDTH, SentenceEncoder
from daps.words.vectors import Vectors

_TOKENS = 56
_FORMAT = digest_files(PACKAGE / "words" / f"{name}.py" for name in ("docstrings", "sentences"))


class Docstrings:
    """A module's vectors are kept on disk as soon as they are made."""

    def __init__(self, lexicon: Lexicon, encoder: SentenceEncoder, cache: Path) -> None:
        self._store, self.encoder, self.vectors = lexicon.store, encoder, Vectors(WIDTH)
        self._lexicon, self._folder = lexicon, cache / f"{_FORMAT[:8]}{encoder.digest}"
        self.loaded: set[str] = set()
        self._declared: set[int] = set()

    def _documented(self, members: Array) -> Array:
        members = members[self._store.rows.flags[members] & lemmas.PLUMBING == 0]
        return members[self._store.sizes("docstring", members) > 0]  # type: ignore[no-any-return]

    def _encode(self, members: Array) -> Array:
        store = self._store
        texts = [f"{lemmas.user_name(store.name(r))}: {store.docstring(r)}" for r in members]
        return to_bytes(self.encoder.encode(texts, _TOKENS))

    def _of_shard(self, key: str, members: Array) -> Array:
        with suppress(DamagedCache):
            return np.frombuffer(read_pack(self._folder / key).parts["codes"], np.int8)
        codes = self._encode(members)
        # With a full disk, the vectors are made again at the next start.
        with suppress(OSError):
            write_pack(self._folder / key, None, {"codes": codes})
        return codes

    def _load(self, key: str) -> None:
        if len(members := self._documented(self._store.rows_of([key]))):
            shown = np.array([row not in self._lexicon.undocumented for row in members.tolist()])
            self.vectors.add(members[shown], self._of_shard(key, members).reshape(-1, WIDTH)[shown])
        self.loaded.add(key)

    def load(self, keys: Sequence[str]) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self._load, dict.fromkeys(k for k in keys if k not in self.loaded)))

    def declare(self, members: Array) -> None:
        """Takes in those of an open file's rows that are new."""
        new = np.array([row for row in members.tolist() if row not in self._declared], np.int64)
        self._declared.update(new.tolist())
        new = self._documented(new[self._store.rows.shard[new] == 0])
        self.vectors.add(new, self._encode(new))
