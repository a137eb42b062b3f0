"""The networks of a model that is being trained, with their reports."""

from typing import Any

import torch

from daps.errors import DapsError
from daps.model import cards
from daps.model.export import to_onnx
from daps.model.fitting import Fitter, Job
from daps.storage import write_atomically


class Parts:
    def __init__(self, fitter: Fitter) -> None:
        self.fitter, self.is_first = fitter, fitter.team.rank == 0
        self.files: dict[str, bytes] = {}
        self.reports: dict[str, Any] = {}

    def fit(self, job: Job) -> None:
        if not len(job.goals):
            raise DapsError(
                f"the training modules give no example for the stage `{job.name}`. "
                "Train on more modules"
            )
        self.reports[job.name] = self.fitter.fit(job)
        if self.is_first:
            cards.plot_curves(self.reports, self.fitter.folder / "curves.svg")

    def export(self, part: str, network: torch.nn.Module, *example: Any, axes: int = 0) -> None:
        """One process exports, so that all go on with the very same file."""
        path = self.fitter.folder / f"{part}.onnx"
        if self.is_first and not path.exists():
            write_atomically(path, to_onnx(network, *example, varying_axes=axes))
        self.fitter.team.wait()
        self.files[path.name] = path.read_bytes()
