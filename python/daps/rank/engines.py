"""What runs the encoder and searches its vectors: the CPU, unless given a GPU engine."""

import threading
from typing import Protocol

import numpy as np

from daps.jit import Array, jit
from daps.rank.intrinsics import BYTES, dot_bytes, prefetch
from daps.rank.model import Model
from daps.rank.sorting import descending

OUT_OF_MEMORY = "the GPU ran out of memory"
# Added to a dot product, it makes a key that is not negative.
_ZERO = 1 << 30
# How many bytes ahead of the scan the codes are fetched.
_AHEAD = 4096


class Engine(Protocol):
    """Vectors are bytes, so every engine computes exactly the same dot products."""

    # For `daps status`.
    device: str
    # How many lemmas or goals it likes to encode at once.
    batch: int

    def encode(self, tokens: Array) -> Array: ...

    def add(self, members: Array, codes: Array) -> None: ...

    def foresee(self, codes: Array) -> None:
        """Told of goals that `nearest` will be asked about next."""

    def nearest(self, code: Array, wanted: Array, count: int) -> tuple[Array, Array]:
        """The best of the rows that are true in `wanted`, best first, and their dot products."""
        ...


@jit
def _keep_best(keys: Array, count: int) -> int:
    """Moves the best `count` to the front, in order, and returns how many those are."""
    best = descending(keys, count)
    for at, place in enumerate(best):
        best[at] = keys[place]
    for at, key in enumerate(best):
        keys[at] = key
    return len(best)


@jit
def _nearest(codes: Array, members: Array, code: Array, wanted: Array, count: int) -> Array:
    """The best `count` as keys, best first: a dot product above a row."""
    keys, kept, bar = np.empty(5 * count, np.int64), 0, 0
    for index in range(len(members)):
        row = np.uint32(members[index])
        # Rows that were loaded after the view was made are past the end of `wanted`.
        if row < len(wanted) and wanted[row]:
            first = index * len(code)
            prefetch(codes, first + _AHEAD)
            # With the first block outside the loop, its part of `code` stays in registers.
            product = _ZERO + dot_bytes(codes, first, code, 0)
            for at in range(BYTES, len(code), BYTES):
                product += dot_bytes(codes, first + at, code, at)
            key = product << 32 | row
            if key > bar:
                keys[kept] = key
                kept += 1
                if kept == len(keys):
                    kept = _keep_best(keys, count)
                    bar = keys[kept - 1]
    return keys[: _keep_best(keys[:kept], count)]


class CpuEngine:
    def __init__(self, model: Model, note: str = "") -> None:
        network = model.network("encoder")
        assert network and model.encoder_shape
        self.device = f"cpu ({note})" if note else "cpu"
        self.batch = 32 if model.tokenizer else 256
        self._network, self._lock = network, threading.Lock()
        self._width: int = model.encoder_shape["width"]
        # The first `_count` of each are in use. Codes are padded with zeros to whole blocks.
        self._codes = np.zeros((0, self._width + -self._width % BYTES), np.int8)
        self._members, self._count = np.zeros(0, np.int32), 0

    def encode(self, tokens: Array) -> Array:
        # A batch of one would take another kernel, whose sums differ in the last bit.
        return self._network(tokens if len(tokens) > 1 else tokens.repeat(2, 0))[: len(tokens)]

    def add(self, members: Array, codes: Array) -> None:
        with self._lock:
            added = slice(self._count, self._count + len(members))
            if (more := added.stop - len(self._members)) > 0:
                more += added.stop // 4
                self._codes = np.pad(self._codes, ((0, more), (0, 0)))
                self._members = np.pad(self._members, (0, more))
            self._codes[added, : self._width], self._members[added] = codes, members
            self._count = added.stop

    def foresee(self, codes: Array) -> None:
        """Goals are searched for one at a time here."""

    def nearest(self, code: Array, wanted: Array, count: int) -> tuple[Array, Array]:
        padded = np.zeros(self._codes.shape[1], np.int8)
        padded[: self._width] = code
        with self._lock:
            keys = _nearest(self._codes, self._members[: self._count], padded, wanted, count)
        return keys & 0xFFFFFFFF, ((keys >> 32) - _ZERO).astype(np.float32)
