"""LeanDojo's benchmark format in both directions, and its real objects."""

import json
import random
import zlib
from pathlib import Path

import pytest
from daps import Client, DapsError
from daps.evaluate.leandojo import BenchmarkDataset
from daps.leandojo import printed
from daps.rank.model import DEFAULT_MODEL
from daps.rank.ranker import goal_tree
from lean_dojo import TacticState, Theorem
from workspace import report

HEAD = "prelude\nimport Init.NotationExtra\n"
PROOFS = """axiom f : Nat → Nat
axiom f_zero : f 0 = 0
axiom f_succ (n : Nat) : f n.succ = f n
theorem f_eq : ∀ n, f n = 0 := by
  intro n
  induction n using Nat.rec
  · exact f_zero
  · rw [f_succ]; assumption
theorem f_f (n : Nat) : f (f n) = f 0 := by
  rw [f_zero]
  exact f_eq _
"""


def test_a_written_benchmark_is_read_by_eval_and_train(workspace):
    by_split = {min(zlib.crc32(f"P{n}".encode()) % 10, 2): f"P{n}" for n in range(40)}
    for module in by_split.values():
        workspace.build(module, f"{HEAD}namespace {module}\n{PROOFS}")
    assert report(workspace.daps("graph", "-o", "dojo", "--format", "leandojo", "--json"))
    folder, name = workspace.folder / "dojo", by_split[0]
    files = [json.loads(line) for line in (folder / "corpus.jsonl").read_text().splitlines()]
    paths = [file["path"] for file in files]
    assert all(
        paths.index(i) < paths.index(file["path"]) for file in files for i in file["imports"]
    )
    assert files[paths.index(f"{name}.lean")]["premises"][1] == {
        "full_name": f"{name}.f_zero",
        "code": f"theorem {name}.f_zero : {name}.f 0 = 0",
        "start": [5, 1],
        "end": [5, 23],
        "kind": "commanddeclaration",
    }
    theorem, _ = json.loads((folder / "by_module" / "test.json").read_text())
    tactics = [step["tactic"] for step in theorem["traced_tactics"]]
    assert tactics == [
        "intro n",
        "induction n using Nat.rec",
        "exact f_zero",
        "rw [f_succ]",
        "assumption",
    ]
    rewrite = theorem["traced_tactics"][3]
    text, (premise,) = rewrite["annotated_tactic"]
    assert (text, premise["def_path"], premise["def_pos"]) == (
        "rw [<a>f_succ</a>]",
        f"{name}.lean",
        [6, 1],
    )
    assert rewrite["state_before"].endswith("⊢ f n✝.succ = 0")
    assert rewrite["state_after"].endswith("⊢ f n✝ = 0")

    # No Lean from here on.
    dojo = ("--leandojo", folder / "by_module", "--json")
    figures = report(workspace.daps("eval", *dojo))
    assert figures["goals"] == 4 and figures["selectors"]["daps"]["recall@10"] == 100
    options = ("-o", "model", "--from", DEFAULT_MODEL, "--epochs", 1)
    card = report(workspace.daps("train", *options, *dojo))
    assert card["stages"]["ranker"]["goals"] == 2 + 4 and "LeanDojo" in card["data"]
    (folder / "by_module" / "val.json").write_text('[{"full_name": 1}]')
    assert "val.json is not in LeanDojo's format" in workspace.daps("eval", *dojo).stderr


def test_source_text_and_a_printed_state_read_as_the_same_term():
    _, declared = printed.read_declaration(
        "@[simp] protected theorem Finset.foo {α : Type*} [DecidableEq α] (s t : Finset α)\n"
        "    (h : s ⊆ t) : -- why\n  s.card + 1 ≤ Finset.card t * 2 := by"
    )
    state = (
        "case a\r\nα : Type u_1\r\ninst✝ : DecidableEq α\r\na b : Finset α\r\nh :\r\n  a ⊆ b\r\n"
    )
    assert printed.read_state(state + "⊢ (card a + 1) ≤ (b.card * 2)\r\n\r\n⊢ False") == declared
    assert printed.read_state(state + "⊢ card a + 1 ≤ a.card * 2") != declared
    _, barred = printed.read_declaration("theorem t.{u} (a : ℝ) : |a + 1| ≤ ‖a‖ * 2")
    assert barred == printed.read_state("x : ℝ\n⊢ abs (x + 1) ≤ norm x * 2")


