"""DAPS as a stranger gets it: outside the checkout, with nothing of the developer's on PATH."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from workspace import BORROWED_LOOPS, CHECKOUT, Workspace, report

PYTHON = Path(sys.base_prefix, "bin", "python3")
LIBRARY = "theorem swap (a b : Nat) : a * b + 7 = 7 + b * a := by grind\n"
GOAL = "∀ a b : Nat, a * b + 7 ≤ 7 + b * a"


class Stranger(Workspace):
    """Has Lean, Python, uv and git, a built project, and an index so as not to wait for one."""

    def __init__(self, folder, shared_home):
        super().__init__(folder / "mon projet é", folder / "home")
        for part in ("index", "tools"):
            ignored = shutil.ignore_patterns("*.part")
            shutil.copytree(shared_home / part, self.home / part, ignore=ignored)
        (programs := folder / "bin").mkdir()
        (programs / "uv").symlink_to(shutil.which("uv"))
        self.venv = folder / "venv"
        path = [self.venv / "bin", programs, Path(self.lean).parent, PYTHON.parent, os.defpath]
        self.environment = {k: v for k, v in self.environment.items() if not k.startswith("PYTHON")}
        self.environment |= BORROWED_LOOPS | {
            "PATH": os.pathsep.join(map(str, path)),
            "UV_TOOL_DIR": str(folder / "tools"),
            "UV_TOOL_BIN_DIR": str(programs),
        }
        self.lake_project({"Lib.lean": LIBRARY})
        self.command("lake", "build")
        assert not shutil.which("daps", path=self.environment["PATH"])

    def install(self, installer, requirement):
        if installer == "pip":
            self.command(PYTHON, "-m", "venv", self.venv)
            self.command("pip", "install", "--no-compile", requirement)
        elif installer == "uv pip":
            self.command("uv", "venv", "--allow-existing", "--python", PYTHON, self.venv)
            self.command("uv", "pip", "install", "--exact", "--python", self.venv, requirement)
        else:
            self.command("uv", "tool", "install", "--python", PYTHON, requirement)

    def daps(self, *arguments, program=("env", "daps")):
        return super().daps(*arguments, program=program)

    def take_advice(self, failed):
        assert failed.returncode == 2 and "Traceback" not in failed.stderr, failed.stderr
        self.command(*shlex.split(re.search(r"Run `(.*?)`", failed.stderr)[1]))

    def has_graph(self):
        options = "-o", "graph", "--draw", "swap", "swap.svg", "--json"
        report(self.daps("graph", *options))
        return all((self.folder / name).exists() for name in ("graph/edges.parquet", "swap.svg"))


@pytest.fixture(scope="module")
def sources(tmp_path_factory, shared_home):
    """The working tree as a repository, and its wheel, which is built by way of its sdist."""
    here = Workspace(tmp_path_factory.mktemp("daps"), shared_home)
    files = here.command("git", "-C", CHECKOUT, "ls-files", "-co", "--exclude-standard")
    for name in files.splitlines():
        (here.folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, here.folder / name)
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "all"]):
        here.command("git", "-c", "user.name=a", "-c", "user.email=a@a.test", *words)
    here.command("uv", "build")
    (wheel,) = here.folder.glob("dist/*.whl")
    return {"wheel": wheel.as_uri(), "git": f"git+{here.folder.as_uri()}"}


def visit(folder, shared_home):
    stranger = Stranger(folder, shared_home)
    yield stranger
    stranger.client.stop()
    shutil.rmtree(folder)


@pytest.fixture
def stranger(tmp_path, shared_home):
    yield from visit(tmp_path, shared_home)


@pytest.mark.parametrize(
    ("installer", "source"),
    [("pip", "wheel"), ("pip", "git"), ("uv pip", "wheel"), ("uv tool", "git")],
)
def test_it_installs_selects_and_names_a_missing_extra(stranger, sources, installer, source):
    stranger.install(installer, f"daps @ {sources[source]}")
    assert "swap" in [p["name"] for p in report(stranger.daps("select", GOAL, "-k", 3, "--json"))]
    assert all(check["passed"] for check in report(stranger.daps("doctor", "--json")))
    assert Path(stranger.client.status()["model"]).is_relative_to(stranger.folder.parent)
    assert "training needs torch" in stranger.daps("train", "-o", "model").stderr
    stranger.take_advice(stranger.daps("graph"))
    assert stranger.has_graph()
    if installer == "uv tool":
        assert "daps[graph,train]" in stranger.daps("train", "-o", "model").stderr


def test_one_require_from_git_starts_the_server_through_uv(stranger, sources):
    """This one compiles its own loops."""
    for name in BORROWED_LOOPS:
        del stranger.environment[name]
    (stranger.folder / "lakefile.toml").unlink()
    required = f'require daps from git "{sources["git"].removeprefix("git+")}" @ "main"'
    stranger.write(
        {
            "lakefile.lean": f"import Lake\nopen Lake DSL\npackage lib\n{required}\n"
            "@[default_target] lean_lib Lib\n",
            # A busy machine may take minutes to install the packages.
            "Lib.lean": f"import Daps\nset_option daps.timeout 900000\n{LIBRARY}"
            f"example : {GOAL} := by daps_select 3; daps_hammer (seconds := 60)\n",
        }
    )
    stranger.command("lake", "update", "daps")
    built = stranger.command("lake", "build", "--wfail")
    assert "\nswap : " in built and "Try this" in built
    package = stranger.folder / ".lake/packages/daps"
    assert not stranger.command("git", "-C", package, "status", "--porcelain")
    uvx = "uv", "tool", "run", "--python", PYTHON, "--from", package, "daps"
    stranger.take_advice(stranger.daps("graph", program=uvx))
    assert "needs torch" in stranger.daps("train", "-o", "model").stderr


@pytest.fixture(scope="module")
def regular(tmp_path_factory, shared_home):
    """Keeps the base installed while extras come and go."""
    yield from visit(tmp_path_factory.mktemp("regular"), shared_home)


@pytest.fixture
def with_only(regular, sources):
    def install(extra):
        regular.client.stop()
        regular.install("uv pip", f"daps[{extra}] @ {sources['wheel']}")
        return regular

    return install


def test_the_gpu_extra(with_only):
    stranger = with_only("gpu")
    script = """
