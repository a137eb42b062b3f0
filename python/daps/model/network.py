"""The ranking network. It is defined here alone, and exported to ONNX for serving."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from daps.rank.hubs import HUB_COLUMNS, HUB_COUNTS, LINK_COUNTS
from daps.rank.inputs import CANDIDATES, COLUMNS
from daps.rank.ranker import MODEL_FORMAT
from daps.storage import write_atomically

WIDTH = 96
MESSAGE = 24
ROUNDS = 2
# Only the best of the first pass are looked at together.
FINALISTS = 224
PADDING = -1e4


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class _Round(nn.Module):
    """Each candidate tells its hubs how likely it is, and hears what they have gathered."""

    def __init__(self) -> None:
        super().__init__()
        groups = len(HUB_COUNTS)
        self.norm = nn.LayerNorm(WIDTH)
        self.speak = nn.Linear(WIDTH, groups * MESSAGE)
        self.gather = nn.ModuleList(
            _perceptron(MESSAGE + HUB_COLUMNS + 1, 2 * MESSAGE, MESSAGE) for _ in HUB_COUNTS
        )
        self.whole = nn.Linear(WIDTH, MESSAGE)
        self.update = _perceptron(WIDTH + (groups + 1) * MESSAGE, 160, WIDTH)

    def forward(self, state: Tensor, valid: Tensor, links: list[Tensor], hubs: Tensor) -> Tensor:
        normed = self.norm(state)
        spoken = self.speak(normed).split(MESSAGE, -1)
        heard = [normed]
        for words, linked, columns, gather in zip(
            spoken, links, hubs.split(list(HUB_COUNTS), 1), self.gather, strict=True
        ):
            weight = torch.sigmoid(words[..., :1] - 2) * valid
            said = linked.mT @ torch.cat([weight, weight * words[..., 1:]], -1)
            mass = said[..., :1]
            summary = [torch.log(mass + 0.02), mass / (1 + mass)]
            answer = gather(torch.cat([*summary, said[..., 1:] / (mass + 0.3), columns], -1))
            heard.append(linked @ answer / 3)
        mean = (weight * normed).sum(1, keepdim=True) / (weight.sum(1, keepdim=True) + 1e-3)
        heard.append(self.whole(mean).expand(-1, FINALISTS, -1))
        return state + self.update(torch.cat(heard, -1))  # type: ignore[no-any-return]


class Network(nn.Module):
    """Gives each candidate the log-odds that the proof uses it."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(COLUMNS))
        self.register_buffer("spread", torch.ones(COLUMNS))
        self.embed = _perceptron(COLUMNS, 128, WIDTH)
        self.first = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, 1))
        self.rounds = nn.ModuleList(_Round() for _ in range(ROUNDS))
        self.last = nn.Sequential(nn.LayerNorm(WIDTH), _perceptron(WIDTH, 48, 1))

    centre: Tensor
    spread: Tensor

    def stages(self, columns: Tensor, links: Tensor, hubs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The first pass's log-odds, the finalists' places, and the finalists' log-odds."""
        valid = columns[..., :1]
        state = self.embed((columns - self.centre) / self.spread)
        first = (self.first(state).float() - 5 + PADDING * (1 - valid))[..., 0]
        places = first.topk(FINALISTS, 1).indices
        batch = torch.arange(len(columns), device=columns.device)[:, None]
        state, valid = state[batch, places].float(), valid[batch, places]
        incidence = [
            state.new_zeros(len(columns), FINALISTS, count + 1).scatter(2, group, 1.0)[..., 1:]
            for count, group in zip(
                HUB_COUNTS, links.long()[batch, places].split(list(LINK_COUNTS), -1), strict=True
            )
        ]
        for step in self.rounds:
            state = step(state, valid, incidence, hubs)
        return first, places, first.gather(1, places) + self.last(state)[..., 0].float()

    def forward(self, columns: Tensor, links: Tensor, hubs: Tensor) -> Tensor:
        first, places, final = self.stages(columns, links, hubs)
        return first.scatter(1, places, final)


def export(network: Network, path: Path, card: str) -> None:
    """Writes the model file: the graph, its weights, its format and its card."""
    example = (
        torch.zeros(1, CANDIDATES, COLUMNS),
        torch.zeros(1, CANDIDATES, sum(LINK_COUNTS), dtype=torch.uint8),
        torch.zeros(1, sum(HUB_COUNTS), HUB_COLUMNS),
    )
    names = ["columns", "links", "hubs"]
    # The exporter warns of its own dependencies, which tells a user nothing.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(network.cpu().eval(), example, input_names=names, verbose=False)
    assert program
    model = program.model_proto
    # The exporter notes the source path of each operation.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        part.ClearField("metadata_props")
    onnx.helper.set_model_props(model, {"daps_format": MODEL_FORMAT, "daps_card": card})
    write_atomically(path, model.SerializeToString())
