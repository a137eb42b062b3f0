"""The one training loop: seeded, resumable, and the same on any number of processes."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, distributed, nn

from daps.errors import DapsError
from daps.jit import Array
from daps.progress import OnProgress
from daps.storage import write_atomically

_CHECKPOINT_SECONDS = 30
Figures = dict[str, float]


def rounded(figures: Figures) -> Figures:
    return {name: round(figure, 3) for name, figure in figures.items()}


class Team(NamedTuple):
    """The processes that train together. The one of rank 0 does whatever is done once."""

    rank: int
    size: int
    device: torch.device

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()


@contextmanager
def joined_team(device: str) -> Iterator[Team]:
    """Reads the variables that `torchrun` and `accelerate launch` set."""
    if device == "cuda" and not torch.cuda.is_available():
        raise DapsError("torch finds no CUDA device. Use --device cpu")
    on_gpu = device != "cpu" and torch.cuda.is_available()
    own = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if on_gpu else "cpu")
    if on_gpu:
        torch.cuda.set_device(own)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team(0, 1, own)
        return
    # The others wait while the first records steps and describes goals.
    distributed.init_process_group("nccl" if on_gpu else "gloo", timeout=timedelta(days=2))
    yield Team(distributed.get_rank(), distributed.get_world_size(), own)
    distributed.destroy_process_group()


class Schedule(NamedTuple):
    epochs: int
    learning_rate: float
    weight_decay: float
    # A step has `chunks` of `chunk_size` goals. Processes share out the chunks.
    chunks: int
    chunk_size: int


class Job(NamedTuple):
    name: str
    network: nn.Module
    schedule: Schedule
    goals: Array
    # The loss of each of some goals.
    losses: Callable[[Array], Tensor]
    validate: Callable[[], Figures]


def _save(path: Path, job: Job, optimizer: torch.optim.Optimizer, progress: object) -> None:
    tensors = {f"network/{name}": value for name, value in job.network.state_dict().items()}
    for number, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": value for name, value in state.items()}
    copies = {name: value.cpu().clone().contiguous() for name, value in tensors.items()}
    write_atomically(path, safetensors.torch.save(copies, {"progress": json.dumps(progress)}))


def _restore(path: Path, job: Job, optimizer: torch.optim.Optimizer) -> Any:
    parts: dict[str, dict[str, Tensor]] = {}
    try:
        with safetensors.safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118
                owner, _, name = key.partition("/")
                parts.setdefault(owner, {})[name] = file.get_tensor(key)
            progress = json.loads(file.metadata()["progress"])
    except safetensors.SafetensorError as error:
        raise DapsError(f"the checkpoint {path} is damaged ({error}). Move it away") from error
    job.network.load_state_dict(parts.pop("network"))
    state = {int(number): values for number, values in parts.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return progress


@dataclass(frozen=True)
class Fitter:
    folder: Path
    team: Team
    seed: int
    on_progress: OnProgress

    def _step(self, job: Job, optimizer: torch.optim.Optimizer, step: int, batch: Array) -> float:
        """Returns the mean loss. A chunk's randomness is its own, whichever process takes it."""
        parameters, size = list(job.network.parameters()), job.schedule.chunk_size
        optimizer.zero_grad()
        total = torch.zeros(1, device=self.team.device)
        for start in range(size * self.team.rank, len(batch), size * self.team.size):
            torch.manual_seed(hash((self.seed, step, start)))
            loss = job.losses(batch[start : start + size]).sum() / len(batch)
            loss.backward()
            total += loss.detach()
        for parameter in parameters:
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        if self.team.size > 1:
            parts = [total, *(p.grad for p in parameters if p.grad is not None)]
            flat = torch.cat([part.flatten() for part in parts])
            distributed.all_reduce(flat)
            for part, summed in zip(parts, flat.split([p.numel() for p in parts]), strict=True):
                part.copy_(summed.view_as(part))
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        return total.item()

    def fit(self, job: Job) -> dict[str, Any]:
        """Trains in place, from the job's checkpoint if it has one. Returns its curve and cost."""
        schedule, path = job.schedule, self.folder / f"{job.name}.safetensors"
        job.network.to(self.team.device)
        optimizer = torch.optim.AdamW(
            job.network.parameters(), weight_decay=schedule.weight_decay, fused=True
        )
        progress: dict[str, Any] = {"step": 0, "seconds": 0.0, "loss": 0.0, "curve": []}
        if path.exists():
            progress = _restore(path, job, optimizer)
        self.team.wait()
        batch_size = schedule.chunks * schedule.chunk_size
        per_epoch = -(-len(job.goals) // batch_size)
        steps, saved = schedule.epochs * per_epoch, time.monotonic()
        for step in range(progress["step"], steps):
            epoch, place = divmod(step, per_epoch)
            order = np.random.default_rng([self.seed, epoch]).permutation(job.goals)
            warming, cooling = (step + 1) / (0.05 * steps + 1), (steps - step) / (0.8 * steps)
            optimizer.param_groups[0]["lr"] = schedule.learning_rate * min(warming, 1, cooling)
            job.network.train()
            batch = order[place * batch_size :][:batch_size]
            progress["loss"] += self._step(job, optimizer, step, batch) / per_epoch
            job.network.eval()
            if self.team.rank:
                continue
            if place == per_epoch - 1:
                with torch.no_grad():
                    figures = {"loss": progress["loss"]} | job.validate()
                progress["curve"].append(rounded(figures))
                progress["loss"] = 0.0
            if place == per_epoch - 1 or time.monotonic() > saved + _CHECKPOINT_SECONDS:
                progress["step"] = step + 1
                progress["seconds"] += time.monotonic() - saved
                saved = time.monotonic()
                _save(path, job, optimizer, progress)
            last = "".join(
                f", validation Recall@32 {p['recall@32']:.1f}" for p in progress["curve"][-1:]
            )
            self.on_progress(f"training the {job.name}{last}", step + 1, steps)
        job.network.eval()
        cost = {"goals": len(job.goals), "seconds": round(progress["seconds"])}
        return cost | {"curve": progress["curve"]}
