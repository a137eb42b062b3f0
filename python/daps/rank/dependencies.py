"""
Ranks all that a proof will depend on: definitions and instances beside the lemmas.

A candidate here is a name number, since most are no premises and some are hidden rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas
from daps.library.postings import Rows
from daps.library.view import EXAMPLE, View
from daps.rank import search
from daps.rank.ranker import Ranker, Ranking, Suggestion
from daps.rank.search import Citations, Scores, votes

CANDIDATES = 384
_VOTES = 13
COLUMNS = 13 + 2 * _VOTES
_LIKELY = 64


@jit
def dependencies_of(rows: Rows, members: Array) -> Citations:
    """The name numbers of all constants in some proofs or bodies."""
    start = np.zeros(len(members) + 1, np.int64)
    for at, row in enumerate(members):
        start[at + 1] = start[at] + rows.uses_start[row + 1] - rows.uses_start[row]
        start[at + 1] += rows.mentions_start[row + 1] - rows.mentions_start[row]
    numbers = np.empty(start[-1], np.int64)
    for at, row in enumerate(members):
        used = rows.uses[rows.uses_start[row] : rows.uses_start[row + 1]]
        numbers[start[at] : start[at] + len(used)] = used
        mentioned = rows.mentions[rows.mentions_start[row] : rows.mentions_start[row + 1]]
        numbers[start[at] + len(used) : start[at + 1]] = mentioned
    return Citations(numbers, start)


def rows_by_name(view: View) -> Array:
    """For each name number its row, hidden or not, among those that exist at the goal; or -1."""
    assert view.imported
    rows, distance = view.store.rows, view.imported.distance
    present = np.flatnonzero(np.append(distance, 0).take(rows.shard, mode="clip"))
    present = np.concatenate([present, view.declared])
    named = np.full(view.store.names.count + 1, -1)
    named[rows.name_number[present]] = present
    return named


def _shares_of_proofs(view: View) -> Array:
    """For each name number, the share of the imported proofs that mention it."""
    assert view.imported
    if view.imported.dependency_shares is None:
        proofs = np.flatnonzero(view.imported.state >= EXAMPLE)
        counts = np.bincount(dependencies_of(view.store.rows, proofs).premises, minlength=1)
        view.imported.dependency_shares = np.append(counts, 0).astype("f4") / (len(proofs) + 1)
    return view.imported.dependency_shares


def _overlaps(cited: Citations, wanted: Array, rarity: Array) -> Array:
    """The cosine of each proof's constants with weights on the name numbers."""
    owners = np.repeat(np.arange(len(cited.start) - 1), np.diff(cited.start))
    dot, norm = (
        np.bincount(owners, weights[cited.premises], len(cited.start) - 1)
        for weights in (wanted, rarity)
    )
    return dot / np.sqrt((norm + 8) * (wanted.sum() + 1))  # type: ignore[no-any-return]


def _votes(ranking: Ranking, stated: Array, named: Array, rarity: Array) -> list[Scores]:
    evidence, rows = ranking.evidence, ranking.evidence.view.store.rows
    scratch = np.zeros(len(named), np.float32)

    def among(members: Array, weights: Array, count: int) -> Scores:
        best = evidence.best(Scores(members, weights), count)
        return votes(dependencies_of(rows, best.rows), best.values, scratch, 0.0)

    near, cosines = evidence.neighbours
    latest = evidence.latest[:64]
    likely, chances = ranking.candidates[ranking.order[:_LIKELY]], ranking.probabilities[:_LIKELY]
    pool = np.unique(np.concatenate([near, latest, likely]))
    cited, wanted = dependencies_of(rows, pool), np.zeros(len(named), np.float32)
    # Instances tell apart statements that read the same, and likely lemmas tell apart proofs.
    wanted[stated] = rarity[stated]
    as_stated = _overlaps(cited, wanted, rarity)
    wanted[rows.name_number[likely]] += 4 * chances * rarity[rows.name_number[likely]]
    as_proved = _overlaps(cited, wanted, rarity)
    likeness = search.look_up(evidence.sources.similar, pool, evidence.scratch)
    definitions = named[stated][named[stated] >= 0]
    return [
        *(among(near, cosines**power, count) for power, count in ((3, 4), (3, 32), (2, 512))),
        *(among(pool, as_stated**4, count) for count in (4, 48)),
        *(among(pool, as_proved**4, count) for count in (4, 48)),
        among(pool, (as_proved * (likeness + 0.1)) ** 4, 12),
        among(latest, 1 / np.arange(1, len(latest) + 1) ** 2, 4),
        among(latest, 1 / np.arange(4, len(latest) + 4), 64),
        among(likely, chances**2, 4),
        among(likely, chances, _LIKELY),
        among(definitions, rarity[rows.name_number[definitions]] ** 2, 32),
    ]


