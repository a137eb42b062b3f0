"""Reading replies and fitting prompts, which needs no Lean."""

from itertools import combinations

import pytest
from daps.asking.prompt import estimate_tokens
from daps.evaluate.runs import pass_at
from daps.prove.choice import Choice
from daps.prove.prompts import Format, cut_in_the_middle, preceding, size_of
from daps.prove.replies import steps_of, tactics_of


@pytest.mark.parametrize(
    ("reply", "tactics"),
    [
        ("```lean\n  intro h\n  simp\n```", "intro h\nsimp"),
        ("```lean4\r\nby\r\n\tsimp\r\n```", "simp"),
        ("Plan:\n```lean\nsorry\n```\nProof:\n```lean\nby omega\n```\n```text\nDone\n```", "omega"),
        ("<think>```lean\nrfl\n```", ""),
        ("```lean\nimport Mathlib\nopen Nat\nopen List in simp", "open List in simp"),
        (
            "```lean\ntheorem t (n : Nat := 1) : let m := n; m = n := by\n  simp\n#check t\n```",
            "simp",
        ),
        ("```lean\nexample : 1 = 1 := -- why := not\n  rfl\n```", "exact -- why := not\n  rfl"),
        ("```lean\ntheorem t : p := by intro h\n  exact h\n```", "intro h\nexact h"),
        ("```lean\ntheorem t : ∀ n, p n\n  | 0 => a\n  | _ => b\n```", "intro\n| 0 => a\n| _ => b"),
        (
            "```lean\ntheorem old : a := x\nlemma A.new (n) : b := by\n  rfl\n"
            "theorem t : c := new 1",
            "have new (n) : b := by\n  rfl\nexact new 1",
        ),
    ],
    ids=range(10),
)
def test_the_tactics_of_a_reply(reply, tactics):
    assert tactics_of(reply, "theorem old : a := x") == tactics


def test_a_step_keeps_what_belongs_to_it():
    steps = ["cases h with\n| a => rfl\n| b =>\n  simp", "· simp\n  rfl", "ext <;>\nsimp"]
    assert steps_of("-- First.\n" + "\n\n".join(steps)) == steps


def test_the_file_ends_before_the_goals_own_declaration():
    earlier = "/-- One. -/\ntheorem a : p := by\n  simp\n\n"
    own = "/-- Two. -/\n@[simp]\nprivate theorem b : q := by\n  intro h\n\n  "
    assert preceding(earlier + own) == f"{earlier}/-- Two. -/"


def test_a_long_file_is_cut_in_the_middle():
    text = "\n".join(f"def line{number} := {number}" for number in range(5000))
    cut = cut_in_the_middle(text, 500)
    assert 450 < estimate_tokens(cut) <= 500
    assert cut.startswith("def line0 ") and cut.endswith(":= 4999") and "line2500" not in cut


@pytest.mark.parametrize("name", ["chat", "deepseek", "goedel"])
def test_every_prompt_fits_its_budget(name):
    lemmas = [(f"lemma{number}", "∀ a, a = a") for number in range(500)]
    for prompt in ("whole", "repair", "step", "thought", "draft", "sketch", "lemma"):
        shown = Format(Choice("m", format=name)).messages(prompt, {}, lemmas, "def a\n" * 9000, 900)
        assert 800 < size_of(shown) <= 900
        assert "lemma0 " in shown[-1]["content"] and "def a" in shown[-1]["content"]


def test_pass_at_k_is_the_mean_over_all_draws():
    samples = [True, True, False, False, False, False, False]
    for k in range(1, 8):
        draws = [any(drawn) for drawn in combinations(samples, k)]
        assert pass_at(k, 7, 2) == pytest.approx(sum(draws) / len(draws))
