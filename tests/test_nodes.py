"""Ranking a blueprint's nodes, on made-up blueprints and a network trained on them."""

import json
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import blueprints as benchmark
import numpy as np
import pytest
import torch
from daps.blueprint.corpus import write_corpus
from daps.blueprint.evidence import CANDIDATES
from daps.blueprint.nodes import Blueprint, Node
from daps.blueprint.rankers import NodeRanker, StatementRanker
from daps.blueprint.wording import references
from daps.errors import DapsError
from daps.evaluate.blueprint_splits import node_split, project_split, restricted
from daps.evaluate.corpus import split_of
from daps.model.export import to_onnx
from daps.model.fitting import Fitter, Team
from daps.model.nodes import nodes_job
from daps.rank.model import Model, Network

TOPICS = 12


class Letters:
    """A sentence encoder that needs no download."""

    def encode(self, texts, tokens):
        counts = [np.bincount([ord(c) % 16 for c in f"{text} "], minlength=16) for text in texts]
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)


def made_up(name, lemmas=36):
    """Each lemma uses the definitions of the two things that it speaks of."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    things = ["".join(random.choice(list("bdfgklmnprtvz"), 7)) for _ in range(TOPICS)]
    nodes = [
        Node(f"def:{n}", kind="definition", statement=rf"A \emph{{{thing}}} is a set $X_{n}$.")
        for n, thing in enumerate(things)
    ]
    for number in range(lemmas):
        a, b = random.choice(TOPICS, 2, replace=False)
        statement = rf"Every {things[a]} is a {things[b]}, so $X_{a} \subset X_{b}$."
        uses = {"statement_uses": (f"def:{a}",), "proof_uses": (f"def:{b}",)}
        nodes.append(Node(f"lem:{number}", kind="lemma", statement=statement, **uses))
    return Blueprint(name, Path(name), tuple(nodes))


PROJECTS = [made_up(f"project{number}") for number in range(12)]
UNSEEN = next(blueprint for blueprint in PROJECTS if project_split(blueprint.name) == "held-out")
GOAL = UNSEEN.nodes[20]


def changed(blueprint, **fields_by_label):
    nodes = (replace(node, **fields_by_label.get(node.label, {})) for node in blueprint.nodes)
    return replace(blueprint, nodes=tuple(nodes))


def labelled(ranking):
    return [(node.label, chance) for node, chance in ranking]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    job, example = nodes_job(PROJECTS, Letters())
    team = Team(0, 1, torch.device("cpu"))
    Fitter(tmp_path_factory.mktemp("nodes"), team, 0, lambda *_: None).fit(job)
    return to_onnx(job.network, example)


@pytest.fixture(scope="module")
def network(exported):
    return Network(exported)


@pytest.mark.parametrize("sentences", [Letters(), None])
def test_a_node_of_an_unseen_project_gets_what_it_uses_first(network, sentences):
    in_place = NodeRanker(UNSEEN, network, sentences).rank(GOAL, known=())
    hidden = PROJECTS.index(UNSEEN), GOAL.label
    alone = StatementRanker(PROJECTS, network, sentences).rank(GOAL.statement, hidden=hidden)
    for ranking in (in_place, alone):
        assert {n for n, _ in ranking[:2]} == {n for n in UNSEEN.nodes if n.label in GOAL.uses}
        assert 0 < ranking[-1][1] < 0.1 < ranking[1][1] < 1


def test_the_hidden_edges_cannot_change_a_ranking(network):
    def rankings(blueprint):
        alone = StatementRanker([blueprint], network, Letters())
        return (
            labelled(alone.rank(GOAL.statement, hidden=(0, GOAL.label))),
            labelled(NodeRanker(blueprint, network, Letters()).rank(blueprint.nodes[20], known=())),
        )

    user = UNSEEN.nodes[30]
    rewired = {
        GOAL.label: {"statement_uses": ("lem:0", "lem:1"), "proof_uses": ()},
        user.label: {"proof_uses": (*user.proof_uses, GOAL.label)},
    }
    assert rankings(changed(UNSEEN, **rewired)) == rankings(UNSEEN)
    others = rankings(changed(UNSEEN, **{user.label: {"proof_uses": ("lem:0",)}}))
    assert all(other != same for other, same in zip(others, rankings(UNSEEN), strict=True))


def test_a_statement_alone_shows_neither_its_place_nor_its_references(network):
    rest = tuple(node for node in UNSEEN.nodes if node is not GOAL)
    moved = replace(UNSEEN, nodes=(replace(GOAL, kind="definition", sections=("Other",)), *rest))

    def ranking(blueprint, extra=""):
        ranker = StatementRanker([blueprint], network, None)
        return dict(labelled(ranker.rank(GOAL.statement + extra, hidden=(0, GOAL.label))))

    assert ranking(moved) == pytest.approx(ranking(UNSEEN), abs=1e-5)
    assert ranking(UNSEEN, r"\Cref{def:1, def:2}\hyperref[lem:3]") == ranking(UNSEEN)


def test_nothing_is_suggested_that_is_used_already_or_would_make_a_cycle(network):
    chain = {"lem:0": {"proof_uses": (GOAL.label,)}, "lem:1": {"proof_uses": ("lem:0",)}}
    ranking = NodeRanker(changed(UNSEEN, **chain), network, None).rank(GOAL)
    left_out = {node.label for node in UNSEEN.nodes} - {node.label for node, _ in ranking}
    assert left_out == {GOAL.label, *GOAL.uses, "lem:0", "lem:1"}


def test_a_node_that_the_proof_cites_is_a_candidate_however_far_away(network):
    large = made_up("large", 3 * CANDIDATES)

    def suggested(proof):
        blueprint = changed(large, **{"lem:0": {"proof": proof}})
        return dict(labelled(NodeRanker(blueprint, network, None).rank(blueprint.nodes[TOPICS])))

    far = next(node.label for node in large.nodes[::-1] if node.label not in suggested("By."))
    assert far in suggested(rf"By \ref{{{far}}}.")


def test_references_are_read_in_their_usual_forms():
    text = r"\cref{a, b} \ref*{c} \hyperref[d]{this} \refl{e}"
    assert references(text) - {"a, b"} == {"a", "b", "c", "d"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [0, 1, 2])
@pytest.mark.parametrize("sentences", [Letters(), None])
def test_blueprints_with_next_to_nothing_in_them(network, size, sentences):
    bare = Blueprint("bare", Path(), tuple(Node(str(number)) for number in range(size)))
    ranker = NodeRanker(bare, network, sentences)
    assert [len(ranker.rank(node)) for node in bare.nodes] == [size - 1] * size
    ranking = StatementRanker([bare], network, sentences).rank("Unheard of $x$")
    assert [0 <= chance <= 1 for _, chance in ranking] == [True] * size


def test_a_project_is_set_aside_whenever_a_module_of_its_name_would_be():
    names = [name for name in map(str, range(200)) if split_of(name) != "train"]
    assert [project_split(name) for name in names] == [split_of(name) for name in names]


def test_training_sees_nothing_of_the_nodes_set_aside():
    def spoilt(blueprint):
        aside = {n.label for n in blueprint.nodes if node_split(blueprint, n) != "train"}
        fields = {
            n.label: {"statement": "Other", "proof_uses": ("def:0",) * (n.label != "def:0")}
            if n.label in aside
            else {"proof_uses": (*n.proof_uses, *sorted(aside))}
            for n in blueprint.nodes
        }
        return changed(blueprint, **fields)

    def losses(blueprints):
        job, _ = nodes_job(blueprints, None)
        return job.losses(job.goals).tolist()

    some = PROJECTS[:4]
    assert 0 < sum(len(b.nodes) for b in restricted(some, ["train"])) < 4 * len(UNSEEN.nodes)
    assert losses([spoilt(blueprint) for blueprint in some]) == losses(some)


def test_training_needs_edges():
    with pytest.raises(DapsError, match="no training node uses another"):
        nodes_job([UNSEEN], None)


def test_the_benchmark_ranks_held_out_nodes_only(exported, tmp_path, monkeypatch, capsys):
    write_corpus(PROJECTS, corpus := tmp_path / "corpus.jsonl")
    monkeypatch.setattr(Model, "load", lambda name: Model(name, None, {}, {"nodes.onnx": exported}))
    monkeypatch.setattr(benchmark, "SentenceEncoder", Letters)
    monkeypatch.setattr(sys, "argv", ["blueprints.py", str(corpus)])
    benchmark.main()
    figures = json.loads(capsys.readouterr().out)["statement alone, all edges"]
    goals = [n for b in PROJECTS for n in b.nodes if n.uses and node_split(b, n) == "held-out"]
    assert figures["random nodes"]["goals"] + figures["unseen projects"]["goals"] == len(goals)
    assert figures["unseen projects"]["daps"]["recall@32"] > 90
