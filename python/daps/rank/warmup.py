"""Runs every compiled loop once, so that no user's query waits for the compiler."""

import numpy as np

from daps.library import terms
from daps.library.lemmas import Record, to_columns
from daps.library.store import Store
from daps.library.view import Header, Imported, View
from daps.rank.ranker import Ranker


def warm_up(ranker: Ranker) -> None:
    statement = bytes([terms.PREDICATE, 0, 0, 0, 1, terms.CLOSE])
    store = Store()
    added = store.add_lemmas(to_columns([Record("lemma", bytes(8), 0, statement, b"", "")]))
    view = View(store)
    view.show(Imported(store, Header("", False, []), {}), np.array(added))
    ranker.rank(view, statement, hint="lemma", caller="simp").page(0, 2)
