"""Each strategy against real Lean, with a scripted model."""

import json

import pytest
from daps import Approach, DapsError, Position
from scripted import completion, lean
from workspace import CHECKOUT

LIBRARY = """import Lean
def double (n : Nat) := n + n
theorem double_mono {a b : Nat} (h : a ≤ b) : double a ≤ double b := Nat.add_le_add h h
opaque Hard : Nat → Prop
-- A name like this is never suggested, so only a model can cite it.
axiom _key : ∀ n, Hard n
macro "evaluate " code:term : tactic => `(tactic| run_tac $code:term)
"""
WORK = """import Lib
def marker := "above"
/-- Its docstring. -/
theorem goal (a b : Nat) : a ≤ b → Hard a ∧ double a ≤ double b := by
  intro
  sorry
def secret := "below"
"""
MONO = "example (a b : Nat) (h : a ≤ b) : double a ≤ double b"
BOTH = "example (a b : Nat) (h : a ≤ b) : Hard a ∧ double a ≤ double b"


@pytest.fixture(scope="module")
def client(odd_workspace):
    odd_workspace.lake_project({"Lib.lean": LIBRARY, "Work.lean": WORK})
    odd_workspace.command("lake", "build")
    return odd_workspace.client


def holds(client, goal, attempt):
    return attempt.proof and client.check_proof(goal, attempt.proof).error is None


def test_a_whole_proof_is_repaired_and_an_invented_name_gets_real_ones(client, model):
    model.say(
        lean("exact mono_double h"), lean("theorem other : False := by\n  exact double_mono h")
    )
    attempt = client.prove(MONO, Approach("whole"))
    assert (attempt.proof, attempt.found_by) == ("exact double_mono h", "whole")
    assert [call.prompt for call in attempt.calls] == ["whole", "repair"]
    first, second = model.prompts
    assert "double_mono : ∀ {a b : Nat}" in first and "theorem goal (a : Nat)" in first
    assert "`mono_double` does not exist. The nearest names are:\ndouble_mono :" in second


def test_the_prompt_has_the_past_and_never_what_follows(client, model):
    place = Position("Work.lean", 6)
    model.say(lean("exact ⟨_key a, double_mono h⟩"))
    attempt = client.prove(place, Approach("whole"))
    # The model was shown a name for the hypothesis, so the proof has to give it.
    assert attempt.proof.startswith("rename_i h\n") and holds(client, place, attempt)
    client.prove(place, Approach("whole", premises=False, context=False))
    full, bare = model.prompts
    assert '"above"' in full and "Its docstring" in full and "below" not in full
    assert "above" not in bare and "double_mono" not in bare


EFFECT = '(IO.FS.writeFile "ran" "")'


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("sorry", "`sorry` is refused"),
        ("exact sorryAx _ false", "sorry"),
        ("first | exact? | trivial", "`exact?` is refused"),
        ("native_decide", "refused"),
        ("decide +native", "refused"),
        ("exact Lean.ofReduceBool _ _ rfl", "refused"),
        (f"first | run_tac {EFFECT} | trivial", "`run_tac` is refused"),
        (f"have : True := by all_goals run_tac {EFFECT}", "`run_tac` is refused"),
        (f"exact (by_elab do {EFFECT}; pure default)", "`by_elab` is refused"),
        (f"evaluate {EFFECT}", "runs its argument"),
        (f"solve_by_elim (config := {{ suspend := fun _ => do {EFFECT}; pure true }})", "refused"),
        (f"solve_by_elim (suspend := fun _ => do {EFFECT}; pure true)", "refused"),
        ("set_option debug.skipKernelTC true in trivial", "refused"),
        ('set_option trace.profiler.output "ran" in trivial', "refused"),
        ('have := include_str "Lib.lean"', "refused"),
        (f"trivial\n#eval {EFFECT}", "expected"),
        ("axiom cheat : False\ntheorem goal : False := by\n  exact cheat", "Unknown identifier"),
        ("theorem goal : True := by\n  exact True.intro", "mismatch"),
        ("exact " + "(" * 20_000, "nest deeper"),
        ("set_option exponentiation.threshold 999999999999 in simp", "refused"),
        ('trace "a"', "`trace` is refused"),
    ],
    ids=range(21),
)
def test_a_reply_can_neither_cheat_nor_run_code(client, model, reply, cause):
    model.say(lean(reply))
    attempt = client.prove("10 * 10 = 101", Approach("whole", calls=1, premises=False))
    assert attempt.proof is None and cause in attempt.error
    assert not (client.project.folder / "ran").exists()


def test_harmless_options_and_configurations_pass(client, model):
    proof = "set_option maxRecDepth 999 in simp +arith (config := {zeta := true}) [double_mono h]"
    model.say(lean(proof))
    assert client.prove(MONO, Approach("whole", calls=1)).proof == proof
    model.say(lean(proof := "rw (occs := .pos [1]) [Nat.add_comm]"))
    assert client.prove("example (a : Nat) : a + 1 = 1 + a", Approach("whole")).proof == proof


def test_a_sorry_with_several_goals_has_one_proof_and_one_record(client, model):
    text = "import Lib\nexample : Hard 1 ∧ Hard 2 := by\n  constructor <;> sorry"
    model.say(lean("exact _key 1 -- one"), lean("exact _key 2 -- two"))
    attempt = client.prove(Position("Two.lean", 3, text=text), Approach("whole", calls=1))
    assert attempt.proof == "solve | exact _key 1 | exact _key 2"
    assert len(attempt.calls) == 2 and "Hard 1" in attempt.goal and "Hard 2" in attempt.goal


