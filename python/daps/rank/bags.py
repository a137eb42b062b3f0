"""Weighted sets of features, and how a lemma's features overlap with one."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, jit
from daps.library import features
from daps.library.features import BINDING, HYPOTHESIS, LEFT, RIGHT, SLOT_SHIFT, ZONES, kind_of
from daps.library.postings import Rows
from daps.library.view import Seen

_LOGS = np.log(np.arange(1, (1 << 16) + 1, dtype=np.float32))


class Bag(NamedTuple):
    """An open-addressing table of features, with weights from 0 to 1."""

    features: Array
    weights: Array


@jit
def rarity(frequency: Array, log_total: float, slot: int) -> float:
    """Inverse document frequency among the visible lemmas."""
    count = frequency[slot]
    logarithm = _LOGS[count] if count < len(_LOGS) else np.log(np.float32(count + 1))
    return max(log_total - logarithm, 0.05)


@jit
def place_of(table: Array, feature: int) -> int:
    """Where the table has the feature, or the empty place where it would go."""
    mask = len(table) - 1
    place = feature >> 7 & mask
    while table[place] and (table[place] ^ feature) > ZONES:
        place = (place + 1) & mask
    return place


@jit
def new_bag(room: int) -> Bag:
    size = 256
    while size < 4 * room:
        size *= 2
    return Bag(np.zeros(size, np.uint32), np.zeros(size, np.float32))


@jit
def bag_of_statement(found: Array) -> Bag:
    """What the conclusion has counts more than what only the context has."""
    bag = new_bag(2 * len(found))
    for feature in found:
        place = place_of(bag.features, feature)
        bag.features[place] = feature
        zones = feature & ZONES
        bag.weights[place] = 1.0 if zones & (LEFT | RIGHT) or not zones else 0.6
    return bag


@jit
def bag_of_lemmas(rows: Rows, members: Array, shares: Array, base: Bag) -> Bag:
    """`base`, and each feature of the `members` with the chance that a member brings it."""
    start, all_features = rows.features_start, rows.features
    room = int(np.count_nonzero(base.features))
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
            if kind_of(feature) < features.DOC:
                place = place_of(table, feature)
                table[place] |= feature
                weights[place] += (1 - weights[place]) * shares[index]
    return bag


@jit
def similarities(rows: Rows, seen: Seen, bag: Bag, members: Array) -> tuple[Array, Array]:
    """For each member, its cosine with the bag, and how well the bag covers one of its sides."""
    table, weights = bag
    start, all_features, size = rows.features_start, rows.features, rows.size
    frequency, log_total = seen.frequency, seen.log_total
    norm = 1e-6
    for place in range(len(table)):
        if table[place] and kind_of(table[place]) < features.NAME:
            weight = rarity(frequency, log_total, table[place] >> SLOT_SHIFT)
            norm += weight * weights[place] ** 2
    cosines, covers = np.empty(len(members), np.float32), np.empty(len(members), np.float32)
    for index, row in enumerate(members):
        own = dot = whole = covered = left = left_hit = right = right_hit = 1e-6
        for at in range(start[row], start[row] + size[row]):
            feature = all_features[at]
            weight = rarity(frequency, log_total, feature >> SLOT_SHIFT)
            hit = weight * weights[place_of(table, feature)]
            emphasis = 1.0 if feature & (LEFT | RIGHT) or not feature & ZONES else 0.6
            own += weight * emphasis * emphasis
            dot += hit * emphasis
            stable = kind_of(feature) != features.SHAPE
            whole += weight * stable
            covered += hit * stable
            on_left, on_right = stable & (feature & LEFT > 0), stable & (feature & RIGHT > 0)
            left += weight * on_left
            left_hit += hit * on_left
            right += weight * on_right
            right_hit += hit * on_right
        cosines[index] = dot / np.sqrt(own * norm)
        side = max(left_hit / (left + 3), 0.9 * right_hit / (right + 3))
        covers[index] = side * side * (0.3 + covered / (whole + 3))
    return cosines, covers


# The parts of a lemma that `coverage` reports on: four zones, then each kind of feature but DOC.
_PARTS = 4 + features.DOC
COVERAGE_COLUMNS = 2 * _PARTS + 5


@jit
def coverage(rows: Rows, seen: Seen, bag: Bag, members: Array) -> Array:
    """For each member and each of its parts, the share and the weight that the bag lacks."""
    table, weights = bag
    start, all_features = rows.features_start, rows.features
    frequency, log_total = seen.frequency, seen.log_total
    out = np.zeros((len(members), COVERAGE_COLUMNS), np.float32)
    total, found = np.empty(_PARTS), np.empty(_PARTS)
    for index, row in enumerate(members):
        total[:], found[:] = 1e-6, 0
        rarest_found = rarest_lacking = same_zone = in_conclusion = in_hypotheses = 0.0
        for at in range(start[row], start[row + 1]):
            feature = all_features[at]
            kind = kind_of(feature)
            if kind == features.DOC:
                break
            weight = rarity(frequency, log_total, feature >> SLOT_SHIFT) / log_total
            place = place_of(table, feature)
            hit = weight * weights[place]
            total[4 + kind] += weight
            found[4 + kind] += hit
            if kind < features.SHAPE:
                for zone in range(4):
                    if feature >> zone & 1:
                        total[zone] += weight
                        found[zone] += hit
                same_zone += hit * (feature & table[place] & (ZONES ^ BINDING) > 0)
                in_conclusion += hit * (table[place] & (LEFT | RIGHT) > 0)
                in_hypotheses += hit * (table[place] & HYPOTHESIS > 0)
                rarest_found = max(rarest_found, hit)
                if kind == features.CONSTANT:
                    rarest_lacking = max(rarest_lacking, weight - hit)
        for part in range(_PARTS):
            out[index, 2 * part] = found[part] / total[part]
            out[index, 2 * part + 1] = np.sqrt(total[part] - found[part] + 1e-6)
        for column, value in enumerate(
            (rarest_found, rarest_lacking, same_zone, in_conclusion, in_hypotheses)
        ):
            out[index, 2 * _PARTS + column] = np.sqrt(value)
    return out
