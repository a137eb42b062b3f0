"""Ranks the same goals by each part of DAPS alone, by rivals and by other models."""

import argparse
import copy
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
import torch
from daps import Client
from daps.evaluate.answers import COUNT, Answer, Offline
from daps.evaluate.benchmark import trial_of
from daps.evaluate.corpus import Corpus
from daps.evaluate.datasets import ProjectDataset
from daps.evaluate.metrics import summarise
from daps.jit import Array
from daps.library.view import EXAMPLE, HIDDEN, PREMISE, View, states_of
from daps.model.encoders import new_encoder
from daps.model.export import to_onnx
from daps.rank.dense import DenseIndex
from daps.rank.evidence import NOTHING_FOUND
from daps.rank.model import DEFAULT_MODEL, Model
from daps.rank.neighbourhoods import CENTRES
from daps.rank.preparation import neighbourhood_scores
from daps.rank.ranker import Ranking
from daps.rank.sources import gather
from daps.rank.text import Printer
from matplotlib.figure import Figure

WORD = re.compile(r"[A-Z]+[a-z0-9]*|[^\W_A-Z]+|[^\w\s().;:]")
PLOTTED = ("daps", "daps: encoder alone", "+ similar proofs", "statement similarity", "BM25")
Rankings = Iterator[tuple[str, Array]]


class Bm25:
    """Its word statistics are those of the whole corpus, which can only help it."""

    def __init__(self, corpus: Corpus) -> None:
        self.printer, self.index = Printer(corpus.store), bm25s.BM25()
        self.rows = np.flatnonzero(states_of(corpus.store.rows.flags, True) == PREMISE)
        texts = [self.words(self.printer.lemma(row)) for row in self.rows.tolist()]
        self.index.index(texts, show_progress=False)

    @staticmethod
    def words(text: str) -> list[str]:
        return [word.lower() for word in WORD.findall(text)]

    def rank(self, view: View, tree: Array) -> Array:
        scores = self.index.get_scores(sorted(set(self.words(self.printer.statement(tree)))))
        scores[view.seen.state[self.rows] != PREMISE] = -1
        top = np.argpartition(-scores, COUNT)[:COUNT]
        best: Array = self.rows[top[np.argsort(-scores[top])]]
        return best


def untuned(name: str, corpus: Corpus) -> DenseIndex | None:
    encoder, shape, tokenizer = new_encoder(name)
    exported = to_onnx(encoder, torch.ones(3, 9, dtype=torch.long), varying_axes=2)
    files = {"encoder.onnx": exported, "tokenizer.json": (tokenizer or "").encode()}
    return corpus.dense_index(Model(name, shape, {}, files))


def best(ranking: Ranking) -> Array:
    rows: Array = ranking.candidates[ranking.order]
    return rows


def with_neighbourhood(daps: Offline, view: View, tree: Array) -> Array:
    """The encoder's own best, in the order of the neighbourhood encoder."""
    assert daps.dense and daps.ranker.neighbourhood
    vector, hits = daps.dense.search(view, tree)
    centres = hits.rows[:CENTRES]
    evidence = gather(view, tree, None)
    scores = neighbourhood_scores(daps.ranker.neighbourhood, evidence, centres, daps.dense, vector)
    return centres[np.argsort(-scores[: len(centres)])]


def sparse_parts(view: View, tree: Array) -> Rankings:
    evidence = gather(view, tree, None)
    yield "all sparse sources", evidence.fuse(COUNT * 8).rows
    sources = evidence.sources
    evidence.sources = NOTHING_FOUND._replace(similar=sources.similar)
    yield "statement similarity", evidence.fuse(COUNT).rows
    evidence.sources = evidence.sources._replace(
        votes_8=sources.votes_8, votes_64=sources.votes_64, votes_all=sources.votes_all
    )
    yield "+ similar proofs", evidence.fuse(COUNT * 8).rows


def model_parts(name: str, daps: Offline, view: View, tree: Array) -> Rankings:
    yield name, best(daps.ranker.rank(view, tree, daps.dense))
    if daps.dense:
        yield f"{name}: encoder alone", daps.dense.search(view, tree)[1].rows
    if daps.ranker.neighbourhood:
        yield f"{name}: encoder + neighbourhood", with_neighbourhood(daps, view, tree)


def unmask(leaky: View, view: View) -> None:
    """The same candidates, with every proof in the graph, the goal's own too."""
    imported = copy.copy(view.imported)
    assert imported
    proofs = states_of(view.store.rows.flags, False) >= EXAMPLE
    imported.state = np.where(imported.state == HIDDEN, EXAMPLE * proofs, imported.state)
    leaky.show(imported, view.declared)


def plot(figures: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name in PLOTTED:
        by_uses = figures[name]["by_uses"]
        axes.plot([*by_uses], [*by_uses.values()], "o-", label=name.replace("daps", "DAPS"))
    axes.set(xlabel="visible proofs that use the premise", ylabel="Recall@32", ylim=(0, 100))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", fontsize=8, frameon=False)
    figure.savefig(path, metadata={"Date": None})


def measure(arguments: argparse.Namespace) -> dict[str, Any]:
    dataset = ProjectDataset(Client(arguments.project), arguments.modules)
    corpus, leaky = dataset.corpus, View(dataset.corpus.store)
    names = {"daps": DEFAULT_MODEL} | {Path(name).name: name for name in arguments.model}
    models = {name: Offline(Model.load(folder), corpus) for name, folder in names.items()}
    encoders = {f"{name}, untuned": untuned(name, corpus) for name in arguments.untuned}
    bm25, trials = Bm25(corpus), []
    for module, rows in dataset.theorems(arguments.split, with_imports=arguments.imports).items():
        for goal in corpus.goals(module, rows[:: arguments.every]):
            view, tree = corpus.view, goal.tree
            rankings = [("BM25", bm25.rank(view, tree)), *sparse_parts(view, tree)]
            rankings += [(n, d.search(view, tree)[1].rows) for n, d in encoders.items() if d]
            rankings += [("daps, no vectors", best(models["daps"].ranker.rank(view, tree, None)))]
            unmask(leaky, view)
            for name, model in models.items():
                rankings += model_parts(name, model, view, tree)
                if model.ranker.neighbourhood:
                    rankings += model_parts(f"unmasked {name}", model, leaky, tree)
            answers = {
                name: Answer([*map(corpus.store.name, top[:COUNT])], [0] * len(top[:COUNT]))
                for name, top in rankings
            }
            trials.append(trial_of(corpus, goal, set(), answers))
    return {name: summarise(trials, name) for name in trials[0].answers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("project", help="a built Lake project")
    add("modules", nargs="*", metavar="PREFIX")
    add("--split", default="held-out")
    add("--imports", action="store_true", help="take goals from the imported modules too")
    add("--every", type=int, default=1, metavar="N", help="take every Nth theorem")
    add("--model", action="append", default=[], help="another model to compare with")
    add("--untuned", action="append", default=[], help="a Hugging Face encoder, as it comes")
    add("--plot", type=Path, metavar="SVG", help="recall against how often a premise is used")
    arguments = parser.parse_args()
    figures = measure(arguments)
    if arguments.plot:
        plot(figures, arguments.plot)
    shown = ("goals", "recall@16", "recall@32", "by_uses", "daps_lead", "daps_lead_interval")
    for name, row in figures.items():
        print(json.dumps({"ranking": name} | {key: row.get(key) for key in shown}))


if __name__ == "__main__":
    main()
