"""Recall@32 of the nodes that a blueprint's node uses, by DAPS and by rivals on the same goals."""

import argparse
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import bm25s
import numpy as np
from daps.blueprint.corpus import load
from daps.blueprint.edges import reduced_edges
from daps.blueprint.nodes import Blueprint, Node
from daps.blueprint.rankers import NodeRanker, Ranking, StatementRanker
from daps.blueprint.wording import informal_text, vector_of
from daps.evaluate.answers import COUNT, Answer
from daps.evaluate.blueprint_splits import node_split, project_split, restricted
from daps.evaluate.corpus import SPLITS
from daps.evaluate.metrics import Trial, summarise
from daps.jit import Array
from daps.rank.model import DEFAULT_MODEL, Model, Network
from daps.words.sentences import SentenceEncoder
from daps.words.terms import terms_of

# In a smaller project, 32 nodes are too large a share for their choice to matter much.
LARGE = 150
SHOWN = ("recall@10", "recall@32", "interval", "daps_lead", "daps_lead_interval", "calibration")


class Goal(NamedTuple):
    project: int
    node: Node
    row: int


Answers = dict[str, Answer]
Labels = Callable[[Goal], Collection[str]]


class Remembering:
    """Every ranker here reads the same texts."""

    def __init__(self) -> None:
        self.encoder = SentenceEncoder()
        self.vectors: dict[tuple[str, int], Array] = {}

    def encode(self, texts: Sequence[str], tokens: int) -> Array:
        for text in texts:
            if (text, tokens) not in self.vectors:
                self.vectors[text, tokens] = self.encoder.encode([text], tokens)[0]
        return np.array([self.vectors[text, tokens] for text in texts])


def _without_edges(blueprint: Blueprint) -> Blueprint:
    nodes = tuple(replace(node, statement_uses=(), proof_uses=()) for node in blueprint.nodes)
    return replace(blueprint, nodes=nodes)


