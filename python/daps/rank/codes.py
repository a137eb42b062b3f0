"""Vectors as bytes, and exact searches of them. That is twice as fast as faiss's under a mask."""

import threading

import numpy as np

from daps.jit import Array, jit
from daps.library.store import Column
from daps.rank.intrinsics import BLOCK, dot_block, prefetch
from daps.rank.sorting import descending

# The cosine of a row that has no vector.
NO_COSINE = -2.0
# A sort key is a dot product plus this offset, and then a row.
_OFFSET, _ROW_BITS = 1 << 30, 31
_AHEAD_BYTES = 2048


def byte_scale(width: int) -> np.float32:
    """A byte holds four standard deviations of a unit vector's entry."""
    return 32 * np.sqrt(width, dtype=np.float32)  # type: ignore[no-any-return]


def to_bytes(vectors: Array) -> Array:
    codes: Array = np.rint(vectors * byte_scale(vectors.shape[-1])).clip(-127, 127).astype(np.int8)
    return codes


@jit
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


@jit
def _keep_best(keys: Array, count: int) -> int:
    """Moves the greatest to the front, in order, and returns how many those are."""
    best = descending(keys, count)
    for at, place in enumerate(best):
        best[at] = keys[place]
    for at, key in enumerate(best):
        keys[at] = key
    return len(best)


@jit
def _nearest(codes: Array, members: Array, code: Array, wanted: Array, count: int) -> Array:
    keys, products = np.empty(2 * count + 512, np.int64), np.empty(512, np.int32)
    kept, bar = 0, np.int64(-_OFFSET)
    for first in range(0, len(members), len(products)):
        some = products[: len(members) - first]
        _products(codes, first, code, some)
        for at in range(len(some)):
            if some[at] > bar:
                row = members[first + at]
                if row < len(wanted) and wanted[row]:
                    keys[kept] = (some[at] + _OFFSET) << _ROW_BITS | row
                    kept += 1
        if kept > 2 * count:
            kept = _keep_best(keys[:kept], count)
            bar = np.int64((keys[count - 1] >> _ROW_BITS) - _OFFSET)
    return keys[: _keep_best(keys[:kept], count)]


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

    def _padded(self, codes: Array) -> Array:
        spare = np.zeros((*codes.shape[:-1], -self._width % BLOCK), np.int8)
        return np.concatenate([codes, spare], -1).ravel()

    def add(self, members: Array, codes: Array) -> None:
        with self._lock:
            self._codes.extend(self._padded(codes))
            self._rows.extend(members)

    def _held(self) -> tuple[Array, Array]:
        with self._lock:
            return self._codes.values, self._rows.values

    def nearest(self, code: Array, wanted: Array, count: int) -> tuple[Array, Array]:
        """The best of the rows that are true in `wanted`, best first, and their dot products."""
        keys = _nearest(*self._held(), self._padded(code), wanted, count)
        return keys % (1 << _ROW_BITS), ((keys >> _ROW_BITS) - _OFFSET).astype(np.float32)

    def cosines(self, vector: Array, wanted: Array) -> Array:
        """For every row, with `NO_COSINE` where it is not wanted."""
        unit = float(byte_scale(self._width)) ** -2
        return _cosines(*self._held(), self._padded(to_bytes(vector)), wanted, unit)
