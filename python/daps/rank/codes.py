"""Vectors as bytes, and searches of them under a mask."""

import threading

import numpy as np

from daps.jit import Array, inner, jit
from daps.library.store import Column
from daps.rank.intrinsics import BLOCK, count_ones, dot_block, prefetch
from daps.rank.sorting import descending

# The cosine of a row that has no vector.
NO_COSINE = -2.0
# A sort key is a dot product plus this offset, and then a row.
_OFFSET, _ROW_BITS = 1 << 30, 31
_AHEAD_BYTES, _AHEAD_VECTORS = 2048, 16
# A search reads the signs of all vectors, and the bytes of so many: at least, and as a share.
_LEAST_LOOKED_AT, _SHARE_LOOKED_AT = 8192, 1 / 40
# Against a sign, a byte counts with two bits, in half standard deviations.
_WEIGHT_STEP, _MAX_WEIGHT = 16, 3


def byte_scale(width: int) -> np.float32:
    """A byte holds four standard deviations of a unit vector's entry."""
    return 32 * np.sqrt(width, dtype=np.float32)  # type: ignore[no-any-return]


def to_bytes(vectors: Array) -> Array:
    codes: Array = np.rint(vectors * byte_scale(vectors.shape[-1])).clip(-127, 127).astype(np.int8)
    return codes


@inner
def _products(codes: Array, first: int, code: Array, out: Array) -> None:
    """The dot products of `code` with as many vectors as `out` holds, from the `first` on."""
    width = len(code)
    out.fill(0)
    for block in range(0, width, BLOCK):
        # A copy of its own stays in registers.
        part = code[block : block + BLOCK].astype(np.int16)
        for place in range(len(out)):
            at = (first + place) * width + block
            prefetch(codes, at + _AHEAD_BYTES)
            out[place] += dot_block(codes, at, part, 0)


@inner
def _agreements(signs: Array, first: int, code: Array, out: Array) -> None:
    """From the `first` vector on, the weight of the entries that have the sign of `code`'s."""
    blocks, one = len(code) // BLOCK, np.uint64(1)
    out.fill(0)
    for block in range(blocks):
        opposite = ones = twos = np.uint64(0)
        for bit, entry in enumerate(code[block * BLOCK : (block + 1) * BLOCK]):
            weight = np.uint64(min(abs(entry) // _WEIGHT_STEP, _MAX_WEIGHT))
            opposite |= np.uint64(entry >= 0) << np.uint64(bit)
            ones |= (weight & one) << np.uint64(bit)
            twos |= (weight >> one) << np.uint64(bit)
        for place in range(len(out)):
            agreeing = signs[np.uint64((first + place) * blocks + block)] ^ opposite
            out[place] += count_ones(agreeing & ones) + 2 * count_ones(agreeing & twos)


@inner
def _shortlist(signs: Array, members: Array, code: Array, wanted: Array, count: int) -> Array:
    """The places of the `count` wanted vectors whose signs agree best, and of all that tie."""
    places, scores = np.empty(len(members), np.int32), np.empty(len(members), np.int16)
    with_score, part = np.zeros(_MAX_WEIGHT * len(code) + 1, np.int64), np.empty(4096, np.int16)
    kept = bar = reaching_bar = 0
    for first in range(0, len(members), len(part)):
        some = part[: len(members) - first]
        _agreements(signs, first, code, some)
        before = kept
        for at in range(len(some)):
            places[np.uint64(kept)] = first + at
            kept += some[at] >= bar
        passing, kept = places[before:kept], before
        for place in passing:
            if members[place] < len(wanted) and wanted[members[place]]:
                places[kept], scores[kept] = place, some[place - first]
                with_score[scores[kept]] += 1
                kept += 1
        reaching_bar += kept - before
        while reaching_bar - with_score[bar] >= count:
            reaching_bar -= with_score[bar]
            bar += 1
    size = 0
    for at in range(kept):
        places[size] = places[at]
        size += scores[at] >= bar
    return places[:size]


@jit
def _nearest(
    codes: Array,
    signs: Array,
    members: Array,
    code: Array,
    wanted: Array,
    looked_at: int,
    count: int,
) -> tuple[Array, Array]:
    places, width = _shortlist(signs, members, code, wanted, looked_at), len(code)
    keys, wide = np.empty(len(places), np.int64), code.astype(np.int16)
    for at, place in enumerate(places):
        ahead, product = places[min(at + _AHEAD_VECTORS, len(places) - 1)], _OFFSET
        for block in range(0, width, BLOCK):
            prefetch(codes, ahead * width + block)
            prefetch(codes, ahead * width + block + BLOCK - 1)
            product += dot_block(codes, place * width + block, wide, block)
        keys[at] = product << _ROW_BITS | members[place]
    rows = descending(keys, count)
    products = np.empty(len(rows), np.float32)
    for at, place in enumerate(rows):
        rows[at], products[at] = members[places[place]], (keys[place] >> _ROW_BITS) - _OFFSET
    return rows, products


@jit
def _cosines(codes: Array, members: Array, code: Array, wanted: Array, unit: float) -> Array:
    cosines, products = np.full(len(wanted), NO_COSINE, np.float32), np.empty(64, np.int32)
    for first in range(0, len(members), len(products)):
        some = products[: len(members) - first]
        _products(codes, first, code, some)
        for at in range(len(some)):
            row = members[first + at]
            if row < len(wanted) and wanted[row]:
                cosines[row] = some[at] * unit
    return cosines


class Codes:
    """The vectors of some rows. A search may run beside `add`, and beside other searches."""

    def __init__(self, width: int) -> None:
        self._width, self._lock = width, threading.Lock()
        self._codes, self._rows = Column(np.zeros(1, np.int8), 0), Column(np.zeros(1, np.int32), 0)
        self._signs = Column(np.zeros(1, np.uint64), 0)

    def _padded(self, codes: Array) -> Array:
        spare = np.zeros((*codes.shape[:-1], -self._width % BLOCK), np.int8)
        return np.concatenate([codes, spare], -1).ravel()

    def add(self, members: Array, codes: Array) -> None:
        with self._lock:
            self._codes.extend(padded := self._padded(codes))
            self._signs.extend(np.packbits(padded < 0, bitorder="little").view(np.uint64))
            self._rows.extend(members)

    def _held(self) -> tuple[Array, Array, Array]:
        with self._lock:
            return self._codes.values, self._signs.values, self._rows.values

    def nearest(self, code: Array, wanted: Array, count: int) -> tuple[Array, Array]:
        """
        The best of the rows that are true in `wanted`, best first, and their dot products. Among
        many it can miss one, though never because of the other rows or of their order.
        """
        looked_at = max(_LEAST_LOOKED_AT, int(_SHARE_LOOKED_AT * np.count_nonzero(wanted)))
        return _nearest(*self._held(), self._padded(code), wanted, looked_at, count)

    def cosines(self, vector: Array, wanted: Array) -> Array:
        """For every row, with `NO_COSINE` where it is not wanted."""
        unit = float(byte_scale(self._width)) ** -2
        codes, _, members = self._held()
        return _cosines(codes, members, self._padded(to_bytes(vector)), wanted, unit)
