"""The lexicon on disk, so that a new server need not read every name and docstring again."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from daps.library.lemmas import starts_of
from daps.library.packs import DamagedCache, read_pack, write_pack
from daps.library.runs import joined_runs
from daps.release import PACKAGE
from daps.storage import digest_files
from daps.words.entries import FIELD_BITS, FIELD_MASK, Table
from daps.words.formulas import RUNS
from daps.words.lexicon import Lexicon

_FORMAT = digest_files(
    PACKAGE / "words" / f"{name}.py"
    for name in ("describing", "entries", "formulas", "glossary", "lexicon", "saved", "terms")
)


class SavedLexicon:
    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{_FORMAT[:16]}.lexicon"

    def restore(self, lexicon: Lexicon, keys: Collection[str]) -> list[str]:
        """Gives the lexicon those of these shards that were saved, and returns them."""
        with suppress(DamagedCache):
            (sizes, vocabulary), parts = read_pack(self._path)
            counts, entries = (np.frombuffer(parts[name], np.int32) for name in parts)
            found = [key for key in sizes if key in keys]
            is_wanted = np.repeat([key in keys for key in sizes], list(sizes.values()))
            entries = entries[np.repeat(is_wanted, counts)]
            numbers = np.concatenate([np.arange(RUNS), [lexicon.numbers[t] for t in vocabulary]])
            entries = (numbers.astype(np.int32) << FIELD_BITS)[entries >> FIELD_BITS] | (
                entries & FIELD_MASK
            )
            lexicon.put(lexicon.store.rows_of(found), Table(entries, starts_of(counts[is_wanted])))
            return found
        return []

    def save(self, lexicon: Lexicon, keys: Collection[str]) -> None:
        store, (entries, start, stop) = lexicon.store, lexicon.runs
        members, sizes = store.rows_of(keys), {key: len(store.shard_rows[key]) for key in keys}
        arrays = {
            "counts": (stop[members] - start[members]).astype(np.int32),
            "entries": joined_runs(entries, start[members], stop[members]),
        }
        # With a full disk, they are read again at the next start.
        with suppress(OSError):
            write_pack(self._path, (sizes, list(lexicon.numbers)), arrays)
