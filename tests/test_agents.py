"""`daps.Client`'s questions, and the same through `daps mcp` with the SDK's own client."""

import anyio
import mcp
import pytest
from daps import Client, DapsError, Position
from daps.agents import server
from scripted import HANG
from workspace import report

LIBRARY = """/-- Twice <b>as</b> much. -/
def double (n : Nat) := n + n
theorem double_mono {a b : Nat} (h : a ≤ b) : double a ≤ double b := Nat.add_le_add h h
theorem double_succ (a : Nat) : double a ≤ double (a + 1) := double_mono (Nat.le_succ a)
theorem unfinished : double 1 = 2 := sorry
"""
WORK = """import Lib
opaque f : Nat → Nat
theorem above (n : Nat) : f n = n := sorry
theorem goal (n : Nat) : '𝔸' = '𝔸' ∧ f (f n) = n := ⟨by admit, sorry⟩
theorem steps (a b : Nat) : a ≤ b → double a ≤ double b := by
  intro h
  exact double_mono h
theorem below (n : Nat) : f (f n) = n := sorry
""".replace("\n", "\r\n")
MONO = "∀ a b : Nat, a ≤ b → double a ≤ double b"
SORRY_COLUMN = WORK.split("\n")[3].index("sorry") + 1


@pytest.fixture(scope="module")
def project(odd_workspace):
    odd_workspace.lake_project({"Lib.lean": LIBRARY, "Travail é.lean": WORK})
    odd_workspace.command("lake", "build")
    return odd_workspace


def names(premises):
    return [premise.name for premise in premises]


@pytest.mark.parametrize(
    "goal",
    [
        MONO,
        "/-- Words. -/\n@[simp] private theorem new.{u} {_α : Type u} "
        "{a b : Nat} (h : a ≤ b) : double a ≤ double b := by\r\n  sorry",
        "example (a b : Nat) (h : a ≤ b): double a ≤ double b",
        "case left\na b : Nat\nh✝ : a ≤ b\n⊢ double a ≤ double b",
    ],
)
def test_every_form_of_a_goal(project, goal):
    assert names(project.client.select(goal, count=1)) == ["double_mono"]
    proof = project.client.hammer(goal).proof
    assert proof and project.client.check_proof(goal, proof).error is None


def test_a_position_sees_what_is_above_it_saved_or_not(project):
    def best(*place):
        return names(project.client.select(Position("Travail é.lean", *place)))

    found = best(4, SORRY_COLUMN)
    assert found[0] == "above" and not {"goal", "below"} & {*found}
    assert best(7)[0] == "double_mono"
    assert best(4, SORRY_COLUMN, WORK.replace("above", "renamed"))[0] == "renamed"
    assert "double_mono" not in best(2, None, "import Init\nexample : 1 ≤ 2 := sorry")
    shown = report(project.daps("select", f"Travail é.lean:4:{SORRY_COLUMN}", "-k", 1, "--json"))
    assert shown[0]["name"] == "above"


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        (Position("Travail é.lean", 2), "no goal is open at line 2"),
        (Position("Travail é.lean", 1), "no goal is open at line 1"),
        (Position("Travail é.lean", 5, 20), "no goal is open at line 5"),
        (Position("Travail é.lean", 90), "no line 90"),
        (Position("Travail é.lean", 2, 90), "and no 90"),
        (Position("Missing.lean", 1), "cannot read"),
        (Position("lakefile.toml", 1), "not a .lean file"),
        ("double (", "unexpected end of input"),
        ("by_elab pure (.const `True [])", "`by_elab` is refused"),
        ("1" * 200_000, "at most 100,000"),
    ],
    ids=range(10),
)
def test_bad_goals_are_named(project, goal, cause):
    with pytest.raises(DapsError, match=cause):
        project.client.select(goal)


@pytest.mark.parametrize(
    ("proof", "cause"),
    [
        ("by\n  intro a b h\n  exact double_mono h", None),
        ("intro a b h", "unsolved goals"),
        ("exact nonsense", "Unknown identifier `nonsense`"),
        ("exact (", "unexpected end of input"),
        ("sorry", "it has a `sorry`"),
        (
            "have : 2 * 2 = 4 := by native_decide\nexact fun _ _ => (fun _ => double_mono) this",
            "`native_decide` is refused",
        ),
        ('run_tac IO.FS.writeFile "ran" ""', "refused"),
        ("set_option debug.skipKernelTC true in exact @double_mono", "refused"),
        ("set_option maxHeartbeats 0 in repeat skip", "took more than"),
    ],
    ids=range(9),
)
def test_a_proof_is_accepted_only_by_lean(project, proof, cause):
    verdict = project.client.check_proof(MONO, proof, seconds=2)
    assert verdict.error is None if cause is None else cause in verdict.error
    assert (verdict.proof is None) == bool(cause)


def test_a_proof_from_an_unfinished_lemma_says_so(project):
    verdict = project.client.check_proof("double 1 = 2", "exact unfinished")
    assert verdict.notes == ["`unfinished` rests on `sorry`."]


