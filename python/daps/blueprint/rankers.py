"""Ranks the nodes that a node's proof will likely need."""

from collections.abc import Sequence

import networkx

from daps.blueprint.evidence import Query, gather
from daps.blueprint.nodes import Blueprint, Node
from daps.blueprint.pool import Pool
from daps.blueprint.wording import Sentences, wording_of
from daps.rank.model import Network
from daps.words.ranked import Ranked

Ranking = list[tuple[Node, float]]


class _Ranker:
    def __init__(
        self, blueprints: Sequence[Blueprint], network: Network, sentences: Sentences | None
    ) -> None:
        wordings = [wording_of(node, sentences) for b in blueprints for node in b.nodes]
        self._pool = Pool(blueprints, wordings)
        self._network, self._sentences = network, sentences

    def _rank(self, query: Query) -> Ranking:
        ranked = Ranked.by(self._network, *gather(self._pool, query))
        nodes = (self._pool.nodes[row] for row in ranked.rows)
        return list(zip(nodes, ranked.chances.tolist(), strict=True))


class NodeRanker(_Ranker):
    """For the nodes of one blueprint, from all that it says of them."""

    def __init__(self, blueprint: Blueprint, network: Network, sentences: Sentences | None) -> None:
        super().__init__([blueprint], network, sentences)
        self._users: networkx.DiGraph[int] = networkx.DiGraph(self._pool.edges[:, ::-1].tolist())
        self._users.add_nodes_from(range(len(blueprint.nodes)))

    def rank(self, node: Node, known: Sequence[str] | None = None) -> Ranking:
        """
        The best further nodes for `node` to use, with their probabilities. None depends on it.
        To measure, give the labels that it is `known` to use: all its other edges are then hidden.
        """
        pool = self._pool
        row = pool.row_of[0, node.label]
        barred = tuple(networkx.descendants(self._users, row)) if known is None else ()
        used = tuple(pool.row_of[0, label] for label in (node.uses if known is None else known))
        return self._rank(Query(pool.wordings[row], row, True, used, barred))


class StatementRanker(_Ranker):
    """For an informal statement alone, among the nodes of any number of blueprints."""

    def rank(
        self, statement: str, title: str = "", hidden: tuple[int, str] | None = None
    ) -> Ranking:
        """To measure, give the blueprint's number and the label of a node to be `hidden`."""
        if not self._pool.nodes:
            return []
        wording = wording_of(Node("", title=title, statement=statement), self._sentences)
        return self._rank(Query(wording, self._pool.row_of[hidden] if hidden else None))
