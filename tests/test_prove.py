"""`daps_prove` in files and in the editor, and through the commands that use it."""

import json
from pathlib import Path

import pytest
import tokenizers
import transformers
from daps import Approach, DapsError
from daps.prove.records import read_attempts
from lsp import edit_applied
from scripted import HANG, lean, refusal
from workspace import problems, report

LOCKED = "opaque Hard : Nat → Prop\naxiom _key : ∀ n, Hard n\n"
KEY_PROOF = lean("exact _key _")
LIBRARY = f"""{LOCKED}theorem easy (a b : Nat) : a + b = b + a := sorry
theorem hard : Hard 1 ∧ Hard 2 := by
  constructor <;> sorry
def value : Nat := sorry
"""
# Only the middle of `earlier` is like the goal, and the hammer has no move that cites `_key`.
REMEMBERED = """opaque P : Nat → Prop
opaque Q : List Nat → Prop
axiom _key : ∀ n, P n
axiom _lift : ∀ xs : List Nat, P xs.length → Q xs
"""


def test_with_no_model_it_recalls_a_tactic_from_the_middle_of_a_proof(workspace):
    steps = "".join(f"  have h{number} : {number} ≤ 9 := by omega\n" for number in range(9))
    earlier = f"theorem earlier (xs : List Nat) : Q xs ∨ ¬P 0 := by\n  left\n  apply _lift\n{steps}"
    text = f"import Daps\n{REMEMBERED}{earlier}  exact _key _\nexample (n : Nat) : P n := by\n  "
    (failure,) = problems(workspace.run(text + "daps_hammer (seconds := 2)"))
    assert "found no proof" in failure.text
    (info,) = workspace.infos(text + "daps_prove")
    assert info.startswith("Try this:\n  [apply] exact _key n\n")


def test_bad_settings_and_failures_in_a_file(workspace, model):
    model.say(lean("have : True := by sorry\nhave : Hard 1 := by sorry\nsorry"), refusal(401, "no"))
    calls = [
        '(strategy := sketch) (calls := 1) (seconds := 4) "Two steps."',
        "(strategy := whole)",
        "(strategy := guess)",
        "(seconds := 0)",
        "(url := evil)",
    ]
    text = "".join(f"example : Hard 1 ∨ Hard 2 := by daps_prove {call}\n" for call in calls)
    options = f"import Daps\nset_option Elab.async false\n{LOCKED}"
    messages = workspace.run(options + text, **model.variables)
    causes = [
        "no proof was found",
        "status 401",
        "no strategy `guess`",
        "from 0.1",
        "no setting `url`",
    ]
    assert all(cause in m.text for cause, m in zip(causes, problems(messages), strict=True))


def test_the_editor_shows_progress_and_an_edit_ends_the_call(workspace, model):
    workspace.environment |= model.variables
    text = f"import Daps\n{LOCKED}example : Hard 1 := by\n  daps_prove (strategy := whole)"
    model.say(HANG, KEY_PROOF)
    with workspace.editor() as editor:
        editor.type("A.lean", text)
        assert model.asked.wait(60)
        assert "trying `whole` with script" in editor.diagnostics_so_far("A.lean")[0]["message"]
        editor.type("A.lean", text := text.replace("Hard 1", "Hard 2"))
        assert model.hung_up.wait(8)
        (shown,) = [d for d in editor.diagnostics("A.lean") if "Try this" in d["message"]]
        place = {"textDocument": {"uri": editor.uri("A.lean")}, "range": shown["range"]}
        actions = editor.request(
            "textDocument/codeAction", place | {"context": {"diagnostics": []}}
        )
    assert edit_applied(text, actions[0]["edit"]).endswith("by\n  exact _key _")
    cancelled, proved = read_attempts(workspace.home / "records/attempts.jsonl")[-2:]
    assert cancelled.is_void and (proved.goal, proved.proof) == ("⊢ Hard 2", "exact _key _")


@pytest.fixture
def project(workspace, model):
    workspace.lake_project({"Lib.lean": LIBRARY, ".gitignore": ".lake\n"})
    workspace.command("lake", "build")
    workspace.environment |= model.variables
    return workspace


def test_a_run_keeps_what_is_finished_and_goes_on(project, model):
    record = project.folder / "run.jsonl"
    command = ("prove", "Lib.lean", "--strategy", "whole", "--calls", 1, "--record", record)
    model.say(lean("omega"), lean("rfl"), lean("omega"), refusal(401, "expired"))
    stopped = project.daps(*command, "--samples", 3)
    assert stopped.returncode == 2 and "expired" in stopped.stdout and "again" in stopped.stdout
    assert "easy (Lib.lean:3:45): proved by `whole`" in stopped.stdout
    with record.open("a") as file:
        file.write('{"theorem": "cut sh')

    model.say(KEY_PROOF)
    figures = report(project.daps(*command, "--samples", 2, "--json"))
    assert (figures["goals"], figures["resumed"], len(model.requests)) == (2, 2, 2)
    assert figures["pass@k"] == {"1": 75, "2": 100}
    last = read_attempts(record)[-1]
    assert (last.proof, last.approach, last.sample) == (
        "exact _key _",
        Approach("whole", calls=1),
        1,
    )
    assert last.model.startswith("script at ") and len(last.calls) == 1

    # A change above a goal makes it another goal.
    project.write({"Lib.lean": LIBRARY.replace("b + a := sorry", "b + a := by omega")})
    assert report(project.daps(*command, "--json"))["resumed"] == 0
    refused = project.daps("prove", "True", "--record", "Lib.lean")
    assert refused.returncode == 2 and "is no record" in refused.stderr


