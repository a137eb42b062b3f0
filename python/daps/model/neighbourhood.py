"""Stage 2's network: it samples a candidate's neighbourhood, and reads it with a transformer."""

import torch
from torch import Tensor, nn

from daps.model.objective import ABSENT
from daps.rank.dense import SHARPNESS
from daps.rank.neighbourhoods import NODE_COLUMNS, NODES, PARENTS

_KEPT = 8
_WIDTH = 24
_HEADS = 2
_LAYERS = 2


class _Layer(nn.Module):
    """Attention that knows which nodes an edge joins. The last layer updates the centre alone."""

    def __init__(self, is_last: bool) -> None:
        super().__init__()
        self.asking = 1 if is_last else _KEPT
        self.norm, self.second_norm = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)
        self.query, self.key_value = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 2 * _WIDTH)
        self.edge_bias = nn.Parameter(torch.ones(_HEADS, 1, 1))
        self.update = nn.Sequential(
            nn.Linear(_WIDTH, 2 * _WIDTH), nn.ReLU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )

    def forward(self, state: Tensor, edges: Tensor, absent: Tensor) -> Tensor:
        def heads(values: Tensor) -> Tensor:
            return torch.unflatten(values, -1, (_HEADS, -1)).transpose(1, 2)

        normed = self.norm(state)
        keys, values = map(heads, self.key_value(normed).split(_WIDTH, -1))
        logits = heads(self.query(normed[:, : self.asking])) @ keys.mT / (_WIDTH / _HEADS) ** 0.5
        logits = logits + self.edge_bias * edges[:, None, : self.asking] + absent[:, None, None]
        state = state[:, : self.asking] + (logits.softmax(-1) @ values).transpose(1, 2).flatten(2)
        return state + self.update(self.second_norm(state))  # type: ignore[no-any-return]


class NeighbourhoodEncoder(nn.Module):
    """Scores centres for a goal. It has no weights for any one lemma, so it suits new ones too."""

    edges: Tensor

    def __init__(self, vector_width: int) -> None:
        super().__init__()
        joined = torch.eye(NODES)[PARENTS]
        self.register_buffer("edges", (joined + joined.T).clamp(max=1), persistent=False)
        # A node's place says by which types of edge, and in how many hops, it was reached.
        self.places = nn.Parameter(0.1 * torch.randn(NODES, _WIDTH))
        self.facts = nn.Linear(NODE_COLUMNS + 2, _WIDTH)
        self.sampler = nn.Linear(_WIDTH, 1)
        self.content = nn.Linear(vector_width, _WIDTH)
        self.layers = nn.ModuleList(_Layer(n == _LAYERS - 1) for n in range(_LAYERS))
        self.score = nn.Linear(_WIDTH, 1)

    def forward(self, goal: Tensor, vectors: Tensor, columns: Tensor) -> Tensor:
        """From a goal's vector for each centre, and its nodes' vectors and columns."""
        cosines = vectors @ torch.stack([goal, vectors[:, 0]], -1)
        tokens = self.facts(torch.cat([columns, 4 * cosines], -1)) + self.places
        absent = ABSENT * (1 - columns[..., 0])
        worth = self.sampler(tokens.relu())[..., 0] + absent
        others = worth[:, 1:].topk(_KEPT - 1, 1).indices + 1
        kept = torch.cat([torch.zeros_like(others[:, :1]), others], 1)

        def take(values: Tensor) -> Tensor:
            starts = NODES * torch.arange(len(kept), device=kept.device)[:, None]
            return nn.functional.embedding(starts + kept, values.flatten(0, 1))

        state = take(tokens) + self.content(16 * take(vectors) * goal[:, None])
        # Scaling by the sampler's own verdict is what lets it learn.
        state = state * (worth.gather(1, kept)[..., None] + 1).sigmoid()
        edges = self.edges[kept].gather(2, kept[:, None].expand(-1, _KEPT, -1))
        for layer in self.layers:
            state = layer(state, edges, absent.gather(1, kept))
        scores: Tensor = self.score(state[:, 0])[:, 0] + SHARPNESS / 2 * cosines[:, 0, 0]
        return scores + absent[:, 0]
