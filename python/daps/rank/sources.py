"""
The candidate sources: each scores some premises from one kind of evidence.

Each kind is one compiled call. Python between the loops would take as long as they do.
"""

import numpy as np

from daps.jit import Array, inner, jit
from daps.library.features import MAX_FEATURES
from daps.library.postings import Postings, Rows, use_slot
from daps.library.view import Seen, View
from daps.rank.analogy import analogues
from daps.rank.bags import Bag, bag_of_lemmas, bag_of_statement
from daps.rank.beside import beside
from daps.rank.dense import DenseIndex
from daps.rank.evidence import NOTHING_FOUND, Evidence
from daps.rank.overlaps import similarities
from daps.rank.search import (
    NO_SCORES,
    Citations,
    Scores,
    best_for_size,
    citations,
    distinct,
    highest,
    joined,
    look_up,
    powers,
    scan,
    slots_of_bag,
    tally,
    votes,
)
from daps.rank.unfolding import unfold

_POSTINGS_BUDGET = 60_000
_NEIGHBOURS = 768
_FILE_LEMMAS = 400
_SEEDS = 32


def gather(view: View, tree: Array, dense: DenseIndex | None) -> Evidence:
    rows, postings, seen = view.store.rows, view.store.postings, view.seen
    bag, latest = bag_of_statement(tree, MAX_FEATURES), view.file[::-1][:_FILE_LEMMAS].copy()
    with (
        beside(lambda: dense.search(view, tree) if dense else (None, NO_SCORES)) as searched,
        beside(lambda: _from_definitions(rows, postings, seen, tree, bag)) as unfolded,
    ):
        scratch = np.zeros(len(view.store), np.float32)
        similar, covered, neighbours = _from_statements(rows, postings, seen, bag, latest, scratch)
        cited, votes_8, votes_64, votes_all = _from_similar_proofs(rows, seen, neighbours, scratch)
        analogy = analogues(rows, postings, seen, tree, neighbours, cited, scratch)
        file_recent, file_similar, recent = _from_this_file(rows, seen, latest, similar, scratch)
        definitions, unfolded_bag, in_definitions, covered_unfolded = unfolded()
        vector, hits = searched()
    hits, dense_votes = _from_dense_hits(rows, seen, hits, scratch)
    sources = NOTHING_FOUND._replace(
        similar=similar,
        covered=covered,
        votes_8=votes_8,
        votes_64=votes_64,
        votes_all=votes_all,
        file_recent=file_recent,
        file_similar=file_similar,
        recent=recent,
        analogy=analogy,
        unfolded=covered_unfolded,
        in_definitions=in_definitions,
        dense=hits,
        dense_votes=dense_votes,
    )
    bags = bag, bag, unfolded_bag
    evidence = Evidence(
        view, scratch, tree, vector, latest, *bags, definitions, neighbours, cited, sources
    )
    _add_second_round(evidence)
    return evidence


def _add_second_round(evidence: Evidence) -> None:
    """From the premises that the first round agrees on."""
    rows, postings = evidence.view.store.rows, evidence.view.store.postings
    seen, scratch, seeds = evidence.view.seen, evidence.scratch, evidence.fuse(_SEEDS)
    with beside(lambda: _from_graph(rows, postings, seen, seeds)) as walked:
        evidence.expected, expected = _from_expected_features(
            rows, postings, seen, evidence.bag, seeds, evidence.neighbours, scratch
        )
        second_hop, used_together, written_beside = walked()
    evidence.sources = evidence.sources._replace(
        second_hop=second_hop, used_together=used_together, expected=expected, beside=written_beside
    )


@jit
def _from_statements(
    rows: Rows, postings: Postings, seen: Seen, bag: Bag, latest: Array, scratch: Array
) -> tuple[Scores, Scores, Scores]:
    """A shortlist by likeness and by coverage, and the most alike of it."""
    slots, worth = slots_of_bag(bag, seen, 0.0)
    found = scan(postings, seen, slots, worth, _POSTINGS_BUDGET, scratch)
    alike = best_for_size(rows, found, 1000, 4.0, True)
    contained = best_for_size(rows, found, 600, 4.0, False)
    shortlist = distinct(joined(joined(alike, contained), latest), scratch)
    cosines, covers = similarities(rows, seen, bag, shortlist)
    similar = Scores(shortlist, cosines)
    return similar, Scores(shortlist, covers), highest(similar, _NEIGHBOURS, rows.name_hash)


@jit
def _from_similar_proofs(
    rows: Rows, seen: Seen, neighbours: Scores, scratch: Array
) -> tuple[Citations, Scores, Scores, Scores]:
    cited, cosines = citations(rows, seen, neighbours.rows), neighbours.values
    return (
        cited,
        votes(cited, powers(cosines[:8], 2), scratch, 0.0),
        votes(cited, powers(cosines[:64], 3), scratch, 0.3),
        votes(cited, powers(cosines, 2), scratch, 0.0),
    )


