"""The word encoder's tokens: a hash of each term, and the field that it stands in."""

import zlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from daps.jit import Array, jit
from daps.words.entries import (
    CONCLUSION,
    CONTEXT,
    FIELD_BITS,
    FIELD_MASK,
    FIELDS,
    MODULE,
    NAME,
    SPACE,
    WHOLE,
    Runs,
)
from daps.words.formulas import RUNS
from daps.words.lexicon import Lexicon
from daps.words.terms import pieces, whole

TOKENS = 40
# The field of a query's terms.
ASKED = FIELDS


def _hash(term: str) -> int:
    return zlib.crc32(term.encode()) + 1


def _padded(rows: Sequence[Iterable[tuple[str, int]]]) -> Array:
    tokens = np.zeros((len(rows), TOKENS), np.int64)
    for row, out in zip(rows, tokens, strict=True):
        found = [_hash(term) << FIELD_BITS | field for term, field in dict.fromkeys(row)][:TOKENS]
        out[: len(found)] = found
    return tokens


def of_queries(queries: Sequence[Sequence[str]]) -> Array:
    return _padded([[(term, ASKED) for term in terms] for terms in queries])


def of_names(names: Sequence[str]) -> Array:
    """For declarations that are known by name alone, as those of a blueprint are."""

    def spelled(name: str) -> Iterator[tuple[str, int]]:
        space, _, last = name.rpartition(".")
        yield from ((term, NAME) for term in pieces(last))
        yield from ((term, SPACE) for term in pieces(space))
        yield whole(last), WHOLE

    return _padded([spelled(name) for name in names])


@jit
def _place(runs: Runs, members: Array, hashes: Array, out: Array) -> None:
    for place, row in enumerate(members):
        count = 0
        for at in range(runs.start[row], runs.stop[row]):
            field = runs.entries[at] & FIELD_MASK
            if count < TOKENS and (field <= WHOLE or field in (CONCLUSION, CONTEXT, MODULE)):
                out[place, count] = hashes[runs.entries[at] >> FIELD_BITS] << FIELD_BITS | field
                count += 1


class RowReader:
    """A declaration's tokens leave out its docstring, since most have none."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon, self._hashes = lexicon, np.zeros(RUNS, np.int64)

    def __call__(self, members: Array) -> Array:
        runs, numbers, hashes = self._lexicon.runs, self._lexicon.numbers, self._hashes
        if len(hashes) < len(self._lexicon):
            more = np.fromiter(map(_hash, list(numbers)[len(hashes) - RUNS :]), np.int64)
            self._hashes = hashes = np.concatenate([hashes, more])
        tokens = np.zeros((len(members), TOKENS), np.int64)
        _place(runs, members, hashes, tokens)
        return tokens
