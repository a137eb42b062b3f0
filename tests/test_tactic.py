"""`daps_select`, the selector and `#daps_status`, in batch builds."""

import pytest
from workspace import problems, shown_names

REVERSED = "∀ xs ys : List Nat, (xs ++ ys).reverse.length = ys.length + xs.length"
DOUBLE = """
def double (n : Nat) := n + n
theorem double_succ (n : Nat) : double (n + 1) = double n + 2 := by unfold double; omega
"""


@pytest.mark.parametrize("header", ["import Daps", "module\nimport Daps"])
def test_library_and_file_lemmas_come_first(workspace, header):
    library, own = workspace.infos(f"""{header}\n{DOUBLE}
example : {REVERSED} := by daps_select; sorry
theorem next (n : Nat) : double (n + 1) > double n := by daps_select 3; sorry
""")
    assert len(shown_names(library)) == 32
    assert {"List.length_reverse", "List.length_append"} <= set(shown_names(library)[:8])
    assert "used by the similar `" in library
    assert len(shown_names(own)) == 3
    assert "double_succ : ∀ (n : Nat), double (n + 1) = double n + 2\n" in own
    assert "earlier in this file" in own


def test_hint_lifts_names_and_docstrings(workspace):
    above = (
        "import Daps\n/-- The pelican principle. -/\ntheorem odd_one : (3 : Int) ≠ 4 := by decide"
    )
    assert workspace.select(above, REVERSED, '1 "pelican"') == ["odd_one"]
    assert "odd_one" not in workspace.select(above, REVERSED, "1")
    goal = "∀ a b c : Nat, a * b + c = c + b * a"
    assert set(workspace.select("import Daps", goal, '2 "commutativity"')) == {
        "Nat.add_comm",
        "Nat.mul_comm",
    }


def test_goals_keep_their_state_but_are_not_the_same_goal(workspace):
    """Mathlib's linter calls a tactic unused when the list of goals is the very same."""
    texts = workspace.infos("""import Lean\nimport Daps
open Lean Elab Tactic in
elab "changes_goals" tactic:tactic : tactic => do
  let before ← getGoals
  evalTactic tactic
  if before == (← getGoals) then throwError "tactic does nothing"
example (p q : Prop) (hp : p) (hq : q) : p ∧ q := by
  constructor
  trace_state
  changes_goals daps_select 1
  trace_state
  case left => exact hp
  case right => exact hq
""")
    before, after = (text for text in texts if text.startswith("case left"))
    assert before == after


def test_goal_in_mid_proof_uses_hypotheses_and_local_definitions(workspace):
    (text,) = workspace.infos("""import Daps
example (xs : List Nat) : ∃ n, xs.reverse.length ≤ n := by
  refine ⟨?bound, ?main⟩
  case main =>
    let ys := xs.reverse
    show ys.length ≤ _
    daps_select 8
    exact Nat.le_refl _
""")
    assert "List.length_reverse" in shown_names(text)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("daps_select 0", "from 1 to 1024"),
        ("daps_select 5000", "from 1 to 1024"),
        ("trivial; daps_select", "No goals"),
    ],
)
def test_bad_calls_are_errors(workspace, call, cause):
    (problem,) = problems(workspace.run(f"import Daps\nexample : True := by {call}"))
    assert problem.severity == "error" and cause in problem.text


def test_a_query_waits_for_an_earlier_proof_that_queries(workspace):
    first, second = workspace.infos(f"""import Daps
theorem slow : {REVERSED} := by sleep 500; daps_select 1; sorry
theorem quick : {REVERSED} := by daps_select 1; sorry
""")
    assert shown_names(first) != shown_names(second) == ["slow"]


def test_a_function_of_a_numeral_keeps_its_head(workspace):
    above = "import Daps\nopaque Good : Nat → Prop\nopaque Bad : Nat → Prop\n"
    above += "theorem good : Good 2 := sorry\ntheorem bad : Bad 2 := sorry"
    assert workspace.select(above, "Good 2", "1") == ["good"]
    assert workspace.select(above, "Bad 2", "1") == ["bad"]