def test_a_step_may_name_a_hypothesis(client, model):
    model.say(*map(lean, ["intro", "rename_i x", "exact _key x"]))
    attempt = client.prove("example : ∀ n : Nat, Hard n", Approach("steps", calls=3))
    assert attempt.proof == "intro\nrename_i x\nexact _key x"


def test_replies_with_no_proof_are_told_so(client, model):
    cut_off = completion("```lean\nexact double_mono (", "length")
    model.say(
        "", "It is obvious.", lean("skip"), cut_off, "<think>Hm.</think>`exact double_mono h`"
    )
    assert client.prove(MONO, Approach("whole")).proof == "exact double_mono h"
    assert "is empty" in model.prompts[1] and "no block of code" in model.prompts[2]
    assert "cut off" in model.prompts[4]


@pytest.mark.parametrize("budget", [{"calls": 3}, {"tokens": 600}])
def test_a_budget_holds(client, model, budget):
    model.say(lean("skip"))
    attempt = client.prove("Hard 0", Approach("whole", **budget))
    assert len(attempt.calls) == len(model.requests) > 0
    assert len(attempt.calls) <= budget.get("calls", 5)
    assert all(request["max_tokens"] <= budget.get("tokens", 4096) for request in model.requests)


def test_steps_backtrack_and_refuse_what_makes_no_progress(client, model):
    replies = ["clear h", "exfalso", "omega", "omega", "constructor", "exact _key a", "omega"]
    model.say(*map(lean, [*replies, "exact double_mono h"]))
    attempt = client.prove(BOTH, Approach("steps"))
    assert attempt.proof == "constructor\nexact _key a\nexact double_mono h"
    prompts = model.prompts
    assert "`clear h`: It runs, but leaves goals that are no easier" in prompts[1]
    assert "⊢ False" in prompts[3] and "`omega`: At `omega`: omega could not" in prompts[3]
    assert "`exfalso`: It runs, but led nowhere" in prompts[4] and "⊢ False" not in prompts[4]
    # Each state has its own premises.
    assert "may help:\ndouble_mono :" in prompts[6] and "may help:\ndouble_mono" not in prompts[2]


SKETCH = """-- First the easy half.
have easy : double a ≤ double b := by sorry
have hard : Hard a := by
  have : a = a := nonsense
  rfl
exact ⟨hard, sorry⟩"""


def test_a_sketch_is_closed_by_the_hammer_or_offered_as_unfinished(client, model):
    model.say(
        "1. Each half by itself.",
        lean(SKETCH.replace("by\n  have : a = a := nonsense\n  rfl", "_key a")),
    )
    attempt = client.prove(BOTH, Approach("sketch"))
    assert holds(client, BOTH, attempt) and attempt.proof.startswith("-- First the easy half.")
    assert "1. Each half by itself." in model.prompts[1]

    model.say(lean(SKETCH))
    attempt = client.prove(BOTH, Approach("sketch", 8, calls=1, draft="My own idea."))
    assert "My own idea." in model.prompts[0] and attempt.proof is None
    assert attempt.sketch.count("sorry") == 1 and "hard : Hard a := by\n  sorry" in attempt.sketch


def test_the_default_escalates_and_salvages_a_wrong_proof(client, model):
    assert client.prove(MONO).found_by == "recall" and not model.requests
    model.say(lean("constructor\n· exact _key a\n· begin linarith, end"))
    attempt = client.prove(BOTH, Approach(seconds=15))
    assert (attempt.found_by, len(attempt.calls)) == ("whole", 1) and holds(client, BOTH, attempt)


def test_a_more_general_lemma_proves_the_compiler(client, model):
    text = (CHECKOUT / "examples/demo/StackMachine.lean").read_text().partition("-/\n")[2]
    place = Position("Machine.lean", text.count("\n"), text=text)
    general = """lemma general (e : Formula) (rest : List Instruction) (stack : List Nat) :
    run (compile e ++ rest) stack = run rest (e.value :: stack) := by sorry"""
    model.say(lean("lemma general : Unknown := by sorry"), lean(general))
    attempt = client.prove(place, Approach("lemma", 200))
    assert attempt.proof.startswith("have general (e : Formula)") and holds(client, place, attempt)
    assert len(model.requests) == 2 and "Unknown identifier" in model.prompts[1]


def test_thoughts_are_kept_for_training_and_are_no_part_of_the_proof(client, model):
    thoughts = {"Wrong.": "rfl", "Split it.": "constructor", "The key.": "exact _key a"}
    replies = [f"{thought}\n```lean\n{tactic}\n```" for thought, tactic in thoughts.items()]
    model.say(*replies, "```lean\nexact double_mono h\n```")
    attempt = client.prove(BOTH, Approach("thoughts"))
    assert attempt.proof == "constructor\nexact _key a\nexact double_mono h"
    assert [reply for _, reply in attempt.steps[:2]] == replies[1:]
    assert json.loads(attempt.steps[0][0]) == model.requests[1]["messages"]


def test_a_formalised_problem_is_a_statement_and_is_marked(client, model):
    model.say(lean("theorem p (a : Nat) : twice a = a := sorry"), lean(f"{MONO} := by sorry"))
    formalised = client.formalise("Doubling is monotone; it costs $5.")
    assert formalised.statement == MONO and "not known to be faithful" in formalised.caveat
    assert "costs $5" in model.prompts[0] and "`twice`" in model.prompts[1]
    model.say("No.")
    with pytest.raises(DapsError, match="no statement was found"):
        client.formalise("Anything.")


def test_a_theorem_is_not_proved_by_itself(client, model):
    model.say(lean("exact double_mono h"))
    attempt = client.prove(
        MONO.replace("example", "theorem double_mono"), Approach("whole", calls=1)
    )
    assert "the theorem itself" in attempt.error and "double_mono :" not in model.prompts[0]