def test_only_training_proofs_are_in_a_benchmarks_graph(tmp_path):
    names = [f"lemma_{n}" for n in range(20)]
    declared = [*names, "train", "val", "test"]
    premises = [
        {"full_name": name, "code": f"theorem {name} : f {n} = 0", "start": [n, 1], "end": [n, 9]}
        for n, name in enumerate(declared)
    ]
    line = {"path": "A.lean", "imports": [], "premises": premises}
    (tmp_path / "corpus.jsonl").write_text(json.dumps(line))
    (tmp_path / "random").mkdir()
    tactic = {"annotated_tactic": ["", [{"full_name": n} for n in names]], "state_before": "⊢ p"}
    for split in ("train", "val", "test"):
        theorem = {"file_path": "A.lean", "full_name": split, "traced_tactics": [tactic]}
        (tmp_path / "random" / f"{split}.json").write_text(json.dumps([theorem]))
    dataset = BenchmarkDataset(tmp_path / "random", tmp_path / "home")
    corpus, tested = dataset.corpus, dataset.theorems("held-out")
    (goal,) = corpus.goals("A", corpus.written("A"))
    (step,) = corpus.step_goals("A", dataset.steps(tested, lambda *_: None)["A"])
    assert (corpus.store.name(goal.row), corpus.store.name(step.row)) == ("train", "test")
    assert len(goal.labels) == len(step.labels) == len(names)


def test_any_text_gives_a_term():
    pieces = [
        *"()[]{}⟨⟩∀∃→↔∧¬=≤+*^:,.|@↑⁻¹⊢‖\n",
        "fun",
        "=>",
        ":=",
        "x",
        "s.card",
        "Type",
        "7",
        "²",
    ]
    rng = random.Random(0)
    texts = [" ".join(rng.choices(pieces, k=rng.randrange(60))) for _ in range(1500)]
    for text in [*texts, "(" * 5000, "∀ " * 5000, "¬ " * 5000, "a → " * 5000, "∀ a b : " * 300]:
        assert len(goal_tree(printed.read_state(text)))
        assert len(goal_tree(printed.read_declaration(f"theorem t {text}")[1]))


def test_the_client_takes_theorems_and_states(workspace, monkeypatch):
    workspace.build("Lib.Part", f"namespace Mine\n{PROOFS}")
    monkeypatch.setenv("LEAN_PATH", str(workspace.folder))
    client = Client(workspace.folder, home=workspace.home)
    theorem = Theorem(None, Path("Lib/Part.lean"), "Mine.f_eq")
    names = [premise.name for premise in client.select(theorem, count=100)]
    assert {"Mine.f_zero", "Mine.f_succ"} <= set(names[:4])
    assert not {"Mine.f_eq", "Mine.f_f"} & set(names)
    state = TacticState("case succ\nn✝ : Nat\na✝ : f n✝ = 0\n⊢ f n✝.succ = 0", 0)
    (best,) = client.select(state, within=theorem, count=1)
    assert (best.name, best.module) == ("Mine.f_succ", "Lib.Part")
    printed_badly = "α : Type u_1\ninst✝¹ : BEq α\nxs : List α\nk : Nat := 3\nh : Unknown ⋯ ?m.4\n"
    state = TacticState(f"{printed_badly}⊢ xs.reverse.head? = xs.getLast?", 0)
    assert "List.head?_reverse" in [p.name for p in client.select(state, imports=["Init"], count=3)]
    with pytest.raises(DapsError, match=r"does not declare Mine\.gone"):
        client.select(Theorem(None, Path("Lib/Part.lean"), "Mine.gone"))
    with pytest.raises(DapsError, match="has no goal"):
        client.select(TacticState("no goals", 0))
