"""`daps eval --prove`."""

import json

from daps.evaluate.targets import Targets
from workspace import report

LIBRARY = """
opaque f : Nat → Nat
opaque Hard : Prop
axiom f_succ (n : Nat) : f (n + 1) = f n + 2
theorem by_lemma (n : Nat) : 3 * f (n + 1) = 3 * (f n + 2) := by rw [f_succ]
theorem unproved : Hard ∧ f 0 = 0 := sorry
theorem on_sorry : Hard := unproved.1
theorem cheat : f 1 = 2 := by rw [f_succ, unproved.2]
"""


def recorded(path):
    lines = map(json.loads, path.read_text().splitlines())
    return {(line["name"], line["prover"]): line for line in lines}


def test_provers_see_only_the_past_and_sorry_is_no_proof(workspace):
    workspace.build("Lib", LIBRARY)
    record, plot = workspace.folder / "record.jsonl", workspace.folder / "plot.svg"
    command = ("eval", "--prove", "--split", "all", "--seconds", 2, "--json", "--record", record)
    first = report(workspace.daps(*command, "--provers", "daps,no-premises"))
    assert (first["goals"], first["provers"]["daps"]["proved"]) == (3, 1)
    assert "f_succ" in recorded(record)["by_lemma", "daps"]["proof"]
    before = record.read_text()
    # As a kill would leave it.
    record.write_text(before + before[:30])

    provers = "daps,exact?,aesop,no-premises,true-premises"
    figures = report(workspace.daps(*command, "--provers", provers, "--plot", plot))["provers"]
    assert record.read_text().startswith(before) and len(record.read_text().splitlines()) == 15
    # With the theorem itself in sight, `exact?` would prove it.
    assert [figures[prover]["proved"] for prover in provers.split(",")] == [1, 0, 0, 0, 1]
    assert figures["aesop"]["not_imported"] == 3
    assert figures["true-premises"]["daps_ratio"] == 1
    assert "true-premises" in plot.read_text()


def test_a_theorem_is_told_from_its_twin_in_another_namespace(workspace, monkeypatch):
    twin = "def n := 1\ntheorem same :\n  n = n := rfl\n"
    workspace.build("Lib", f"namespace A\n{twin}end A\nnamespace B\n{twin}end B\n")
    monkeypatch.setenv("LEAN_PATH", str(workspace.folder))
    (target,) = Targets(workspace.client).theorems([("Lib", "B.same")])
    assert "namespace B" in target.goal.text and target.known == "exact rfl"


def test_problems_stand_alone_and_survive_a_bom_and_crlf(workspace):
    workspace.build("Lib", "opaque Hard : Prop")
    statements = {"easy": "(n : Nat) : n < succ n", "a": ": Hard", "b": ": Hard", "c": ": Unknown"}
    lines = [
        json.dumps(
            {
                "name": name,
                "split": "test",
                "header": "import Mathlib\nopen Topology Nat\n",
                "formal_statement": f"theorem {name} {statement} := by\n",
            }
        )
        for name, statement in statements.items()
    ]
    path = workspace.folder / "problems.jsonl"
    path.write_text("\r\n\r\n".join(lines), encoding="utf-8-sig")
    command = ("eval", "--prove", "--problems", path, "--provers", "try?", "--json")
    result = report(workspace.daps(*command))
    assert (result["goals"], result["left_out"], result["provers"]["try?"]["proved"]) == (3, 1, 1)

    path.write_text(f"{lines[0]}\n{{}}")
    refused = workspace.daps(*command)
    assert refused.returncode == 2 and "line 2" in refused.stderr
    assert "no prover `hammer`" in workspace.daps("eval", "--prove", "--provers", "hammer").stderr
