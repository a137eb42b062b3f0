"""`daps check` on real Lake projects."""

import json
import re
import stat

import pytest
from daps import Rules
from workspace import report

BASIC = """import Dep
def double (n : Nat) := n + n
theorem double_mono {a b : Nat} (h : a ≤ b) : double a ≤ double b := Nat.add_le_add h h
-- sorry, and daps_hammer, in a comment
/-- ::error::from a docstring -/
theorem gap (a b : Nat) (h : a ≤ b) : '𝔸' = '𝔸' ∧ double a ≤ double b := ⟨rfl, sorry⟩
macro "later" : tactic => `(tactic| sorry)
private theorem hidden : "\\n::error::x, y" = "" := by later
axiom leap : 1 = 1
theorem classical (p : Prop) : p ∨ ¬p := Classical.em p
structure Box where
  value : Nat
  isSmall : value < sorry
def count : Nat → Nat | 0 => 0 | n + 1 => count (n / 2) decreasing_by sorry
"""
USERS = """import Lib.Basic
theorem indirect : double 0 ≤ double 1 := (gap 0 1 (by omega)).2
theorem leaps : 1 = 1 := leap
theorem native : 10 * 10 = 100 := by native_decide
theorem borrowed : False := unfinished
"""
FILES = {
    "dep/lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n',
    "dep/Dep.lean": "theorem unfinished : False := sorry\n",
    "Lib.lean": "import Lib.Users\nimport Lib.«Été à part»\n",
    "Lib/Basic.lean": BASIC,
    "Lib/Users.lean": USERS,
    "Lib/Été à part.lean": "module\r\npublic theorem apart : True := by\r\n  sorry\r\n",
    "Lib/Stray.lean": "theorem stray : False := sorry\n",
    "dep/Main.lean": "def main : IO Unit := pure ()\n",
    "One.lean": "theorem same (a b : Nat) : a + b = b + a := sorry\n",
    "Two.lean": """opaque f : Nat → Nat
private theorem above (n : Nat) : f n = f n + 0 := rfl
theorem same : ∀ n, f (f n) = f (f n) + 0 := by intro n; sorry
theorem below (n : Nat) : f (f n) = f (f n) + 0 := rfl""",
    "app/Main.lean": "def main : IO Unit := sorry\n",
    ".gitignore": ".lake\n",
}
TARGETS = '[[lean_lib]]\nname = "One"\n[[lean_lib]]\nname = "Two"\n'
TARGETS += '[[lean_exe]]\nname = "two"\nroot = "Main"\nsrcDir = "app"\n'
REQUIRES_DEP = '[[require]]\nname = "dep"\npath = "dep"\n'


def found(run):
    assert run.returncode == 1, run.stderr
    return json.loads(run.stdout)


def summarised(findings):
    return {(f["declaration"], f["kind"], f["through"]) for f in findings}


def commit(workspace):
    workspace.command("git", "add", ".")
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    workspace.command("git", *identity, "commit", "-qm", "A state")


@pytest.fixture(scope="module")
def project(odd_workspace):
    odd_workspace.lake_project(FILES, targets=TARGETS + REQUIRES_DEP)
    odd_workspace.command("lake", "build")
    odd_workspace.command("git", "init", "-q")
    commit(odd_workspace)
    return odd_workspace


def test_findings_come_from_compiled_declarations_in_every_format(project, tmp_path):
    result = found(project.daps("check", "--json", "--sarif", tmp_path / "out.sarif"))
    assert summarised(result["findings"]) == {
        *((name, "sorry", None) for name in ("gap", "hidden", "Box", "count", "apart")),
        ("indirect", "sorry", "gap"),
        ("borrowed", "sorry", "unfinished"),
        ("leaps", "axiom", None),
        ("native", "axiom", None),
    }
    (gap,) = next(f for f in result["findings"] if f["declaration"] == "gap")["gaps"]
    assert (gap["line"], gap["column"]) == (6, BASIC.split("\n")[5].index("sorry") + 1)
    assert gap["goal"].endswith("⊢ double a ≤ double b") and gap["proof"] is None
    assert gap["premises"][0]["name"] == "double_mono"
    assert len(result["notes"]) == 1 and "One.lean, Two.lean, Lib/Stray.lean" in result["notes"][0]

    (run,) = json.loads((tmp_path / "out.sarif").read_bytes())["runs"]
    places = [r["locations"][0]["physicalLocation"] for r in run["results"]]
    assert len(places) == len(result["findings"])
    assert {"startLine": 3, "startColumn": 3} in (
        p["region"]
        for p in places
        if p["artifactLocation"]["uri"].startswith("Lib/%C3%89t%C3%A9%20")
    )

    lines = project.daps("check", "-k", 0, GITHUB_ACTIONS="true").stdout.splitlines()
    annotations, (stop, *shown, resume) = lines[: len(places)], lines[len(places) :]
    assert all(line.startswith("::error file=") for line in annotations)
    assert stop == f"::stop-commands::{resume.strip(':')}"
    assert "Lib/Users.lean:2:9: `indirect` rests on `sorry` through `gap`" in shown


