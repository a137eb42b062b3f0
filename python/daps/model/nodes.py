"""The network that ranks a blueprint's nodes, and its training job."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from daps.blueprint.evidence import CANDIDATES, COLUMNS, Query, gather
from daps.blueprint.nodes import Blueprint
from daps.blueprint.pool import Pool
from daps.blueprint.wording import Sentences, Wording, wording_of
from daps.errors import DapsError
from daps.evaluate.blueprint_splits import node_split, restricted
from daps.jit import Array
from daps.model.examples import Examples
from daps.model.fitting import Job, Schedule
from daps.model.network import perceptron
from daps.model.objective import ABSENT
from daps.model.stages import candidates_job

_WIDTH = 48
_DROPOUT = 0.1
_SCHEDULE = Schedule(4, 6e-3, 0.1, 1, 16)
_VALIDATION_GOALS = 400
# The shares of training queries that have no sentence vector, that see only some of the other
# nodes' edges, and that already have some of their own.
_NO_VECTOR, _FEWER_EDGES, _SOME_KNOWN = 0.25, 0.2, 0.4


class NodeNetwork(nn.Module):
    """Gives each candidate node the log-odds that the query uses it."""

    centre: Tensor
    spread: Tensor

    def __init__(self, sample: Tensor) -> None:
        """`sample` has some candidates' columns, which set the inputs' scales."""
        super().__init__()
        self.register_buffer("centre", sample.mean(0))
        self.register_buffer("spread", sample.std(0, correction=0) + 0.1)
        self.embed = perceptron(COLUMNS, 64, _WIDTH)
        self.last = nn.Sequential(nn.ReLU(), nn.Linear(_WIDTH, 1))

    def forward(self, columns: Tensor) -> Tensor:
        valid, scales = columns[..., :1], 1 / self.spread
        if self.training:
            # A column is dropped for all of a query's candidates, which stay comparable.
            scales = nn.functional.dropout(scales.expand(len(columns), 1, -1), _DROPOUT)
        log_odds: Tensor = self.last(self.embed((columns - self.centre) * scales)) - 4
        return (log_odds + ABSENT * (1 - valid))[..., 0]


# A query, its pool, and the edges that it sees.
_Case = tuple[Pool, Query, Array]


def _examples(cases: Sequence[_Case]) -> Examples:
    shapes = {"columns": (CANDIDATES, COLUMNS), "used": (CANDIDATES,)}
    examples = {name: np.zeros((len(cases), *shape), np.float16) for name, shape in shapes.items()}
    examples |= {name: np.zeros(len(cases), np.float32) for name in ("label_counts", "is_step")}
    for number, (pool, query, edges) in enumerate(cases):
        assert query.row is not None
        rows, examples["columns"][number] = gather(pool, query, edges)
        labels = np.setdiff1d(pool.used_by(query.row), query.known)
        examples["used"][number, : len(rows)] = np.isin(rows, labels)
        examples["label_counts"][number] = max(len(labels), 1)
    return examples


def _varied(pool: Pool, row: int, in_place: bool, random: np.random.Generator) -> _Case:
    wording, edges, used = pool.wordings[row], pool.edges, pool.used_by(row)
    if random.random() < _NO_VECTOR:
        wording = wording._replace(vector=None)
    if random.random() < _FEWER_EDGES:
        edges = edges[(random.random(len(pool.nodes)) < random.uniform(-0.3, 0.8))[edges[:, 0]]]
    known: tuple[int, ...] = ()
    if in_place and random.random() < _SOME_KNOWN:
        # Sometimes all, so that a node that lacks nothing gets low probabilities.
        some = random.permutation(used)[: random.integers(1, len(used) + 1)].tolist()
        stated = [pool.row_of[0, label] for label in pool.nodes[row].statement_uses]
        known = tuple(stated if stated and random.random() < 0.5 else some)
    return pool, Query(wording, row, in_place, known), edges


def nodes_job(
    blueprints: Sequence[Blueprint], sentences: Sentences | None, seed: int = 0
) -> tuple[Job, Tensor]:
    """The job, which holds a new network, and an example input to export that with."""
    seen = restricted(blueprints, ("train", "validation"))
    wordings: dict[tuple[str, str], Wording] = {
        (b.name, node.label): wording_of(node, sentences) for b in seen for node in b.nodes
    }

    def pool_of(some: Sequence[Blueprint]) -> Pool:
        return Pool(some, [wordings[b.name, node.label] for b in some for node in b.nodes])

    random, learned = np.random.default_rng(seed), restricted(seen, ("train",))
    pools = [(pool_of(learned), False), *((pool_of([blueprint]), True) for blueprint in learned)]
    cases = [
        _varied(pool, row, in_place, random)
        for pool, in_place in pools
        for row in np.unique(pool.edges[:, 0]).tolist()
    ]
    whole = pool_of(seen)
    unseen = np.flatnonzero(
        [bool(node.uses) and node_split(b, node) == "validation" for b in seen for node in b.nodes]
    )
    if not cases or not len(unseen):
        split = "validation" if cases else "training"
        raise DapsError(f"no {split} node uses another. Train on more blueprints")
    rows = random.permutation(unseen)[:_VALIDATION_GOALS].tolist()
    training = _examples(cases)
    validation = _examples([(whole, Query(whole.wordings[row], row), whole.edges) for row in rows])

    torch.manual_seed(seed)
    sample = torch.from_numpy(training["columns"][:: 1 + len(cases) // 512]).float()
    network = NodeNetwork(sample[sample[..., 0] > 0])
    job = candidates_job("nodes", network, _SCHEDULE, training, validation)
    return job, torch.zeros(1, CANDIDATES, COLUMNS)
