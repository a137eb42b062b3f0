"""The graph around a candidate, as far as the goal can see it: two hops, in both directions."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import lemmas
from daps.library.postings import Postings, Rows, rows_in_slot, use_slot
from daps.library.view import EXAMPLE, Seen
from daps.rank.evidence import Evidence

# Edge types: to a theorem whose proof uses a node, to a lemma that it uses, to its definitions.
USED_BY, DEPENDS_ON, USES_DEFINITION = range(3)
# Place 0 is the candidate. Each line fills the next places: (from which place, edge, how many).
_WALK = np.array(
    [
        (0, USED_BY, 6),
        (0, DEPENDS_ON, 3),
        (0, USES_DEFINITION, 2),
        (1, DEPENDS_ON, 3),
        (2, DEPENDS_ON, 1),
        (1, USED_BY, 1),
        (7, DEPENDS_ON, 1),
        (7, USED_BY, 2),
    ]
)
PARENTS = [0, *np.repeat(_WALK[:, 0], _WALK[:, 2]).tolist()]
NODES = len(PARENTS)
NODE_COLUMNS = 6
# How many of the candidates get a neighbourhood.
CENTRES = 128
# The other users of a lemma that everybody uses say nothing about the centre.
_MAX_SECOND_HOP_USERS = 100


class Neighbourhoods(NamedTuple):
    """For each centre, `NODES` rows and their columns. The first column is 0 for an empty place."""

    nodes: Array
    columns: Array


@inner
def _adjacent(rows: Rows, postings: Postings, seen: Seen, node: int, edge: int) -> Array:
    """Rows at the other end of such edges. A negative one is out of sight."""
    if edge == USED_BY:
        users = rows_in_slot(postings, use_slot(rows.name_number[node])).copy()
        for at, user in enumerate(users):
            if seen.state[user] < EXAMPLE:
                users[at] = -1
        return users
    if edge == DEPENDS_ON:
        return seen.premise_named[rows.uses[rows.uses_start[node] : rows.uses_start[node + 1]]]
    mentioned = rows.mentions[rows.mentions_start[node] : rows.mentions_start[node + 1]]
    return (-2 - seen.premise_named[mentioned]).astype(np.int32)


@inner
def _keep_best(found: Array, centre: int, affinity: Array, name_hash: Array, out: Array) -> None:
    keys = np.zeros(len(out), np.int64)
    for row in found:
        if row >= 0 and row != centre:
            key = np.int64(1e6 * affinity[row] + 1) << 32 | name_hash[row]
            place = len(out)
            while place and keys[place - 1] < key:
                place -= 1
                if place + 1 < len(out):
                    keys[place + 1], out[place + 1] = keys[place], out[place]
                keys[place], out[place] = key, row


@jit
def _walk(
    rows: Rows, postings: Postings, seen: Seen, centres: Array, affinity: Array
) -> Neighbourhoods:
    nodes = np.full((CENTRES, NODES), -1, np.int32)
    columns = np.zeros((CENTRES, NODES, NODE_COLUMNS), np.float32)
    for index, centre in enumerate(centres):
        own = nodes[index]
        own[0], place = centre, 1
        for parent, edge, count in _WALK:
            node = own[parent]
            if node >= 0:
                users = seen.frequency[use_slot(rows.name_number[node])]
                if edge != USED_BY or 0 < users <= (_MAX_SECOND_HOP_USERS if parent else users):
                    found = _adjacent(rows, postings, seen, node, edge)
                    _keep_best(found, centre, affinity, rows.name_hash, own[place : place + count])
            place += count
        for place, node in enumerate(own):
            if node >= 0:
                out = columns[index, place]
                out[0] = 1
                out[1] = np.log1p(seen.frequency[use_slot(rows.name_number[node])]) / 3
                out[2] = np.log1p(rows.uses_start[node + 1] - rows.uses_start[node]) / 3
                out[3] = rows.flags[node] & lemmas.DEFINITION > 0
                out[4] = rows.flags[node] & lemmas.SIMP > 0
                out[5] = seen.recency[node] > 0
    return Neighbourhoods(np.maximum(nodes, 0), columns)


def neighbourhoods(evidence: Evidence, centres: Array) -> Neighbourhoods:
    """Where a node has many neighbours, those that are like the goal or in it are taken."""
    view = evidence.view
    affinity = np.zeros(len(view.store), np.float32)
    for members, values in (evidence.sources.similar, evidence.definitions):
        affinity[members] = values
    return _walk(view.store.rows, view.store.postings, view.seen, centres[:CENTRES], affinity)
