"""The candidate sources: each scores some premises from one kind of evidence."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from daps.jit import Array, jit
from daps.library import features, terms
from daps.library.features import SLOTS
from daps.library.postings import USE_SLOTS
from daps.library.view import LOGIC, PREMISE, View
from daps.rank import search
from daps.rank.analogy import analogues
from daps.rank.bags import Bag, bag_of_lemmas, bag_of_statement
from daps.rank.overlaps import similarities
from daps.rank.search import NO_SCORES, Citations, Scores, citations, votes
from daps.rank.unfolding import unfold

# How much each source's order counts when the candidates are chosen.
SOURCE_WEIGHTS = {
    "similar": 0.8,
    "covered": 1.0,
    "votes_8": 1.0,
    "votes_64": 1.0,
    "votes_all": 1.5,
    "file_recent": 1.0,
    "file_similar": 0.5,
    "recent": 0.4,
    "analogy": 0.5,
    "second_hop": 0.5,
    "used_together": 0.7,
    "expected": 1.0,
    "beside": 0.4,
    "unfolded": 0.8,
    "in_definitions": 0.4,
    "dense": 1.0,
    "dense_votes": 0.5,
}
CANDIDATES = 768
_RECIPROCALS = 1 / np.arange(8, 8 + CANDIDATES, dtype=np.float32)
_AMOUNTS = {name: weight * _RECIPROCALS for name, weight in SOURCE_WEIGHTS.items()}
_POSTINGS_BUDGET = 60_000
_NEIGHBOURS = 768
_FILE_LEMMAS = 400
_SEEDS = 32


def _union(*parts: Array, scratch: Array) -> Array:
    members = np.concatenate(parts)
    return search.tally(members, np.ones(len(members), np.float32), scratch).rows


@jit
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


@dataclass
class Evidence:
    """All that the sources found for one goal."""

    view: View
    # A zero for each row. Whoever writes to it puts the zeros back.
    scratch: Array
    tree: Array
    bag: Bag
    # The goal's features and those of its likely premises: what the proof will probably mention.
    expected: Bag
    # The goal's features and those of its definitions' names and bodies.
    unfolded: Bag
    definitions: Scores
    neighbours: Scores
    sources: dict[str, Scores]
    # Each source's usable rows, best first.
    _ordered: dict[str, Array] = field(default_factory=dict)

    @cached_property
    def _is_logic(self) -> bool:
        return terms.is_logic(self.tree)

    @cached_property
    def cited(self) -> Citations:
        """By the neighbours."""
        return citations(self.view.store.rows, self.view.seen, self.neighbours.rows)

    def best(self, scores: Scores, count: int) -> Scores:
        return search.best(scores, count, self.view.store.rows)

    def usable_best(self, scores: Scores, count: int) -> Scores:
        seen = self.view.seen
        return self.best(_usable(scores, seen.state, seen.recency, self._is_logic), count)

    def best_for_size(self, found: Scores, count: int, offset: float, by_root: bool) -> Array:
        values = search.for_size(found, self.view.store.rows.size, offset, by_root)
        return self.best(Scores(found.rows, values), count).rows

    def fuse(self, count: int) -> Scores:
        """The best `count` over all sources so far, by reciprocal rank."""
        for name in self.sources.keys() - self._ordered.keys():
            self._ordered[name] = self.usable_best(self.sources[name], CANDIDATES).rows
        tops = [self._ordered[name][:count] for name in self.sources]
        amounts = [_AMOUNTS[name][: len(top)] for name, top in zip(self.sources, tops, strict=True)]
        fused = search.tally(np.concatenate(tops), np.concatenate(amounts), self.scratch)
        return self.best(fused, count)

    def scan(self, slots: Array, worth: Array, budget: int) -> Scores:
        view = self.view
        return search.scan(view.store.postings, view.seen, slots, worth, budget, self.scratch)


def gather(view: View, tree: Array) -> Evidence:
    """Runs the sources that need no vectors. `complete` runs the others."""
    scratch = np.zeros(len(view.store), np.float32)
    found = np.empty(features.MAX_FEATURES, np.uint32)
    bag = bag_of_statement(found[: features.statement_features(tree, found)])
    evidence = Evidence(view, scratch, tree, bag, bag, bag, unfold(view, tree), NO_SCORES, {})
    _from_statements(evidence)
    _from_similar_proofs(evidence)
    _from_this_file(evidence)
    _from_definitions(evidence)
    return evidence


def complete(evidence: Evidence, dense_hits: Scores) -> None:
    _from_dense_hits(evidence, dense_hits)
    _from_likely_premises(evidence)


def _from_statements(evidence: Evidence) -> None:
    view, rows = evidence.view, evidence.view.store.rows
    found = evidence.scan(*search.slots_of_bag(evidence.bag, view.seen, 0.0), _POSTINGS_BUDGET)
    shortlist = _union(
        evidence.best_for_size(found, 1000, 4.0, by_root=True),
        evidence.best_for_size(found, 600, 4.0, by_root=False),
        view.file[-_FILE_LEMMAS:],
        scratch=evidence.scratch,
    )
    cosines, covers = similarities(rows, view.seen, evidence.bag, shortlist)
    evidence.sources["similar"] = Scores(shortlist, cosines)
    evidence.sources["covered"] = Scores(shortlist, covers)
    evidence.neighbours = evidence.best(Scores(shortlist, cosines), _NEIGHBOURS)


def _from_similar_proofs(evidence: Evidence) -> None:
    view, store, scratch = evidence.view, evidence.view.store, evidence.scratch
    (members, cosines), cited = evidence.neighbours, evidence.cited
    evidence.sources["votes_8"] = votes(cited, cosines[:8] ** 2, scratch)
    evidence.sources["votes_64"] = votes(cited, cosines[:64] ** 3, scratch, damping=0.3)
    evidence.sources["votes_all"] = votes(cited, cosines**2, scratch)
    nearest = Scores(members[:12], cosines[:12])
    evidence.sources["analogy"] = analogues(
        store.rows, store.postings, view.seen, evidence.tree, nearest, cited, scratch
    )


def _from_this_file(evidence: Evidence) -> None:
    view, scratch = evidence.view, evidence.scratch
    latest = view.file[::-1][:_FILE_LEMMAS].copy()
    cited = citations(view.store.rows, view.seen, latest)
    nearness = 1 / np.arange(2, 2 + len(latest), dtype=np.float32)
    cosines = search.look_up(evidence.sources["similar"], latest, scratch)
    evidence.sources["file_recent"] = votes(cited, nearness, scratch)
    evidence.sources["file_similar"] = votes(cited, cosines**3, scratch)
    evidence.sources["recent"] = Scores(latest[:60], nearness[:60])


def _covered_by(evidence: Evidence, bag: Bag, found: Scores, count: int) -> Scores:
    """How well the bag covers those of the rows `found` that scored best for their size."""
    rows = evidence.view.store.rows
    shortlist = evidence.best_for_size(found, count, 8.0, by_root=False)
    return Scores(shortlist, similarities(rows, evidence.view.seen, bag, shortlist)[1])


def _from_definitions(evidence: Evidence) -> None:
    view, rows = evidence.view, evidence.view.store.rows
    members, weights = evidence.definitions
    cited = citations(rows, view.seen, members)
    evidence.sources["in_definitions"] = votes(cited, weights**2, evidence.scratch, damping=0.3)
    shares = (1.5 * weights**2).clip(max=0.8)
    evidence.unfolded = bag = bag_of_lemmas(rows, members, shares, evidence.bag)
    # What the goal has itself, with the weight 1, has been searched for already.
    new = Bag(bag.features, bag.weights * (bag.weights < 1))
    found = evidence.scan(*search.slots_of_bag(new, view.seen, 0.15), _POSTINGS_BUDGET // 4)
    evidence.sources["unfolded"] = _covered_by(evidence, bag, found, 300)


def _from_dense_hits(evidence: Evidence, hits: Scores) -> None:
    evidence.sources["dense"] = hits = evidence.best(hits, len(hits.rows))
    cited = citations(evidence.view.store.rows, evidence.view.seen, hits.rows[:_SEEDS])
    evidence.sources["dense_votes"] = votes(cited, hits.values[:_SEEDS], evidence.scratch)


def _from_likely_premises(evidence: Evidence) -> None:
    """A second round, from the premises that the first round agrees on."""
    view, rows, scratch = evidence.view, evidence.view.store.rows, evidence.scratch
    seeds, strength = evidence.fuse(_SEEDS)
    evidence.sources["second_hop"] = votes(citations(rows, view.seen, seeds), strength, scratch)

    slots = SLOTS + rows.name_number[seeds].astype(np.int64) % USE_SLOTS
    rarity = view.seen.log_total - np.log1p(view.seen.frequency[slots], dtype=np.float32)
    users = evidence.scan(slots, 8 * strength * rarity.clip(min=0), _POSTINGS_BUDGET // 6)
    lengths = rows.uses_start[users.rows + 1] - rows.uses_start[users.rows]
    users = evidence.best(Scores(users.rows, users.values / np.sqrt(lengths + 8)), 96)
    cited = citations(rows, view.seen, users.rows)
    evidence.sources["used_together"] = votes(cited, users.values**2, scratch)

    near, cosines = (part[:8] for part in evidence.neighbours)
    members, shares = np.concatenate([seeds, near]), np.concatenate([strength, cosines**2 / 2])
    evidence.expected = bag_of_lemmas(rows, members, shares.clip(max=0.6), evidence.bag)
    slots, worth = search.slots_of_bag(evidence.expected, view.seen, 0.2)
    found = evidence.scan(slots, worth, _POSTINGS_BUDGET * 2 // 3)
    evidence.sources["expected"] = _covered_by(evidence, evidence.expected, found, 600)

    # Authors write `foo_left` next to `foo_right`. The open file has its own sources.
    imported = view.seen.recency[seeds] == 0
    offsets = np.array([-3, -2, -1, 1, 2, 3])
    beside = seeds[imported, None] + offsets
    amounts = (strength[imported, None] / np.abs(offsets)).astype(np.float32)
    same = rows.shard.take(beside, mode="clip") == rows.shard[seeds[imported], None]
    same &= (beside >= 0) & (beside < len(rows.shard))
    evidence.sources["beside"] = search.tally(beside[same], amounts[same], scratch)
