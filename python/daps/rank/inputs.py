"""The numbers that the network ranks by. None of them names a symbol."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array
from daps.library import lemmas, terms
from daps.library.features import SLOTS
from daps.library.postings import USE_SLOTS
from daps.rank import hubs, search
from daps.rank.bags import COVERAGE_COLUMNS, coverage, similarities
from daps.rank.matching import MATCH_COLUMNS, matches
from daps.rank.search import Scores
from daps.rank.sources import CANDIDATES, SOURCE_WEIGHTS, Evidence

_SCORES = len(SOURCE_WEIGHTS) + 4
# The last columns come from the encoders, and are zero where those have nothing to say.
HAS_COSINE, COSINE, HAS_NEIGHBOURHOOD, NEIGHBOURHOOD = range(-4, 0)
_FROM_STATEMENTS = 1 + MATCH_COLUMNS + 3 * COVERAGE_COLUMNS
COLUMNS = _FROM_STATEMENTS + 2 * _SCORES + 21 - HAS_COSINE


class Inputs(NamedTuple):
    """Padded to `CANDIDATES` rows. The first column is 1 for a candidate and 0 for padding."""

    columns: Array
    links: Array
    hubs: Array

    @property
    def matches(self) -> Array:
        return self.columns[:, 1 : 1 + MATCH_COLUMNS]


def _group_shares(groups: Array, weights: Array) -> Array:
    """For each member, the weight of the others in its group."""
    _, group = np.unique(groups, return_inverse=True)
    others = (np.bincount(group, weights)[group] - weights).clip(min=0)
    shares: Array = np.sqrt(others / (weights.sum() + 1e-9))
    return shares


def _scores(evidence: Evidence, candidates: Scores) -> Array:
    """Each source's score, on a log scale and relative to the best in the group."""
    view, members = evidence.view, candidates.rows
    by_source = {
        name: search.look_up(evidence.sources[name], members, evidence.scratch)
        for name in SOURCE_WEIGHTS
    }
    rows, seen = view.store.rows, view.seen
    by_source["similar"], by_source["covered"] = similarities(rows, seen, evidence.bag, members)
    like_expected, by_source["expected"] = similarities(rows, seen, evidence.expected, members)
    like_unfolded, by_source["unfolded"] = similarities(rows, seen, evidence.unfolded, members)
    near, cosines = evidence.neighbours
    cited = search.citations(rows, seen, near)
    # Neighbours come best first, and of repeated rows the last written stays.
    users = Scores(
        cited.premises[::-1].copy(), np.repeat(cosines, np.diff(cited.start))[::-1].copy()
    )
    nearest_user = search.look_up(users, members, evidence.scratch)
    others = [like_unfolded, like_expected, nearest_user, candidates.values]
    scores = np.stack([*by_source.values(), *others])
    relative = scores / scores.max(axis=1, initial=1e-9, keepdims=True)
    return np.concatenate([np.log1p(300 * scores) / 3, relative]).T


def _circumstances(evidence: Evidence, candidates: Scores) -> list[Array | float]:
    """Where a candidate stands and how it is used, then a few facts about the goal."""
    view, members = evidence.view, candidates.rows
    assert view.imported
    rows, seen = view.store.rows, view.seen
    recency, flags, namespace = seen.recency[members], rows.flags[members], rows.namespace[members]
    shard = np.where(recency > 0, 0, rows.shard[members])
    users = seen.frequency[SLOTS + rows.name_number[members] % USE_SLOTS]
    near, cosines = evidence.neighbours
    near_votes = search.look_up(evidence.sources["votes_all"], members, evidence.scratch)
    latest = rows.namespace[view.file[-8:]]
    target = terms.conclusion_of(evidence.tree, 0)
    nearby_uses = view.imported.nearby_uses.take(rows.name_number[members], mode="clip")
    return [
        flags & lemmas.SIMP > 0,
        flags & lemmas.PRIVATE > 0,
        np.log1p(users) / 3,
        users == 0,
        np.log1p(1000 * near_votes / (users + 1)) / 2,
        np.log1p(np.diff(search.citations(rows, seen, members).start)) / 2,
        np.log(rows.size[members]) / 3,
        recency > 0,
        np.log1p(recency) / 3,
        np.log1p(view.imported.distance[shard]),
        view.imported.kinship[shard] / 2,
        _group_shares(shard, candidates.values**2),
        _group_shares(namespace, candidates.values**2),
        (namespace[:, None] == latest).sum(axis=1) / 8,
        (namespace[:, None] == rows.namespace[near[:8]]).sum(axis=1) / 8,
        np.log1p(len(view.file)) / 3,
        cosines[:1].sum(),
        np.log(len(evidence.tree) - target) / 3,
        np.log1p(target) / 3,
        evidence.tree[target, terms.SYMBOL] & terms.TAG_MASK == terms.EQUATION,
        np.log1p(nearby_uses * (recency == 0) / 8) / 3,
    ]


def note_neighbourhoods(columns: Array, scores: Array) -> None:
    """Enters the neighbourhood encoder's scores of the first candidates, for one goal or many."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    log_shares = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    first = columns[..., : scores.shape[-1], :]
    first[..., HAS_NEIGHBOURHOOD] = first[..., HAS_COSINE]
    first[..., NEIGHBOURHOOD] = (log_shares / 4 + 2).clip(min=-1) * first[..., HAS_COSINE]


def empty_inputs() -> Inputs:
    return Inputs(
        np.zeros((CANDIDATES, COLUMNS), np.float32),
        np.zeros((CANDIDATES, sum(hubs.LINK_COUNTS)), np.uint8),
        np.zeros((sum(hubs.HUB_COUNTS), hubs.HUB_COLUMNS), np.float32),
    )


def note_statements(evidence: Evidence, members: Array, columns: Array) -> None:
    """Enters how the candidates' statements fit the goal."""
    rows, seen = evidence.view.store.rows, evidence.view.seen
    bags = evidence.bag, evidence.expected, evidence.unfolded
    blocks = [
        np.ones((len(members), 1), np.float32),
        matches(rows, evidence.tree, members),
        *(coverage(rows, seen, bag, members) for bag in bags),
    ]
    np.concatenate(blocks, axis=1, out=columns[: len(members), :_FROM_STATEMENTS])


def note_evidence(evidence: Evidence, candidates: Scores, inputs: Inputs) -> None:
    """Enters what the sources said of the candidates, where they stand, and what joins them."""
    columns = inputs.columns[: len(candidates.rows), _FROM_STATEMENTS:HAS_COSINE]
    columns[:, : 2 * _SCORES] = _scores(evidence, candidates)
    for column, values in zip(
        columns.T[2 * _SCORES :], _circumstances(evidence, candidates), strict=True
    ):
        column[:] = values
    hubs.connect(evidence, candidates, inputs.links, inputs.hubs)