def test_axioms_can_be_allowed_and_forbidden_but_sorry_cannot(project):
    rules = Rules(["Lib.Users"], ["leap", "*native_decide*", "sorryAx"], ["Classical.*"], count=0)
    findings = project.client.check(rules).findings
    assert {(f.declaration, f.subject) for f in findings if f.kind == "axiom"} == {
        ("classical", "Classical.choice")
    }
    assert "gap" in {f.declaration for f in findings}


def test_two_modules_may_declare_one_name(project):
    findings = found(project.daps("check", "app/Main.lean", "-k", 0, "--json"))["findings"]
    assert [(f["declaration"], f["file"]) for f in findings] == [("main", "app/Main.lean")]
    one, two = found(project.daps("check", "One", "Two", "--json"))["findings"]
    assert one["gaps"][0]["premises"][0]["name"] == "Nat.add_comm"
    assert two["gaps"][0]["premises"][0]["name"] == "above"


def test_only_new_or_changed_gaps_fail(project, tmp_path):
    baseline = tmp_path / "baseline.json"
    assert project.daps("check", "--write-baseline", baseline).returncode == 0
    # As an editor on Windows saves it.
    baseline.write_bytes(b"\xef\xbb\xbf" + baseline.read_bytes().replace(b"\n", b"\r\n"))
    finished = FILES["Lib/Été à part.lean"].replace("sorry", "trivial")
    moved = "\n" + BASIC.replace("Classical.em p", "sorry").replace("⟨rfl,", "⟨sorry,")
    project.write({"Lib/Été à part.lean": finished, "Lib/Basic.lean": moved})
    try:
        result = found(project.daps("check", "--baseline", baseline, "-k", 0, "--json"))
        assert summarised(result["findings"]) == {
            ("classical", "sorry", None),
            ("gap", "sorry", None),
        }
        assert result["resolved"] == 1
        result = found(project.daps("check", "--changed-since", "HEAD", "-k", 0, "--json"))
        names = {f["declaration"] for f in result["findings"]}
        assert {"classical", "indirect"} <= names and not {"borrowed", "native"} & names
    finally:
        project.command("git", "checkout", ".")
    assert not report(project.daps("check", "--changed-since", "HEAD", "--json"))["findings"]


def test_a_change_can_bring_gaps_into_files_that_have_not_changed(workspace):
    macro = 'macro "finish" : tactic => `(tactic| rfl)\n'
    user = "import Lib.Macro\ntheorem user : 1 = 1 := by finish\ntheorem old : False := sorry\n"
    files = {"Lib/Macro.lean": macro, "Lib/User.lean": user, ".gitignore": ".lake"}
    workspace.lake_project(files | {"Lib.lean": "import Lib.User\n", "Lib/Draft.lean": EASY})
    workspace.command("lake", "update")
    workspace.command("git", "init", "-q")
    commit(workspace)
    root = "import Lib.User\nimport Lib.Draft\n"
    workspace.write({"Lib/Macro.lean": macro.replace("rfl", "sorry"), "Lib.lean": root})
    findings = workspace.client.check(Rules(changed_since="HEAD", count=0)).findings
    assert {finding.declaration for finding in findings} == {"user", "easy"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--baseline", "missing.json"], "--write-baseline"),
        (["--write-baseline", "Lib.lean"], "no baseline"),
        (["--changed-since=--output=x"], "cannot compare with"),
        (["Nowhere"], "unknown target"),
    ],
)
def test_bad_input_is_named(project, arguments, cause):
    run = project.daps("check", *arguments)
    assert run.returncode == 2 and cause in run.stderr
    assert not project.command("git", "status", "--porcelain")


def test_a_project_that_does_not_build_never_passes(workspace):
    assert "no lakefile" in workspace.daps("check").stderr
    workspace.lake_project({"Lib.lean": "theorem fine : True := trivial\n"})
    assert report(workspace.daps("check", "--json"))["theorems"] == 1
    workspace.write({"Lib.lean": '#eval throw (IO.userError "a\\n::warning::b")\n'})
    run = workspace.daps("check", "--github")
    assert run.returncode == 2 and "does not build" in run.stdout
    assert len(run.stdout.splitlines()) == 1 and "::warning" not in run.stderr