class Contest:
    def __init__(
        self, blueprints: list[Blueprint], network: Network, sentences: Remembering
    ) -> None:
        self.blueprints, self.network = blueprints, network
        unlinked = [_without_edges(blueprint) for blueprint in blueprints]
        self.variants = {
            "daps": (blueprints, sentences),
            "daps, no sentence encoder": (blueprints, None),
            "daps, no edges anywhere": (unlinked, sentences),
        }
        self.nodes = [node for blueprint in blueprints for node in blueprint.nodes]
        self.projects = np.repeat(range(len(blueprints)), [len(b.nodes) for b in blueprints])
        # Labels repeat between projects, and a copied project has equal nodes.
        self.names = {id(n): f"{b.name}/{n.label}" for b in blueprints + unlinked for n in b.nodes}
        self.reduced = [set(reduced_edges(blueprint)) for blueprint in blueprints]
        self.terms = [terms_of(informal_text(node)) or ["-"] for node in self.nodes]
        self.bm25 = bm25s.BM25()
        self.bm25.index(self.terms, show_progress=False)
        self.vectors = np.array([vector_of(node, sentences) for node in self.nodes])

    def goals(self, split: str) -> list[Goal]:
        every = map(Goal, self.projects.tolist(), self.nodes, range(len(self.nodes)), strict=False)
        return [
            g
            for g in every
            if g.node.uses and node_split(self.blueprints[g.project], g.node) == split
        ]

    def _answer(self, ranking: Ranking) -> Answer:
        best = ranking[:COUNT]
        return Answer([self.names[id(node)] for node, _ in best], [chance for _, chance in best])

    def _rivals(self, goal: Goal, in_place: bool, known: Sequence[str] = ()) -> Answers:
        rows = np.arange(len(self.nodes))
        scores = {
            "BM25": self.bm25.get_scores(self.terms[goal.row]),
            "untuned encoder": self.vectors @ self.vectors[goal.row],
        }
        allowed = rows != goal.row
        if in_place:
            scores["nearest above"] = np.where(rows < goal.row, rows, -rows)
            allowed &= self.projects == goal.project
        answers = {}
        for name, score in scores.items():
            best = rows[allowed][np.argsort(-score[allowed], kind="stable")[: COUNT + len(known)]]
            nodes = (self.nodes[row] for row in best)
            answers[name] = self._answer([(n, 0.0) for n in nodes if n.label not in known])
        return answers

    def alone(self, goals: list[Goal]) -> list[Answers]:
        answers = [self._rivals(goal, in_place=False) for goal in goals]
        for name, (blueprints, sentences) in self.variants.items():
            ranker = StatementRanker(blueprints, self.network, sentences)
            for (project, node, _), given in zip(goals, answers, strict=True):
                ranking = ranker.rank(node.statement, node.title, hidden=(project, node.label))
                given[name] = self._answer(ranking)
        return answers

    def in_place(self, goals: list[Goal], statement_known: bool) -> list[Answers]:
        known = [goal.node.statement_uses if statement_known else () for goal in goals]
        answers = [self._rivals(g, True, labels) for g, labels in zip(goals, known, strict=True)]
        for name, (blueprints, sentences) in self.variants.items():
            projects = {goal.project for goal in goals}
            rankers = {p: NodeRanker(blueprints[p], self.network, sentences) for p in projects}
            for goal, labels, given in zip(goals, known, answers, strict=True):
                given[name] = self._answer(rankers[goal.project].rank(goal.node, labels))
        return answers

    def report(self, goals: list[Goal], answers: list[Answers], labels: Labels) -> dict[str, Any]:
        groups: dict[str, list[Trial]] = {}
        for goal, given in zip(goals, answers, strict=True):
            blueprint = self.blueprints[goal.project]
            if not (used := {f"{blueprint.name}/{label}": 0 for label in labels(goal)}):
                continue
            trial = Trial(blueprint.name, goal.node.label, None, used, set(), set(), given)
            is_unseen = project_split(blueprint.name) != "train"
            groups.setdefault("unseen projects" if is_unseen else "random nodes", []).append(trial)
            if is_unseen and len(blueprint.nodes) >= LARGE:
                groups.setdefault(f"unseen projects of {LARGE} nodes or more", []).append(trial)
        return {name: _figures(trials) for name, trials in sorted(groups.items())}

    def run(self, split: str) -> dict[str, Any]:
        def reduced(goal: Goal) -> list[str]:
            node = goal.node
            return [used for used in node.uses if (node.label, used) in self.reduced[goal.project]]

        def further(goal: Goal) -> set[str]:
            return set(goal.node.proof_uses) - set(goal.node.statement_uses)

        goals = self.goals(split)
        begun = [goal for goal in goals if goal.node.statement_uses and further(goal)]
        settings = {"statement alone": self.alone(goals), "in place": self.in_place(goals, False)}
        labellings: dict[str, Labels] = {"all": lambda goal: goal.node.uses, "reduced": reduced}
        figures = {
            f"{setting}, {name} edges": self.report(goals, answers, labels)
            for setting, answers in settings.items()
            for name, labels in labellings.items()
        }
        last = self.report(begun, self.in_place(begun, True), further)
        return figures | {"in place, the proof's edges given the statement's": last}


def _figures(trials: list[Trial]) -> dict[str, Any]:
    figures: dict[str, Any] = {"goals": len(trials), "projects": len({t.module for t in trials})}
    for selector in trials[0].answers:
        summary = summarise(trials, selector)
        figures[selector] = {name: summary[name] for name in SHOWN if name in summary}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--split", choices=SPLITS[:2], default="held-out")
    options = parser.parse_args()
    if not (network := Model.load(options.model).network("nodes")):
        parser.error(f"{options.model} was not trained on blueprints")
    blueprints = restricted(load(options.projects), SPLITS[SPLITS.index(options.split) :])
    figures = Contest(blueprints, network, Remembering()).run(options.split)
    sizes = {"projects": len(blueprints), "nodes": sum(len(b.nodes) for b in blueprints)}
    print(json.dumps(sizes | figures, indent=1))


if __name__ == "__main__":
    main()
