"""Finds visible lemmas through the postings, and follows the dependency graph from them."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, jit
from daps.library import features
from daps.library.features import SLOT_SHIFT, kind_of
from daps.library.postings import Postings, Rows
from daps.library.view import EXAMPLE, Seen
from daps.rank.bags import Bag, rarity

# `scan` counts in sixteenths.
SCAN_UNIT = 16


class Scores(NamedTuple):
    """A number for each of some distinct rows."""

    rows: Array
    values: Array


NO_SCORES = Scores(np.zeros(0, np.int64), np.zeros(0, np.float32))


@jit
def _order_keys(scores: Scores, name_hash: Array) -> Array:
    keys = np.empty(len(scores.rows), np.int64)
    bits = scores.values.view(np.int32)
    for at in range(len(keys)):
        keys[at] = -(np.int64(bits[at]) << 32 | name_hash[scores.rows[at]])
    return keys


def best(scores: Scores, count: int, rows: Rows) -> Scores:
    """The `count` highest of non-negative scores, best first."""
    scores = Scores(scores.rows, scores.values.astype(np.float32, copy=False))
    keys = _order_keys(scores, rows.name_hash)
    if count < len(keys):
        kept = np.argpartition(keys, count)[:count]
        order = kept[np.argsort(keys[kept])]
    else:
        order = np.argsort(keys)
    return Scores(scores.rows[order], scores.values[order])


@jit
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
    start, table, chain_head, chain = postings
    order = np.empty(len(slots), np.int64)
    for at in range(len(slots)):
        order[at] = np.int64(frequency[slots[at]] / (worth[at] + 0.01) * 16) << 20 | at
    order.sort()
    touched = np.empty(budget, np.int64)
    count = spent = 0
    for key in order:
        slot, step = slots[key & 0xFFFFF], np.float32(int(SCAN_UNIT * worth[key & 0xFFFFF]) + 1)
        if spent + frequency[slot] > len(touched):
            if spent:
                continue
            # Even the cheapest slot is over budget, and something has to be found.
            touched = np.empty(frequency[slot], np.int64)
        spent += frequency[slot]
        at, stop, link = start[slot], start[slot + 1], chain_head[slot]
        while at < stop or link:
            if at < stop:
                row = table[at]
                at += 1
            else:
                row, link = chain[link, 0], chain[link, 1]
            if state[row] >= EXAMPLE:
                if scratch[row] == 0:
                    touched[count] = row
                    count += 1
                scratch[row] += step
    return _drain(touched[:count], scratch)


@jit
def _drain(touched: Array, scratch: Array) -> Scores:
    values = np.empty(len(touched), np.float32)
    for at, row in enumerate(touched):
        values[at], scratch[row] = scratch[row], 0
    return Scores(touched, values)


@jit
def tally(members: Array, amounts: Array, scratch: Array) -> Scores:
    """Sums the amounts of equal members."""
    touched = np.empty(len(members), np.int64)
    count = 0
    for at, row in enumerate(members):
        if scratch[row] == 0:
            touched[count] = row
            count += 1
        scratch[row] += max(amounts[at], 1e-9)
    return _drain(touched[:count], scratch)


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
        room += uses_start[row + 1] - uses_start[row]
    premises, start = np.empty(room, np.int64), np.zeros(len(proofs) + 1, np.int64)
    count = 0
    for index, row in enumerate(proofs):
        for at in range(uses_start[row], uses_start[row + 1]):
            premise = premise_named[uses[at]]
            if premise >= 0 and premise != row:
                premises[count] = premise
                count += 1
        start[index + 1] = count
    return Citations(premises[:count], start)


def votes(cited: Citations, weights: Array, scratch: Array, damping: float = 0.0) -> Scores:
    """The weighted share of the first `len(weights)` proofs that use each premise."""
    counts = np.diff(cited.start[: len(weights) + 1])
    shares = weights / (weights[counts > 0].sum() + 1e-9) / np.maximum(counts, 1) ** damping
    amounts = np.repeat(shares.astype(np.float32), counts)
    return tally(cited.premises[: len(amounts)], amounts, scratch)
