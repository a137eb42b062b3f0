"""Runs every compiled loop once, so that no user's query waits for the compiler."""

import numpy as np

from daps.library import terms
from daps.library.lemmas import Record, to_columns
from daps.library.store import Store
from daps.library.view import Header, Imported, View
from daps.rank.dense import DenseIndex
from daps.rank.dependencies import rank_dependencies
from daps.rank.engines import CpuEngine
from daps.rank.ranker import Ranker, goal_tree
from daps.rank.siblings import siblings, traits

_STATEMENT = bytes([terms.PREDICATE, 0, 0, 0, 1, terms.CLOSE])


def smallest_view() -> View:
    """Of a file with one lemma and no imports."""
    store = Store()
    added = store.add_lemmas(to_columns([Record("lemma", bytes(8), 0, _STATEMENT, bytes(8), "")]))
    view = View(store)
    view.show(Imported(store, Header("", False, []), {}), np.array(added))
    return view


def warm_up(ranker: Ranker) -> None:
    model, view = ranker.model, smallest_view()
    dense = DenseIndex(model, view.store, None, CpuEngine(model)) if model.encoder_shape else None
    ranking = ranker.rank(view, goal_tree(_STATEMENT), dense, caller="simp")
    ranking.page(0, 2)
    traits(ranking, 0, 2)
    siblings(ranking, 1)
    rank_dependencies(ranker, ranking, np.zeros(0, np.int64))
