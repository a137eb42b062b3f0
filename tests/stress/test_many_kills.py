"""200 kills at seeded moments. With `-s`, each test prints how many of its runs were hit."""

import os
import random
from collections import Counter

import kills
import victims
from daps import Client, Rules
from daps.evaluate.corpus import split_of
from daps.model.recipe import Recipe
from daps.rank.model import Model
from generated import Library, home_beside

victims.PRELOADED += [
    "daps.model.training",
    "torch._dynamo",
    "torch.onnx._internal.exporter._compat",
]
RECIPE = Recipe(goals=64, step_modules=0, epochs=2, encoder_epochs=2)
SOURCES = {
    "Lib.lean": "import Lib.Basic\ntheorem two (a b : Nat) : a * b = b * a := by\n  sorry\n",
    "Lib/Basic.lean": "theorem été (a b : Nat) : a + b = b + a := sorry\r\n",
}


def test_indexing(tmp_path, shared_home):
    print(kills.while_indexing(tmp_path, shared_home, seed=1, kills=70))


def test_serving(tmp_path, shared_home):
    print(kills.while_serving(tmp_path, shared_home, seed=1, kills=70))


def test_writing_fixes(workspace):
    print(kills.while_fixing(workspace, seed=1, kills=25))


def _fix(folder, home):
    assert not Client(folder, home=home).check(Rules(fix=True, count=0, seconds=60)).findings


def test_a_whole_check_with_fixes(workspace):
    """The hammer's proofs may differ from run to run, so Lean judges what is left."""
    workspace.lake_project(SOURCES)
    chance, tally, place = random.Random(1), Counter(), (workspace.folder, workspace.home)
    while tally["kills"] < 5:
        victim = victims.start(victims.moment(chance, 110, 0.5), _fix, *place)
        tally.update(runs=1, kills=(was_killed := victims.was_killed(victim)))
        victims.end_orphans(victim)
        workspace.command("lake", "build")
        for file, text in SOURCES.items():
            now = (workspace.folder / file).read_bytes().decode()
            assert now == text or (now.startswith(text.partition(":=")[0]) and "sorry" not in now)
        if not was_killed:
            workspace.write(SOURCES)
    assert not victims.was_killed(victims.start(None, _fix, *place))
    print(tally)


def _train_in(folder, home, output):
    os.environ["LEAN_PATH"] = str(folder)
    Client(folder, home=home).train(output, RECIPE, device="cpu")


def test_training(tmp_path, shared_home):
    """Each run goes on from the last one's remains, and must end with the very same networks."""
    library = Library(tmp_path / "library", seed=1, size=0)
    while len(library.modules) < 12 or "validation" not in map(split_of, library.modules):
        library.add_module(lemmas=25)
    library.build()
    home, chance, tally = home_beside(shared_home, tmp_path / "home"), random.Random(1), Counter()
    place, output = (library.folder, home), tmp_path / "model0"
    try:
        assert not victims.was_killed(victims.start(None, _train_in, *place, tmp_path / "calm"))
        expected = Model.load(str(tmp_path / "calm")).files
        while tally["kills"] < 30 or not output.exists():
            output = tmp_path / f"model{tally['models']}"
            when = victims.moment(chance, 80, 0.2, output.name) if tally["kills"] < 30 else None
            victim = victims.start(when, _train_in, *place, output)
            tally.update(runs=1, kills=(was_killed := victims.was_killed(victim)))
            if was_killed:
                saved = [
                    path.stem for path in output.with_suffix(".training").glob("*.safetensors")
                ]
                tally[f"kills after {len(saved)} stages began to save"] += 1
            if output.exists():
                assert Model.load(str(output)).files == expected
                tally.update(models=1)
    finally:
        Client(home=home).stop()
    print(tally)
