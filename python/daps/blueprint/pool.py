"""The nodes that can be suggested, a row each, and their graph as one query may see it."""

from collections.abc import Sequence

import numpy as np

from daps.blueprint.bags import BagIndex
from daps.blueprint.edges import edges
from daps.blueprint.nodes import Blueprint, Node
from daps.blueprint.wording import Wording
from daps.jit import Array

# Projects stand this far apart in one long document, beyond the reach of any nearness.
_GAP = 64
_FADING = [np.exp(-np.arange(_GAP - 1) / reach) / reach for reach in (2, 12)]
SPREADS = 11 + 2 * len(_FADING)
TRAITS = 7


def _numbered(keys: Sequence[object]) -> Array:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _traits(node: Node) -> list[float]:
    kind = node.kind.lower()
    kinds = [node.is_definition, kind.startswith("lem"), kind.startswith("th")]
    lengths = [np.log1p(len(text) / 50) for text in (node.statement, node.proof)]
    return [*kinds, node.is_formal, node.status.in_mathlib, *lengths]


class Pool:
    """`wordings` are those of all the blueprints' nodes, in order."""

    def __init__(self, blueprints: Sequence[Blueprint], wordings: Sequence[Wording]) -> None:
        owned = [(p, node) for p, blueprint in enumerate(blueprints) for node in blueprint.nodes]
        self.nodes, self.wordings = [node for _, node in owned], wordings
        self.projects = np.array([project for project, _ in owned], np.int64)
        self.row_of = {
            (project, label): row
            for row, (project, node) in enumerate(owned)
            for label in (*node.aliases, node.label)
        }
        pairs = [
            (self.row_of[project, user], self.row_of[project, used])
            for project, blueprint in enumerate(blueprints)
            for user, used in edges(blueprint)
        ]
        self.edges = np.array(pairs, np.int64).reshape(-1, 2)
        self.sections = _numbered([(p, node.file, node.sections) for p, node in owned])
        self.chapters = _numbered([(p, node.sections[:1]) for p, node in owned])
        self.traits = np.array([_traits(node) for node in self.nodes]).reshape(-1, TRAITS)
        self.vectors = np.array([w.vector for w in wordings if w.vector is not None])
        self._indexes: dict[str, BagIndex] = {}

    def index(self, bag: str) -> BagIndex:
        if bag not in self._indexes:
            self._indexes[bag] = BagIndex([w.bags[bag] for w in self.wordings], self.projects)
        return self._indexes[bag]

    def used_by(self, row: int) -> Array:
        used: Array = self.edges[self.edges[:, 0] == row, 1]
        return used


class Graph:
    """Nothing here shows the `hidden` node: not its edges, nor a gap where it stands."""

    def __init__(self, pool: Pool, hidden: int | None, edges: Array) -> None:
        self._pool, self._size = pool, len(pool.nodes)
        self.shown = np.arange(self._size) != hidden
        self.users, self.used = edges[self.shown[edges].all(1)].T.copy()
        self.in_degree = np.bincount(self.used, minlength=self._size)
        self.out_degree = np.bincount(self.users, minlength=self._size)
        self._places = self.shown.cumsum() + _GAP * pool.projects

    def _down(self, weights: Array) -> Array:
        return np.bincount(self.used, weights[self.users], self._size)

    def _up(self, weights: Array) -> Array:
        return np.bincount(self.users, weights[self.used], self._size)

    def total(self, groups: Array, weights: Array) -> Array:
        """For each node, the weight of its group."""
        return np.bincount(groups, weights * self.shown)[groups]

    def spread(self, weights: Array) -> Array:
        """
        The weight that reaches each node in each of `SPREADS` ways: its own, from its users, from
        what it uses, from its project, from all below it, by longer paths, from its section and
        chapter, and from the nodes just below and just above it.
        """
        pool = self._pool
        used, users = self._down(weights), self._up(weights)
        alike = self._up(used / (1 + self.in_degree))
        line = np.bincount(self._places, weights)
        near = [
            np.convolve(line[::way], np.append(0, fading))[: len(line)][::way][self._places]
            for fading in _FADING
            for way in (-1, 1)
        ]
        project = self.total(pool.projects, weights)
        project_end = np.searchsorted(pool.projects, pool.projects, "right") - 1
        running = weights.cumsum()
        later = (running[project_end] - running).clip(0)
        paths = [self._down(used), self._down(users), alike, self._down(alike)]
        groups = [self.total(pool.sections, weights), self.total(pool.chapters, weights)]
        return np.array([weights, used, users, project, later, *paths, *groups, *near])
