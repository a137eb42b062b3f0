"""What the search's rankers are asked in training."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from daps.blueprint.nodes import Blueprint
from daps.evaluate import descriptions
from daps.evaluate.corpus import Corpus
from daps.evaluate.descriptions import Description, SourceOf
from daps.jit import Array
from daps.library import lemmas
from daps.library.store import Store
from daps.rank.text import Printer
from daps.words.sentences import SentenceEncoder
from daps.words.terms import first_sentence, stem

# The chance that a declaration of no fame is looked for.
_LEAST_CHANCE = 0.08
_WORD = re.compile(r"\b[A-Za-z][a-z]{3,}\b")
_WORDS = 4000


def _fame(store: Store) -> Array:
    """By row, from 0 to 1. People look for what is much used, more than for the rest."""
    rows, size = store.rows, store.names.count + 1
    users = np.bincount(rows.uses, minlength=size) + np.bincount(rows.mentions, minlength=size)
    fame = np.log1p(users[rows.name_number]) / 8
    return fame.clip(max=1) * (rows.flags & lemmas.INSTANCE == 0)  # type: ignore[no-any-return]


def _twins(store: Store, row: int) -> Iterator[int]:
    """The row, and those that its attributes made, whose docstrings are nearly the same."""
    for other in range(max(0, row - 4), min(row + 5, len(store))):
        is_field = store.name(other).startswith(f"{store.name(row)}.")
        if store.commands[other] == store.commands[row] and not is_field:
            yield other


def _excerpt(description: Description, rng: np.random.Generator) -> Description:
    """A few words that someone remembers exactly."""
    words = _WORD.findall(description.text)
    longest = sorted(words, key=len)[-rng.integers(2, 6) :]
    return description._replace(text=" ".join(word for word in words if word in longest))


class Paraphraser:
    """People type less than a docstring has, and in other words."""

    def __init__(self, corpus: Corpus, sentences: SentenceEncoder) -> None:
        store = corpus.store
        rows = np.flatnonzero(store.rows.flags & lemmas.PLUMBING == 0).tolist()
        counts = Counter(word for row in rows for word in _WORD.findall(store.docstring(row)))
        words = [word for word, _ in counts.most_common(_WORDS)]
        vectors, stems = sentences.encode(words), np.array([stem(word)[:4] for word in words])
        likeness = np.where(stems[:, None] == stems, -1, vectors @ vectors.T)
        nearest = np.argsort(-likeness, axis=1)[:, :4].tolist()
        self._others = {w: [words[n] for n in near] for w, near in zip(words, nearest, strict=True)}

    def __call__(self, description: Description, rng: np.random.Generator) -> Description:
        def reworded(found: re.Match[str]) -> str:
            others = self._others.get(found[0].lower())
            return str(rng.choice(others)) if others and rng.random() < share else found[0]

        share, text = rng.uniform(0.1, 0.7), description.text
        if rng.random() < 0.7:
            text = re.sub("`[^`]*`", lambda code: code[0] * (rng.random() < 0.15), text)
        words = _WORD.sub(reworded, text).split()
        start = rng.integers(1 + len(words) // 3)
        kept = [word for word in words[start : start + rng.integers(4, 18)] if rng.random() > 0.15]
        return description._replace(text=" ".join(kept)) if len(kept) > 1 else description


class Queries:
    """Those of some modules. The word encoder must not have learned the `unlearned` ones."""

    def __init__(
        self,
        corpus: Corpus,
        modules: Sequence[str],
        unlearned: Sequence[str],
        source_of: SourceOf,
        blueprints: Sequence[Blueprint],
        paraphrased: Paraphraser,
    ) -> None:
        self._corpus, self._rng, self._fame = corpus, np.random.default_rng(0), _fame(corpus.store)
        self.documented = [d for m in unlearned for d in descriptions.from_docstrings(corpus, m)]
        listed = [d for m in modules for d in descriptions.from_overviews(corpus, m, source_of)]
        listed += [d for m in modules for d in descriptions.from_titles(corpus, m)]
        planned = list(descriptions.from_blueprints(corpus, blueprints))
        # The docstrings that the search reads in place of the real ones.
        self.rewritten: dict[int, str] = {}
        hidden = list(self._first_sentences(listed + planned))
        shown = [d for m in modules for d in descriptions.from_docstrings(corpus, m)]
        shown = [d for d in shown if d.row not in self.rewritten]
        weights = self._fame[[d.row for d in shown]] ** 2 + 0.02
        drawn = self._rng.choice(len(shown), len(shown) // 6, p=weights / weights.sum())
        reworded = [*listed, *hidden, *(shown[place] for place in drawn)]
        self.all = [*planned, *planned, *hidden, *listed[::2]]
        self.all += [paraphrased(description, self._rng) for description in reworded]
        drawn = self._rng.choice(len(shown), len(shown) // 20)
        self.all += [_excerpt(shown[place], self._rng) for place in drawn]
        self.all += self._made_up(modules, len(self.all) // 3)

    def _first_sentences(self, taken: Sequence[Description]) -> Iterator[Description]:
        """A docstring's first sentence must find the declaration by all but that sentence."""
        store, rows = self._corpus.store, {description.row for description in taken}
        for description in self.documented:
            row = description.row
            rest = first_sentence(store.docstring(row))[1]
            # Libraries document all their definitions, so none should be sought without.
            is_fit = len(rest) > 40 or not store.rows.flags[row] & lemmas.DEFINITION
            chance = _LEAST_CHANCE + 3 * self._fame[row] + len(rest) / 1000
            if (
                is_fit
                and row not in rows
                and row not in self.rewritten
                and self._rng.random() < chance
            ):
                for twin in _twins(store, row):
                    self.rewritten[twin] = first_sentence(store.docstring(twin))[1]
                yield description

    def _made_up(self, modules: Sequence[str], count: int) -> list[Description]:
        corpus, printer = self._corpus, Printer(self._corpus.store)
        rows = np.array([row for m in modules for row in descriptions.findable_rows(corpus, m)])
        weights, made = self._fame[rows] ** 2 + 0.005, []
        for row in self._rng.choice(rows, count, p=weights / weights.sum()).tolist():
            if self._rng.random() < 0.5 and not corpus.store.rows.flags[row] & lemmas.DEFINITION:
                text = descriptions.formula(corpus, printer, row)
            else:
                text = descriptions.misremembered(corpus.store.name(row), self._rng)
            made.append(Description(text, row, ""))
        return made
