"""Which lemmas have a feature, or use a lemma: a sorted table, and chains for recent rows."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, inner, jit
from daps.library.features import SLOT_SHIFT, SLOTS

# "Uses this lemma" has a slot too, after those of the features.
USE_SLOTS = 1 << 21
ALL_SLOTS = SLOTS + USE_SLOTS


class Rows(NamedTuple):
    """All lemmas that are loaded, one row each. `x_start` delimits the rows' runs in `x`."""

    name_number: Array
    # Breaks ties, so that no ranking depends on the order in which rows were loaded.
    name_hash: Array
    flags: Array
    namespace: Array
    shard: Array
    size: Array
    features: Array
    features_start: Array
    uses: Array
    uses_start: Array
    statement: Array
    statement_start: Array
    mentions: Array
    mentions_start: Array


class Postings(NamedTuple):
    start: Array
    rows: Array
    # Links count from 1, so that a table of zeros is empty. A link is a row and the next link.
    chain_head: Array
    chain: Array


@jit
def use_slot(name_number: int) -> int:
    return SLOTS + (name_number & (USE_SLOTS - 1))


@jit
def rows_in_slot(postings: Postings, slot: int) -> Array:
    """Visible or not, and in no fixed order."""
    start, table, chain_head, chain = postings
    sorted_rows = table[start[slot] : start[slot + 1]]
    chained, link = 0, chain_head[slot]
    if not link:
        return sorted_rows
    while link:
        chained, link = chained + 1, chain[link, 1]
    found, link = np.empty(chained + len(sorted_rows), np.int32), chain_head[slot]
    for at in range(chained):
        found[at], link = chain[link, 0], chain[link, 1]
    found[chained:] = sorted_rows
    return found


@inner
def _slots_of(rows: Rows, first: int, stop: int) -> tuple[Array, Array]:
    """Every slot of some consecutive rows, and the row of each."""
    features, features_start, uses, uses_start = rows[6:10]
    size = features_start[stop] - features_start[first] + uses_start[stop] - uses_start[first]
    slots, owners = np.empty(size, np.int32), np.empty(size, np.int32)
    count = 0
    for row in range(first, stop):
        for at in range(features_start[row], features_start[row + 1]):
            slots[count], owners[count] = features[at] >> SLOT_SHIFT, row
            count += 1
        for at in range(uses_start[row], uses_start[row + 1]):
            slots[count], owners[count] = use_slot(uses[at]), row
            count += 1
    return slots, owners


@jit
def _fill_table(rows: Rows, count: int, start: Array, table: Array) -> None:
    """A counting sort, a few rows at a time to keep memory flat."""
    for first in range(0, count, 1024):
        for slot in _slots_of(rows, first, min(count, first + 1024))[0]:
            start[slot + 2] += 1
    for slot in range(2, len(start)):
        start[slot] += start[slot - 1]
    for first in range(0, count, 1024):
        slots, owners = _slots_of(rows, first, min(count, first + 1024))
        for at in range(len(slots)):
            table[start[slots[at] + 1]] = owners[at]
            start[slots[at] + 1] += 1


def entries_of(rows: Rows, first: int, stop: int) -> int:
    """How many postings some consecutive rows have."""
    return sum(int(start[stop] - start[first]) for start in (rows.features_start, rows.uses_start))


def sort_postings(rows: Rows, count: int, chain_room: int) -> Postings:
    """The postings of the first `count` rows, with empty chains."""
    start, table = np.zeros(ALL_SLOTS + 2, np.int32), np.empty(entries_of(rows, 0, count), np.int32)
    _fill_table(rows, count, start, table)
    return Postings(start, table, np.zeros(ALL_SLOTS, np.int32), np.empty((chain_room, 2), "i4"))


@jit
def chain_rows(rows: Rows, first: int, stop: int, postings: Postings, links: int) -> int:
    """Adds rows to chains that have `links` links and room for theirs. Returns the new number."""
    slots, owners = _slots_of(rows, first, stop)
    for at in range(len(slots)):
        links += 1
        postings.chain[links, 0] = owners[at]
        postings.chain[links, 1] = postings.chain_head[slots[at]]
        postings.chain_head[slots[at]] = links
    return links


@jit
def weigh_uses(rows: Rows, state: Array, least: int, shard_weights: Array, out: Array) -> None:
    """For each name number, sums the shard weights of its users of state `least` or more."""
    uses, uses_start, shard = rows.uses, rows.uses_start, rows.shard
    for row in range(len(state)):
        if state[row] >= least:
            for at in range(uses_start[row], uses_start[row + 1]):
                out[uses[at]] += shard_weights[shard[row]]


@jit
def count_rows(rows: Rows, changed: Array, step: int, frequency: Array) -> None:
    """Adds `step` to the frequency of every slot of the `changed` rows."""
    features, features_start, uses, uses_start = rows[6:10]
    for row in changed:
        for at in range(features_start[row], features_start[row + 1]):
            frequency[features[at] >> SLOT_SHIFT] += step
        for at in range(uses_start[row], uses_start[row + 1]):
            frequency[use_slot(uses[at])] += step
