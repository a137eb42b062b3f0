"""`daps_hammer` against real Lean. Its limit is raised, so that a slow machine changes nothing."""

import re

import pytest
from lsp import edit_applied
from workspace import problems

PATIENT = "set_option daps.hammer.seconds 30\n"
TOP = f"import Daps\n{PATIENT}"
# A name like `_key` is never suggested, so only `crack` proves `Hard`.
LOCKED = """
opaque Hard : Nat → Prop
axiom _key : ∀ n, Hard n
macro "crack" : tactic => `(tactic| exact _key _)
"""


def proofs(workspace, text):
    """What each call of a file suggests, with the notes below it."""
    infos = workspace.infos(text)
    assert all(info.startswith("Try this:\n  [apply] ") for info in infos), infos
    return [info.removeprefix("Try this:\n  [apply] ") for info in infos]


def failure(workspace, text):
    (problem,) = problems(workspace.run(text))
    assert problem.severity == "error"
    return problem.text


def with_suggestions_applied(editor, name, text):
    """The text after a click on each "Try this"."""
    editor.type(name, text)
    shown = editor.diagnostics(name)
    assert {d["severity"] for d in shown} == {3}, shown
    for diagnostic in reversed(shown):
        place = {"textDocument": {"uri": editor.uri(name)}, "range": diagnostic["range"]}
        actions = editor.request(
            "textDocument/codeAction", place | {"context": {"diagnostics": []}}
        )
        text = edit_applied(text, actions[0]["edit"])
    return text


GOALS = """
def double : Nat → Nat
  | 0 => 0
  | n + 1 => double n + 2
example (xs ys : List Nat) : (xs ++ ys).reverse.length = ys.length + xs.length := by daps_hammer
example (n : Nat) : double n = 2 * n := by
  daps_hammer
-- Inaccessible names, in the middle of a line.
example : ∀ a b c : Nat, a ∣ b → b ∣ c → a ∣ Nat.gcd b c := by intros; daps_hammer
example : ∀ n, double n % 2 = 0 := by intro _ <;> daps_hammer
-- Several goals: each call closes one.
example (a b : Nat) : a.gcd b = b.gcd a ∧ double a ≥ a ∧ a ≤ a := by
  refine ⟨?_, ?_, ?_⟩
  daps_hammer
  · daps_hammer
  exact Nat.le_refl a
-- A metavariable, which the proof determines.
example (a b c : Nat) (h : a < b) (k : b ≤ c) : a < c := by
  apply Nat.lt_of_lt_of_le
  daps_hammer only [h]
  exact k
-- Before a comma, which `cases h` would take for its own.
example (p : Prop) (h : False) : And p True := ⟨by daps_hammer only [], trivial⟩
-- A variable hides a lemma's name.
open Nat in
example (gcd_comm a : Nat) : Nat.gcd gcd_comm a = Nat.gcd a gcd_comm := by daps_hammer
"""


@pytest.mark.parametrize("header", ["", "module\n"])
def test_suggestions_compile_where_they_are_pasted_without_daps(workspace, header):
    with workspace.editor() as editor:
        pasted = with_suggestions_applied(editor, "A.lean", header + TOP + GOALS)
    assert "daps_hammer" not in pasted
    assert workspace.run(pasted.replace(TOP, "")) == []


def test_only_the_used_premises_are_kept(workspace):
    above = """opaque f : Nat → Nat
theorem useless : 1 + 1 = 2 := rfl
variable (step : ∀ n, f (n + 1) = f n + 2) (other : f 7 = 7)
"""
    goal = "example (n : Nat) : f (n + 2) > f n + 3"
    (proof,) = proofs(workspace, f"{TOP}{above}{goal} := by daps_hammer [useless, Nat.mul_comm]")
    assert not re.search("useless|mul_comm|other|lax|verbose", proof)


def test_a_premise_that_grind_cannot_use_does_not_sink_the_others(workspace):
    above = """opaque f : Nat → Nat
axiom unusable : ∀ n m : Nat, n ≤ m ∨ True
axiom grows (n : Nat) : f n > n
"""
    goal = "example (a b c : Nat) (h : f a + f b + f c = 2) : False"
    (problem,) = problems(workspace.run(f"{above}{goal} := by grind [unusable, grows]"))
    assert "pattern" in problem.text
    (proof,) = proofs(workspace, f"{TOP}{above}{goal} := by daps_hammer only [unusable, grows]")
    assert "grows" in proof and "unusable" not in proof


