"""Sorts by counting. Comparisons would be mispredicted, and numba's own sort is slow to compile."""

import numpy as np

from daps.jit import Array, jit

_FEW = 12


@jit
def descending(keys: Array, count: int) -> Array:
    """The places of the `count` greatest of some non-negative 64-bit keys, greatest first."""
    size = len(keys)
    order, spare = np.empty(size, np.int64), np.empty(size, np.int64)
    for at in range(size):
        order[at] = at
    # The runs that are still long and unsorted, as pairs of their two ends.
    runs, ends = np.empty(size + 2, np.int64), np.empty(2 * size + 1, np.int64)
    runs[0], runs[1], pending, needed = 0, size, 2 * (size > _FEW), size
    while pending:
        pending -= 2
        first, stop = runs[pending], runs[pending + 1]
        lowest = highest = keys[order[first]]
        for at in range(first, stop):
            spare[at] = order[at]
            lowest, highest = min(lowest, keys[order[at]]), max(highest, keys[order[at]])
        shift = 0
        while (highest - lowest) >> shift >= 2 * (stop - first):
            shift += 1
        buckets = ((highest - lowest) >> shift) + 1
        for bucket in range(buckets):
            ends[bucket] = 0
        for at in range(first, stop):
            ends[(highest - keys[spare[at]]) >> shift] += 1
        end = first
        for bucket in range(buckets):
            begin, end = end, end + ends[bucket]
            ends[bucket] = begin
            if begin < count <= end:
                needed = end
            if end - begin > _FEW and begin < count and shift:
                runs[pending], runs[pending + 1] = begin, end
                pending += 2
        for at in range(first, stop):
            bucket = (highest - keys[spare[at]]) >> shift
            order[ends[bucket]] = spare[at]
            ends[bucket] += 1
    # What is left are short runs, so no key moves far.
    for at in range(1, needed if count else 0):
        moved, place = order[at], at
        while place and keys[order[place - 1]] < keys[moved]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = moved
    return order[:count]
