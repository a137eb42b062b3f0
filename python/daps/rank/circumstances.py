"""The network's columns on where a candidate stands and how it is used, and a few on the goal."""

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import lemmas, terms
from daps.library.postings import Rows, use_slot
from daps.library.view import Seen
from daps.rank import search
from daps.rank.bags import log1p
from daps.rank.search import Scores

CIRCUMSTANCE_COLUMNS = 21


@inner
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


@inner
def _share_in(namespaces: Array, others: Array, row: int) -> float:
    """How many of eight others are in the row's namespace."""
    count = 0
    for other in others:
        count += namespaces[other] == namespaces[row]
    return count / 8


@jit
def note_circumstances(
    rows: Rows,
    seen: Seen,
    imports: tuple[Array, Array, Array],
    file: Array,
    goal: Array,
    neighbours: Scores,
    candidates: Scores,
    near_votes: Array,
    out: Array,
) -> None:
    """`imports` are the `distance`, `kinship` and `nearby_uses` of an `Imported`."""
    (distance, kinship, nearby_uses), members = imports, candidates.rows
    flags, name_number, namespace, size = rows.flags, rows.name_number, rows.namespace, rows.size
    shards, namespaces = np.empty(len(members), np.uint32), np.empty(len(members), np.uint32)
    users, nearby = np.empty(len(members), np.int32), np.empty(len(members), np.int32)
    # A loop of loads alone, so that many wait for memory at once.
    for at, row in enumerate(members):
        is_imported, number = seen.recency[row] == 0, name_number[row]
        shards[at], namespaces[at] = rows.shard[row] * is_imported, namespace[row]
        users[at] = seen.frequency[use_slot(number)]
        nearby[at] = nearby_uses[min(number, len(nearby_uses) - 1)] * is_imported
    cited, weights = (
        search.citations(rows, seen, members).start,
        search.powers(candidates.values, 2),
    )
    in_shard, in_namespace = _group_shares(shards, weights), _group_shares(namespaces, weights)
    target, nearest, last = terms.conclusion_of(goal, 0), neighbours.rows[:8], file[-8:]
    about_goal = (
        log1p(len(file)) / 3,
        np.float64(neighbours.values[0]) if len(nearest) else 0.0,
        log1p(len(goal) - target - 1) / 3,
        log1p(target) / 3,
        1.0 * (goal[target, terms.SYMBOL] & terms.TAG_MASK == terms.EQUATION),
    )
    for at, row in enumerate(members):
        line = (
            1.0 * (flags[row] & lemmas.SIMP > 0),
            1.0 * (flags[row] & lemmas.PRIVATE > 0),
            log1p(users[at]) / 3,
            1.0 * (users[at] == 0),
            log1p(1000 * near_votes[at] / (users[at] + 1)) / 2,
            log1p(cited[at + 1] - cited[at]) / 2,
            log1p(size[row] - 1) / 3,
            1.0 * (seen.recency[row] > 0),
            log1p(seen.recency[row]) / 3,
            log1p(distance[shards[at]]),
            kinship[shards[at]] / 2,
            np.float64(in_shard[at]),
            np.float64(in_namespace[at]),
            _share_in(namespace, last, row),
            _share_in(namespace, nearest, row),
            *about_goal,
            log1p(nearby[at] / 8) / 3,
        )
        for column, value in enumerate(line):
            out[at, column] = value
