"""Turns lemmas and goals into an encoder's tokens: a row of whole numbers each."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from daps.jit import Array, jit
from daps.library import features
from daps.library.features import BINDING, HYPOTHESIS, LEFT, RIGHT, kind_of
from daps.library.postings import Rows
from daps.library.store import Store
from daps.rank.text import Printer

# How many features of the conclusion, of the context and of the name are read.
TOKEN_GROUPS = (40, 24, 12)


class Reader(Protocol):
    def lemmas(self, members: Array) -> Array: ...

    def goals(self, trees: Sequence[Array]) -> Array: ...


@jit
def _place_features(found: Array, out: Array) -> None:
    stops = np.cumsum(np.array(TOKEN_GROUPS))
    places = stops - np.array(TOKEN_GROUPS)
    for feature in found:
        kind = kind_of(feature)
        if kind < features.SHAPE or kind == features.NAME:
            in_context = feature & (HYPOTHESIS | BINDING) and not feature & (LEFT | RIGHT)
            group = 2 if kind == features.NAME else 1 if in_context else 0
            if places[group] < stops[group]:
                out[places[group]] = feature
                places[group] += 1


@jit
def _place_lemmas(rows: Rows, members: Array, out: Array) -> None:
    for at, row in enumerate(members):
        found = rows.features[rows.features_start[row] : rows.features_start[row + 1]]
        _place_features(found, out[at])


class StructureReader:
    """The tokens are the index's own features, padded with zeros."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def lemmas(self, members: Array) -> Array:
        tokens = np.zeros((len(members), sum(TOKEN_GROUPS)), np.int64)
        _place_lemmas(self._store.rows, members, tokens)
        return tokens

    def goals(self, trees: Sequence[Array]) -> Array:
        tokens = np.zeros((len(trees), sum(TOKEN_GROUPS)), np.int64)
        found = np.empty(features.MAX_FEATURES, np.uint32)
        for tree, out in zip(trees, tokens, strict=True):
            _place_features(found[: features.statement_features(tree, found)], out)
        return tokens


class TextReader:
    """The tokens are a Hugging Face tokenizer's, padded with -1."""

    def __init__(self, store: Store, tokenizer_json: str) -> None:
        from tokenizers import Tokenizer

        self._printer, self._tokenizer = Printer(store), Tokenizer.from_str(tokenizer_json)

    def _tokens(self, texts: list[str]) -> Array:
        encoded = [one.ids for one in self._tokenizer.encode_batch_fast(texts)]
        tokens = np.full((len(texts), max(map(len, encoded))), -1, np.int64)
        for ids, out in zip(encoded, tokens, strict=True):
            out[: len(ids)] = ids
        return tokens

    def lemmas(self, members: Array) -> Array:
        return self._tokens([self._printer.lemma(row) for row in members.tolist()])

    def goals(self, trees: Sequence[Array]) -> Array:
        return self._tokens([self._printer.statement(tree) for tree in trees])


def reader_for(store: Store, tokenizer_json: str | None) -> Reader:
    return TextReader(store, tokenizer_json) if tokenizer_json else StructureReader(store)
