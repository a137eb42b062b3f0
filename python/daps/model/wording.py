"""The networks that read words: an encoder, and a ranker of a search's candidates."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from daps.model.encoders import summed
from daps.model.network import perceptron
from daps.model.objective import ABSENT
from daps.words.entries import FIELD_BITS, FIELD_MASK
from daps.words.searcher import WORD_WIDTH

_BUCKETS = 1 << 15
_HIDDEN = 64


class WordEncoder(nn.Module):
    """Sums a vector for each term. Both sides share them, so an unseen term still finds itself."""

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Parameter(0.3 * torch.randn(_BUCKETS, WORD_WIDTH))
        self.emphasis = nn.Parameter(torch.ones(FIELD_MASK + 1))

    def forward(self, tokens: Tensor) -> Tensor:
        weights = self.emphasis[tokens % (FIELD_MASK + 1)] * (tokens > 0)
        buckets = tokens // (1 << FIELD_BITS) % _BUCKETS
        return functional.normalize(summed(self.table, buckets, weights, self.training), dim=1)


class CandidateRanker(nn.Module):
    """Scores each candidate from its own columns, and from the best that any has in each."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.own, self.rivals = nn.Linear(columns, _HIDDEN), nn.Linear(columns, _HIDDEN, bias=False)
        self.last = nn.Sequential(nn.ReLU(), perceptron(_HIDDEN, 32, 1))
        self.direct = nn.Linear(columns, 1)

    def forward(self, columns: Tensor) -> Tensor:
        state = self.own(columns) + self.rivals(columns.amax(1, keepdim=True)) / 4
        scores: Tensor = 2 * self.last(state) + self.direct(columns) - 4
        return (scores + ABSENT * (1 - columns[..., :1]))[..., 0]
