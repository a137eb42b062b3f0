"""What one goal can see: a mask over the store, and statistics of just those rows."""

import copy
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas
from daps.library.modules import Import, Outline, components, visible_modules
from daps.library.postings import ALL_SLOTS, count_rows, weigh_uses
from daps.library.store import Store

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
    """Moves from one goal's sight to the next by counting only the rows that differ."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.imported: Imported | None = None
        # The open file's lemmas, and those with its definitions.
        self.file = self.declared = np.zeros(0, np.int64)
        empty = np.zeros(0, np.int32)
        self.seen = Seen(np.zeros(0, np.uint8), np.zeros(ALL_SLOTS, np.int32), empty, empty, 0.0)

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
        rows = self.store.rows
        current = len(self.seen.state) == len(self.store) and imported is self.imported
        if current and np.array_equal(file, self.declared):
            return
        state, before = np.zeros((2, len(self.store)), np.uint8)
        state[: len(imported.state)] = imported.state
        state[file] = _OWN_STATE[rows.flags[file]]
        self.declared, file = file, file[state[file] >= EXAMPLE]
        before[: len(self.seen.state)] = self.seen.state
        counted = state >= EXAMPLE
        changed = np.flatnonzero(counted != (before >= EXAMPLE))
        count_rows(rows, changed[counted[changed]], 1, self.seen.frequency)
        count_rows(rows, changed[~counted[changed]], -1, self.seen.frequency)
        premise_named = np.full(self.store.names.count + 1, -1, np.int32)
        _name_premises(state, rows.name_number, premise_named)
        own = file[state[file] == PREMISE]
        premise_named[rows.name_number[own]] = own
        recency = np.zeros(len(state), np.int32)
        recency[file] = np.arange(len(file), 0, -1)
        log_total = float(np.log(np.count_nonzero(counted) + 2))
        self.seen = Seen(state, self.seen.frequency, premise_named, recency, log_total)
        self.imported, self.file = imported, file
