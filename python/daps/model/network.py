"""The final ranking's networks, which look at the candidates together."""

import torch
from torch import Tensor, nn

from daps.model.objective import ABSENT
from daps.rank import dependencies
from daps.rank.hubs import HUB_COLUMNS, HUB_COUNTS, LINK_COUNTS
from daps.rank.inputs import COLUMNS

WIDTH = 96
MESSAGE = 24
ROUNDS = 2
# Only the best of the first pass are looked at together.
FINALISTS = 224


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class _Round(nn.Module):
    """Each candidate tells its hubs how likely it is, and hears what they have gathered."""

    def __init__(self) -> None:
        super().__init__()
        groups = len(HUB_COUNTS)
        self.norm = nn.LayerNorm(WIDTH)
        self.speak = nn.Linear(WIDTH, groups * MESSAGE)
        self.gather = nn.ModuleList(
            perceptron(MESSAGE + HUB_COLUMNS + 1, 2 * MESSAGE, MESSAGE) for _ in HUB_COUNTS
        )
        self.whole = nn.Linear(WIDTH, MESSAGE)
        self.update = perceptron(WIDTH + (groups + 1) * MESSAGE, 160, WIDTH)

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
        self.embed = perceptron(COLUMNS, 128, WIDTH)
        self.first = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, 1))
        self.rounds = nn.ModuleList(_Round() for _ in range(ROUNDS))
        self.last = nn.Sequential(nn.LayerNorm(WIDTH), perceptron(WIDTH, 48, 1))

    centre: Tensor
    spread: Tensor

    def stages(self, columns: Tensor, links: Tensor, hubs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The first pass's log-odds, the finalists' places, and the finalists' log-odds."""
        valid = columns[..., :1]
        state = self.embed((columns - self.centre) / self.spread)
        first = (self.first(state).float() - 5 + ABSENT * (1 - valid))[..., 0]
        places = first.topk(FINALISTS, 1).indices
        batch = torch.arange(len(columns), device=columns.device)[:, None]
        state, valid = state[batch, places].float(), valid[batch, places]
        incidence = [
            state.new_zeros(len(columns), FINALISTS, count + 1).scatter(2, group, 1.0)[..., 1:]
            for count, group in zip(
                HUB_COUNTS, links[batch, places].long().split(list(LINK_COUNTS), -1), strict=True
            )
        ]
        for step in self.rounds:
            state = step(state, valid, incidence, hubs)
        return first, places, first.gather(1, places) + self.last(state)[..., 0].float()

    def forward(self, columns: Tensor, links: Tensor, hubs: Tensor) -> Tensor:
        first, places, final = self.stages(columns, links, hubs)
        return first.scatter(1, places, final)


class DependencyNetwork(nn.Module):
    """Gives each constant the log-odds that it is a direct dependency, and no ubiquitous one."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = perceptron(dependencies.COLUMNS, WIDTH, 48)
        self.last = perceptron(2 * 48, 48, 1)

    def forward(self, columns: Tensor) -> Tensor:
        valid, state = columns[..., :1], self.embed(columns)
        whole = (valid * state[..., :1].sigmoid() * state).sum(1, keepdim=True) / 64
        log_odds: Tensor = self.last(torch.cat([state.relu(), whole.expand_as(state)], -1)) - 3
        return (log_odds + ABSENT * (1 - valid))[..., 0]
