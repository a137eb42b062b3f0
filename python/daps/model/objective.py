"""The contrastive objectives. Each gives one loss a goal, from a score for each of its pool."""

import torch
from torch import Tensor
from torch.nn import functional

# The score of what is not in a goal's pool.
ABSENT = -1e4


def group_loss(scores: Tensor, used: Tensor, label_counts: Tensor) -> Tensor:
    """One softmax over the pool, averaged over all of the goal's premises."""
    return -(used * scores.log_softmax(1)).sum(1) / label_counts


def pairwise_loss(scores: Tensor, used: Tensor, label_counts: Tensor) -> Tensor:
    """Each premise against each negative alone: the baseline for the group loss."""
    goal, place = used.nonzero(as_tuple=True)
    negative = ((scores > ABSENT / 2) & (used == 0))[goal]
    losses = functional.softplus(scores[goal] - scores[goal, place, None]) * negative
    each = losses.sum(1) / negative.sum(1).clamp(min=1)
    return torch.zeros_like(label_counts).index_add(0, goal, each) / label_counts


LOSSES = {"group": group_loss, "pairwise": pairwise_loss}
