"""Weighted sets of features, and how rare a feature is."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import features
from daps.library.features import LEFT, RIGHT, ZONES, kind_of
from daps.library.postings import Rows

# What only a statement's context has counts this much, against 1 for what its conclusion has.
CONTEXT_WEIGHT = 0.6
# So many features are enough to search for the likes of a lemma.
LEMMA_FEATURES = 256


class Bag(NamedTuple):
    """An open-addressing table of features, with weights from 0 to 1."""

    features: Array
    weights: Array


@inner
def logarithm(value: float) -> float:
    """Of a positive number, to single precision. Unlike `np.log`, it lets a loop use vectors."""
    single = np.float32
    bits = single(value).view(np.int32)
    # Taking out a power of two leaves a number from √½ to √2, where the series is short.
    power = np.int32(bits - 0x3F3504F3) >> 23
    rest = np.int32(bits - (power << 23)).view(np.float32)
    ratio = (rest - single(1)) / (rest + single(1))
    square = ratio * ratio
    series = single(2 / 3) + square * (single(2 / 5) + square * single(2 / 7))
    return single(np.int32(power)) * single(0.6931471806) + ratio * (single(2) + square * series)  # type: ignore[return-value]


@jit
def log1p(value: float) -> float:
    return np.float64(logarithm(np.float32(value) + np.float32(1)))  # type: ignore[arg-type]


@jit
def rarity_of_count(count: float, log_total: float) -> float:
    """Inverse document frequency among the visible lemmas."""
    weight = np.float32(log_total) - logarithm(np.float32(count) + np.float32(1))  # type: ignore[arg-type]
    return max(weight, np.float32(0.05))  # type: ignore[return-value]


@inner
def rarity(frequency: Array, log_total: float, slot: int) -> float:
    return rarity_of_count(np.float32(frequency[slot]), log_total)  # type: ignore[arg-type]


@inner
def place_of(table: Array, feature: int) -> int:
    """Where the table has the feature, or the empty place where it would go."""
    mask = len(table) - 1
    place = feature >> 7 & mask
    # One test for both ends of the search: that it ends is predictable, and how it ends is not.
    while table[place] * ((table[place] ^ feature) >> 4):
        place = (place + 1) & mask
    return place


@inner
def new_bag(room: int) -> Bag:
    size = 256
    while size < 4 * room:
        size *= 2
    return Bag(np.zeros(size, np.uint32), np.zeros(size, np.float32))


@jit
def bag_of_statement(tree: Array, most: int) -> Bag:
    """What the conclusion has counts more than what only the context has."""
    room: Array = np.empty(most, np.uint32)
    found = room[: features.statement_features(tree, room)]
    bag = new_bag(2 * len(found))
    for feature in found:
        place = place_of(bag.features, feature)
        bag.features[place] = feature
        zones = feature & ZONES
        bag.weights[place] = 1.0 if zones & (LEFT | RIGHT) or not zones else CONTEXT_WEIGHT
    return bag


@inner
def bag_of_lemmas(rows: Rows, members: Array, shares: Array, base: Bag) -> Bag:
    """`base`, and each feature of the `members` with the chance that a member brings it."""
    start, all_features = rows.features_start, rows.features
    room = 0
    for feature in base.features:
        room += feature > 0
    for row in members:
        room += start[row + 1] - start[row]
    bag = new_bag(room // 2 + 1)
    table, weights = bag
    for feature in base.features:
        if feature:
            place = place_of(table, feature)
            table[place], weights[place] = feature, 1.0
    for index, row in enumerate(members):
        for feature in all_features[start[row] : start[row + 1]]:
            if kind_of(feature) < features.DEFINES:
                place = place_of(table, feature)
                table[place] |= feature
                weights[place] += (1 - weights[place]) * shares[index]
    return bag
