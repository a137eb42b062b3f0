"""Finds visible lemmas through the postings, and follows the dependency graph from them."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import features
from daps.library.features import SLOT_SHIFT, kind_of
from daps.library.postings import Postings, Rows, rows_in_slot
from daps.library.view import EXAMPLE, Seen
from daps.rank.bags import Bag, rarity
from daps.rank.intrinsics import prefetch
from daps.rank.sorting import descending

# `scan` counts in sixteenths.
SCAN_UNIT = 16
# Without this many of its last bits, a float is still right to a sixteenth.
_FINE_BITS = 19
_SAMPLE_STEP = 8


class Scores(NamedTuple):
    """A number for each of some distinct rows."""

    rows: Array
    values: Array


NO_SCORES = Scores(np.zeros(0, np.int64), np.zeros(0, np.float32))


@jit
def highest(scores: Scores, count: int, name_hash: Array) -> Scores:
    """The `count` highest of non-negative single floats, best first."""
    members, values = scores
    # Floats that are not negative have the order of their bits.
    bits, bar = values.view(np.int32), 0
    if len(bits) > 3 * count:
        # A sample's histogram gives a bar that rules out most rows before their names are read.
        histogram, above = np.zeros(1 << (31 - _FINE_BITS), np.int32), 0
        for at in range(0, len(bits), _SAMPLE_STEP):
            histogram[max(bits[at], 0) >> _FINE_BITS] += _SAMPLE_STEP
        bar = len(histogram)
        while bar and above < 1.2 * count + 10 * _SAMPLE_STEP:
            bar -= 1
            above += histogram[bar]
    places = np.empty(len(bits), np.int64)
    # If the sample misled, all rows are looked at.
    for lowest in (bar << _FINE_BITS, 0):
        kept = 0
        for at in range(len(bits)):
            places[kept] = at
            kept += max(bits[at], 0) >= lowest
        if kept >= min(count, len(bits)):
            break
    keys = np.empty(kept, np.int64)
    for at in range(kept):
        keys[at] = np.int64(max(bits[places[at]], 0)) << 32 | name_hash[members[places[at]]]
    order = descending(keys, count)
    ordered = np.empty(len(order), np.float32)
    for at, place in enumerate(order):
        order[at], ordered[at] = members[places[place]], values[places[place]]
    return Scores(order, ordered)


def best(scores: Scores, count: int, rows: Rows) -> Scores:
    """`highest`, for floats of any width."""
    values = scores.values.astype(np.float32, copy=False)
    return highest(Scores(scores.rows, values), count, rows.name_hash)


@jit
def joined(first: Array, second: Array) -> Array:
    """`np.concatenate` is slow to compile."""
    both = np.empty(len(first) + len(second), first.dtype)
    for at in range(len(both)):
        both[at] = first[at] if at < len(first) else second[at - len(first)]
    return both


@inner
def powers(values: Array, power: int) -> Array:
    out = np.ones(len(values), np.float32)
    for _ in range(power):
        for at in range(len(out)):
            out[at] *= values[at]
    return out


@inner
def slots_of_bag(bag: Bag, seen: Seen, floor: float) -> tuple[Array, Array]:
    """The slots of a bag's features of weight `floor` or more, and what finding each is worth."""
    slots, worth = np.empty(len(bag.features), np.int64), np.empty(len(bag.features), np.float32)
    count = 0
    for place, feature in enumerate(bag.features):
        if feature and bag.weights[place] >= floor:
            slots[count] = feature >> SLOT_SHIFT
            weight = rarity(seen.frequency, seen.log_total, slots[count]) * bag.weights[place]
            worth[count] = weight * (0.5 if kind_of(feature) == features.NAME else 1.0)
            count += 1
    return slots[:count], worth[:count]