def test_inside_conv(workspace):
    (text,) = workspace.infos("""import Daps
example (xs : List Nat) : xs.reverse.length = xs.length := by
  conv => lhs; daps_select 3; rw [List.length_reverse]
""")
    assert "List.length_reverse" in shown_names(text)


def test_a_lemma_that_closes_the_goal_comes_first(workspace):
    goal = "∀ a b c : Int, 0 < c → a ≤ b → a / c ≤ b / c"
    assert workspace.select("import Daps", goal, "1") == ["Int.ediv_le_ediv"]
    general = "theorem mine {α} (xs : List α) : xs.reverse.tail.length ≤ xs.length := by simp"
    instance = "∀ xs ys : List Nat, (xs ++ ys).reverse.tail.length ≤ (xs ++ ys).length"
    assert workspace.select(f"import Daps\n{general}", instance, "1") == ["mine"]


def test_a_hint_reaches_pure_logic(workspace):
    assert "funext" in workspace.select("import Daps", "∀ f g : Nat → Nat, f = g", '3 "funext"')


def test_a_term_that_is_huge_as_a_tree_is_cut(workspace):
    lets = "".join(f"let x{n + 1} := x{n} * x{n}; " for n in range(200))
    assert workspace.select("import Daps", f"∀ x0 : Nat, ({lets} x200) = x0", "4")


def test_scores_descend_and_short_lists_are_prefixes(workspace):
    sizes = (5, 50, 2000)
    five, fifty, many = workspace.ask(
        "", REVERSED, *(f"{{ maxSuggestions := {k} }}" for k in sizes)
    )
    assert (len(five), len(fifty), len({name for name, _ in many})) == sizes
    assert five == fifty[:5] and fifty == many[:50]
    scores = [score for _, score in many]
    assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] < scores[49] < 1


def test_a_strict_filter_still_fills_the_list(workspace):
    strict = "{ maxSuggestions := 40, filter := fun name => pure (name.getRoot == `BitVec) }"
    found, nothing = workspace.ask("", REVERSED, strict, "{ filter := fun _ => pure false }")
    assert len(found) == 40 and all(name.startswith("BitVec.") for name, _ in found)
    assert nothing == []


def test_selector_honours_hint_and_caller(workspace):
    above = "theorem grows (xs : List Nat) : xs.reverse = xs.reverse.reverse.reverse := by simp"
    configs = ("{}", '{ caller := "simp" }', '{ caller := "grind" }', '{ hint := "zipWith" }')
    plain, for_simp, for_grind, hinted = (
        [name for name, _ in found] for found in workspace.ask(above, REVERSED, *configs)
    )
    assert {"List.length_reverse", "grows"} <= set(plain)
    # The first is a simp lemma already, in a module annotated for `grind`; the second would loop.
    assert not {"List.length_reverse", "grows"} & set(for_simp)
    assert "List.length_reverse" not in for_grind and "grows" in for_grind
    assert "zip" in hinted[0].lower()


@pytest.mark.parametrize("header", ["import Daps\nimport Lean\n", "module\nimport Daps\n"])
def test_core_tactics_use_the_selector(workspace, header):
    workspace.build(
        "Lib",
        """module
public opaque weight : Nat → Nat
public axiom weight_succ (n : Nat) : weight (n + 1) = weight n + 2
""",
    )
    before = workspace.client.status()["queries"]
    by_simp, by_try = workspace.infos(f"""{header}import Lib
example (n : Nat) : weight (n + 1) > weight n := by grind +suggestions
example (n : Nat) : weight (n + 1) - 2 = weight n := by simp? +suggestions
example (n : Nat) : weight (n + 1) ≠ weight n := by try?
""")
    assert "weight_succ" in by_simp and "weight_succ" in by_try
    assert workspace.client.status()["queries"] >= before + 3


@pytest.mark.parametrize("header", ["import Daps", "module\nimport Daps"])
def test_status(workspace, header):
    (text,) = workspace.infos(f"{header}\n#daps_status")
    assert f"process {workspace.client.status()['pid']}" in text and "the index is ready" in text
