"""Chooses between the CPU and a GPU, and imports torch only where there is a GPU."""

import importlib.util
import logging
import shutil

from daps.errors import DapsError
from daps.installation import advice_for
from daps.rank.engines import OUT_OF_MEMORY, CpuEngine, Engine
from daps.rank.model import Model

_log = logging.getLogger(__name__)


def _why_not_cuda() -> str | None:
    if not all(map(importlib.util.find_spec, ("torch", "onnx"))):
        return f"a GPU needs the `gpu` extra. {advice_for('gpu')}"
    import torch

    return None if torch.cuda.is_available() else "torch finds no CUDA device"


def engine_for(model: Model, device: str = "auto") -> Engine:
    """`device` is `auto`, `cpu` or `cuda`. Where a GPU is passed over, the engine says why."""
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return CpuEngine(model)
    if not (reason := _why_not_cuda()):
        from daps.model.gpu import TorchEngine

        try:
            return TorchEngine(model)
        except MemoryError:
            reason = OUT_OF_MEMORY
        except DapsError as error:
            reason = str(error)
    _log.warning("using the CPU: %s", reason)
    return CpuEngine(model, reason)
