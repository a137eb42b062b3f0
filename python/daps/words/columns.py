"""The numbers by which the networks rank a search's candidates."""

import re
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from daps.jit import Array
from daps.library import lemmas
from daps.library.store import Store
from daps.library.view import View
from daps.rank.codes import NO_COSINE
from daps.words.entries import (
    CONCLUSION,
    CONTEXT,
    DOC,
    FORMULA,
    LEAD,
    MODULE,
    NAME,
    SPACE,
    TITLE,
    WHOLE,
)
from daps.words.matching import Comparison
from daps.words.query import Query
from daps.words.sight import Sight

CANDIDATES = 256
_NAMED, _STATED, _PROSE = [NAME, SPACE, WHOLE], [CONCLUSION, CONTEXT], [TITLE, LEAD, DOC]
# The sets of fields whose share of the query is measured.
_UNIONS = [
    *([field] for field in range(FORMULA)),
    _NAMED,
    _PROSE,
    _NAMED + _STATED,
    [*_NAMED, TITLE, LEAD],
    [*_NAMED, *_STATED, TITLE, LEAD],
    list(range(FORMULA)),
]
BY_NAME, BY_DOCSTRING, BY_STATEMENT = (
    1 + _UNIONS.index(u) for u in (_NAMED, _PROSE, _NAMED + _STATED)
)
COLUMNS = 113
_BY_FORMULA = COLUMNS - 10
_LONGEST_NAME = 100
_TELLING_SHARE = 0.3
_NOT_SPELLED = re.compile(r"[\W_]")


class Found(NamedTuple):
    """What the sources say of every row."""

    shares: Array
    # The share of the query's formulas.
    formula: Array
    # For a definition, how much the best matches mention it.
    feedback: Array
    word_cosines: Array
    # None without the sentence encoder.
    sentence_cosines: Array | None


def _against_query(query: Query, comparison: Comparison) -> list[Array]:
    rarities = query.rarities
    total = rarities.sum() + 1e-6
    best = [comparison.words[:, :, fields].max(2) for fields in _UNIONS]
    # People open with the main noun, as in "a group in which…".
    early = rarities / (1 + np.arange(len(rarities), dtype=np.float32) / 2)
    exact = [(best[place] == 1) @ rarities / total for place in (BY_NAME - 1, -1)]
    return [
        *(found @ rarities / total for found in best),
        *exact,
        *(best[place] @ early / (early.sum() + 1e-6) for place in (NAME, BY_NAME - 1, LEAD, -1)),
        *(best[place] @ rarities / 30 for place in (NAME, LEAD, -1)),
        best[-1].sum(1) / max(len(rarities), 1),
        ((1 - best[-1]) * rarities).max(1, initial=0) / 10,
        (best[NAME] * rarities).max(1, initial=0) / 10,
    ]


def _against_fields(query: Query, comparison: Comparison) -> list[Array]:
    count, matched, mass, matched_mass, in_order, adjacent = comparison.fields.transpose(2, 1, 0)
    pairs = max(len(query.rarities) - 1, 1)
    return [
        *(matched_mass / (mass + 0.1))[:FORMULA],
        *(matched / (count + 0.1))[[NAME, SPACE, LEAD, CONCLUSION]],
        *np.log1p(mass - matched_mass)[[NAME, SPACE, LEAD, CONCLUSION, CONTEXT]] / 3,
        *np.log1p(count)[[NAME, SPACE, TITLE, LEAD, DOC, CONCLUSION, CONTEXT, MODULE]] / 2,
        *np.log1p(matched)[[LEAD, DOC]],
        *np.log1p(in_order)[[NAME, TITLE, LEAD, DOC, CONCLUSION]],
        *np.log1p(adjacent)[[NAME, LEAD, CONCLUSION]],
        *(in_order / pairs)[[NAME, LEAD]].clip(max=1),
    ]


def _against_formula(comparison: Comparison) -> list[Array]:
    count, _, mass, matched_mass = comparison.fields[:, FORMULA, :4].T
    return [matched_mass / (mass + 1), np.log1p(matched_mass) / 2, np.log1p(count) / 2]