def test_a_record_stands_only_for_the_same_goal_and_settings(workspace, model, monkeypatch):
    def run(claim):
        workspace.write({"A.lean": f"example : True := by\n  have := (sorry : {claim})\n  trivial"})
        figures = workspace.client.prove_all([Path("A.lean")], Approach("whole", calls=1))
        return figures["proved"], figures["resumed"]

    model.say(lean("rfl"))
    assert [run("1 = 1"), run("1 = 2"), run("1 = 1")] == [(1, 0), (0, 0), (1, 1)]
    workspace.write({"hot.toml": "[llm]\ntemperature = 1"})
    monkeypatch.setenv("DAPS_CONFIG", str(workspace.folder / "hot.toml"))
    assert run("1 = 1") == (1, 0)


def test_a_run_passes_over_a_goal_that_the_model_always_fails_on(workspace, model):
    model.say(lambda request: refusal(400, "filtered") if "2 = 2" in str(request) else lean("rfl"))
    approach = Approach("whole", calls=1, premises=False)
    figures = workspace.client.prove_all(["1 = 1", "2 = 2", "3 = 3"], approach, samples=4)
    assert (figures["proved"], figures["void"]) == (2, 3)
    model.say(refusal(401, "expired"))
    with pytest.raises(DapsError, match=r"expired.*\n.*goes on"):
        workspace.client.prove_all(["4 = 4", "5 = 5", "6 = 6"], approach)


def test_check_writes_a_models_proofs(project, model):
    model.say(lean("first | omega | exact _key _"))
    run = project.daps("check", "--fix", "--strategy", "whole", "--allow", "_key", "--json")
    proofs = json.loads(run.stdout)["proofs"]
    assert [(p["written"], p["attempt"]["found_by"]) for p in proofs] == [(True, "whole")] * 2
    assert (project.folder / "Lib.lean").read_text().count("sorry") == 1


def test_eval_takes_problem_sets_and_the_newest_theorems(project, model):
    statements = [
        "def two := 2\ntheorem a : Hard two := by sorry",
        "theorem b : Unknown := by sorry",
    ]
    rows = ["Problem ID,Lean Statement", *(f'x,"import Mathlib\n\n{s}"' for s in statements)]
    (project.folder / "set.csv").write_text("\n\n".join(rows), "utf-8-sig", newline="\r\n")
    model.say(lambda request: KEY_PROOF if "def two" in str(request) else "")
    command = ("eval", "--strategy", "whole", "--calls", 1, "--json")
    conditions = report(project.daps(*command, "--problems", "set.csv"))["conditions"]
    assert [(c["approach"]["context"], c["proved"]) for c in conditions] == [
        (True, 1),
        (False, 0),
    ] * 2
    assert conditions[0]["left_out"] == ["b"]

    new = "theorem newest : Hard 7 := by\n  exact (fun _secret => _key 7) ()\n"
    for text in (LIBRARY, LIBRARY + new, (LIBRARY + new).replace("easy (a b", "easy (b a")):
        project.write({"Lib.lean": text})
        for words in (["init"], ["add", "."], ["commit", "-m", "more"]):
            project.command("git", "-c", "user.name=a", "-c", "user.email=a@a.test", *words)
    project.command("lake", "build")
    model.say(KEY_PROOF)
    conditions = report(project.daps(*command, "--newest", 1))["conditions"]
    assert [c["pass@k"] for c in conditions] == [{"1": 100}] * 4
    assert all("Hard 7" in prompt and "_secret" not in prompt for prompt in model.prompts)


def untrained_model(folder):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    bytewise = tokenizers.ByteLevelBPETokenizer({a: n for n, a in enumerate(alphabet)}, [])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise._tokenizer, eos_token="<end>"
    )
    shape = {
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.LlamaConfig(vocab_size=257, bos_token_id=256, eos_token_id=256, **shape)
    transformers.set_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def test_a_local_model_learns_from_hindsight_and_from_its_own_proofs(workspace, model):
    """It starts from random weights, so only the loop can have taught it its one tactic."""
    theorems = (f"theorem t{n} (a : Nat) : f (a + {n}) = 0 := by\n  apply zero\n" for n in range(6))
    workspace.build("Zero", "opaque f : Nat → Nat\naxiom zero (n) : f n = 0\n" + "".join(theorems))
    untrained_model(workspace.folder / "student")
    config = workspace.folder / "config.toml"
    config.write_text("[llm]\nprompt_tokens = 1\nreply_tokens = 48\ntemperature = 0")
    model.say("It is zero.")
    options = ("--theorems", 3, "--epochs", 60, "--rate", 0.01, "--calls", 1, "--json")
    run = workspace.daps(
        *("train", "--prover", "student", "-o", "tuned", *options),
        **model.variables | {"DAPS_CONFIG": str(config)},
    )
    first, second = report(run)["rounds"]
    assert "apply zero" in model.prompts[0] and first["losses"][-1] < first["losses"][0] / 10
    assert (first["steps"], second["tried"]["proved"], second["steps"]) == (3, 3, 6)
    assert (workspace.folder / "tuned/model.safetensors").exists()
    assert not (workspace.folder / "tuned.partial").exists()
