"""The real lemmas whose names are most like an invented one."""

import re

import numpy as np
from rapidfuzz import fuzz, process

from daps.library.lemmas import user_name
from daps.library.view import LOGIC, View

_SHORTLIST = 200


def _pieces(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|\d+", name)).lower()


def nearest_names(view: View, invented: str, count: int) -> list[str]:
    """Models drop or change a namespace, reorder a name's pieces, and remember old names."""
    names = view.store.names_of(np.flatnonzero(view.seen.state >= LOGIC))
    last = invented.rpartition(".")[2]
    endings = [name.rpartition(".")[2] for name in names]
    shortlist = {
        index
        for asked, choices in ((invented, names), (last, endings))
        for _, _, index in process.extract(asked, choices, scorer=fuzz.ratio, limit=_SHORTLIST)
    }

    def likeness(index: int) -> float:
        name = user_name(names[index])
        by_pieces = fuzz.token_sort_ratio(_pieces(invented), _pieces(name))
        return fuzz.ratio(invented, name) + fuzz.ratio(last, endings[index]) + by_pieces

    return [names[index] for index in sorted(sorted(shortlist), key=likeness, reverse=True)[:count]]
