"""Keeps the encoder and the vectors on a CUDA device. The search is a torch product."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from daps.jit import Array
from daps.model.encoders import build_encoder
from daps.model.export import load_weights
from daps.rank.model import Model

_NO_ROOM = re.compile("out of memory|ALLOC_FAILED")
# A batch brings back so many rows for each goal, in one transfer. Most files see most of them.
_FORESEEN = 512


@contextmanager
def gpu_memory() -> Iterator[None]:
    """Raises `MemoryError` for a full device. If another process filled it, torch only says so."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or _NO_ROOM.search(str(error)):
            raise MemoryError from error
        raise


class TorchEngine:
    """Raises `MemoryError` when the device has no room."""

    batch = 1024

    def __init__(self, model: Model, device: str = "cuda") -> None:
        assert model.encoder_shape
        self._device, self._lock = torch.device(device), threading.Lock()
        encoder = load_weights(build_encoder(model.encoder_shape), model, "encoder")
        with gpu_memory():
            self.device = f"cuda ({torch.cuda.get_device_name()})" if device == "cuda" else "torch"
            self._encoder = encoder.to(self._device)
            self._vectors = torch.zeros(0, model.encoder_shape["width"], device=self._device)
        self._foreseen: dict[bytes, tuple[Array, Array]] = {}

    def _put(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)

    def encode(self, tokens: Array) -> Array:
        with gpu_memory(), torch.inference_mode():
            vectors: Array = self._encoder(self._put(tokens)).cpu().numpy()
        return vectors

    def add(self, members: Array, codes: Array) -> None:
        with gpu_memory(), self._lock:
            if (needed := int(members.max(initial=-1)) + 1) > len(self._vectors):
                spare = (0, 0, 0, needed + needed // 4 - len(self._vectors))
                self._vectors = torch.nn.functional.pad(self._vectors, spare)
            self._vectors[self._put(members)] = self._put(codes).float()
            self._foreseen = {}

    def foresee(self, codes: Array) -> None:
        with gpu_memory(), self._lock:
            products = self._put(codes).float() @ self._vectors.T
            best = products.topk(min(_FORESEEN, len(self._vectors)))
            found = zip(best.indices.cpu().numpy(), best.values.cpu().numpy(), strict=True)
            self._foreseen = dict(zip(map(np.ndarray.tobytes, codes), found, strict=True))

    def nearest(self, code: Array, wanted: Array, count: int) -> tuple[Array, Array]:
        if foreseen := self._foreseen.get(code.tobytes()):
            rows, scores = foreseen
            kept = np.flatnonzero(wanted.take(rows, mode="clip") & (rows < len(wanted)))[:count]
            if len(kept) == count:
                return rows[kept], scores[kept]
        with gpu_memory(), self._lock:
            products = self._vectors @ self._put(code).float()
            members = self._put(wanted).nonzero()[:, 0]
            best = products[members].topk(min(count, len(members)))
            return members[best.indices].cpu().numpy(), best.values.cpu().numpy()
