"""A query as its words, each with the terms that count for it."""

import bisect
import itertools
from collections.abc import Container, Iterable
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from daps.jit import Array
from daps.words import formulas
from daps.words.lexicon import Lexicon
from daps.words.sight import Sight
from daps.words.terms import SYNONYMS, terms_of

MAX_WORDS = 48
_SYNONYM, _MISSPELLED, _EXTENDED = 0.7, 0.8, 0.5
_SHORTEST = 3


class Spellings(NamedTuple):
    """Distinct terms in the order of their words. A word's own term has the weight 1."""

    term: Array
    word: Array
    weight: Array


class Query:
    """`own_terms` has the numbers of the open file's terms, which the sight does not know."""

    def __init__(self, text: str, lexicon: Lexicon, sight: Sight, own_terms: Container[int]):
        self.text, self._numbers, self._sight, self._own = text, lexicon.numbers, sight, own_terms
        self.terms = terms_of(text)
        # "Semi ring" and "non-empty" are written as one word in names.
        joined = filter(self._is_known, map("".join, itertools.pairwise(self.terms)))
        spelled = {word: self._spellings(word) for word in dict.fromkeys([*self.terms, *joined])}
        rarities = {word: self._rarity(found) for word, found in spelled.items() if found}
        rarest = sorted(rarities, key=lambda word: -rarities[word])[:MAX_WORDS]
        words = [word for word in rarities if word in rarest]
        self.unknown_share = 1 - len(rarities) / max(len(spelled), 1)
        self.rarities = np.array([rarities[word] for word in words], np.float32)
        self._chosen: dict[int, tuple[float, int]] = {}
        for place, word in enumerate(words):
            self.allow(place, ((self._numbers[t], weight) for t, weight in spelled[word].items()))
        runs = formulas.of_text(text)
        self.formula = Spellings(runs, np.arange(len(runs)), np.ones(len(runs), np.float32))

    def _is_known(self, term: str) -> bool:
        return self._sight.frequency(term) > 0 or self._numbers.get(term, -1) in self._own

    def _rarity_of(self, number: int) -> float:
        return float(self._sight.rarity.take(number, mode="clip"))

    def _rarity(self, spellings: dict[str, float]) -> float:
        """That of the word itself, but no more than a little above its commonest good spelling."""
        return min(
            self._rarity_of(self._numbers[term]) + 12 * (1 - weight)
            for term, weight in spellings.items()
        )

    def _spellings(self, word: str) -> dict[str, float]:
        common = self._sight.common_terms
        # Names shorten `commutative` to `comm`, and people shorten `Injective` to `inj`.
        found = {word[:size]: 0.4 if size == 3 else 0.75 for size in range(_SHORTEST, len(word))}
        if len(word) >= _SHORTEST:
            longer = common[bisect.bisect_right(common, word) : bisect.bisect(common, word + "~")]
            found |= dict.fromkeys(sorted(longer, key=self._sight.frequency)[-2:], _EXTENDED)
        if len(word) > _SHORTEST and not self._is_known(word):
            edits = 1 + len(word) // 9
            near = process.extract(word, common, scorer=OSA.distance, score_cutoff=edits, limit=3)
            found |= {term: _MISSPELLED for term, _, _ in near}
        found |= dict.fromkeys(SYNONYMS.get(word, ()), _SYNONYM) | {word: 1.0}
        return {term: weight for term, weight in found.items() if self._is_known(term)}

    def allow(self, word: int, terms: Iterable[tuple[int, float]]) -> None:
        """Lets terms count for a word. A commoner term says less, and so counts for less."""
        for term, weight in terms:
            if weight < 1:
                weight *= min(1.0, (self._rarity_of(term) + 1) / (self.rarities[word] + 1))
            self._chosen[term] = max(self._chosen.get(term, (0.0, 0)), (weight, word))

    @property
    def spellings(self) -> Spellings:
        rows = sorted((word, term, weight) for term, (weight, word) in self._chosen.items())
        word, term, weight = np.array(rows, np.float64).reshape(-1, 3).T
        return Spellings(term.astype(np.int64), word.astype(np.int64), weight.astype(np.float32))
