"""Unit vectors of some rows, kept as bytes."""

import threading

import numpy as np

from daps.jit import Array, jit
from daps.library.store import Column
from daps.rank.dense import byte_scale, to_bytes

# The cosine of a row that has no vector.
NO_COSINE = -2.0


@jit
def _cosines(codes: Array, members: Array, code: Array, wanted: Array, unit: float) -> Array:
    cosines = np.full(len(wanted), NO_COSINE, np.float32)
    for place, row in enumerate(members):
        if row < len(wanted) and wanted[row]:
            product = np.int32(0)
            for at in range(len(code)):
                product = np.int32(product + np.int32(codes[place, at]) * np.int32(code[at]))
            cosines[row] = product * unit
    return cosines


class Vectors:
    def __init__(self, width: int) -> None:
        self._width, self._lock = width, threading.Lock()
        self._codes, self._rows = Column(np.zeros(1, np.int8), 0), Column(np.zeros(1, np.int64), 0)

    def add(self, members: Array, codes: Array) -> None:
        with self._lock:
            self._codes.extend(codes.ravel())
            self._rows.extend(members)

    def cosines(self, vector: Array, wanted: Array) -> Array:
        """For every row. A search needs those of all its candidates, and not only the nearest."""
        with self._lock:
            codes, members = self._codes.values.reshape(-1, self._width), self._rows.values
        return _cosines(
            codes, members, to_bytes(vector), wanted, float(byte_scale(self._width)) ** -2
        )