class Candidates(NamedTuple):
    rows: Array
    # Padded to `CANDIDATES` rows. The first column is 1 for a candidate, the second for one stated.
    columns: Array


def describe(ranking: Ranking, stated: Array) -> Candidates:
    """Candidates from the lemmas' ranking, and the name numbers of the goal's own constants."""
    view, rows = ranking.evidence.view, ranking.evidence.view.store.rows
    named, scratch = rows_by_name(view), np.zeros(view.store.names.count + 1, np.float32)
    shares = np.zeros(len(named), np.float32)
    known = _shares_of_proofs(view)
    shares[: len(known) - 1] = known[:-1]
    rarity = -np.log(shares + np.float32(1e-4))
    lemma_numbers = rows.name_number[ranking.candidates[ranking.order]].astype(np.int64)
    sources = [
        Scores(stated, np.ones(len(stated), np.float32)),
        Scores(lemma_numbers, ranking.probabilities.astype(np.float32)),
        *_votes(ranking, stated, named, rarity),
    ]
    numbers, amounts = map(
        np.concatenate, zip(*sources[:1] * 8, *sources[1:2] * 16, *sources[2:], strict=True)
    )
    pooled = search.tally(numbers, amounts, scratch)
    found = named[pooled.rows]
    private = (rows.flags[found] & lemmas.PRIVATE > 0) & ~np.isin(found, view.declared)
    present = (found >= 0) & ~private
    members = ranking.evidence.best(Scores(found[present], pooled.values[present]), CANDIDATES).rows
    numbers, flags = rows.name_number[members].astype(np.int64), rows.flags[members]
    is_stated, chance, *voted = (search.look_up(source, numbers, scratch) for source in sources)
    kinds = (lemmas.DEFINITION, lemmas.INSTANCE, lemmas.PLUMBING, lemmas.LOGIC)
    facts = [
        np.ones(len(members)),
        is_stated,
        chance,
        np.log1p(1000 * chance) / 3,
        rarity[numbers] / 4,
        10 * shares[numbers].clip(max=0.2),
        np.isin(members, view.declared),
        np.full(len(members), np.log1p(len(stated)) / 2),
        np.full(len(members), np.log1p(ranking.probabilities.sum())),
        *(flags & kind > 0 for kind in kinds),
        *voted,
        *(np.log1p(100 * share) / 3 for share in voted),
    ]
    columns = np.zeros((CANDIDATES, COLUMNS), np.float32)
    columns[: len(members)] = np.column_stack(facts)
    return Candidates(members, columns)


@dataclass
class DependencyRanking:
    view: View
    candidates: Candidates
    log_odds: Array

    def page(self, start: int, count: int) -> tuple[list[Suggestion], bool]:
        """Part of the order, and whether more follows. It ends with the candidates."""
        members, columns = self.candidates
        order = np.argsort(-self.log_odds[: len(members)], kind="stable")
        return [
            Suggestion(
                self.view.store.name(members[place]),
                float(1 / (1 + np.exp(-np.float64(self.log_odds[place])))),
                "in the goal" if columns[place, 1] else "expected from related proofs",
                "",
            )
            for place in order[start : start + count]
        ], start + count < len(order)


def rank_dependencies(ranker: Ranker, ranking: Ranking, stated: Array) -> DependencyRanking:
    assert ranker.dependencies
    candidates = describe(ranking, np.unique(stated).astype(np.int64))
    log_odds = ranker.dependencies(candidates.columns[None])[0]
    return DependencyRanking(ranking.evidence.view, candidates, log_odds)
