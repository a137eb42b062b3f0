"""How lemmas' features overlap with a bag."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import features
from daps.library.features import BINDING, HYPOTHESIS, LEFT, RIGHT, SLOT_SHIFT, ZONES, kind_of
from daps.library.postings import Rows
from daps.library.view import Seen
from daps.rank.bags import CONTEXT_WEIGHT, Bag, place_of, rarity, rarity_of_count
from daps.rank.intrinsics import LANES, prefetch, sum_lines

# The sums over a lemma's features. Its parts come first: four zones, then the kinds.
_LEFT, _RIGHT, _KINDS = 0, 1, 4
_PARTS = _KINDS + features.DEFINES
_EMPHASIS, _SQUARED_EMPHASIS, _STABLE, _SAME_ZONE, _IN_CONCLUSION, _IN_HYPOTHESES = range(
    _PARTS, _PARTS + 6
)
COVERAGE_COLUMNS = 2 * _PARTS + 5
_KIND_AND_ZONES = 127


def _shares_of_sums() -> Array:
    """What a feature adds to each sum. The line is its zones in the bag, its kind and its zones."""
    in_bag, kind, zones = np.indices((ZONES + 1, 8, ZONES + 1)).reshape(3, -1)
    stable = kind < features.SHAPE
    emphasis = np.where((zones & (LEFT | RIGHT) > 0) | (zones == 0), 1, CONTEXT_WEIGHT)
    emphasis *= kind < features.NAME
    sums = [
        *(stable & (zones & zone > 0) for zone in (LEFT, RIGHT, HYPOTHESIS, BINDING)),
        *(kind == part for part in range(features.DEFINES)),
        emphasis,
        emphasis**2,
        stable,
        stable & (zones & in_bag & ~BINDING > 0),
        stable & (in_bag & (LEFT | RIGHT) > 0),
        stable & (in_bag & HYPOTHESIS > 0),
    ]
    return np.pad(np.column_stack(sums), ((0, 0), (0, LANES - len(sums)))).astype(np.float32, "C")


_SHARES = _shares_of_sums()


class Profiles(NamedTuple):
    """Some lemmas' features, copied side by side so that loops over them wait for no memory."""

    features: Array
    rarities: Array
    # Delimits each lemma's run.
    start: Array
    # For each lemma, the sums of its rarities.
    totals: Array


@inner
def _sums(lines: Array, scales: Array, start: Array) -> Array:
    sums = np.empty((len(start) - 1, LANES), np.float32)
    for index in range(len(sums)):
        sum_lines(_SHARES, lines, scales, start[index], start[index + 1], sums[index])
    return sums


@jit
def profiles(rows: Rows, seen: Seen, members: Array, with_names: bool) -> Profiles:
    """The features of the members' statements and, `with_names`, then those of their names."""
    all_features, features_start, size = rows.features, rows.features_start, rows.size
    frequency, log_total = seen.frequency, seen.log_total
    room = 0
    for row in members:
        first = features_start[row]
        for ahead in (0, 16, 32):
            prefetch(all_features, first + ahead)
        room += features_start[row + 1] - first
    found, start = np.empty(room, np.uint32), np.zeros(len(members) + 1, np.int64)
    count = 0
    for index, row in enumerate(members):
        first, stop = features_start[row], features_start[row] + size[row]
        while (
            with_names
            and stop < features_start[row + 1]
            and kind_of(all_features[stop]) == features.NAME
        ):
            stop += 1
        for at in range(first, stop):
            # Unsigned places spare numba its test for negative ones.
            found[np.uint64(count)] = feature = all_features[np.uint64(at)]
            prefetch(frequency, feature >> SLOT_SHIFT)
            count += 1
        start[index + 1] = count
    rarities, lines = np.empty(count, np.float32), np.empty(count, np.int32)
    for at in range(count):
        rarities[at] = frequency[found[at] >> SLOT_SHIFT]
    for at in range(count):
        rarities[at] = rarity_of_count(rarities[at], log_total)
        lines[at] = found[at] & _KIND_AND_ZONES
    return Profiles(found[:count], rarities, start, _sums(lines, rarities, start))