def test_a_looping_simp_ends_and_the_other_attempts_go_on(workspace):
    above = f"""{TOP}{LOCKED}
opaque f : Nat → Nat
opaque g : Nat → Nat
axiom there (n : Nat) : f n = g n
axiom back (n : Nat) : g n = f n
example : Hard (f 1) := by simp [there, back]
example : Hard (f 1) := by daps_hammer (seconds := 3) only [there, back]
"""
    by_simp, by_hammer = [p.text for p in problems(workspace.run(above)) if p.severity == "error"]
    assert "recursion" in by_simp
    # `simp` and `simp_all` get both, as do the attempts of `grind` that come after them.
    assert re.search(r"Attempts: (?=.*simp \d\d)(?=.*simp_all \d)(?=.*grind \d)", by_hammer)


def test_later_goals_get_premises_of_their_own(workspace):
    above = "".join(f"opaque P{n} : Nat → Prop\n" for n in range(4))
    above += "".join(f"axiom step{n} (k : Nat) : P{n} k → P{n + 1} (k * k)\n" for n in range(3))
    goal = "example (k : Nat) (h : P0 k) : P3 (k * k * (k * k) * (k * k * (k * k)))"
    (proof,) = proofs(workspace, f"{TOP}{above}{goal} := by daps_hammer")
    # `grind` or `solve_by_elim` could do with the first goal's, but come far later.
    assert re.match(r"(exact|apply) step2\b.*step1.*step0", proof, re.DOTALL)


SABOTEURS = """import Lean
open Lean Elab Tactic
initialize calls : IO.Ref Nat ← IO.mkRef 0
partial def dive : TacticM Unit := withIncRecDepth dive
elab "overflow" : tactic => dive
elab "spin" : tactic => do repeat
  Core.checkSystem "spin"
  discard (mkFreshId : CoreM _)
elab "ill_typed" : tactic => do (← getMainGoal).assign (mkConst ``True.intro)
elab "logs_error" : tactic => do
  logError "no"
  evalTactic (← `(tactic| exact $(mkIdent `_key) _))
elab "works_once" : tactic => do
  unless (← calls.modifyGet fun n => (n, n + 1)) == 0 do throwError "not again"
  evalTactic (← `(tactic| exact $(mkIdent `_key) _))
elab "hang" marker:str : tactic => do
  IO.FS.writeFile (marker.getString ++ ".started") ""
  try
    repeat IO.sleep 20; Core.checkInterrupted
  finally IO.FS.writeFile (marker.getString ++ ".ended") ""
"""


@pytest.fixture
def sabotaged(workspace):
    workspace.build("Saboteurs", SABOTEURS + LOCKED)
    return f"import Saboteurs\n{TOP}"


def test_attempts_that_overflow_spin_or_cheat_neither_abort_nor_count(workspace, sabotaged):
    bad = ("overflow", "spin", "ill_typed", "logs_error", "works_once", "sorry", "native_decide")
    above = sabotaged + "".join(f"daps_hammer_tactic {tactic}\n" for tactic in bad)
    goal = "example : Hard 3 := by daps_hammer"
    (proof,) = proofs(workspace, f"{above}daps_hammer_tactic crack\n{goal} only []")
    assert proof == "crack\nNote: it rests on the axiom `_key`."
    assert "found no proof" in failure(workspace, f"{above}{goal} (seconds := 2) only []")


def test_native_decide_is_no_proof(workspace):
    above = "import Daps\ndaps_hammer_tactic native_decide\nopaque secret : Nat := 7\n"
    text = f"{above}example : secret = 7 := by "
    assert workspace.run(text + "native_decide") == []
    assert "native_decide 1" in failure(workspace, text + "daps_hammer (seconds := 3) only []")


def test_the_limit_ends_a_tactic_that_never_returns(workspace, sabotaged):
    hang = f'daps_hammer_tactic hang "{workspace.folder}/hang"\n'
    text = failure(
        workspace, f"{sabotaged}{hang}example : Hard 3 := by daps_hammer (seconds := 2.5)"
    )
    assert (workspace.folder / "hang.started").exists()
    assert "found no proof in 2.5 s. That does not mean that the goal is false." in text
    assert re.search(r"Attempts: .*\bapply \d+.*\nBest premises: \S+, \S+", text)


def test_an_edit_cancels_it(workspace, sabotaged):
    top = f'{sabotaged}daps_hammer_tactic hang "{workspace.folder}/hang"\n'
    with workspace.editor() as editor:
        editor.type("A.lean", top + "theorem a : Hard 3 := by daps_hammer (seconds := 9000)")
        workspace.wait_for("hang.started")
        editor.type("A.lean", top + "theorem a : Hard 3 := by crack")
        assert editor.diagnostics("A.lean") == []
        workspace.wait_for("hang.ended")


