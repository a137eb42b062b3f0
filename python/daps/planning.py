"""`daps blueprint --suggest`: what a node's proof will need, and where Lean disagrees."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from daps.blueprint.nodes import Blueprint, Node
from daps.blueprint.proofs import disagreements, rows_by_name
from daps.blueprint.rankers import NodeRanker
from daps.blueprint.report import statistics
from daps.client import Client
from daps.errors import DapsError
from daps.evaluate.corpus import Corpus
from daps.jit import Array
from daps.library import lemmas
from daps.progress import OnProgress
from daps.rank.dense import DenseIndex
from daps.rank.lifts import Lifts
from daps.rank.model import Model, users_model
from daps.rank.ranker import Ranker
from daps.words import lifting
from daps.words.searcher import Searcher
from daps.words.sentences import SentenceEncoder

# Below this, most suggested nodes are wrong.
_LIKELY = 0.15


def _chosen(blueprint: Blueprint, wanted: Sequence[str]) -> list[Node]:
    """A node goes by a label or by a Lean name."""
    known = {name: node for node in blueprint.nodes[::-1] for name in node.lean}
    known |= {name: node for node in blueprint.nodes for name in (node.label, *node.aliases)}
    if unknown := [name for name in wanted if name not in known]:
        raise DapsError(f"the blueprint of {blueprint.name} has no node {unknown[0]!r}")
    return list(dict.fromkeys(known[name] for name in wanted))


class _Library:
    """The built project with its imports."""

    def __init__(self, client: Client, blueprint: Blueprint, model: Model) -> None:
        if not client.project.has_lake:
            raise DapsError(f"{blueprint.root} is no Lake project")
        self.corpus = corpus = Corpus.of_project(client)
        self.named = rows_by_name(corpus.store)
        keys = {module: corpus.outlines[module].key for module in client.project.modules()}
        self.own = corpus.store.rows_of(keys.values())
        self._modules = {r: m for m, key in keys.items() for r in corpus.store.shard_rows[key]}
        self._planned = [self.named[x] for n in blueprint.nodes for x in n.lean if x in self.named]
        self._model, self._ranker = model, Ranker(model)

    @cached_property
    def _searcher(self) -> Searcher:
        return self.corpus.searcher(self._model.for_words())

    @cached_property
    def _dense(self) -> DenseIndex | None:
        return self.corpus.dense_index(self._model)

    def _ranked(self, node: Node) -> tuple[Array, Array]:
        corpus, searcher = self.corpus, self._searcher
        rows = [self.named[name] for name in node.lean if name in self.named]
        flags = corpus.store.rows.flags
        for row in (r for r in rows if r in self._modules and not flags[r] & lemmas.DEFINITION):
            goal = next(corpus.statements(self._modules[row], np.array([row])))
            described = lifting.described(searcher, corpus.view, node.claim, node.proof)
            ranking = self._ranker.rank(
                corpus.view, goal.tree, self._dense, Lifts(described=described)
            )
            return ranking.candidates[ranking.order], ranking.probabilities
        view = corpus.view_of_all()
        needed = searcher.needed(searcher.ask(view, f"{node.claim} {node.proof}", False))
        return needed.rows, needed.chances

    def lemmas_for(self, node: Node, count: int) -> Iterator[dict[str, Any]]:
        """From its Lean statement and its past, if it has one, and else from its words alone."""
        rows, scores = self._ranked(node)
        is_library = ~np.isin(rows, self._planned)
        for row, score in zip(rows[is_library][:count], scores[is_library], strict=False):
            yield {"name": lemmas.user_name(self.corpus.store.name(row)), "score": float(score)}


def suggest(
    client: Client, blueprint: Blueprint, wanted: Sequence[str], count: int, on_progress: OnProgress
) -> dict[str, Any]:
    """For the `wanted` nodes. With none: for all that lack a proof, and every disagreement."""
    chosen, model = _chosen(blueprint, wanted), Model.load(users_model())
    lacks, sentences, library = [], None, None
    try:
        sentences = SentenceEncoder()
    except DapsError as error:
        lacks.append(f"nodes are compared without the sentence encoder ({error})")
    try:
        library = _Library(client, blueprint, model)
    except DapsError as error:
        lacks.append(f"there are no library lemmas, and no comparison with Lean ({error})")
    network = model.for_words().network("nodes")
    assert network
    ranker, entries = NodeRanker(blueprint, network, sentences), []
    nodes = chosen or [node for node in blueprint.nodes if node.is_open]
    for done, node in enumerate(nodes):
        on_progress("suggesting", done, len(nodes))
        likely = [(other, score) for other, score in ranker.rank(node)[:count] if score >= _LIKELY]
        needs = list(library.lemmas_for(node, count)) if library and not node.is_definition else []
        entries.append(
            {
                "label": node.label,
                "file": node.file,
                "line": node.line,
                "nodes": [{"label": other.label, "score": score} for other, score in likely],
                "lemmas": needs,
            }
        )
    found, places = [], {node.label: node for node in blueprint.nodes}
    if library:
        built = library.corpus.store, library.named, library.own
        found = [
            {"file": places[one.label].file, "line": places[one.label].line, "message": str(one)}
            | one._asdict()
            for one in disagreements(blueprint, chosen or blueprint.nodes, *built)
        ]
    return statistics([blueprint]) | {
        "suggestions": entries,
        "disagreements": found,
        "lacks": lacks,
    }
