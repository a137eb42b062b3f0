"""`daps train`, on a few hundred goals of Lean's own library."""

import json
import time
import zlib
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
import trainer
from daps import Client, DapsError, Position
from daps.blueprint.corpus import write_corpus
from daps.evaluate.datasets import ProjectDataset
from daps.model import training
from daps.model.formal import FormalTraining
from daps.model.gpu import TorchEngine
from daps.model.objective import ABSENT, group_loss, pairwise_loss
from daps.model.recipe import Recipe
from daps.rank.engines import CpuEngine
from daps.rank.model import DEFAULT_MODEL, Model
from test_nodes import made_up
from workspace import Workspace, report

MODULES = "Init.Data.List.Lemmas"
SMALL = ("--goals", 150, "--epochs", 2, "--encoder-epochs", 2, "--json")
# Sums that threads share are where two runs could differ.
THREADS = {"OMP_NUM_THREADS": "2"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, shared_home):
    workspace = Workspace(tmp_path_factory.mktemp("trained"), shared_home)
    card = report(workspace.daps("train", MODULES, "-o", "model", *SMALL, **THREADS))
    return workspace.folder / "model", card


def weights(folder):
    return {
        (path.name, weight.name): onnx.numpy_helper.to_array(weight)
        for path in folder.glob("*.onnx")
        for weight in onnx.load(path).graph.initializer
    }


def test_a_trained_model_learns_has_a_card_and_serves(trained, alone):
    folder, card = trained
    assert list(card["stages"]) == ["encoder", "neighbourhood", "ranker", "dependencies"]
    for stage in card["stages"].values():
        assert stage["curve"][-1]["loss"] < stage["curve"][0]["loss"]
    assert "| ranker |" in (folder / "README.md").read_text() and (folder / "curves.svg").exists()
    assert [path.name for path in folder.parent.iterdir()] == ["model"]
    assert not any(str(folder.parent).encode() in path.read_bytes() for path in folder.iterdir())
    figures = report(alone.daps("eval", MODULES, "--split", "all", "--model", folder, "--json"))
    assert figures["selectors"]["daps"]["recall@32"] > 55
    alone.client.stop()
    alone.daps("serve", "--detach", "--model", folder)
    assert alone.client.status()["model"] == str(folder)
    assert "Nat.mul_comm" in alone.select("import Daps", "∀ a b : Nat, a * b = b * a")
    # It has no networks for words, like every model from before they existed.
    assert "gcd" in alone.select("import Daps", "1 = 2", '1 "gcd"')[0]


def test_a_killed_run_goes_on_to_the_same_model(trained, workspace):
    command = ["train", MODULES, "-o", "model", *map(str, SMALL)]
    folder = workspace.folder / "model.training"
    environment = workspace.environment | {"LEAN_PATH": str(workspace.folder)} | THREADS
    # Between two epochs, and then while workers describe goals.
    for sign in ("encoder.safetensors", "training/used.npy"):
        process = trainer.start(command, workspace.folder, environment)
        while not (folder / sign).exists():
            assert process.is_alive()
            time.sleep(0.005)
        process.kill()
        process.join()
    checkpoint = folder / "encoder.safetensors"
    saved = checkpoint.read_bytes()
    other = workspace.daps(*command, "--seed", 1)
    assert "with another seed" in other.stderr and checkpoint.read_bytes() == saved
    resumed = workspace.daps(*command, **THREADS)
    assert resumed.returncode == 0 and "training the encoder" not in resumed.stderr
    ours, theirs = weights(workspace.folder / "model"), weights(trained[0])
    assert ours.keys() == theirs.keys()
    assert all(np.array_equal(ours[key], theirs[key]) for key in ours)


def test_two_processes_match_one(trained, workspace):
    torchrun = ("torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2")
    run = workspace.daps("train", MODULES, "-o", "model", *SMALL, program=(*torchrun, "-m", "daps"))
    card, single = report(run), trained[1]
    assert "2 training process" in card["hardware"]
    for name, stage in single["stages"].items():
        losses = [[point["loss"] for point in s["curve"]] for s in (stage, card["stages"][name])]
        assert losses[0] == pytest.approx(losses[1], rel=0.02)
    key = "encoder.onnx", "mix.0.weight"
    assert np.allclose(
        weights(workspace.folder / "model")[key], weights(trained[0])[key], atol=1e-3
    )


def test_a_hugging_face_encoder_trains_and_serves(alone):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    words = [
        "[UNK]",
        "List",
        "Nat",
        "length",
        "append",
        "map",
        "nil",
        "=",
        "+",
        "*",
        "++",
        "a",
        "b",
    ]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(alone.folder / "tiny")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "vocab_size": len(words)}
    config = BertConfig(num_hidden_layers=1, num_attention_heads=1, **sizes)
    BertModel(config).save_pretrained(alone.folder / "tiny")
    missing = alone.daps("train", MODULES, "-o", "model", "--encoder", "./nowhere")
    assert missing.returncode == 2 and "cannot load the encoder ./nowhere" in missing.stderr
    options = ("--encoder", "tiny", "--no-neighbourhood", "--from", DEFAULT_MODEL)
    card = report(alone.daps("train", MODULES, "-o", "model", *SMALL, *options))
    first, last = card["stages"]["encoder"]["curve"]
    assert last["loss"] < first["loss"] and "neighbourhood" not in card["stages"]
    alone.client.stop()
    alone.daps("serve", "--detach", "--model", "model")
    # `import Daps` would bring all of Lean to be embedded.
    above = f"prelude\nimport {MODULES}\nopaque f : Nat → Nat\ntheorem mine (n) : f n = n := sorry"
    alone.write({"Main.lean": f"{above}\nexample : ∀ n, f (f n) = n := sorry"})
    assert "mine" in [p.name for p in alone.client.select(Position("Main.lean", 5), count=3)]
    model, tokens = Model.load(str(alone.folder / "model")), np.array([[1, 3, 7], [2, 9, -1]])
    on_torch, exported = TorchEngine(model, "cpu").encode(tokens), CpuEngine(model).encode(tokens)
    assert np.allclose(on_torch, exported, atol=1e-5)