@jit
def scan(
    postings: Postings, seen: Seen, slots: Array, worth: Array, budget: int, scratch: Array
) -> Scores:
    """
    Sums `worth` over the visible rows of each slot, cheapest slots first, until `budget` visible
    postings are spent. Sums are whole numbers and so the same however rows are laid out.
    """
    state, frequency = seen.state, seen.frequency
    start, table, chain_head, _ = postings
    costs = np.empty(len(slots), np.int64)
    for at, slot in enumerate(slots):
        prefetch(start, slot)
        prefetch(chain_head, slot)
        costs[at] = np.int64(frequency[slot] / (worth[at] + 0.01) * 16) << 20 | at
    order = descending(costs, len(costs))[::-1]
    for slot in slots:
        prefetch(table, start[slot])
    for index in order:
        if frequency[slots[index]]:
            # Even the cheapest slot may be over budget, and something has to be found.
            budget = max(budget, frequency[slots[index]])
            break
    touched = np.empty(budget + 1, np.int64)
    count, spent = np.uint64(0), 0
    for index in order:
        slot, step = slots[index], np.float32(int(SCAN_UNIT * worth[index]) + 1)
        if not frequency[slot] or spent + frequency[slot] > budget:
            continue
        spent += frequency[slot]
        # A slice of the table would cost a reference count for each slot.
        found = rows_in_slot(postings, slot) if chain_head[slot] else table
        first, stop = (0, len(found)) if chain_head[slot] else (start[slot], start[slot + 1])
        for at in range(np.uint64(first), np.uint64(stop)):
            row = np.uint32(found[at])
            # Whether a row is new cannot be predicted, so that is no branch.
            if state[row] >= EXAMPLE:
                before = scratch[row]
                touched[count], scratch[row] = row, before + step
                count += np.uint64(before == 0)
    return _drain(touched[:count], scratch)


@inner
def _drain(touched: Array, scratch: Array) -> Scores:
    values = np.empty(len(touched), np.float32)
    for at, row in enumerate(touched):
        values[at], scratch[row] = scratch[row], 0
    return Scores(touched, values)


@inner
def best_for_size(rows: Rows, found: Scores, count: int, offset: float, by_root: bool) -> Array:
    """The best by value over the row's size plus `offset`, or over the root of that."""
    values, size = np.empty(len(found.rows), np.float32), rows.size
    for at, row in enumerate(found.rows):
        values[at] = size[row] + np.float32(offset)
    for at in range(len(values)):
        values[at] = found.values[at] / (np.sqrt(values[at]) if by_root else values[at])
    return highest(Scores(found.rows, values), count, rows.name_hash).rows


@jit
def tally(members: Array, amounts: Array, scratch: Array) -> Scores:
    """Sums the amounts of equal members."""
    touched = np.empty(len(members), np.int64)
    count = 0
    for at, row in enumerate(members):
        touched[count] = row
        count += scratch[row] == 0
        scratch[row] += max(amounts[at], 1e-9)
    return _drain(touched[:count], scratch)


@jit
def distinct(members: Array, scratch: Array) -> Array:
    """In the order in which they first occur."""
    return tally(members, np.ones(len(members), np.float32), scratch).rows


@jit
def look_up(scores: Scores, wanted: Array, scratch: Array) -> Array:
    """The score of each wanted row, or 0."""
    for at, row in enumerate(scores.rows):
        scratch[row] = scores.values[at]
    out = np.empty(len(wanted), np.float32)
    for at, row in enumerate(wanted):
        out[at] = scratch[row]
    for row in scores.rows:
        scratch[row] = 0
    return out


class Citations(NamedTuple):
    """The visible premises in some proofs. `start` delimits each proof's run."""

    premises: Array
    start: Array


@jit
def citations(rows: Rows, seen: Seen, proofs: Array) -> Citations:
    uses, uses_start, premise_named = rows.uses, rows.uses_start, seen.premise_named
    room = 0
    for row in proofs:
        prefetch(uses, uses_start[row])
        room += uses_start[row + 1] - uses_start[row]
    premises, start = np.empty(room, np.int64), np.zeros(len(proofs) + 1, np.int64)
    count = 0
    for index, row in enumerate(proofs):
        for at in range(uses_start[row], uses_start[row + 1]):
            premises[count] = premise = premise_named[uses[at]]
            count += (premise >= 0) & (premise != row)
        start[index + 1] = count
    return Citations(premises[:count], start)


@inner
def first_users(cited: Citations, wanted: Array, scratch: Array) -> Array:
    """For each wanted row, the first of the proofs that uses it, counted from 1; or 0."""
    premises, start = cited
    for index in range(len(start) - 1, 0, -1):
        for at in range(start[index - 1], start[index]):
            scratch[premises[at]] = index
    out = np.empty(len(wanted), np.int64)
    for at, row in enumerate(wanted):
        out[at] = scratch[row]
    for row in premises:
        scratch[row] = 0
    return out


@jit
def votes(cited: Citations, weights: Array, scratch: Array, damping: float) -> Scores:
    """The weighted share of the first `len(weights)` proofs that use each premise."""
    start, total = cited.start, 1e-9
    for index, weight in enumerate(weights):
        total += weight * (start[index + 1] > start[index])
    amounts = np.empty(start[len(weights)], np.float32)
    for index, weight in enumerate(weights):
        share = weight / total
        if damping:
            share /= max(start[index + 1] - start[index], 1) ** damping
        for at in range(start[index], start[index + 1]):
            amounts[at] = share
    return tally(cited.premises[: len(amounts)], amounts, scratch)
