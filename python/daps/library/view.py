"""What one goal can see: a mask over the store, and statistics of just those rows."""

import copy
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas
from daps.library.modules import Import, Outline, components, visible_modules
from daps.library.postings import ALL_SLOTS, count_rows, weigh_uses
from daps.library.store import Column, Store

# An EXAMPLE's proof is evidence, but its name is not usable: another module's private lemma.
# A DEFINITION can be unfolded, and counts in no statistic.
HIDDEN, DEFINITION, EXAMPLE, LOGIC, PREMISE = range(5)


def states_of(flags: Array, with_private: bool) -> Array:
    """The states of rows with these flags, where their module is visible."""
    states = np.where(flags & lemmas.LOGIC, LOGIC, PREMISE)
    if not with_private:
        states[flags & lemmas.PRIVATE > 0] = EXAMPLE
    states[flags & (lemmas.DEPRECATED | lemmas.INSTANCE | lemmas.PLUMBING) > 0] = HIDDEN
    states[flags & lemmas.DEFINITION > 0] = DEFINITION
    return states.astype(np.uint8)


_IMPORTED_STATE = states_of(np.arange(2 * lemmas.MALFORMED), with_private=False)
_OWN_STATE = states_of(np.arange(2 * lemmas.MALFORMED), with_private=True)


class Header(NamedTuple):
    """The top of a Lean file."""

    module: str
    is_module: bool
    imports: Sequence[Import]


class Imported:
    """The loaded modules that a header makes visible."""

    def __init__(self, store: Store, header: Header, outlines: Mapping[str, Outline]) -> None:
        shard_rows, rows = store.shard_rows, store.rows
        self.state = np.zeros(len(rows.flags), np.uint8)
        # By shard number. Open files' lemmas have the number 0.
        self.distance = np.zeros(store.shard_count + 1, np.float32)
        self.kinship = np.zeros(store.shard_count + 1, np.float32)
        self.modules = 0
        # Counted by `daps.rank.dependencies` when it is first asked.
        self.dependency_shares: Array | None = None
        own = components(header.module)
        prefixes = [".".join(own[:depth]) + "." for depth in range(len(own), 0, -1)]
        kinship: dict[str, int] = {}
        self.sees_shard = seen = np.zeros(store.shard_count + 1, bool)
        private = []
        for module, sight in visible_modules(header.imports, header.is_module, outlines).items():
            span = shard_rows.get(outlines[module].key)
            self.modules += span is not None
            if span:
                folder, shard = module[: module.rfind(".") + 1], rows.shard[span.start]
                if folder not in kinship:
                    kinship[folder] = sum(map(folder.startswith, prefixes))
                seen[shard] = True
                self.distance[shard], self.kinship[shard] = sight.distance, kinship[folder]
                if sight.with_private:
                    private.append(slice(span.start, span.stop))
        np.multiply(_IMPORTED_STATE[rows.flags], seen[rows.shard], out=self.state)
        for part in private:
            self.state[part] = _OWN_STATE[rows.flags[part]]
        # By name number: how much the modules that are near, by import or by folder, use a lemma.
        self.nearby_uses = np.zeros(store.names.count + 1, np.int32)
        nearness = (
            64 * 2.0**-self.distance * (self.distance < 4) + 4 * (self.kinship - 1).clip(0) ** 2
        )
        weigh_uses(rows, self.state, EXAMPLE, nearness.astype(np.int32), self.nearby_uses)

    def flattened(self, store: Store, more: Array) -> Imported:
        """These modules and the rows `more`, as a file elsewhere sees them through one import."""
        flat = copy.copy(self)
        flat.state = self.state.copy()
        flat.state[more] = _IMPORTED_STATE[store.rows.flags[more]]
        flat.distance, flat.kinship = np.full_like(self.distance, 2), np.zeros_like(self.kinship)
        flat.nearby_uses = np.zeros_like(self.nearby_uses)
        return flat


class Seen(NamedTuple):
    """A view as the compiled loops take it."""

    state: Array
    # How many visible rows have each slot.
    frequency: Array
    # The visible premise of each name number, or -1. A visible definition is -2 less its row.
    premise_named: Array
    # 1 for the last lemma of the open file, 2 for the one before, and 0 for an imported one.
    recency: Array
    log_total: float