@inner
def _overlap(lemmas: Profiles, bag: Bag) -> tuple[Array, Array]:
    """Each feature's rarity times its weight in the bag, and each lemma's sums of those."""
    table, weights = bag
    found, rarities = lemmas.features, lemmas.rarities
    hits, lines = np.empty(len(found), np.float32), np.empty(len(found), np.int32)
    for at in range(len(found)):
        place = place_of(table, found[at])
        hits[at] = rarities[at] * weights[place]
        lines[at] = (table[place] & ZONES) << 7 | found[at] & _KIND_AND_ZONES
    return hits, _sums(lines, hits, lemmas.start)


@inner
def _similarities(totals: Array, sums: Array, seen: Seen, bag: Bag) -> tuple[Array, Array]:
    table, weights = bag
    norm = tiny = 1e-6
    for place in range(len(table)):
        if table[place] and kind_of(table[place]) < features.NAME:
            weight = rarity(seen.frequency, seen.log_total, table[place] >> SLOT_SHIFT)
            norm += weight * weights[place] ** 2
    cosines, covers = np.empty(len(sums), np.float32), np.empty(len(sums), np.float32)
    for at in range(len(sums)):
        own = totals[at, _SQUARED_EMPHASIS] + tiny
        cosines[at] = (sums[at, _EMPHASIS] + tiny) / np.sqrt(own * norm)
        left = (sums[at, _LEFT] + tiny) / (totals[at, _LEFT] + 3)
        right = (sums[at, _RIGHT] + tiny) / (totals[at, _RIGHT] + 3)
        side = max(left, 0.9 * right)
        covers[at] = side * side * (0.3 + sums[at, _STABLE] / (totals[at, _STABLE] + 3))
    return cosines, covers


@jit
def similarities(rows: Rows, seen: Seen, bag: Bag, members: Array) -> tuple[Array, Array]:
    """For each member, its cosine with the bag, and how well the bag covers one of its sides."""
    lemmas = profiles(rows, seen, members, False)
    return _similarities(lemmas.totals, _overlap(lemmas, bag)[1], seen, bag)


@inner
def coverage(lemmas: Profiles, seen: Seen, bag: Bag, out: Array) -> tuple[Array, Array]:
    """
    Writes, for each lemma and each of its parts, the share and the weight that the bag lacks.
    Returns the `similarities`, which come from the same sums.
    """
    found, rarities, start, totals = lemmas
    hits, sums = _overlap(lemmas, bag)
    unit, tiny = np.float32(1 / seen.log_total), np.float32(1e-6)
    for index in range(len(sums)):
        for part in range(_PARTS):
            total, hit = totals[index, part] * unit, sums[index, part] * unit
            out[index, 2 * part] = hit / (total + tiny)
            out[index, 2 * part + 1] = np.sqrt(total - hit + tiny + tiny)
        rarest_found = rarest_lacking = np.float32(0)
        for at in range(np.uint64(start[index]), np.uint64(start[index + 1])):
            line = found[at] & _KIND_AND_ZONES
            hit = hits[at] * _SHARES[line, _STABLE]
            lacking = (rarities[at] - hits[at]) * _SHARES[line, _KINDS + features.CONSTANT]
            # Unlike `max`, which looks out for NaN, each of these is one instruction.
            rarest_found = hit if hit > rarest_found else rarest_found
            rarest_lacking = lacking if lacking > rarest_lacking else rarest_lacking
        out[index, 2 * _PARTS] = np.sqrt(rarest_found * unit)
        out[index, 2 * _PARTS + 1] = np.sqrt(rarest_lacking * unit)
        for column in range(3):
            out[index, 2 * _PARTS + 2 + column] = np.sqrt(sums[index, _SAME_ZONE + column] * unit)
    return _similarities(totals, sums, seen, bag)