UNFINISHED = """import Daps
import Lib.Basic

/-- 𝔸 stays. -/
theorem one (a b : Nat) (h : a ≤ b) : '𝔸' = '𝔸' ∧ double a ≤ double b := ⟨rfl, sorry⟩  -- kept
theorem two (a b c : Nat) (h : a ∣ b) (k : a ∣ c) : a ∣ Nat.gcd b c := by daps_hammer
theorem three (a : Nat) : double a ≤ double (a + 1) := by grind +suggestions
theorem four (a : Nat) : wrap (wrap a) = a := by simp? +suggestions
theorem five (n : Nat) : sumTo n ≥ n := by sorry"""
DEFINITIONS = """def double (n : Nat) := n + n
theorem double_mono {a b : Nat} (h : a ≤ b) : double a ≤ double b := Nat.add_le_add h h
@[irreducible] def wrap (n : Nat) := n
theorem wrap_eq (n : Nat) : wrap n = n := by simp [wrap]
def sumTo : Nat → Nat | 0 => 0 | n + 1 => sumTo n + (n + 1)
"""
OPEN = """import Daps
def data : Nat := sorry
variable (n : Nat) (hn : 0 < n) in
def first : Fin n := ⟨0, sorry⟩
example (n : Nat) : n + 0 = n := by grind -suggestions
theorem wrong (n : Nat) : n < n := by daps_select 1; sorry
"""


def test_fix_writes_checked_proofs_and_keeps_every_other_byte(workspace):
    text = UNFINISHED.replace("\n", "\r\n")
    files = {"Lib/Basic.lean": DEFINITIONS, "Lib/Work.lean": text, "Lib/Open.lean": OPEN}
    workspace.lake_project(
        files | {"Lib.lean": "import Lib.Work\nimport Lib.Open\n"}, requires_daps=True
    )
    (work := workspace.folder / "Lib/Work.lean").chmod(0o664)
    workspace.command("git", "init", "-q")
    workspace.write({".gitignore": ".lake\n"})
    commit(workspace)

    result = found(workspace.daps("check", "--fix", "--seconds", 2, "--json"))
    fixed = work.read_bytes().decode()
    assert result["fixed_files"] == ["Lib/Work.lean"], result["notes"]
    assert not any(word in fixed for word in ("sorry", "daps_", "suggestions", "Daps")), fixed
    assert fixed.startswith("import Lib.Basic\r\n\r\n/-- 𝔸 stays. -/\r\n")
    assert re.search("(?s)⟨rfl, .*⟩  -- kept\r\n", fixed) and "wrap_eq" in fixed
    assert "\n" not in fixed.replace("\r\n", "") and not fixed.endswith("\n")
    assert stat.S_IMODE(work.stat().st_mode) == 0o664
    assert (workspace.folder / "Lib/Open.lean").read_text() == OPEN
    assert summarised(result["findings"]) == {
        ("data", "sorry", None),
        ("first", "sorry", None),
        ("wrong", "sorry", None),
        ("wrong", "call", None),
    }
    revision = workspace.command("git", "rev-parse", "HEAD").strip()
    assert [proof["theorem"] for proof in result["proofs"]] == [
        "one",
        "two",
        "three",
        "four",
        "five",
    ]
    for proof in result["proofs"]:
        assert proof["written"] and proof["revision"] == revision
        assert proof["toolchain"].startswith("Lean 4.33") and proof["budget"]["seconds"] == 2

    workspace.write({"fix.patch": result["diff"]})
    workspace.command("git", "apply", "--reverse", "fix.patch")
    assert work.read_bytes().decode() == text


EASY = "theorem easy (a b : Nat) : a + b = b + a := sorry\n"


def test_diff_only_shows_and_a_file_that_changed_meanwhile_is_left_alone(workspace):
    workspace.lake_project({"Lib.lean": EASY})
    source = workspace.folder / "Lib.lean"
    run = workspace.daps("check", "--diff")
    assert run.returncode == 1 and run.stdout.startswith("--- a/Lib.lean\n+++ b/Lib.lean\n")
    assert source.read_text() == EASY

    def edit(stage, done, total):
        if stage == "building the fixed files":
            source.write_text(f"{EASY}-- mine\n")

    client = type(workspace.client)(workspace.folder, home=workspace.home, on_progress=edit)
    result = client.check(Rules(fix=True))
    assert source.read_text() == f"{EASY}-- mine\n" and result.findings
    assert "changed meanwhile" in result.notes[0] and not result.proofs[0].written


def test_a_fix_that_breaks_its_file_or_an_importer_is_not_kept(workspace):
    def guarded(name):
        said = f"'{name}' depends on axioms: [sorryAx]"
        return f"/-- info: {said} -/\n#guard_msgs in #print axioms {name}\n"

    own = EASY + EASY.replace("easy", "pinned") + guarded("pinned")
    files = {"Lib/A.lean": own, "Lib/B.lean": "import Lib.A\n" + guarded("easy")}
    files |= {"Lib/C.lean": EASY.replace("easy", "apart"), "Lib.lean": "import Lib.B\nimport Lib.C"}
    workspace.lake_project(files)
    result = workspace.client.check(Rules(fix=True, seconds=1))
    assert (workspace.folder / "Lib/A.lean").read_text() == own
    assert result.fixed_files == ["Lib/C.lean"]
    assert "A.lean:2: the file does not compile" in result.notes[0]
    assert "put back" in result.notes[1]