def test_a_lemma_that_rests_on_sorry_is_used_last_and_named(workspace):
    workspace.build(
        "Lib", "opaque Far : Prop\ntheorem gap : Far := sorry\ntheorem far : Far := gap"
    )
    avoided, needed = proofs(
        workspace,
        f"""import Lib\n{TOP}
def double (n : Nat) := n + n
@[simp] theorem unproved (n : Nat) : double n = 2 * n := sorry
example (n : Nat) : double n = 2 * n := by daps_hammer
example : Far := by daps_hammer only [far]
""",
    )
    assert "unproved" not in avoided and "sorry" not in avoided
    proof, note = needed.split("\n")
    assert "far" in proof and note == "Note: `far` rests on `sorry`."


SIBLINGS = """
opaque Sealed : Nat → Prop
opaque Red : Nat → Prop
opaque Blue : Nat → Prop
opaque red : Nat → Nat
opaque blue : Nat → Nat
axiom _sealed {p : Nat → Prop} {n} : p n → p (n + 1) → Sealed n
macro "by_both " one:term:max other:term:max : tactic => `(tactic| exact _sealed $one $other)
axiom red_base (n : Nat) : n > 0 → Red (red n)
axiom red_next (n : Nat) : Red (red n + 1)
axiom blue_base (n : Nat) : n > 0 → Blue (blue n)
axiom blue_next (n : Nat) : Blue (blue n + 1)
theorem sealed_red (k : Nat) (positive : k > 0) : Sealed (red k) := by
  have base := red_base k positive
  by_both base (red_next k)
"""


@pytest.mark.parametrize("imported", [False, True])
def test_a_siblings_proof_is_replayed_with_the_analogous_lemmas(workspace, imported):
    if imported:
        workspace.build("Lib", SIBLINGS)
    above = f"import Lib\n{TOP}" if imported else TOP + SIBLINGS
    goal = "example (m : Nat) (h : m > 0) : Sealed (blue m) := by daps_hammer"
    (proof,) = proofs(workspace, f"{above}{goal}")
    assert proof.startswith("have base := blue_base m h\n  by_both base (blue_next m)\n")


def test_a_siblings_leading_commas_and_chained_rewrites_are_laid_out_soundly(workspace):
    sibling = """theorem sealed_red (k : Nat) (positive : k > 0) : Sealed (red k) := by
  have both : _ ∧ _ ∧ _ := ⟨red_base k positive -- here
    -- and there
    , red_next k
    ,
      trivial⟩
  by_both both.1 both.2.1
"""
    goal = "example (m : Nat) (h : m > 0) : Sealed (blue m) := by daps_hammer\n"
    joined = '#guard (Daps.Hammer.joinRewrites? "rw [a] <;> simp [b]" "rw [c]").isNone'
    above = TOP + SIBLINGS.partition("theorem")[0] + sibling
    (proof,) = proofs(workspace, above + goal + joined)
    assert "⟨blue_base m h, -- here\n" in proof and "blue_next m,\n" in proof
    assert not re.search(r"^ *,", proof, re.MULTILINE)


def test_imported_closers_and_registered_tactics_get_their_turn(workspace):
    """Stand-ins of the same syntax take the place of Mathlib's and Duper's tactics."""
    above = f"""{TOP}{LOCKED}
axiom _chain (a b : Nat) : a * 7 < b
axiom hard_of (n : Nat) : Hard n ∨ False → Hard n
macro "linarith" : tactic => `(tactic| exact _chain _ _)
section
local macro "duper" "[" "*" "," term,* "]" : tactic => `(tactic| crack)
example : Hard 1 := by daps_hammer only [hard_of]
end
example (a b : Nat) : a * 7 < b := by daps_hammer only []
section
macro "crack_with" "[" given:term "]" : tactic => `(tactic| (apply $given; left; crack))
local daps_hammer_tactic crack_with [premises]
example : Hard 2 := by daps_hammer only [hard_of]
end
example : Hard 3 := by daps_hammer (seconds := 1) only [hard_of]
"""
    *found, outside = (message.text for message in workspace.run(above))
    assert [re.findall(r"apply\] (.*)", text) for text in found] == [
        ["duper [*, hard_of]"],
        ["linarith"],
        ["crack_with [hard_of]"],
    ]
    assert "found no proof" in outside and "crack_with" not in outside


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("daps_hammer [no_such_lemma]", "Unknown identifier `no_such_lemma`"),
        ("daps_hammer (seconds := 0)", "above 0 seconds"),
        ("trivial; daps_hammer", "No goals"),
    ],
)
def test_bad_calls_are_errors(workspace, call, cause):
    assert cause in failure(workspace, f"import Daps\nexample : True := by {call}")


def test_without_a_server_it_uses_cores_premises_and_says_so(workspace, tmp_path):
    text = f"{TOP}example (a b : Nat) (h : a < b) : a + 1 ≤ b + 3 := by daps_hammer"
    warning, found = workspace.run(text, DAPS_HOME=str(tmp_path / "empty"), PATH="")
    assert warning.text.startswith("daps:") and found.text.startswith("Try this")
