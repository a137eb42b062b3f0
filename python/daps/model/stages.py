"""The training jobs that read examples from files: their losses and their validation."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from daps.jit import Array
from daps.model.examples import Examples
from daps.model.fitting import Figures, Job, Schedule
from daps.model.neighbourhood import NeighbourhoodEncoder
from daps.model.network import Network
from daps.model.objective import LOSSES, group_loss
from daps.rank.dense import DenseIndex
from daps.rank.inputs import HAS_COSINE, note_neighbourhoods
from daps.rank.neighbourhoods import CENTRES

_CALIBRATION_WEIGHT = 0.05
_CHUNK = 16


def places_of(examples: Examples) -> Array:
    return np.flatnonzero(examples["label_counts"])


def tensors(network: nn.Module, examples: Examples, places: Array, *names: str) -> list[Tensor]:
    device = next(network.parameters()).device
    return [torch.from_numpy(examples[name][places]).to(device).float() for name in names]


def _chunks(places: Array) -> Sequence[Array]:
    return np.split(places, range(_CHUNK, len(places), _CHUNK)) if len(places) else []


def recall(examples: Examples, score: Callable[[Array], Tensor]) -> Figures:
    """Recall@32 of whole statements and, where there are steps, their Recall@10."""
    places = places_of(examples)
    found = []
    for some in _chunks(places):
        order = score(some).argsort(1, descending=True)[:, :32].cpu().numpy()
        hits = np.take_along_axis(examples["used"][some], order, 1).cumsum(1)
        found.append(100 * hits[:, [9, 31]] / examples["label_counts"][some, None])
    recalls, is_step = np.concatenate(found), examples["is_step"][places] > 0
    figures = {"recall@32": float(recalls[is_step.all() | ~is_step, 1].mean())}
    return figures | (
        {"steps_recall@10": float(recalls[is_step, 0].mean())} if is_step.any() else {}
    )


def _neighbourhood_scores(
    network: NeighbourhoodEncoder, dense: DenseIndex, examples: Examples, places: Array
) -> Tensor:
    goal, columns = tensors(network, examples, places, "vector", "node_columns")
    vectors = torch.from_numpy(dense.vectors(examples["nodes"][places])).to(goal.device)
    flat = network(goal.repeat_interleave(CENTRES, 0), vectors.flatten(0, 1), columns.flatten(0, 1))
    return flat.view(len(places), CENTRES)  # type: ignore[no-any-return]


def neighbourhood_job(
    network: NeighbourhoodEncoder,
    dense: DenseIndex,
    training: Examples,
    validation: Examples,
    loss: str,
) -> Job:
    def losses(places: Array) -> Tensor:
        used, counts = tensors(network, training, places, "used", "label_counts")
        scores = _neighbourhood_scores(network, dense, training, places)
        return LOSSES[loss](scores, used[:, :CENTRES], counts)

    def validate() -> Figures:
        return recall(
            validation, lambda some: _neighbourhood_scores(network, dense, validation, some)
        )

    places = places_of(training)
    places = places[training["columns"][places, 0, HAS_COSINE] > 0]
    return Job("neighbourhood", network, Schedule(2, 6e-3, 0.01, 4, 8), places, losses, validate)


@torch.no_grad()
def enter_neighbourhoods(
    network: NeighbourhoodEncoder, dense: DenseIndex, examples: Examples, places: Array
) -> None:
    """Fills in the ranker's columns from the trained neighbourhood encoder."""
    for some in _chunks(places):
        columns = examples["columns"][some, :CENTRES]
        scores = _neighbourhood_scores(network, dense, examples, some).cpu().numpy()
        note_neighbourhoods(columns, scores)
        examples["columns"][some, :CENTRES] = columns


def calibrated_loss(log_odds: Tensor, used: Tensor, counts: Tensor, is_step: Tensor) -> Tensor:
    """A step names only some of what the proof goes on to use, so it cannot calibrate."""
    each = functional.binary_cross_entropy_with_logits(log_odds, used, reduction="none")
    return group_loss(log_odds, used, counts) + _CALIBRATION_WEIGHT * (1 - is_step) * each.sum(1)


def standardise(network: Network, training: Examples) -> None:
    """Sets a new network's input scales."""
    places = places_of(training)
    (sample,) = tensors(network, training, places[:: 1 + len(places) // 512], "columns")
    network.centre.copy_(sample[sample[..., 0] > 0].mean(0))
    network.spread.copy_(sample[sample[..., 0] > 0].std(0) + 0.05)


def ranker_job(
    network: Network, training: Examples, validation: Examples, epochs: int, learning_rate: float
) -> Job:
    inputs = ("columns", "links", "hubs")

    def losses(places: Array) -> Tensor:
        first, finalists, final = network.stages(*tensors(network, training, places, *inputs))
        used, *facts = tensors(network, training, places, "used", "label_counts", "is_step")
        last_loss = calibrated_loss(final, used.gather(1, finalists), *facts)
        return 0.5 * calibrated_loss(first, used, *facts) + last_loss

    def validate() -> Figures:
        return recall(
            validation, lambda some: network(*tensors(network, validation, some, *inputs))
        )

    schedule = Schedule(epochs, learning_rate, 0.1, 8, 8)
    return Job("ranker", network, schedule, places_of(training), losses, validate)


def candidates_job(
    name: str,
    network: nn.Module,
    schedule: Schedule,
    training: Examples,
    validation: Examples,
    loss: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor] = calibrated_loss,
) -> Job:
    """For a network that ranks candidates by their columns alone."""

    def scores(examples: Examples, places: Array) -> Tensor:
        return network(*tensors(network, examples, places, "columns"))  # type: ignore[no-any-return]

    def losses(places: Array) -> Tensor:
        facts = tensors(network, training, places, "used", "label_counts", "is_step")
        return loss(scores(training, places), *facts)

    def validate() -> Figures:
        return recall(validation, lambda some: scores(validation, some))

    return Job(name, network, schedule, places_of(training), losses, validate)


def dependencies_job(network: nn.Module, training: Examples, validation: Examples) -> Job:
    def loss(log_odds: Tensor, used: Tensor, counts: Tensor, is_step: Tensor) -> Tensor:
        each = functional.binary_cross_entropy_with_logits(log_odds, used, reduction="none")
        # A label of a goal that has few is worth more recall.
        return each.sum(1) / counts.sqrt() / 4

    schedule = Schedule(10, 6e-3, 0.01, 2, 16)
    return candidates_job("dependencies", network, schedule, training, validation, loss)
