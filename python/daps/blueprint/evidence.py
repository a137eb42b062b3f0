"""Chooses a query's candidate nodes, and describes each to the network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daps.blueprint.bags import Overlap
from daps.blueprint.pool import SPREADS, TRAITS, Graph, Pool
from daps.blueprint.wording import Wording, references
from daps.jit import Array

CANDIDATES = 160
# A bag of the query, the nodes' bag that it meets, and the pair's say in which nodes are similar.
_STATEMENT_PAIRS = (
    ("words", "words", 1.0),
    ("symbols", "symbols", 1.0),
    ("phrases", "phrases", 0.5),
    ("words", "defined", 0.2),
    ("words", "names", 0.3),
    ("words", "proof_words", 0.3),
    ("symbols", "proof_symbols", 0.3),
)
_IN_PLACE_PAIRS = (
    ("names", "names", 0.7),
    ("proof_words", "words", 0.3),
    ("proof_words", "names", 0.2),
    ("proof_words", "proof_words", 0.3),
    ("proof_symbols", "symbols", 0.3),
)
_SENTENCE_SAY = 0.7
# Similar nodes are weighted by these powers of their similarity: the closest few, and many.
_SHARPNESS = (8, 2.7)
_PLAIN_COLUMNS, _PAIR_COLUMNS, _PLACE_COLUMNS = 19, 4, 10 + TRAITS + 2 * SPREADS
COLUMNS = (
    _PLAIN_COLUMNS
    + TRAITS
    + _PAIR_COLUMNS * len(_STATEMENT_PAIRS + _IN_PLACE_PAIRS)
    + SPREADS * len(_SHARPNESS)
    + _PLACE_COLUMNS
)


class Query(NamedTuple):
    """Unless it is `in_place`, only the words, symbols and vector of its statement are read."""

    wording: Wording
    # Its own row, if it is in the pool. All of that row's edges are hidden.
    row: int | None = None
    in_place: bool = False
    # The rows that it is known to use, and others that must not be suggested either.
    known: tuple[int, ...] = ()
    barred: tuple[int, ...] = ()


class Evidence(NamedTuple):
    # The candidates.
    rows: Array
    # Padded to `CANDIDATES`. The first column is 1 for a candidate, and 0 for padding.
    columns: Array


def _scaled(weights: Array) -> Array:
    scaled: Array = np.log1p(300 * weights) / 3
    return scaled


def _marks(pool: Pool, rows: Sequence[int] | Array) -> Array:
    marks = np.zeros(len(pool.nodes))
    marks[np.array(rows, np.int64)] = 1
    return marks


def _similar(similarity: Array, graph: Graph, sharpness: float) -> Array:
    weights: Array = (similarity / (similarity.max() + 1e-9)) ** sharpness * graph.shown
    weights /= weights.sum() + 1e-9
    return weights


def _favour(graph: Graph, similarity: Array, spread: Array) -> Array:
    """A rough score, which only has to bring the right nodes among the candidates."""
    own, used, users, project, *_, before, after = spread
    favour: Array = own + used / 2 + users / 8 + (before + after / 2) * (1 + (graph.in_degree == 0))
    favour += project * (0.003 * similarity + 0.0005 * np.log(2 + graph.in_degree))
    favour *= np.sqrt(project)
    return favour


def _place(pool: Pool, graph: Graph, row: int, known: Array) -> tuple[Array, Array]:
    """What only a node in its own document can tell, and how much that favours each node."""
    node, project = pool.nodes[row], int(pool.projects[row])
    cited = [
        graph.shown
        * _marks(pool, [pool.row_of.get((project, label), row) for label in references(text)])
        for text in (node.statement, node.proof)
    ]
    ahead = np.arange(len(pool.nodes)) - row
    distance = np.abs(ahead).clip(1)
    nearby = graph.shown / distance**1.5 / 4
    given = np.maximum.reduce([known, *cited])
    spreads = np.concatenate([graph.spread(nearby), graph.spread(given / (1 + given.sum()))])
    columns = [
        *cited,
        ahead > 0,
        np.log(distance),
        (ahead < 0) / distance,
        (ahead > 0) / distance,
        pool.sections == pool.sections[row],
        pool.chapters == pool.chapters[row],
    ]
    own = [*pool.traits[row], np.log1p(known.sum()), np.log1p(cited[1].sum())]
    favour = given + nearby + spreads[[1, SPREADS + 1]].sum(0) / 2 + 0.002 * (ahead < 0)
    return np.vstack([*columns, np.outer(own, graph.shown), _scaled(spreads)]), favour


def _habits(overlap: Overlap, pool: Pool, graph: Graph, rows: Array) -> list[Array]:
    """Of the nodes that share a term with the query, what share uses the candidate?"""
    if not len(overlap.terms):
        return [np.zeros(len(rows))] * 2
    has = np.zeros((len(pool.nodes), overlap.terms[-1] + 1), np.float32)
    has[overlap.rows, overlap.terms] = 1
    relevant = _marks(pool, rows)[graph.used] > 0
    users, user = np.unique(graph.users[relevant], return_inverse=True)
    uses = np.zeros((len(rows), len(users)), np.float32)
    uses[np.searchsorted(rows, graph.used[relevant]), user] = 1
    both = uses @ has[users]
    cells = pool.projects[overlap.rows] * has.shape[1] + overlap.terms
    holders = np.bincount(cells, minlength=(pool.projects[-1] + 1) * has.shape[1])
    holders = holders.reshape(-1, has.shape[1])[pool.projects[rows]]
    share = (both + has[rows]) / (holders + 1.5)
    return [share.max(1), np.log1p((share**2).sum(1))]


def gather(pool: Pool, query: Query, edges: Array | None = None) -> Evidence:
    """`edges` stand in for the pool's, to imitate a blueprint that has fewer."""
    graph = Graph(pool, query.row, pool.edges if edges is None else edges)
    pairs = _STATEMENT_PAIRS + _IN_PLACE_PAIRS * query.in_place
    overlaps = [
        pool.index(bag).overlap(query.wording.bags[own], query.row) for own, bag, _ in pairs
    ]
    has_vector = query.wording.vector is not None
    meaning = graph.shown * (pool.vectors @ query.wording.vector if has_vector else 0.0)
    similarity = _SENTENCE_SAY * meaning.clip(0) ** 3
    similarity += sum(say * o.cosine for (_, _, say), o in zip(pairs, overlaps, strict=True))
    sharp, soft = (graph.spread(_similar(similarity, graph, power)) for power in _SHARPNESS)

    favour = _favour(graph, similarity, (sharp + soft) / 2)
    known = _marks(pool, query.known)
    if query.in_place:
        assert query.row is not None
        place, favour_of_place = _place(pool, graph, query.row, known)
        favour += favour_of_place
    allowed = np.flatnonzero(graph.shown & (known + _marks(pool, query.barred) == 0))
    rows = np.sort(allowed[np.argsort(-favour[allowed], kind="stable")[:CANDIDATES]])

    orphan = graph.in_degree == 0
    size = graph.total(pool.projects, np.ones(len(pool.nodes)))[rows]
    linked = graph.total(pool.projects, graph.out_degree)[rows] / size
    unused = graph.total(pool.projects, orphan)[rows] / size
    columns = [np.full(len(rows), flag) for flag in (1, query.in_place, has_vector)]
    columns += [np.log(size), np.log1p(linked), unused, orphan[rows], *pool.traits[rows].T]
    columns += [np.log1p(degree[rows]) for degree in (graph.in_degree, graph.out_degree)]
    for values in (meaning, similarity):
        columns += [values[rows], values[rows] / (values.max() + 1e-3)]
    for overlap in overlaps[:3]:
        columns += _habits(overlap, pool, graph, rows)
    columns += [*_scaled(sharp[:, rows]), *_scaled(soft[:, rows])]
    for cosine, covered, introduced, *_ in overlaps:
        relative = cosine[rows] / (cosine.max() + 0.02)
        columns += [relative, *np.sqrt([cosine[rows], covered[rows], introduced[rows]])]
    if query.in_place:
        columns += list(place[:, rows])
    padded = np.zeros((CANDIDATES, COLUMNS), np.float32)
    padded[: len(rows), : len(columns)] = np.transpose(columns)
    return Evidence(rows, padded)
