"""
What the candidates have in common: symbols, pieces of names, and proofs that use them.

The network passes messages through these hubs. It is never told which symbol a hub is, so what it
learns carries over to any library.
"""

from itertools import accumulate, pairwise

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import features
from daps.library.features import HYPOTHESIS, LEFT, RIGHT, SLOT_SHIFT, kind_of
from daps.library.postings import Rows
from daps.library.view import Seen
from daps.rank import search
from daps.rank.bags import Bag, log1p, new_bag, place_of, rarity
from daps.rank.evidence import Evidence
from daps.rank.overlaps import Profiles
from daps.rank.search import Citations, Scores, joined
from daps.rank.sorting import descending

# Per group (statement features, name pieces, proofs): how many hubs, and links from a candidate.
HUB_COUNTS = (255, 127, 191)
LINK_COUNTS = (20, 8, 12)
HUB_COLUMNS = 5
_PROOFS_FROM_FILE = 32
# The first so many candidates decide which features are hubs.
_SHARING = 320
_HUB_GROUPS, _LINK_GROUPS = (
    [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]
    for counts in (HUB_COUNTS, LINK_COUNTS)
)


@inner
def _shared_features(found: Array, first: Array, stop: Array, values: Array, seen: Seen) -> Array:
    """Sort keys for the features that two of these runs have: importance, then feature."""
    table, mass = new_bag(2048)
    count = np.zeros(len(table), np.int32)
    used = 0
    for index, value in enumerate(values):
        for feature in found[first[index] : stop[index]]:
            if kind_of(feature) != features.SHAPE:
                place = place_of(table, feature)
                if used < len(table) // 2 or count[place]:
                    used += count[place] == 0
                    table[place] = feature
                    mass[place] += value
                    count[place] += 1
    keys = np.empty(used, np.int64)
    used = 0
    for place, feature in enumerate(table):
        if count[place] > 1:
            weight = rarity(seen.frequency, seen.log_total, feature >> SLOT_SHIFT)
            keys[used] = np.int64(1e4 * np.sqrt(mass[place]) * weight) << 32 | feature
            used += 1
    return keys[:used]


@inner
def _link_features(found: Array, first: Array, stop: Array, chosen: Array, links: Array) -> None:
    table, numbers = new_bag(4 * len(chosen))
    for number, feature in enumerate(chosen):
        place = place_of(table, feature)
        table[place], numbers[place] = feature, number + 1
    for index in range(len(first)):
        count = 0
        for feature in found[first[index] : stop[index]]:
            links[index, count] = number = numbers[place_of(table, feature)]
            count += number > 0
            if count == links.shape[1]:
                break


@inner
def _describe_features(chosen: Array, seen: Seen, goal: Bag, expected: Bag, out: Array) -> None:
    for number, feature in enumerate(chosen):
        in_goal = goal.features[place_of(goal.features, feature)]
        weight = rarity(seen.frequency, seen.log_total, feature >> SLOT_SHIFT)
        out[number, 0] = weight / seen.log_total
        out[number, 1] = in_goal & (LEFT | RIGHT) > 0
        out[number, 2] = (in_goal > 0) + (in_goal & HYPOTHESIS > 0)
        out[number, 3] = expected.weights[place_of(expected.features, feature)]
        out[number, 4] = kind_of(feature) == features.CONSTANT


@inner
def _link_proofs(cited: Citations, places: Array, own_places: Array, links: Array) -> None:
    """Links each proof to its own theorem and its premises. A place is 1 + a candidate's index."""
    counts = np.zeros(len(links) + 1, np.int64)
    for number in range(len(own_places)):
        for at in range(cited.start[number] - 1, cited.start[number + 1]):
            place = int(own_places[number] if at < cited.start[number] else places[at])
            if place and counts[place] < links.shape[1]:
                links[place - 1, counts[place]] = number + 1
                counts[place] += 1


@jit
def _connect_features(
    lemmas: Profiles,
    first: Array,
    stop: Array,
    values: Array,
    seen: Seen,
    bags: tuple[Bag, Bag],
    links: Array,
    hubs: Array,
) -> None:
    keys = _shared_features(lemmas.features, first, stop, values, seen)
    order = descending(keys, len(hubs))
    chosen = np.empty(len(order), np.uint32)
    for at, place in enumerate(order):
        chosen[at] = keys[place]
    _link_features(lemmas.features, first, stop, chosen, links)
    _describe_features(chosen, seen, bags[0], bags[1], hubs)


@jit
def _connect_proofs(
    rows: Rows,
    seen: Seen,
    near: Array,
    latest: Array,
    similar: Scores,
    members: Array,
    scratch: Array,
    links: Array,
    hubs: Array,
) -> None:
    pool = joined(joined(near[:24], latest[:_PROOFS_FROM_FILE]), near[24:])
    proofs = search.distinct(pool, scratch)[: len(hubs)]
    cited = search.citations(rows, seen, proofs)
    numbered = Scores(members, np.empty(len(members), np.float32))
    for at in range(len(members)):
        numbered.values[at] = at + 1
    places = search.look_up(numbered, cited.premises, scratch)
    _link_proofs(cited, places, search.look_up(numbered, proofs, scratch), links)
    cosines, highest = search.look_up(similar, proofs, scratch), 1e-6
    for cosine in cosines:
        highest = max(highest, cosine)
    for at, cosine in enumerate(cosines):
        recency = seen.recency[proofs[at]]
        hubs[at, 0] = cosine
        hubs[at, 1] = (cosine / highest) ** 2
        hubs[at, 2] = (recency > 0) / np.sqrt(max(recency, 1))
        hubs[at, 3] = recency > 0
        hubs[at, 4] = log1p(cited.start[at + 1] - cited.start[at]) / 2


def connect(
    evidence: Evidence, candidates: Scores, lemmas: Profiles, links: Array, hubs: Array
) -> None:
    """Fills in the hubs' columns, and the candidates' links: a group's hubs count from 1."""
    rows, seen, (members, values) = evidence.view.store.rows, evidence.view.seen, candidates
    of_statements, of_names, of_proofs = (
        (links[:, link_part], hubs[hub_part])
        for link_part, hub_part in zip(_LINK_GROUPS, _HUB_GROUPS, strict=True)
    )
    first, stop, bags = lemmas.start[:-1], lemmas.start[1:], (evidence.bag, evidence.expected)
    names = first + rows.size[members]
    _connect_features(lemmas, first, names, values[:_SHARING], seen, bags, *of_statements)
    _connect_features(lemmas, names, stop, values[:_SHARING], seen, bags, *of_names)
    proofs = evidence.neighbours.rows, evidence.latest, evidence.sources.similar
    _connect_proofs(rows, seen, *proofs, members, evidence.scratch, *of_proofs)
