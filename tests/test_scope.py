"""Only usable names, and all of them."""

import re

import pytest
from workspace import shown_names

THING = "structure Thing where\n  size : Nat\ndef Thing.grow (t : Thing) : Thing := ⟨t.size + 1⟩\n"
GROWS = "∀ t : Thing, t.grow.grow.size > t.size"
FACT = "(t : Thing) : t.grow.size = t.size + 1 := rfl"


def test_printed_names_resolve_to_the_lemma_meant(workspace):
    above = f"""import Daps\n{THING}
theorem add_comm {FACT}
theorem C.add_comm (t : Thing) : t.size < t.grow.size := Nat.lt_succ_self _
theorem shadowed {FACT}
open C
"""
    (text,) = workspace.infos(
        f"{above}example (shadowed : True) : {GROWS} := by daps_select 8; sorry"
    )
    lines = dict(re.findall(r"^(\S*(?:add_comm|shadowed)) : (.*Thing.*)$", text, re.MULTILINE))
    assert set(lines) == {"_root_.add_comm", "C.add_comm", "_root_.shadowed"}
    checks = "".join(
        f"example (shadowed : True) : {type} := have := shadowed; {name}\n"
        for name, type in lines.items()
    )
    workspace.infos(f"{above}set_option linter.unusedVariables false\n{checks}")


@pytest.mark.parametrize(
    "header", ["import Daps\n", "module\nimport Daps\n@[expose] public section\n"]
)
def test_private_lemmas_and_fields_stay_in_their_file(workspace, header):
    goal = "∀ g : Good, g.thing.grow.size > 1"
    (text,) = workspace.build(
        "Lib",
        f"""{header}{THING}
private theorem secret {FACT}
structure Good where
  thing : Thing
  open_field : thing.size > 0
  private hidden_field : thing.grow.size > 0
example : {goal} := by daps_select; sorry
""",
    )
    assert {"secret", "Good.open_field", "Good.hidden_field"} <= set(shown_names(text))
    assert "_private" not in text and "✝" not in text
    outside = workspace.select(
        header.replace(
            "import Daps",
            "import Daps\npublic import Lib" if "module" in header else "import Daps\nimport Lib",
        ),
        goal,
        "200",
    )
    assert "Good.open_field" in outside
    assert not [name for name in outside if "secret" in name or "hidden_field" in name]


def test_module_files_see_what_the_module_system_shows_them(workspace):
    workspace.build("Base", f"module\n@[expose] public section\n{THING}")
    workspace.build("Inner", f"module\npublic import Base\npublic theorem inner {FACT}")
    workspace.build(
        "Outer",
        f"module\npublic import Base\nimport Inner\n"
        f"theorem own {FACT}\npublic theorem outer {FACT}",
    )

    def seen(header):
        return {"inner", "own", "outer"} & set(workspace.select(header, GROWS))

    assert seen("module\nimport Daps\nimport Outer") == {"outer"}
    assert seen("module\nimport Daps\nimport all Outer") == {"inner", "own", "outer"}
    assert seen("import Daps\nimport Outer") == {"inner", "outer"}


def test_no_auxiliary_deprecated_or_later_name_is_shown(workspace):
    declarations = f"""{THING}
def Thing.first (t : Thing) : Fin t.grow.size := ⟨0, by unfold Thing.grow; simp⟩
def Thing.count : Nat → Thing | 0 => ⟨0⟩ | n + 1 => (count n).grow
@[simp] theorem grow_iff (t : Thing) : t.grow.size = 1 ↔ t.size = 0 := by
  simp [Thing.grow]
theorem count_size (n) : (Thing.count n).size = n := by
  fun_induction Thing.count <;> grind [Thing.grow]
theorem Thing.induct {FACT}
@[deprecated count_size (since := "2026-01-01")] theorem old_name {FACT}
theorem retired_later {FACT}
attribute [deprecated count_size (since := "2026-01-01")] retired_later
instance : Nonempty Thing := ⟨⟨0⟩⟩
"""
    asking = f"""
theorem being_proved : {GROWS} := by daps_select 1000; sorry
theorem later {FACT}
"""
    workspace.build("Lib", declarations)
    for text in (f"import Daps\n{declarations}{asking}", f"import Daps\nimport Lib\n{asking}"):
        (message,) = workspace.infos(text)
        entries = re.findall(r"^(\S+) :(.*?)\n    <?\d+%", message, re.MULTILINE | re.DOTALL)
        assert {name for name, type in entries if "Thing" in type} == {
            "grow_iff",
            "count_size",
            "Thing.induct",
        }
        assert not re.search(r"^\S*(\._|\.eq_\d|Lean\.|Internal)\S* :", message, re.MULTILINE)


