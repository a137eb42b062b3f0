"""
What the candidates have in common: symbols, pieces of names, and proofs that use them.

The network passes messages through these hubs. It is never told which symbol a hub is, so what it
learns carries over to any library.
"""

from itertools import accumulate, pairwise

import numpy as np

from daps.jit import Array, jit
from daps.library import features
from daps.library.features import HYPOTHESIS, LEFT, RIGHT, SLOT_SHIFT, kind_of
from daps.library.view import Seen
from daps.rank import search
from daps.rank.bags import Bag, new_bag, place_of, rarity
from daps.rank.overlaps import Profiles
from daps.rank.search import Citations, Scores
from daps.rank.sources import Evidence

# Per group (statement features, name pieces, proofs): how many hubs, and links from a candidate.
HUB_COUNTS = (255, 127, 191)
LINK_COUNTS = (20, 8, 12)
HUB_COLUMNS = 5
_PROOFS_FROM_FILE = 32
_HUB_GROUPS, _LINK_GROUPS = (
    [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]
    for counts in (HUB_COUNTS, LINK_COUNTS)
)


@jit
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


@jit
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


@jit
def _describe_features(chosen: Array, seen: Seen, goal: Bag, expected: Bag, out: Array) -> None:
    for number, feature in enumerate(chosen):
        in_goal = goal.features[place_of(goal.features, feature)]
        weight = rarity(seen.frequency, seen.log_total, feature >> SLOT_SHIFT)
        out[number, 0] = weight / seen.log_total
        out[number, 1] = in_goal & (LEFT | RIGHT) > 0
        out[number, 2] = (in_goal > 0) + (in_goal & HYPOTHESIS > 0)
        out[number, 3] = expected.weights[place_of(expected.features, feature)]
        out[number, 4] = kind_of(feature) == features.CONSTANT


@jit
def _link_proofs(cited: Citations, places: Array, own_places: Array, links: Array) -> None:
    """Links each proof to its own theorem and its premises. A place is 1 + a candidate's index."""
    counts = np.zeros(len(links) + 1, np.int64)
    for number in range(len(own_places)):
        for at in range(cited.start[number] - 1, cited.start[number + 1]):
            place = int(own_places[number] if at < cited.start[number] else places[at])
            if place and counts[place] < links.shape[1]:
                links[place - 1, counts[place]] = number + 1
                counts[place] += 1


def connect(
    evidence: Evidence, candidates: Scores, lemmas: Profiles, links: Array, hubs: Array
) -> None:
    """Fills in the hubs' columns, and the candidates' links: a group's hubs count from 1."""
    view, rows, scratch = evidence.view, evidence.view.store.rows, evidence.scratch
    group_links = [links[:, part] for part in _LINK_GROUPS]
    group_hubs = [hubs[part] for part in _HUB_GROUPS]
    names = lemmas.start[:-1] + rows.size[candidates.rows]
    for group, runs in enumerate([(lemmas.start[:-1], names), (names, lemmas.start[1:])]):
        keys = _shared_features(lemmas.features, *runs, candidates.values[:320], view.seen)
        chosen = np.sort(keys)[::-1][: HUB_COUNTS[group]].astype(np.uint32)
        _link_features(lemmas.features, *runs, chosen, group_links[group])
        _describe_features(chosen, view.seen, evidence.bag, evidence.expected, group_hubs[group])

    near = evidence.neighbours.rows
    pool = np.concatenate([near[:24], view.file[::-1][:_PROOFS_FROM_FILE], near[24:]])
    proofs = search.tally(pool, np.ones(len(pool), np.float32), scratch).rows[: HUB_COUNTS[2]]
    cited = search.citations(rows, view.seen, proofs)
    numbered = Scores(candidates.rows, np.arange(1, len(candidates.rows) + 1, dtype=np.float32))
    places = search.look_up(numbered, cited.premises, scratch)
    _link_proofs(cited, places, search.look_up(numbered, proofs, scratch), group_links[2])
    cosines, recency = (
        search.look_up(evidence.sources["similar"], proofs, scratch),
        view.seen.recency[proofs],
    )
    group_hubs[2][: len(proofs)] = np.column_stack(
        [
            cosines,
            (cosines / cosines.max(initial=1e-6)) ** 2,
            (recency > 0) / np.sqrt(recency.clip(min=1)),
            recency > 0,
            np.log1p(np.diff(cited.start)) / 2,
        ]
    )
