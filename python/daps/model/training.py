"""Trains the ranking network on a corpus's training modules."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from daps.client import OnProgress
from daps.errors import DapsError
from daps.evaluate.corpus import Corpus, split_of
from daps.model.examples import TRAINING_MIX, Examples, Mix, make_examples, sample_goals
from daps.model.network import Network, export

_BATCH = 64
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.1
_CALIBRATION_WEIGHT = 0.05
_VALIDATION_GOALS = 6000


@dataclass(frozen=True)
class Recipe:
    goals: int
    epochs: int
    seed: int


class _Batch(NamedTuple):
    columns: Tensor
    links: Tensor
    hubs: Tensor
    used: Tensor
    label_counts: Tensor


class _Data:
    def __init__(self, examples: Examples, device: str) -> None:
        self.places = torch.from_numpy(np.flatnonzero(examples.label_counts)).to(device)
        self._tensors = [torch.from_numpy(array).to(device) for array in examples]

    def batch(self, places: Tensor) -> _Batch:
        columns, links, hubs, used, counts = (tensor[places] for tensor in self._tensors)
        return _Batch(columns.float(), links, hubs.float(), used.float(), counts.float())


def _stage_loss(log_odds: Tensor, used: Tensor, label_counts: Tensor) -> Tensor:
    """A softmax over the group, in which each goal counts once, and a term for calibration."""
    listwise = -(used * log_odds.log_softmax(1)).sum(1) / label_counts
    each = functional.binary_cross_entropy_with_logits(log_odds, used, reduction="none")
    return (listwise + _CALIBRATION_WEIGHT * each.sum(1)).mean()


def _loss(network: Network, batch: _Batch) -> Tensor:
    first, places, final = network.stages(batch.columns, batch.links, batch.hubs)
    return 0.5 * _stage_loss(first, batch.used, batch.label_counts) + _stage_loss(
        final, batch.used.gather(1, places), batch.label_counts
    )


@torch.no_grad()
def _validate(network: Network, data: _Data) -> dict[str, float]:
    """Recall of the top 1, 16, 32 and of all candidates, and expected over real hits."""
    found, expected, real = [], 0.0, 0.0
    for places in data.places.split(_BATCH):
        batch = data.batch(places)
        log_odds = network(batch.columns, batch.links, batch.hubs)
        hits = batch.used.gather(1, log_odds.argsort(1, descending=True)).cumsum(1)
        found.append(hits[:, [0, 15, 31, -1]] / batch.label_counts[:, None])
        expected, real = expected + log_odds.sigmoid().sum().item(), real + batch.used.sum().item()
    figures = [*(100 * torch.cat(found).mean(0)).tolist(), expected / max(real, 1)]
    names = ("recall@1", "recall@16", "recall@32", "recall@candidates", "expected/real")
    return {name: round(figure, 2) for name, figure in zip(names, figures, strict=True)}


def _fit(
    training: _Data, validation: _Data, recipe: Recipe, on_progress: OnProgress
) -> tuple[Network, list[dict[str, float]]]:
    torch.manual_seed(recipe.seed)
    network, device = Network().to(training.places.device), training.places.device
    sample = training.batch(training.places[:: 1 + len(training.places) // 512]).columns
    candidates = sample[sample[..., 0] > 0]
    network.centre.copy_(candidates.mean(0))
    network.spread.copy_(candidates.std(0) + 0.05)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    steps = recipe.epochs * -(-len(training.places) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, steps + 2, pct_start=0.1
    )
    curve, stage = [], "training"
    for _ in range(recipe.epochs):
        for places in training.places[torch.randperm(len(training.places), device=device)].split(
            _BATCH
        ):
            optimizer.zero_grad()
            _loss(network, training.batch(places)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            on_progress(stage, schedule.last_epoch, steps)
        curve.append(_validate(network, validation))
        stage = f"training (validation Recall@32 {curve[-1]['recall@32']:.1f})"
    return network, curve


def train(corpus: Corpus, output: Path, recipe: Recipe, on_progress: OnProgress) -> dict[str, Any]:
    """Writes a model to `output`, and returns its card."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_float32_matmul_precision("high")
    examples = []
    for split, count, mix in (
        ("train", recipe.goals, TRAINING_MIX),
        ("validation", min(recipe.goals, _VALIDATION_GOALS), Mix()),
    ):
        modules = [module for module in corpus.outlines if split_of(module) == split]
        goals = sample_goals(corpus, modules, count, recipe.seed)
        examples.append(make_examples(corpus, goals, mix, on_progress))
        if not examples[-1].label_counts.any():
            raise DapsError(f"no proof in the {split} modules uses a lemma. Train on more modules")
    training, validation = (_Data(part, device) for part in examples)
    network, curve = _fit(training, validation, recipe, on_progress)
    card = {
        "recipe": asdict(recipe),
        "modules": len(corpus.outlines),
        "training_goals": len(training.places),
        "validation_goals": len(validation.places),
        "device": torch.cuda.get_device_name() if device == "cuda" else "cpu",
        "validation": curve,
    }
    export(network, output, json.dumps(card))
    return card
