"""What runs the encoder and searches its vectors: faiss on the CPU, unless given a GPU engine."""

import threading
from typing import Protocol

import numpy as np

from daps.jit import Array
from daps.rank.model import Model

OUT_OF_MEMORY = "the GPU ran out of memory"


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


class CpuEngine:
    def __init__(self, model: Model, note: str = "") -> None:
        import faiss

        network = model.network("encoder")
        assert network and model.encoder_shape
        self.device = f"cpu ({note})" if note else "cpu"
        self.batch = 32 if model.tokenizer else 256
        self._faiss, self._network, self._lock = faiss, network, threading.Lock()
        bytewise = faiss.ScalarQuantizer.QT_8bit_direct_signed
        self._index = faiss.IndexIDMap(
            faiss.IndexScalarQuantizer(
                model.encoder_shape["width"], bytewise, faiss.METRIC_INNER_PRODUCT
            )
        )

    def encode(self, tokens: Array) -> Array:
        return self._network.encode(tokens)

    def add(self, members: Array, codes: Array) -> None:
        with self._lock:
            self._index.add_sa_codes((codes ^ -128).view(np.uint8), members.astype(np.int64))

    def foresee(self, codes: Array) -> None:
        """A scan is bound by arithmetic here, so several goals at once gain nothing."""

    def nearest(self, code: Array, wanted: Array, count: int) -> tuple[Array, Array]:
        faiss, bits = self._faiss, np.packbits(wanted, bitorder="little")
        faiss.omp_set_num_threads(1)
        mask = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
        with self._lock:
            products, members = self._index.search(
                code[None].astype(np.float32), count, params=mask
            )
        return members[members >= 0], products[members >= 0]