def test_generated_lemmas_and_users_own_plumbing_names_are_found(workspace):
    workspace.build(
        "MyProj.Attribute",
        """import Lean
open Lean
initialize registerBuiltinAttribute {
  name := `twin, descr := "copies a theorem, as `to_additive` does"
  add := fun name _ _ => do
    let .thmInfo info ← getConstInfo name | return
    addDecl (.thmDecl { info with name := name.appendAfter "_twin" }) }
""",
    )
    workspace.build(
        "MyProj.Util",
        f"import MyProj.Attribute\n{THING}@[twin] theorem in_util {FACT}\nattribute [ext] Thing",
    )
    workspace.build(
        "MyProj.Tactic",
        f"import MyProj.Util\ntheorem in_tactic {FACT}\ntheorem Internal.fact {FACT}",
    )
    above = "import Daps\nimport MyProj.Tactic\n"
    above += f"@[twin] theorem Meta.here {FACT}\ntheorem «a b».c {FACT}"
    (text,) = workspace.infos(f"{above}\nexample : {GROWS} := by daps_select 64; sorry")
    wanted = {
        "in_util",
        "in_util_twin",
        "Thing.ext_iff",
        "in_tactic",
        "Internal.fact",
        "Meta.here",
        "Meta.here_twin",
    }
    assert wanted <= set(shown_names(text)) and "«a b».c :" in text


def test_a_theorem_is_not_offered_in_its_own_termination_proof(workspace):
    (text,) = workspace.infos("""import Daps
theorem selfy (n : Nat) : n / 2 ≤ n := if h : n = 0 then by omega else
  have := selfy (n / 2); by omega
decreasing_by daps_select 5 "selfy lcProof"; omega
""")
    assert not {"selfy", "lcProof"} & set(shown_names(text))


def test_a_theorem_of_two_modules_is_listed_once_and_keywords_are_escaped(workspace):
    workspace.build("Base", THING)
    for module in ("One", "Two"):
        workspace.build(module, f"import Base\ntheorem «from» {FACT}\ndef in{module} := 0")
    assert workspace.select("import Daps\nimport One\nimport Two", GROWS).count("«from»") == 1


def test_the_first_imported_of_ten_thousand_lemmas(workspace):
    workspace.build("First", f"{THING}theorem needed {FACT}")
    workspace.build(
        "Crowd",
        """import Lean
import First
open Lean Meta in
run_meta for index in [:10000] do
  withLocalDeclD `t (mkConst ``Thing) fun t => do
    let sum ← mkAdd (mkApp (mkConst ``Thing.size) t) (mkNatLit index)
    let value ← mkLambdaFVars #[t] (← mkEqRefl sum)
    let name := .mkSimple s!"filler_{index}"
    addDecl (.thmDecl { name, levelParams := [], type := ← inferType value, value })
""",
    )
    found = workspace.select("import Daps\nimport Crowd", GROWS, "8")
    assert not any(name.startswith("filler") for name in found[: found.index("needed")])


def test_what_follows_a_goal_or_is_not_imported_changes_nothing(workspace):
    above = f"import Daps\n{THING}theorem one {FACT}\n"
    above += f"theorem goal : {GROWS} := by daps_select 100; sorry\n"
    alone = workspace.infos(above)
    workspace.build(
        "Other", f"{THING}theorem one {FACT}\ntheorem two : {GROWS} := by simp +arith [one]"
    )
    workspace.select("import Daps\nimport Other", GROWS)
    assert workspace.infos(f"{above}theorem below : {GROWS} := by simp +arith [one]") == alone


def test_earlier_proofs_teach_the_ranking(workspace):
    """Only the finished proof above links the goal to these lemmas."""
    cited = {"Nat.gcd_comm", "Int.mul_ediv_add_emod"}
    for lemma in sorted(cited):
        proof = f"""theorem near (t : Thing) : t.grow.size > t.size :=
  have := {lemma} 1 2; Nat.lt_succ_self _"""
        assert cited & set(workspace.select(f"import Daps\n{THING}{proof}", GROWS)) == {lemma}
