"""The shell commands, and through them `daps.Client`."""

import os
import re
import shlex
import sys

import pytest
from daps import Client, DapsError
from daps.evaluate.answers import Answer
from daps.evaluate.benchmark import Plan, run_trials
from daps.evaluate.datasets import ProjectDataset
from daps.evaluate.metrics import Trial, summarise
from workspace import CHECKOUT, report

LIBRARY = """import Daps
def sumTo : Nat → Nat | 0 => 0 | n + 1 => sumTo n + (n + 1)
theorem sumTo_succ (n : Nat) : sumTo (n + 1) = sumTo n + (n + 1) := rfl
/-- One step. -/
theorem le_next (n : Nat) : sumTo n ≤ sumTo (n + 1) := by
  rw [sumTo_succ]; exact Nat.le_add_right _ _
private theorem two_steps (n : Nat) : sumTo n ≤ sumTo (n + 2) :=
  Nat.le_trans (le_next n) (le_next _)
namespace Sums
@[simp] theorem pos (n : Nat) : 0 < sumTo (n + 1) := Nat.succ_pos _
theorem again (n : Nat) : sumTo n ≤ sumTo (n + 2) + 1 ∧ 0 < sumTo 1 :=
  ⟨Nat.le_succ_of_le (two_steps n), by simp⟩
end Sums
theorem reversed (xs : List Nat) : sumTo xs.reverse.length = sumTo xs.length := by
  rw [List.length_reverse]
"""


def test_select_on_a_project_that_does_not_import_daps(workspace):
    workspace.build("Lib", LIBRARY.removeprefix("import Daps"))
    premises = report(
        workspace.daps("select", "∀ n, sumTo n ≤ sumTo (n + 3)", "-k", 1000, "--json")
    )
    (found,) = (premise for premise in premises[:3] if premise["name"] == "le_next")
    assert (found["module"], found["statement"]) == ("Lib", "∀ (n : Nat), sumTo n ≤ sumTo (n + 1)")
    assert {premise["module"].split(".")[0] for premise in premises} == {"Init", "Lib"}
    shown = workspace.daps("select", "∀ x : Nat, [x].length = 1", "-k", 3).stdout
    assert "[a].length = 1" in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["select", "1 +", "-i", "Init"], "unexpected end of input"),
        (["select", "nonsense = 1", "-i", "Init"], "Unknown identifier `nonsense`"),
        (["select", 'True\n#eval IO.FS.writeFile "ran" ""', "-i", "Init"], "expected end of input"),
        (["select", "True", "-i", "Nowhere"], "module Nowhere is not built"),
        (["select", "True", "-k", "0"], "at least 1"),
        (["index", "-p", "missing"], "missing is not a folder"),
        (
            ["eval", "Init.Prelude", "--split", "all", "--model", "missing"],
            "cannot load the model",
        ),
        (["train", "Init", "-o", "missing/model"], "cannot write to"),
        (["graph", "Init", "-o", "."], "name a new folder"),
        (["eval", "--leandojo", "missing"], "train.json is missing"),
    ],
)
def test_bad_input_is_named(workspace, arguments, cause):
    run = workspace.daps(*arguments)
    assert run.returncode == 2 and cause in run.stderr and "Traceback" not in run.stderr
    assert not (workspace.folder / "ran").exists()


def test_a_missing_extra_names_the_command_for_this_installation(workspace):
    workspace.write({"hidden/sitecustomize.py": "import sys\nsys.modules['pyarrow'] = None"})
    path = os.pathsep.join(map(str, [workspace.folder / "hidden", CHECKOUT / "python"]))
    run = workspace.daps("graph", "Init.Prelude", PYTHONPATH=path)
    command = shlex.split(re.search(r"the graph needs pyarrow.* Run `(.*)`", run.stderr)[1])
    assert sys.executable in command and command[-2:] == ["--editable", f"{CHECKOUT}[graph]"]


def test_dependencies_are_not_the_projects_own_wherever_lake_clones_them(workspace):
    library = {"lakefile.toml": 'name = "other"\n[[lean_lib]]\nname = "Other"', "Other.lean": ""}
    workspace.write({f"other/{name}": text for name, text in library.items()})
    for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
        workspace.command("git", "-C", "other", "-c", "user.name=a", "-c", "user.email=a", *words)
    url = (workspace.folder / "other").as_uri()
    required = f'[[require]]\nname = "other"\ngit = "{url}"\nrev = "HEAD"\n'
    workspace.lake_project({"Lib.lean": "import Other"}, targets=required)
    lakefile = (workspace.folder / "lakefile.toml").read_text()
    workspace.write({"lakefile.toml": f'packagesDir = "vendor"\n{lakefile}'})
    workspace.command("lake", "build")
    assert workspace.client.project.modules() == ["Lib"]


def test_output_is_utf8_whatever_the_code_page(workspace):
    run = workspace.daps("select", "1 = 1", "-i", "Init", "--json", PYTHONIOENCODING="cp1252")
    assert "∀" in str(report(run))


