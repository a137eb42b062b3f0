"""How declarations match a query's words: roughly for all, and closely for the candidates."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, jit
from daps.words.entries import FIELD_BITS, FIELD_MASK, FIELDS, Runs, Table
from daps.words.query import Spellings

# What a term is worth in each field, to a search of everything, of names, and of docstrings.
ANYWHERE, IN_NAME, IN_DOCSTRING = range(3)
_WORTH = np.array(
    [
        [1.0, 0.8, 1.0, 1.0, 0.9, 0.5, 0.6, 0.45, 0.3, 1.0],
        [1.0, 0.9, 1.0, 0.0, 0.0, 0.0, 0.3, 0.2, 0.1, 0.0],
        [0.5, 0.3, 0.5, 1.2, 1.0, 0.4, 0.0, 0.0, 0.2, 0.0],
    ],
    np.float32,
).T.copy()
# For each field: its terms, those that match, the rarity of both, and the matches that follow
# another: in the query's order, and in any.
COUNT, MATCHED, MASS, MATCHED_MASS, IN_ORDER, ADJACENT = range(6)


class Comparison(NamedTuple):
    # By candidate, word and field: the weight of the best term.
    words: Array
    # By candidate, field and measure.
    fields: Array


@jit
def scan(tables: tuple[Table, Table], spellings: Spellings, rarities: Array, size: int) -> Array:
    """For each row and kind of search, the share of the query that it has, by rarity."""
    shares = np.zeros((size, 3), np.float32)
    best, last_word = np.empty((size, 3), np.float32), np.full(size, -1, np.int8)
    total = rarities.sum()
    for place, term in enumerate(spellings.term):
        word = spellings.word[place]
        worth = _WORTH * np.float32(spellings.weight[place] * rarities[word] / total)
        for entries, start in tables:
            if term + 1 >= len(start):
                continue
            for at in range(start[term], start[term + 1]):
                row, field = entries[at] >> FIELD_BITS, entries[at] & FIELD_MASK
                if row >= size:
                    break
                is_new = last_word[row] != word
                last_word[row] = word
                for kind in range(3):
                    before = np.float32(0) if is_new else best[row, kind]
                    best[row, kind] = max(before, worth[field, kind])
                    # Whole multiples of a power of two add up the same in any order.
                    shares[row, kind] += _rounded(best[row, kind]) - _rounded(before)
    return shares


@jit
def _rounded(share: np.float32) -> np.float32:
    return (share + np.float32(16)) - np.float32(16)


@jit
def compare(
    runs: Runs, members: Array, spellings: Spellings, word_count: int, rarity: Array
) -> Comparison:
    words = np.zeros((len(members), word_count, FIELDS), np.float32)
    fields = np.zeros((len(members), FIELDS, 6), np.float32)
    places = np.full(np.append(spellings.term, 0).max() + 2, -1, np.int32)
    places[spellings.term] = np.arange(len(spellings.term))
    for candidate, row in enumerate(members):
        previous = previous_field = -1
        for at in range(runs.start[row], runs.stop[row]):
            term, field = runs.entries[at] >> FIELD_BITS, runs.entries[at] & FIELD_MASK
            mass, place = rarity[min(term, len(rarity) - 1)], places[min(term, len(places) - 1)]
            fields[candidate, field, COUNT] += 1
            fields[candidate, field, MASS] += mass
            word = spellings.word[place] if place >= 0 else -1
            if word >= 0:
                weight = spellings.weight[place]
                words[candidate, word, field] = max(words[candidate, word, field], weight)
                fields[candidate, field, MATCHED] += np.sqrt(weight)
                fields[candidate, field, MATCHED_MASS] += np.sqrt(weight) * mass
                if previous >= 0 and previous_field == field and word != previous:
                    fields[candidate, field, IN_ORDER] += word == previous + 1
                    fields[candidate, field, ADJACENT] += abs(word - previous) <= 2
            previous, previous_field = word, field
    return Comparison(words, fields)