@jit
def _from_this_file(
    rows: Rows, seen: Seen, latest: Array, similar: Scores, scratch: Array
) -> tuple[Scores, Scores, Scores]:
    """What its latest proofs use, what its most similar ones use, and its last lemmas."""
    cited, nearness = citations(rows, seen, latest), np.empty(len(latest), np.float32)
    for at in range(len(latest)):
        nearness[at] = 1 / (2 + at)
    return (
        votes(cited, nearness, scratch, 0.0),
        votes(cited, powers(look_up(similar, latest, scratch), 3), scratch, 0.0),
        Scores(latest[:60], nearness[:60]),
    )


@jit
def _from_definitions(
    rows: Rows, postings: Postings, seen: Seen, tree: Array, goal: Bag
) -> tuple[Scores, Bag, Scores, Scores]:
    """The goal's definitions, its bag with theirs, what they use, and what that bag covers."""
    definitions, scratch = unfold(rows, postings, seen, tree), np.zeros(len(seen.state), np.float32)
    shares = powers(definitions.values, 2)
    used = votes(citations(rows, seen, definitions.rows), shares, scratch, 0.3)
    for at, share in enumerate(shares):
        shares[at] = min(1.5 * share, 0.8)
    bag = bag_of_lemmas(rows, definitions.rows, shares, goal)
    # What the goal has itself, with the weight 1, has been searched for already.
    new = Bag(bag.features, np.empty(len(bag.weights), np.float32))
    for at, weight in enumerate(bag.weights):
        new.weights[at] = weight * (weight < 1)
    slots, worth = slots_of_bag(new, seen, 0.15)
    found = scan(postings, seen, slots, worth, _POSTINGS_BUDGET // 4, scratch)
    shortlist = best_for_size(rows, found, 300, 8.0, False)
    return definitions, bag, used, Scores(shortlist, similarities(rows, seen, bag, shortlist)[1])


@jit
def _from_dense_hits(rows: Rows, seen: Seen, hits: Scores, scratch: Array) -> tuple[Scores, Scores]:
    """The hits with their ties broken by name, and what the first of them use."""
    hits = highest(hits, len(hits.rows), rows.name_hash)
    cited = citations(rows, seen, hits.rows[:_SEEDS])
    return hits, votes(cited, hits.values[:_SEEDS], scratch, 0.0)


@jit
def _from_expected_features(
    rows: Rows,
    postings: Postings,
    seen: Seen,
    goal: Bag,
    seeds: Scores,
    neighbours: Scores,
    scratch: Array,
) -> tuple[Bag, Scores]:
    """The bag of what the proof will probably mention, and what that covers."""
    shares = joined(seeds.values, powers(neighbours.values[:8], 2))
    for at, share in enumerate(shares):
        shares[at] = min(share if at < len(seeds.rows) else share / 2, 0.6)
    bag = bag_of_lemmas(rows, joined(seeds.rows, neighbours.rows[:8]), shares, goal)
    slots, worth = slots_of_bag(bag, seen, 0.2)
    found = scan(postings, seen, slots, worth, _POSTINGS_BUDGET * 2 // 3, scratch)
    shortlist = best_for_size(rows, found, 600, 8.0, False)
    return bag, Scores(shortlist, similarities(rows, seen, bag, shortlist)[1])


@inner
def _written_beside(shard: Array, recency: Array, seeds: Scores, scratch: Array) -> Scores:
    """Authors write `foo_left` next to `foo_right`. The open file has its own sources."""
    members = np.empty(6 * len(seeds.rows), np.int64)
    amounts, count = np.empty(len(members), np.float32), 0
    for at, seed in enumerate(seeds.rows):
        for row in range(max(seed - 3, 0), min(seed + 4, len(shard))):
            if row != seed and shard[row] == shard[seed] and not recency[seed]:
                members[count], amounts[count] = row, seeds.values[at] / abs(row - seed)
                count += 1
    return tally(members[:count], amounts[:count], scratch)


@jit
def _from_graph(
    rows: Rows, postings: Postings, seen: Seen, seeds: Scores
) -> tuple[Scores, Scores, Scores]:
    """What the seeds use, what other proofs use with them, and what is written beside them."""
    scratch = np.zeros(len(seen.state), np.float32)
    slots, worth = np.empty(len(seeds.rows), np.int64), np.empty(len(seeds.rows), np.float32)
    for at, seed in enumerate(seeds.rows):
        slots[at] = slot = use_slot(rows.name_number[seed])
        worth[at] = 8 * seeds.values[at] * max(seen.log_total - np.log1p(seen.frequency[slot]), 0)
    users = scan(postings, seen, slots, worth, _POSTINGS_BUDGET // 6, scratch)
    uses_start = rows.uses_start
    for at, row in enumerate(users.rows):
        users.values[at] /= np.sqrt(uses_start[row + 1] - uses_start[row] + 8)
    users = highest(users, 96, rows.name_hash)
    return (
        votes(citations(rows, seen, seeds.rows), seeds.values, scratch, 0.0),
        votes(citations(rows, seen, users.rows), powers(users.values, 2), scratch, 0.0),
        _written_beside(rows.shard, seen.recency, seeds, scratch),
    )