def test_neither_a_sorry_in_the_goal_nor_the_theorem_itself_is_a_proof(project):
    check = project.client.check_proof
    assert "has a `sorry`" in check("(⟨0, sorry⟩ : Fin 1).val = 1", "sorry").error
    assert check("(⟨0, sorry⟩ : Fin 1).val = 0", "rfl").notes == [
        "the goal itself rests on `sorry`."
    ]
    restated = "theorem unfinished : double 1 = 2 := sorry"
    assert "the theorem itself" in check(restated, "exact unfinished").error
    assert "unfinished" not in project.client.hammer(restated).proof
    both = Position("New.lean", 1, text="example : 1 = 1 ∧ 1 = 2 := by constructor <;> sorry")
    assert check(both, "rfl").goal.endswith("⊢ 1 = 2") and check(both, "rfl").error


def test_a_file_that_hangs_is_given_up(project):
    text = "example : True := by sleep 600000; trivial\nexample : True := sorry"
    with Client(project.folder, home=project.home, lean_timeout=1) as client:
        with pytest.raises(DapsError, match="did not answer in 1 s"):
            client.select(Position("New.lean", 2, text=text))
        assert client.select(Position("New.lean", 1, text="example : 1 ≤ 2 := by"))


def test_a_prompt_keeps_to_its_budget(project):
    block = project.client.prompt(MONO, 200, count_tokens=len)
    assert 100 < len(block) <= 200
    assert block.startswith("double_mono : ∀ {a b : Nat}, a ≤ b → double a ≤ double b\n")
    assert project.client.prompt(MONO, 1) == ""


def test_a_batch_keeps_its_order_and_names_its_bad_goal(project):
    goals = [MONO, "∀ a b : Int, a * b = b * a"] * 8
    rankings = project.client.select_many(goals, count=1, printed=False)
    assert [names(ranking) for ranking in rankings] == [["double_mono"], ["Int.mul_comm"]] * 8
    with pytest.raises(DapsError, match="goal 3: "):
        project.client.select_many([MONO, MONO, "1 +"])


def test_a_rebuilt_module_counts_on_the_next_question(project):
    assert project.client.declaration("double_mono").users == ["double_succ"]
    project.write(
        {"Lib.lean": f"{LIBRARY}theorem again : double 0 ≤ double 0 := double_mono .refl"}
    )
    project.command("lake", "build")
    assert project.client.declaration("double_mono").users == ["again", "double_succ"]


def test_a_module_that_is_written_into_counts_on_the_next_question(workspace, monkeypatch):
    workspace.build("Lib", "axiom first_name : True")
    earlier = (olean := workspace.folder / "Lib.olean").read_bytes()
    workspace.build("Lib", "axiom other_name : True")
    monkeypatch.setenv("LEAN_PATH", str(workspace.folder))
    assert workspace.client.declaration("other_name").module == "Lib"
    olean.write_bytes(earlier)
    assert workspace.client.declaration("first_name").module == "Lib"


def test_the_tools_over_stdio(project):
    started = mcp.StdioServerParameters(
        command="daps", args=["mcp", "-p", str(project.folder)], env=project.environment
    )
    place = {"file": "Travail é.lean", "line": 7}

    async def converse():
        async with mcp.Client(started) as agent:

            async def call(tool, **arguments):
                result = await agent.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            assert len((await agent.list_tools()).tools) == 8
            assert (await call("search", words="twice as much"))["hits"][0]["name"] == "double"
            assert (await call("premises", goal=MONO))["premises"][0]["name"] == "double_mono"
            assert (await call("premise_block", **place))["result"].startswith("double_mono : ")
            proof = (await call("hammer", **place))["proof"]
            assert (await call("check_proof", proof=proof, **place))["error"] is None
            assert (await call("prove", **place))["proof"] == proof
            assert "needs a language model" in await call("formalise", problem="Twice is more.")
            double = await call("declaration", name="double")
            assert (double["kind"], double["line"]) == ("def", 2)
            assert double["file"] == str(project.folder / "Lib.lean")
            assert (
                double["docstring"] == "Twice <b>as</b> much." and "double_mono" in double["users"]
            )
            assert "Nat.add_le_add" in (await call("declaration", name="double_mono"))["proof_uses"]
            assert "no declaration named" in await call("declaration", name="nothing")
            assert "unexpected end of input" in await call("premises", goal="1 +")
            assert "give either" in await call("hammer")

    anyio.run(converse)


def test_a_cancelled_call_does_not_hold_up_the_next(project, model):
    model.say(HANG)

    async def converse():
        async with mcp.Client(server(project.client)) as agent:
            async with anyio.create_task_group() as calls:
                asked = {"goal": MONO, "strategy": "whole", "seconds": 600}
                calls.start_soon(agent.call_tool, "prove", asked)
                assert await anyio.to_thread.run_sync(model.asked.wait, 120)
                calls.cancel_scope.cancel()
            with anyio.fail_after(300):
                assert not (await agent.call_tool("premises", {"goal": MONO})).is_error

    anyio.run(converse)
