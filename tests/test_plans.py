"""A project's own blueprint as input to the tactics, and `daps blueprint --suggest`."""

import time

import pytest
from workspace import report, shown_names

LIBRARY = """opaque P : Nat → Prop
opaque Q : Nat → Prop
def Good (n : Nat) := P n ∧ Q n
axiom p_all (n : Nat) : P n
axiom q_all (n : Nat) : Q n
axiom far_away : ('a', "b").1 ≠ 'z'
private theorem helper (n : Nat) : Q n := q_all n
theorem good_all (n : Nat) : Good n := ⟨p_all n, helper n⟩
theorem good_one : Good 1 := good_all 1
def Small (n : Nat) := n = n
theorem small_one : Small 1 := rfl
theorem claimed : Good 2 := sorry
theorem twice (xs : List Nat) : xs.reverse.reverse.length = xs.length := sorry
"""


def node(label, lean, words, uses="", proof=""):
    named = rf"\lean{{{lean}}}" if lean else ""
    return (
        rf"\begin{{lemma}}\label{{{label}}}{named} {words}\end{{lemma}}" + "\n"
        rf"\begin{{proof}}\uses{{{uses}}} {proof}\end{{proof}}" + "\n"
    )


BLUEPRINT = "".join(
    [
        node("p", "p_all", "Every number is purple.", proof=r"\leanok"),
        node("q", "q_all", "Every number is quiet.", proof=r"\leanok"),
        node("far", "far_away", "Letters differ.", proof=r"\leanok"),
        node("good", "good_all", "Every number is good.", "p, far", r"\leanok"),
        node("one", "good_one", "One is good.", "good, p", r"\leanok"),
        node("two", "claimed", "Two is good.", "good", r"\leanok"),
        node("gone", "renamed", "Gone.", proof=r"\leanok"),
        node("twice", "twice", "Reversing twice keeps the length."),
        node("small", "Small", "Small.", proof=r"\leanok"),
        node("small one", "small_one", r"\uses{small} One is small.", proof=r"\leanok"),
        node("words", "", "The length of two appended lists.", proof=r"By Lemma~\ref{q}."),
    ]
)
GOAL = (
    "import Lib\nimport Daps\n{}theorem {} (a b : Nat) : a + b = b + a := by daps_select 3; omega"
)


@pytest.fixture(scope="module")
def project(odd_workspace):
    files = {"Lib.lean": LIBRARY, "blueprint/src/web.tex": BLUEPRINT}
    odd_workspace.lake_project(files)
    odd_workspace.command("lake", "build")
    return odd_workspace


@pytest.fixture
def planned(workspace):
    workspace.build("Lib", LIBRARY)
    workspace.write({"blueprint/src/web.tex": BLUEPRINT + node("new", "Ns.new", "Sums.", "far")})
    return workspace


def test_what_a_node_uses_is_lifted_for_its_theorem_alone(planned):
    (lifted,), (plain,) = (planned.infos(GOAL.format("", name)) for name in ("Ns.new", "other"))
    assert "far_away" in shown_names(lifted) and "the blueprint uses it" in lifted
    assert "Nat.add_comm" in shown_names(lifted) and "far_away" not in shown_names(plain)
    assert planned.infos(GOAL.format("set_option daps.blueprint false\n", "Ns.new")) == [plain]


def test_the_editor_follows_a_saved_blueprint(planned):
    def best(edit):
        editor.type("A.lean", GOAL.format("\n" * edit, "Ns.new"))
        return shown_names(editor.diagnostics("A.lean")[0]["message"])

    with planned.editor() as editor:
        assert "far_away" in best(1)
        planned.write({"blueprint/src/web.tex": BLUEPRINT + node("new", "Ns.new", "{ Sums.")})
        time.sleep(0.6)
        assert "far_away" not in best(2)


def test_the_hammer_gets_the_plan_too(planned):
    hard = "import Lib\nimport Daps\ntheorem Ns.new (n : Nat) : P (n + 1) ∧ n < 0 := by daps_hammer"
    (failure,) = planned.run(hard.replace("theorem", "set_option daps.hammer.seconds 1\ntheorem"))
    assert "far_away" in failure.text


def test_suggestions_and_disagreements(project):
    found = report(project.daps("blueprint", "--suggest", "--json"))
    assert {(d["label"], d["kind"], d["subject"]) for d in found["disagreements"]} == {
        ("good", "missing", "q"),
        ("good", "unused", "far"),
        ("two", "unfinished", "claimed"),
        ("gone", "unknown", "renamed"),
    }
    twice, words = found["suggestions"]
    assert {"List.reverse_reverse", "List.length_reverse"} <= {x["name"] for x in twice["lemmas"]}
    assert words["nodes"][0]["label"] == "q"
    assert "List.length_append" in {lemma["name"] for lemma in words["lemmas"]}


def test_an_unbuilt_project_gets_nodes_and_is_told_what_it_lacks(workspace):
    workspace.lake_project({"blueprint/src/web.tex": BLUEPRINT})
    run = workspace.daps("blueprint", "blueprint", "--node", "words")
    assert "blueprint/src/web.tex:21: words\n    nodes: q " in run.stdout
    assert "no comparison with Lean" in run.stderr and "lake build" in run.stderr
    unknown = workspace.daps("blueprint", "--node", "nothing")
    assert unknown.returncode == 2 and "no node 'nothing'" in unknown.stderr
