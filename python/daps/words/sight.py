"""What a search can find from a file's imports, and the statistics of just that."""

import zlib
from collections.abc import Sequence

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas
from daps.library.postings import Rows
from daps.library.store import NO_SHARD
from daps.library.view import LOGIC, Imported
from daps.words.entries import FIELD_BITS, Runs
from daps.words.lexicon import Lexicon

# Rarer terms are not offered as the right spelling of another.
_LEAST_COMMON = 3
# What the open file declares is as much on its author's mind as a lemma with this many users.
_OWN_USERS = 30


@jit
def _count(rows: Rows, runs: Runs, members: Array, frequency: Array, users: Array) -> None:
    last_row = np.full(len(frequency), -1, np.int64)
    for row in members:
        for at in range(runs.start[row], runs.stop[row]):
            term = runs.entries[at] >> FIELD_BITS
            frequency[term] += last_row[term] != row
            last_row[term] = row
        for at in range(rows.uses_start[row], rows.uses_start[row + 1]):
            users[rows.uses[at]] += 1
        for at in range(rows.mentions_start[row], rows.mentions_start[row + 1]):
            users[rows.mentions[at]] += 1


class Sight:
    """The lexicon must have read the imports."""

    def __init__(self, lexicon: Lexicon, imported: Imported) -> None:
        store, runs = lexicon.store, lexicon.runs
        rows, size = store.rows, min(len(imported.state), len(runs.start))
        is_public = rows.flags[:size] & lemmas.PRIVATE == 0
        self.findable = imported.sees_shard[rows.shard[:size]] & is_public
        self.findable |= imported.state[:size] >= LOGIC
        self.findable &= runs.stop[:size] > runs.start[:size]
        members, spellings = np.flatnonzero(self.findable), list(lexicon.numbers.items())
        # The last of each stands for all that is numbered later.
        self._frequency = np.zeros(len(lexicon) + 1, np.int64)
        self._users = np.zeros(store.names.count + 2, np.int64)
        _count(rows, runs, members, self._frequency, self._users)
        self.rarity = np.log((len(members) + 2) / (self._frequency + 1)).astype(np.float32)
        is_common = self._frequency >= _LEAST_COMMON
        spaces = rows.namespace[members]
        self._spaces, self._space_sizes = np.unique(
            np.append(spaces, [0, 2**32 - 1]), return_counts=True
        )
        self.common_terms = sorted(term for term, number in spellings if is_common[number])
        self._lexicon = lexicon
        self._renown = self._renown_of(np.arange(size)) * self.findable

    def _renown_of(self, members: Array) -> Array:
        is_documented = self._lexicon.store.sizes("docstring", members) > 0
        renown: Array = np.log1p(self.users(members)) / 30 + is_documented / 10
        return renown.astype(np.float32)

    def renown(self, declared: Array) -> Array:
        """By row, what being used and documented adds to a match, with an open file's rows."""
        renown = np.pad(self._renown, (0, len(self._lexicon.store) - len(self._renown)))
        renown[declared] = self._renown_of(declared)
        return renown

    def namespace_sizes(self, names: Sequence[str]) -> Array:
        """How many imported declarations are named after each of these."""
        hashes = np.array([zlib.crc32(name.encode()) for name in names], np.int64)
        places = np.searchsorted(self._spaces, hashes)
        return self._space_sizes[places] * (self._spaces[places] == hashes)  # type: ignore[no-any-return]

    def frequency(self, term: str) -> int:
        """How many imported declarations have it."""
        return int(self._frequency.take(self._lexicon.numbers.get(term, 1 << 62), mode="clip"))

    def staters(self, members: Array) -> Array:
        """How many imported declarations have each one's last component, in any field."""
        return self._frequency.take(self._lexicon.wholes(members), mode="clip")

    def users(self, members: Array) -> Array:
        """How many imported proofs and bodies have each of these."""
        rows = self._lexicon.store.rows
        users = self._users.take(rows.name_number[members], mode="clip")
        return np.where(rows.shard[members] == NO_SHARD, _OWN_USERS, users)