import daps.prove.local, numpy
from daps.model.gpu import TorchEngine
from daps.rank.model import Model
print(len(TorchEngine(Model.load(), "cpu").encode(numpy.ones((3, 76), int))))
"""
    assert stranger.command("python", "-c", script) == "3\n"
    report(stranger.daps("serve", "--detach", "--device", "cuda", "--json"))
    assert re.search("cuda", stranger.client.status()["device"], re.IGNORECASE)


def test_the_train_extra(with_only):
    options = "--goals", 150, "--epochs", 1, "--encoder-epochs", 1, "--json"
    run = with_only("train").daps("train", "Init.Data.List.Lemmas", "-o", "model", *options)
    assert "ranker" in report(run)["stages"]


def test_the_cluster_extra(with_only):
    """`tests/test_cluster.py` runs one. Here all that it imports must be there."""
    script = """
import importlib, pkgutil, daps.cluster
for module in pkgutil.iter_modules(daps.cluster.__path__, "daps.cluster."):
    print(importlib.import_module(module.name).__name__)
"""
    assert "daps.cluster.pool" in with_only("cluster").command("python", "-c", script)


def test_the_lean_dojo_extra(with_only):
    script = """
import daps, lean_dojo
state = lean_dojo.TacticState("a b : Nat\\n⊢ a * b + 7 = 7 + b * a", 0)
print(daps.Client().select(state)[0].name)
"""
    assert with_only("lean-dojo").command("python", "-c", script) == "swap\n"
