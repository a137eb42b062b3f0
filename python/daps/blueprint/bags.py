"""An inverted index of one bag of terms a node."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from daps.blueprint.wording import Bag
from daps.jit import Array


class Overlap(NamedTuple):
    """What a query shares with each node."""

    cosine: Array
    # The share of the node's terms that the query has, by weight.
    covered: Array
    # The weight of the query's terms that the node is the first of its project to have.
    introduced: Array
    # An entry for each shared term of each node: the term's place in the query, and the node.
    terms: Array
    rows: Array


class BagIndex:
    def __init__(self, bags: Sequence[Bag], projects: Array) -> None:
        self._projects, self._size = projects, len(bags)
        self._numbers = {term: n for n, term in enumerate(dict.fromkeys(chain(*bags)))}
        terms = np.fromiter(map(self._numbers.__getitem__, chain(*bags)), np.int64)
        counts = np.fromiter(chain(*(bag.values() for bag in bags)), np.float64)
        rows = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
        # The last number stands for any term that no node has.
        holders = np.bincount(terms, minlength=len(self._numbers) + 1)
        self._rarity = np.log((len(bags) + 1) / (holders + 0.5))
        weights = (1 + np.log(counts)) * self._rarity[terms]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        order = np.argsort(terms, kind="stable")
        self._rows, self._weights = rows[order], weights[order]
        self._starts = np.append(0, holders.cumsum())

    def overlap(self, bag: Bag, hidden: int | None) -> Overlap:
        numbers = np.array([self._numbers.get(term, len(self._numbers)) for term in bag], np.int64)
        asked = (1 + np.log(list(bag.values()))) * self._rarity[numbers]
        asked /= np.linalg.norm(asked)
        starts = self._starts[numbers]
        sizes = self._starts[numbers + 1] - starts
        terms = np.repeat(np.arange(len(numbers)), sizes)
        entries = np.arange(len(terms)) + (starts - sizes.cumsum() + sizes)[terms]
        if hidden is not None:
            shown = self._rows[entries] != hidden
            terms, entries = terms[shown], entries[shown]
        rows, weights = self._rows[entries], self._weights[entries]
        first = np.diff(terms * self._size + self._projects[rows], prepend=-1) != 0
        return Overlap(
            np.bincount(rows, weights * asked[terms], self._size),
            np.bincount(rows, weights**2, self._size),
            np.bincount(rows[first], asked[terms[first]] ** 2, self._size),
            terms,
            rows,
        )
