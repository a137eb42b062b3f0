"""What runs the encoder and searches its vectors: the CPU, unless given a GPU engine."""

from typing import Protocol

from daps.jit import Array
from daps.rank.codes import Codes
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
        network = model.network("encoder")
        assert network and model.encoder_shape
        self.device = f"cpu ({note})" if note else "cpu"
        self.batch = 32 if model.tokenizer else 256
        self._network, self._codes = network, Codes(model.encoder_shape["width"])

    def encode(self, tokens: Array) -> Array:
        return self._network.encode(tokens)

    def add(self, members: Array, codes: Array) -> None:
        self._codes.add(members, codes)

    def foresee(self, codes: Array) -> None:
        """Here each goal's search runs beside its other work, on a core of its own."""

    def nearest(self, code: Array, wanted: Array, count: int) -> tuple[Array, Array]:
        return self._codes.nearest(code, wanted, count)
