"""The sentence encoder's vector for each declaration: of its name, and of its docstring if any."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from daps.jit import Array
from daps.library import lemmas
from daps.library.packs import DamagedCache, read_pack, write_pack
from daps.library.store import NO_SHARD
from daps.rank.codes import Codes, to_bytes
from daps.release import PACKAGE
from daps.storage import digest_files
from daps.words.lexicon import Lexicon
from daps.words.sentences import WIDTH, SentenceEncoder

_TOKENS = 56
_FORMAT = digest_files(
    PACKAGE / "words" / f"{name}.py" for name in ("meanings", "glossary", "sentences", "terms")
)


class Meanings:
    """A module's vectors are kept on disk as soon as they are made."""

    def __init__(self, lexicon: Lexicon, encoder: SentenceEncoder, cache: Path) -> None:
        self._store, self.encoder, self.vectors = lexicon.store, encoder, Codes(WIDTH)
        self._lexicon, self._folder = lexicon, cache / f"{_FORMAT[:8]}{encoder.digest}"
        self.loaded: set[str] = set()
        self._declared: set[int] = set()

    def _worth_encoding(self, members: Array) -> Array:
        """Documented declarations, and public lemmas. Other definitions are mostly generated."""
        flags = self._store.rows.flags[members]
        is_lemma = flags & (lemmas.DEFINITION | lemmas.INSTANCE | lemmas.PRIVATE) == 0
        is_usable = flags & (lemmas.PLUMBING | lemmas.DEPRECATED) == 0
        return members[is_usable & (is_lemma | (self._store.sizes("docstring", members) > 0))]  # type: ignore[no-any-return]

    def _encode(self, members: Array, docstring: Callable[[int], str]) -> Array:
        name = self._store.name
        texts = [f"{lemmas.user_name(name(row))}: {docstring(row)}" for row in members.tolist()]
        return to_bytes(self.encoder.encode(texts, _TOKENS))

    def _of_shard(self, key: str, members: Array) -> Array:
        with suppress(DamagedCache):
            codes = read_pack(self._folder / key).parts["codes"]
            return np.frombuffer(codes, np.int8).reshape(-1, WIDTH)
        made = self._encode(members, self._store.docstring)
        # With a full disk, the vectors are made again at the next start.
        with suppress(OSError):
            write_pack(self._folder / key, None, {"codes": made})
        return made

    def _load(self, key: str) -> None:
        if len(members := self._worth_encoding(self._store.rows_of([key]))):
            codes, rewritten = self._of_shard(key, members), self._lexicon.rewritten
            if rewritten:
                places = np.flatnonzero([row in rewritten for row in members.tolist()])
                codes[places] = self._encode(members[places], self._lexicon.docstring)
            self.vectors.add(members, codes)
        self.loaded.add(key)

    def load(self, keys: Sequence[str]) -> None:
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            list(pool.map(self._load, dict.fromkeys(k for k in keys if k not in self.loaded)))

    def cosines_of(self, members: Array, text: str) -> Array:
        """By row, as `vectors` will give them for these few, whether they are loaded or not."""
        members, few = self._worth_encoding(members), Codes(WIDTH)
        few.add(members, self._encode(members, self._lexicon.docstring))
        return few.cosines(self.encoder.encode([text])[0], np.ones(len(self._store), bool))

    def declare(self, members: Array) -> None:
        """Takes in an open file's new rows, each alone, so that no vector depends on its edits."""
        for row in self._worth_encoding(members[self._store.rows.shard[members] == NO_SHARD]):
            if row not in self._declared:
                self._declared.add(row)
                self.vectors.add(row[None], self._encode(row[None], self._store.docstring))
