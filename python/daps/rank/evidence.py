"""What the sources found for one goal, and the candidates that they agree on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import terms
from daps.library.view import LOGIC, PREMISE, Seen, View
from daps.rank import search
from daps.rank.bags import Bag
from daps.rank.search import Citations, Scores

CANDIDATES = 768


class Sources[Value](NamedTuple):
    """Something for each source, in the order of the network's columns."""

    similar: Value
    covered: Value
    votes_8: Value
    votes_64: Value
    votes_all: Value
    file_recent: Value
    file_similar: Value
    recent: Value
    analogy: Value
    second_hop: Value
    used_together: Value
    expected: Value
    beside: Value
    unfolded: Value
    in_definitions: Value
    dense: Value
    dense_votes: Value


NOTHING_FOUND = Sources(*[search.NO_SCORES] * len(Sources._fields))
# How much each source's order counts when the candidates are chosen.
_WEIGHTS = Sources(
    similar=0.8,
    covered=1.0,
    votes_8=1.0,
    votes_64=1.0,
    votes_all=1.5,
    file_recent=1.0,
    file_similar=0.5,
    recent=0.4,
    analogy=0.5,
    second_hop=0.5,
    used_together=0.7,
    expected=1.0,
    beside=0.4,
    unfolded=0.8,
    in_definitions=0.4,
    dense=1.0,
    dense_votes=0.5,
)
_AMOUNTS = np.outer(np.array(_WEIGHTS, np.float32), 1 / np.arange(8, 8 + CANDIDATES, dtype="f4"))


@inner
def _usable(scores: Scores, state: Array, recency: Array, goal_is_logic: bool) -> Scores:
    """Those that may be candidates. Pure logic may, from this file or for such a goal."""
    members, values = np.empty(len(scores.rows), np.int64), np.empty(len(scores.rows), np.float32)
    count = 0
    for at, row in enumerate(scores.rows):
        members[count], values[count] = row, scores.values[at]
        count += state[row] == PREMISE or (
            state[row] == LOGIC and (goal_is_logic or recency[row] > 0)
        )
    return Scores(members[:count], values[:count])


@jit
def _fuse(
    sources: Sources[Scores], count: int, tree: Array, seen: Seen, name_hash: Array, scratch: Array
) -> Scores:
    members = np.empty(len(sources) * count, np.int64)
    amounts, size, is_logic = np.empty(len(members), np.float32), 0, terms.is_logic(tree)
    for number, source in enumerate(sources):
        usable = _usable(source, seen.state, seen.recency, is_logic)
        for place, row in enumerate(search.highest(usable, count, name_hash).rows):
            members[size], amounts[size] = row, _AMOUNTS[number, place]
            size += 1
    return search.highest(search.tally(members[:size], amounts[:size], scratch), count, name_hash)


@dataclass
class Evidence:
    view: View
    # A zero for each row. Whoever writes to it puts the zeros back.
    scratch: Array
    tree: Array
    # The goal's vector, if there is an encoder.
    vector: Array | None
    # The open file's last lemmas, the very last first.
    latest: Array
    bag: Bag
    # The goal's features and those of its likely premises: what the proof will probably mention.
    expected: Bag
    # The goal's features and those of its definitions' names and bodies.
    unfolded: Bag
    definitions: Scores
    neighbours: Scores
    # By the neighbours.
    cited: Citations
    sources: Sources[Scores]

    def best(self, scores: Scores, count: int) -> Scores:
        return search.best(scores, count, self.view.store.rows)

    def fuse(self, count: int) -> Scores:
        """The best `count` of at most `CANDIDATES` over all sources, by reciprocal rank."""
        seen, name_hash = self.view.seen, self.view.store.rows.name_hash
        return _fuse(self.sources, count, self.tree, seen, name_hash, self.scratch)
