"""The numbers that the network ranks by. None of them names a symbol."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas, terms
from daps.library.features import SLOTS
from daps.library.postings import USE_SLOTS
from daps.rank import hubs, search
from daps.rank.beside import beside
from daps.rank.matching import MATCH_COLUMNS, matches
from daps.rank.overlaps import COVERAGE_COLUMNS, Profiles, coverage, profiles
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


@jit
def _group_shares(groups: Array, weights: Array) -> Array:
    """For each member, the weight of the others in its group."""
    size, total = 4 * len(groups) + 1, 1e-9
    named, sums = np.zeros(size, np.int64), np.zeros(size)
    places, shares = np.empty(len(groups), np.int64), np.empty(len(groups), np.float32)
    for at, group in enumerate(groups):
        place = group % size
        while named[place] and named[place] != group + 1:
            place = (place + 1) % size
        named[place], places[at] = group + 1, place
        sums[place] += weights[at]
        total += weights[at]
    for at, place in enumerate(places):
        shares[at] = np.sqrt(max(sums[place] - weights[at], 0) / total)
    return shares


def _log1p(values: Array) -> Array:
    """NumPy has vector code for `log`, and on most processors none for `log1p`."""
    logarithms: Array = np.log(values.astype(np.float32) + 1)
    return logarithms


def _scores(evidence: Evidence, candidates: Scores, profiled: Profiles, out: Array) -> Array:
    """Each source's score, and four more. On the way, the bags' coverage goes to `out`."""
    members, scratch = candidates.rows, evidence.scratch
    (similar, covered), (like_expected, expected), (like_unfolded, unfolded) = (
        coverage(profiled, evidence.view.seen, bag, out[:, place * COVERAGE_COLUMNS :])
        for place, bag in enumerate((evidence.bag, evidence.expected, evidence.unfolded))
    )
    # These sources scored only their own shortlists.
    anew = {"similar": similar, "covered": covered, "expected": expected, "unfolded": unfolded}
    by_source = [
        anew[name] if name in anew else search.look_up(evidence.sources[name], members, scratch)
        for name in SOURCE_WEIGHTS
    ]
    cosines = np.concatenate([np.zeros(1, np.float32), evidence.neighbours.values])
    nearest_user = cosines[search.first_users(evidence.cited, members, scratch)]
    return np.array([*by_source, like_unfolded, like_expected, nearest_user, candidates.values])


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
    cited, weights = search.citations(rows, seen, members).start, candidates.values**2
    latest = rows.namespace[view.file[-8:]]
    target = terms.conclusion_of(evidence.tree, 0)
    nearby_uses = view.imported.nearby_uses.take(rows.name_number[members], mode="clip")
    return [
        flags & lemmas.SIMP > 0,
        flags & lemmas.PRIVATE > 0,
        _log1p(users) / 3,
        users == 0,
        _log1p(1000 * near_votes / (users + 1)) / 2,
        _log1p(cited[1:] - cited[:-1]) / 2,
        np.log(rows.size[members]) / 3,
        recency > 0,
        _log1p(recency) / 3,
        _log1p(view.imported.distance[shard]),
        view.imported.kinship[shard] / 2,
        _group_shares(shard.astype(np.uint32), weights),
        _group_shares(namespace, weights),
        (latest[:, None] == namespace).sum(axis=0, dtype=np.uint8) / 8,
        (rows.namespace[near[:8], None] == namespace).sum(axis=0, dtype=np.uint8) / 8,
        np.log1p(len(view.file)) / 3,
        cosines[:1].sum(),
        np.log(len(evidence.tree) - target) / 3,
        np.log1p(target) / 3,
        evidence.tree[target, terms.SYMBOL] & terms.TAG_MASK == terms.EQUATION,
        _log1p(nearby_uses * (recency == 0) / 8) / 3,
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


def note_evidence(evidence: Evidence, candidates: Scores, inputs: Inputs) -> None:
    """Enters how the candidates fit the goal, what the sources said, and what joins them."""
    rows, seen, members = evidence.view.store.rows, evidence.view.seen, candidates.rows
    columns = inputs.columns[: len(members)]
    with beside(lambda: matches(rows, evidence.tree, members)) as matched:
        profiled = profiles(rows, seen, members, True)
        scores = _scores(evidence, candidates, profiled, inputs.columns[:, 1 + MATCH_COLUMNS :])
        columns[:, 0], inputs.matches[: len(members)] = 1, matched()
    lines = np.empty((COLUMNS + HAS_COSINE - _FROM_STATEMENTS, len(members)), np.float32)
    # Each score is given on a log scale, and relative to the best in the group.
    lines[:_SCORES] = _log1p(300 * scores) / 3
    lines[_SCORES : 2 * _SCORES] = scores / scores.max(axis=1, initial=1e-9, keepdims=True)
    circumstances = _circumstances(evidence, candidates)
    for line, values in zip(lines[2 * _SCORES :], circumstances, strict=True):
        line[:] = values
    columns[:, _FROM_STATEMENTS:HAS_COSINE] = lines.T
    hubs.connect(evidence, candidates, profiled, inputs.links, inputs.hubs)
