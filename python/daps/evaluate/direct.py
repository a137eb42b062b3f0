"""The labels of the DAPS paper: all direct dependencies, definitions and instances included."""

from collections.abc import Iterator

import numpy as np

from daps.evaluate.corpus import Corpus, Goal
from daps.jit import Array
from daps.library import lemmas
from daps.rank.dependencies import dependencies_of, rows_by_name

_COMMONEST = 100
_MAX_LABELS = 32


class DirectLabels:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        store = corpus.store
        self._stated: dict[int, Array] = {}
        for outline in corpus.outlines.values():
            columns, _ = corpus.shards.columns([outline.key], ["stated", "stated_count"])
            numbers = store.names.number(columns["stated"]).astype(np.int64)
            starts = lemmas.starts_of(columns["stated_count"])
            for at in np.flatnonzero(columns["stated_count"]).tolist():
                row = store.shard_rows[outline.key][at]
                self._stated[row] = numbers[starts[at] : starts[at + 1]]
        written = np.concatenate([corpus.written(module) for module in corpus.outlines])
        every = np.concatenate([np.zeros(0, np.int64), *map(self._all, written.tolist())])
        counts = np.bincount(every, minlength=store.names.count + 1)
        # Those that tie for the last place are kept, so the order of the rows does not matter.
        self._is_common = counts > np.sort(counts)[::-1][: _COMMONEST + 1][-1]

    def stated(self, row: int) -> Array:
        """The name numbers of the constants in a theorem's statement."""
        return self._stated.get(row, np.zeros(0, np.int64))

    def _all(self, row: int) -> Array:
        in_proof = dependencies_of(self.corpus.store.rows, np.array([row])).premises
        return np.union1d(in_proof, self.stated(row))

    def goals(self, module: str, rows: Array) -> Iterator[Goal]:
        """Like `Corpus.goals`. Too many labels are cut: theorems first, then in order of hash."""
        corpus, table = self.corpus, self.corpus.store.rows
        for goal in corpus.statements(module, rows):
            numbers = self._all(goal.row)
            labels = rows_by_name(corpus.view)[numbers[~self._is_common[numbers]]]
            labels = labels[labels >= 0]
            order = np.lexsort((table.name_hash[labels], table.flags[labels] & lemmas.DEFINITION))
            if len(labels):
                yield goal._replace(labels=labels[order[:_MAX_LABELS]])