def _against_names(text: str, names: list[str]) -> list[Array]:
    """How like a name the whole query is, and whether it cites the name."""
    lasts = [name.rpartition(".")[2] for name in names]
    text = text.strip(" \n`")
    cited = set(re.findall(r"[\w.']+\w'?", text))

    asked = _squashed(text) if len(text) <= _LONGEST_NAME else ""
    of_name, of_last = (
        process.cdist([asked], [*map(_squashed, some)], scorer=fuzz.ratio)[0] / 100 * bool(asked)
        for some in (names, lasts)
    )
    return [
        of_name**4,
        of_last**4,
        of_name == 1,
        of_last == 1,
        np.array([name == text for name in names]),
        np.array([name in cited for name in names]),
        np.array([last in cited for last in lasts]),
        np.array([last[:1].isupper() for last in lasts]),
        np.array([last.endswith("'") for last in lasts]),
        np.array([last.startswith(("inst", "to")) for last in lasts]),
        np.array([name.count(".") for name in names]) / 2,
    ]


def _squashed(text: str) -> str:
    return _NOT_SPELLED.sub("", text.lower())


def _standing(store: Store, sight: Sight, members: Array, names: list[str]) -> list[Array]:
    rows, flags = store.rows, store.rows.flags[members]
    kinds = (lemmas.DEFINITION, lemmas.INSTANCE, lemmas.SIMP, lemmas.LOGIC, lemmas.WRITTEN)
    return [
        *(flags & kind > 0 for kind in kinds),
        np.log1p(sight.users(members)) / 4,
        np.log1p(sight.staters(members)) / 4,
        np.log1p(sight.namespace_sizes(names)) / 3,
        np.log1p(store.commands[members]) / 3 + (rows.shard[members] == 0),
        np.array([name.startswith("Std.") for name in names]),
        # Fields, constructors and what attributes make follow another row of their command.
        (store.commands[members] == store.commands[members - 1])
        & (rows.shard[members] == rows.shard[members - 1])
        & (rows.shard[members] > 0),
        np.log1p(rows.size[members]) / 3,
        np.log1p(rows.uses_start[members + 1] - rows.uses_start[members]) / 2,
    ]


def _cosines(cosines: Array | None, members: Array) -> list[Array]:
    own = np.full(len(members), NO_COSINE) if cosines is None else cosines[members]
    has = own > NO_COSINE
    top = np.sort(own)[-10:] if len(own) else own
    best = max(top.max(initial=0), 0)
    return [
        has,
        2 * has * own,
        has * np.exp(12 * (own - best)),
        np.full(len(own), best),
        np.full(len(own), top.clip(min=0).sum() / 10),
    ]


def describe(
    view: View,
    sight: Sight,
    query: Query,
    found: Found,
    comparison: Comparison,
    formula: Comparison,
    members: Array,
) -> Array:
    """A row for each candidate. The first column is 1, to tell it from padding."""
    store, ones = view.store, np.ones(len(members), np.float32)
    names = [lemmas.user_name(store.name(row)) for row in members.tolist()]
    of_query = (
        np.log1p(len(query.rarities)) / 2,
        np.log1p(query.rarities.sum()) / 3,
        query.unknown_share,
        len(query.text.split()) == 1,
    )
    columns = [
        ones,
        *_against_query(query, comparison),
        *_against_fields(query, comparison),
        *_against_names(query.text, names),
        *_standing(store, sight, members, names),
        *_cosines(found.word_cosines, members),
        *_cosines(found.sentence_cosines, members),
        *found.shares[members].T,
        found.formula[members],
        *_against_formula(formula),
        np.log1p(found.feedback[members]),
        np.log1p(found.feedback[members] ** 2 / (5 + sight.users(members)) * 10),
        *(value * ones for value in of_query),
    ]
    return np.array(columns, np.float32).T


def padded(described: Array) -> Array:
    return np.pad(described, ((0, CANDIDATES - len(described)), (0, 0)))


def reason(described: Array) -> str:
    """A few words on why a candidate with these columns is shown."""
    by_name, by_docstring, by_statement = described[[BY_NAME, BY_DOCSTRING, BY_STATEMENT]]
    if described[_BY_FORMULA] > 0.5:
        return "its statement has the formula"
    if max(by_name, by_docstring, by_statement) < _TELLING_SHARE:
        return (
            "used by theorems like this" if described[COLUMNS + 1 :].any() else "close in meaning"
        )
    if by_name >= 0.8 * max(by_docstring, by_statement):
        return "its name has the words"
    return f"its {'docstring' if by_docstring >= by_statement else 'statement'} has the words"
