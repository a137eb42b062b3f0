"""From what the sources say of every row to a search's candidates."""

from dataclasses import dataclass

import numpy as np

from daps.jit import Array
from daps.library import lemmas
from daps.library.runs import runs_of_rows
from daps.library.view import View
from daps.rank import search
from daps.rank.search import Scores
from daps.words import columns, matching
from daps.words.columns import CANDIDATES, Found
from daps.words.entries import LEAD, NAME, TITLE
from daps.words.lexicon import Lexicon
from daps.words.matching import ANYWHERE, IN_DOCSTRING, IN_NAME, Comparison
from daps.words.query import Query, Spellings
from daps.words.sight import Sight

_GLOSSED, _FED_BACK = 6, 64
_GLOSS_WEIGHT = 0.6


def in_turn(sources: list[Array], count: int) -> Array:
    places = np.concatenate([np.arange(len(source)) for source in sources])
    merged = np.concatenate(sources)[np.argsort(places, kind="stable")]
    return merged[np.sort(np.unique(merged, return_index=True)[1])[:count]]


@dataclass
class Asking:
    """A query at one place, and what the sources say of it."""

    view: View
    sight: Sight
    query: Query
    lexicon: Lexicon
    # By row.
    findable: Array
    found: Found

    def _compare(self, members: Array, spellings: Spellings, words: int) -> Comparison:
        return matching.compare(self.lexicon.runs, members, spellings, words, self.sight.rarity)

    def _compare_words(self, members: Array) -> Comparison:
        return self._compare(members, self.query.spellings, len(self.query.rarities))

    def describe(self, members: Array) -> Array:
        query, words = self.query, self._compare_words(members)
        formula = self._compare(members, query.formula, len(query.formula.term))
        return columns.describe(self.view, self.sight, query, self.found, words, formula, members)

    def best(self, values: Array, count: int, among: Array, boost: float = 0.0) -> Array:
        """The rows with the highest values. With a `boost`, short and much used ones gain."""
        members = np.flatnonzero(among & (values > max(0, (values * among).max(initial=0) / 3)))
        values = values[members]
        if boost:
            users, letters = self.sight.users(members), self.view.store.sizes("name", members)
            values = values * np.exp(boost * (np.log1p(users) / 4 - letters / 30))
        return search.best(Scores(members, values), count, self.view.store.rows).rows

    def gloss(self) -> None:
        """Lets a definition's name count for the words that its docstring explains it by."""
        is_definition = self.view.store.rows.flags[: len(self.findable)] & lemmas.DEFINITION > 0
        shares = self.found.shares[:, IN_DOCSTRING]
        members = self.best(shares, _GLOSSED, self.findable & is_definition, 0.5)
        words = self._compare_words(members).words
        explained = words[:, :, [TITLE, LEAD]].max(2) * (words[:, :, NAME] == 0)
        terms = self.lexicon.wholes(members).tolist()
        taken = set(self.query.spellings.term.tolist())
        for term, weights in zip(terms, explained * self.query.rarities, strict=True):
            if weights.max(initial=0) > 0 and term not in taken:
                self.query.allow(int(weights.argmax()), [(term, _GLOSS_WEIGHT)])

    def feed_back(self) -> None:
        """A definition that many of the best matches are built on may be what is meant."""
        found, rows, named = self.found, self.view.store.rows, self.view.seen.premise_named
        likeness = found.shares[:, IN_DOCSTRING] + found.shares[:, ANYWHERE]
        if found.sentence_cosines is not None:
            likeness += 2 * found.sentence_cosines.clip(min=0)
        best = self.best(likeness, _FED_BACK, self.findable)
        mentioned = named[runs_of_rows(rows.mentions, rows.mentions_start, best)]
        members, counts = np.unique(-2 - mentioned, return_counts=True)
        members, counts = members[members >= 0], counts[members >= 0]
        is_meant = rows.flags[members] & lemmas.INSTANCE == 0
        rarity = np.log((self.findable.sum() / 3 + 1) / (1 + self.sight.users(members))).clip(0)
        found.feedback[members] = counts * is_meant * rarity / 4

    def candidates(self, among: Array, count: int = CANDIDATES) -> Array:
        """The best of each source in turn. The first, which joins all evidence, has three turns."""
        shares, formula, feedback, word_cosines, sentence_cosines = self.found
        is_definition = self.view.store.rows.flags[: len(among)] & lemmas.DEFINITION > 0
        overall = shares[:, ANYWHERE] / 3 + word_cosines.clip(min=0) / 6
        overall += overall if sentence_cosines is None else sentence_cosines.clip(min=0)
        plain = self.best(overall, count // 2, among)
        overall += self.sight.renown(self.view.declared)
        renowned = self.best(overall, count, among)
        sources = [
            renowned[0::3],
            renowned[1::3],
            renowned[2::3],
            plain,
            self.best(shares[:, ANYWHERE], count, among, 0.05),
            self.best(shares[:, ANYWHERE], count // 8, among & is_definition, 0.25),
            self.best(shares[:, IN_NAME], count // 8, among, 0.25),
            self.best(formula + shares[:, ANYWHERE] * (formula > 0), count // 8, among, 0.2),
            self.best(feedback, count // 16, among),
        ]
        return in_turn(sources, count)
