import os
import shutil
import sys
from pathlib import Path

import pytest
from daps import Client, DapsError
from daps.library.toolchain import Toolchain
from daps.project import Project
from daps.prove.choice import VARIABLES
from daps.words.sentences import SentenceEncoder
from scripted import Scripted
from workspace import CHECKOUT, Workspace

# The hub's client overflows if it inherits a timeout of weeks.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "60"


def reuse_lakes_build(home):
    """Spares each run a minute of compiling. The server still compiles the extractor itself."""
    tools = Toolchain(Project.find(home).search_path, home).tools
    ignored = shutil.ignore_patterns("Extractor.*")
    shutil.copytree(CHECKOUT / ".lake/build/lib/lean", tools, ignore=ignored)
    shutil.copytree(
        CHECKOUT / ".lake/build/ir",
        tools,
        ignore=shutil.ignore_patterns("*.json", "*.hash"),
        dirs_exist_ok=True,
    )
    for olean in tools.rglob("*.olean"):
        olean.with_suffix(".done").touch()


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    """A home whose server stays up, with all that `import Daps` brings indexed."""
    assert (CHECKOUT / ".lake/build/lib/lean/Daps.olean").exists(), "run `make test`"
    for name in ("DAPS_MODEL", "DAPS_IDLE", "GITHUB_ACTIONS", "LEAN_PATH", "LEAN_WORKER_PATH"):
        os.environ.pop(name, None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    home = tmp_path_factory.mktemp("home")
    # No test may reach the model of whoever runs it.
    for name in VARIABLES:
        os.environ.pop(name, None)
    (home / "config.toml").touch()
    os.environ["DAPS_CONFIG"] = str(home / "config.toml")
    reuse_lakes_build(home)
    Workspace(tmp_path_factory.mktemp("first"), home).select("import Lean\nimport Daps", "True")
    yield home
    Client(home=home).stop()


@pytest.fixture
def workspace(tmp_path, shared_home):
    workspace = Workspace(tmp_path, shared_home)
    with workspace.client:
        yield workspace


@pytest.fixture(scope="module")
def odd_workspace(tmp_path_factory, shared_home):
    """One for all tests of a file, in a folder with a space and an accent in its name."""
    (folder := tmp_path_factory.mktemp("project") / "mes lemmes é").mkdir()
    workspace = Workspace(folder, shared_home)
    with workspace.client:
        yield workspace


@pytest.fixture
def alone(tmp_path, shared_home):
    """A workspace with the index on disk but no server, for tests that start or break one."""
    home = tmp_path / "home"
    for folder in ("index", "tools"):
        shutil.copytree(
            shared_home / folder, home / folder, ignore=shutil.ignore_patterns("*.part")
        )
    (tmp_path / "work").mkdir()
    yield Workspace(tmp_path / "work", home)
    Client(home=home).stop()


@pytest.fixture
def model(shared_home, monkeypatch):
    scripted = Scripted()
    for name, value in scripted.variables.items():
        monkeypatch.setenv(name, value)
    yield scripted
    scripted.close()


@pytest.fixture(scope="session")
def encoder():
    try:
        return SentenceEncoder()
    except DapsError as error:
        pytest.skip(f"there is no sentence encoder: {error}")