@jit
def _name_premises(state: Array, name_number: Array, out: Array) -> None:
    for row in range(len(state)):
        if state[row] == PREMISE:
            out[name_number[row]] = row
        elif state[row] == DEFINITION:
            out[name_number[row]] = -2 - row


class View:
    """Moves from one goal's sight to the next by touching only the rows that differ."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.imported: Imported | None = None
        # The open file's lemmas, and those with its definitions.
        self.file = self.declared = np.zeros(0, np.int64)
        empty = np.zeros(0, np.int32)
        self.seen = Seen(np.zeros(0, np.uint8), np.zeros(ALL_SLOTS, np.int32), empty, empty, 0.0)
        self._state, self._named, self._recency = (
            Column(part, 0) for part in (self.seen.state, empty, empty)
        )
        self._counted = 0
        # What the file's rows took the place of in `state` and in `premise_named`.
        self._covered = self.seen.state, empty

    def distance_to(self, imported: Imported) -> int:
        """About how many rows `show` would have to count."""
        if imported is self.imported:
            return 0
        common = min(len(self.seen.state), len(imported.state))
        return 1 + int(
            np.count_nonzero(self.seen.state[:common] != imported.state[:common])
            + np.count_nonzero(self.seen.state[common:])
            + np.count_nonzero(imported.state[common:])
        )

    def show(self, imported: Imported, file: Array) -> None:
        """Sees `imported`, and the rows `file` as what the open file has declared so far."""
        current = len(self.seen.state) == len(self.store) and imported is self.imported
        if current and np.array_equal(file, self.declared):
            return
        self._grow()
        state, earlier, moved = self._state.values, self.declared, file[:0]
        # Rows of both files are not counted out and in again.
        touched = np.union1d(earlier, file)
        was_counted = state[touched] >= EXAMPLE
        self._leave_file()
        if imported is not self.imported:
            moved = np.setdiff1d(self._move_to(imported), touched, assume_unique=True)
        self._enter_file(file)
        self._count(np.concatenate([moved, touched[was_counted != (state[touched] >= EXAMPLE)]]))
        log_total = float(np.log(self._counted + 2))
        named, recency = self._named.values, self._recency.values
        self.seen = Seen(state, self.seen.frequency, named, recency, log_total)

    def _grow(self) -> None:
        more = len(self.store) - len(self._state.values)
        self._state.extend(np.zeros(more, np.uint8))
        self._recency.extend(np.zeros(more, np.int32))
        self._named.extend(np.full(self.store.names.count + 1 - len(self._named.values), -1))

    def _leave_file(self) -> None:
        numbers = self.store.rows.name_number[self.declared]
        self._state.values[self.declared], self._named.values[numbers] = self._covered
        self._recency.values[self.file] = 0

    def _move_to(self, imported: Imported) -> Array:
        """Returns the rows that begin or cease to count."""
        state, wanted = self._state.values, np.zeros(len(self.store), np.uint8)
        wanted[: len(imported.state)] = imported.state
        self.imported = imported
        if not len(changed := np.flatnonzero(state != wanted)):
            return changed
        moved: Array = changed[(state[changed] >= EXAMPLE) != (wanted[changed] >= EXAMPLE)]
        state[:] = wanted
        self._named.values.fill(-1)
        _name_premises(state, self.store.rows.name_number, self._named.values)
        return moved

    def _enter_file(self, declared: Array) -> None:
        rows, state, named = self.store.rows, self._state.values, self._named.values
        numbers = rows.name_number[declared]
        self._covered = state[declared], named[numbers]
        state[declared] = own = _OWN_STATE[rows.flags[declared]]
        named[numbers[own == DEFINITION]] = -2 - declared[own == DEFINITION]
        named[numbers[own == PREMISE]] = declared[own == PREMISE]
        self.declared, self.file = declared, declared[own >= EXAMPLE]
        self._recency.values[self.file] = np.arange(len(self.file), 0, -1)

    def _count(self, changed: Array) -> None:
        counts = self._state.values[changed] >= EXAMPLE
        for step, members in ((1, changed[counts]), (-1, changed[~counts])):
            count_rows(self.store.rows, members, step, self.seen.frequency)
            self._counted += step * len(members)