def named(split, count):
    names = (f"Part{number}" for number in range(200))
    return [name for name in names if min(zlib.crc32(name.encode()) % 10, 2) == split][:count]


def test_adapting_keeps_only_a_gain(trained, workspace):
    # The packaged model finds all that these proofs cite, so nothing can be gained on it.
    for module in named(2, 1) + named(1, 1):
        proof = "by intro a b; rw [Nat.add_comm]"
        workspace.build(module, f"theorem {module}.t : ∀ a b : Nat, a + b = b + a := {proof}")
    run = workspace.daps("train", "--adapt", "-o", "mine", "--epochs", 1, "--step-modules", 1)
    assert run.returncode == 1 and "no model was written" in run.stdout, run.stderr
    assert not list(workspace.folder.glob("mine*"))
    options = ("--adapt", "--from", trained[0], "--goals", 200, "--epochs", 3, "--json")
    card = report(workspace.daps("train", "Init.Data.List", "-o", "mine", *options))
    ranker = card["stages"]["ranker"]
    assert ranker["curve"][-1]["recall@32"] > ranker["before"]["recall@32"]
    adapted, start = (Model.load(str(path)) for path in (workspace.folder / "mine", trained[0]))
    changed = [file for file in start.files if adapted.files[file] != start.files[file]]
    assert changed == ["ranker.onnx"]


def test_an_empty_training_set_is_named(workspace):
    workspace.build(named(2, 1)[0], "prelude\ndef nothing : Sort 1 := Sort 0")
    run = workspace.daps("train", "-o", "model")
    assert run.returncode == 2 and "the training modules have no theorems" in run.stderr


def test_a_folder_of_the_users_is_not_taken_for_checkpoints(workspace):
    (notes := workspace.folder / "model.training" / "notes.txt").parent.mkdir()
    notes.write_text("mine")
    run = workspace.daps("train", MODULES, "-o", "model")
    assert run.returncode == 2 and "is in the way" in run.stderr and notes.read_text() == "mine"


def test_a_gpu_out_of_memory_keeps_the_checkpoints(workspace, monkeypatch):
    def no_room(*_):
        raise RuntimeError("CUDA error: out of memory")

    monkeypatch.setattr(FormalTraining, "_rank", no_room)
    dataset = ProjectDataset(Client(workspace.folder, home=workspace.home), [MODULES])
    with pytest.raises(DapsError, match=r"ran out of memory.*--device cpu"):
        recipe = Recipe(goals=150, encoder_epochs=1)
        training.train(dataset, workspace.folder / "model", recipe, "cpu", lambda *_: None)
    assert (workspace.folder / "model.training" / "encoder.safetensors").exists()
    assert json.loads((workspace.folder / "model.training" / "recipe.json").read_text())["goals"]


def test_losses_by_hand():
    scores = torch.log(torch.tensor([[1.0, 3.0, 4.0, 1.0]])) + torch.tensor([0, 0, 0, ABSENT])
    used, count = torch.tensor([[1.0, 1.0, 0.0, 0.0]]), torch.tensor([2.0])
    assert group_loss(scores, used, count).item() == pytest.approx(np.log(8 * 8 / 3) / 2)
    assert pairwise_loss(scores, used, count).item() == pytest.approx(np.log(5 * 7 / 3) / 2)


def test_stage_three_learns_words_and_leaves_the_goal_networks_alone(workspace, encoder):
    def named(blueprint):
        nodes = (replace(node, lean=(node.statement.split()[1],)) for node in blueprint.nodes)
        return replace(blueprint, nodes=tuple(nodes))

    plans = [named(made_up(f"project{n}", 20)) for n in range(6)]
    write_corpus(plans, workspace.folder / "plans.jsonl")
    options = ("--words-only", "--blueprints", "plans.jsonl", "--json")
    card = report(workspace.daps("train", MODULES, "-o", "model", *options))
    for stage in ("words", "adapted words", "search", "nodes"):
        assert (
            card["stages"][stage]["curve"][-1]["loss"] < card["stages"][stage]["curve"][0]["loss"]
        )
    assert card["stages"]["search"]["curve"][-1]["recall@32"] > 60
    ours, packaged = Model.load(str(workspace.folder / "model")).files, Model.load().files
    changed = {name for name in packaged if ours[name] != packaged[name]}
    assert changed == {"words.onnx", "search.onnx", "needs.onnx", "nodes.onnx"}