def test_serve_status_stop(alone):
    assert alone.daps("status").returncode == 1
    started = report(alone.daps("serve", "--detach", "--json"))
    assert report(alone.daps("serve", "--detach", "--json")) == started | {"started": False}
    assert "running already" in alone.daps("serve").stderr
    assert report(alone.daps("status", "--json"))["pid"] == started["pid"]
    assert report(alone.daps("stop", "--json")) == {"stopped": True}
    assert report(alone.daps("stop", "--json")) == {"stopped": False}
    assert "cannot load the model" in alone.daps("serve", "--detach", "--model", "missing").stderr


def test_doctor(workspace):
    workspace.build("Lib", "theorem one : 1 = 1 := rfl")
    checks = report(workspace.daps("doctor", "--json"))
    assert "Nat.add_comm" in checks[-1]["detail"]
    run = workspace.daps("doctor", "-p", "missing")
    assert run.returncode == 1 and "FAIL toolchain: " in run.stdout


def test_client_selects_for_several_statements(workspace):
    statements = ["∀ a b : Nat, a + b = b + a", "∀ a b : Int, a * b = b * a"]
    rankings = workspace.client.select_many(statements, imports=["Init"], count=1)
    assert [ranking[0].name for ranking in rankings] == ["Nat.add_comm", "Int.mul_comm"]
    with pytest.raises(DapsError, match="lists of strings"):
        workspace.client.select("True", imports="Init")


def both_paths(workspace, monkeypatch, task):
    """The trials of `LIBRARY` by replay, once they are seen to agree with those made offline."""
    workspace.build("Lib", LIBRARY)
    monkeypatch.setenv("LEAN_PATH", workspace.environment["LEAN_PATH"])
    client = Client(workspace.folder, home=workspace.home)
    dataset = ProjectDataset(client, ["Lib"])
    plans = (Plan(("Lib",), "all", mepo_goals=0, offline=off, task=task) for off in (False, True))
    replayed, offline = (run_trials(client, dataset, plan, lambda *_: None) for plan in plans)
    for live, indexed in zip(replayed, offline, strict=True):
        assert live.answers["daps"].names == indexed.answers["daps"].names
        assert live.answers["daps"].scores == pytest.approx(
            indexed.answers["daps"].scores, abs=1e-5
        )
    return replayed


def test_replay_and_offline_agree_and_see_only_the_past(workspace, monkeypatch):
    trials = both_paths(workspace, monkeypatch, "lemmas")
    names = [trial.name for trial in trials]
    assert names == ["le_next", "_private.Lib.0.two_steps", "Sums.pos", "Sums.again", "reversed"]
    assert trials[0].labels.keys() == trials[0].written == {"sumTo_succ", "Nat.le_add_right"}
    assert trials[0].labels["sumTo_succ"] == 0 and trials[0].labels["Nat.le_add_right"] > 10
    assert "Sums.pos" in trials[3].labels.keys() - trials[3].written
    for index, trial in enumerate(trials):
        for answer in trial.answers.values():
            assert answer.names and not set(answer.names) & set(names[index:])


def test_a_step_is_labelled_with_what_its_own_tactic_names(workspace, monkeypatch):
    (trial,) = both_paths(workspace, monkeypatch, "steps")
    assert (trial.name, trial.step, set(trial.labels)) == ("le_next", 1, {"Nat.le_add_right"})
    assert "Nat.le_add_right" in trial.answers["daps"].names[:3]


def test_the_papers_labels_have_definitions_and_nothing_ubiquitous(workspace, monkeypatch):
    trial = both_paths(workspace, monkeypatch, "dependencies")[1]
    assert {"sumTo", "sumTo_succ"} <= trial.labels.keys() & set(trial.answers["daps"].names)
    assert not {"Eq", "Nat", "le_next"} & trial.labels.keys()


def test_eval_runs_the_rivals_on_the_same_goals(workspace):
    workspace.build("Lib", LIBRARY.removeprefix("import Daps"))
    figures = report(workspace.daps("eval", "--split", "all", "--mepo-goals", 1, "--json"))[
        "selectors"
    ]
    assert {name: (f["goals"], f["failures"]) for name, f in figures.items()} == {
        "daps": (5, 0),
        "core": (5, 0),
        "mepo": (1, 0),
    }
    assert "Recall@32" in workspace.daps("eval", "--split", "all", "--scratch").stdout


def test_metrics_by_hand():
    def trial(module, labels, ours, theirs):
        answers = {"daps": Answer(ours, [0.5] * len(ours)), "core": theirs}
        return Trial(
            module,
            "",
            None,
            {name: int(name == "a") for name in labels},
            set(labels[:1]),
            set(),
            answers,
        )

    trials = [
        trial("A", "ab", ["a"], Answer(error="crashed")),
        trial("B", "c", ["x"] * 16 + ["c"], Answer(["c"])),
    ]
    ours, theirs = summarise(trials, "daps"), summarise(trials, "core")
    assert (ours["recall@16"], ours["recall@32"], ours["same_file"]) == (25, 75, 100)
    assert (ours["by_uses"]["0"], ours["by_uses"]["1"], ours["recall@10"]) == (50, 100, 25)
    assert ours["by_labels"] == {"1": 100, "2-4": 50, "5+": None} and ours["interval"] == [50, 100]
    assert (theirs["failures"], theirs["recall@32"], theirs["daps_lead"]) == (1, 50, 25)
