import os
import shutil
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from daps import Client, DapsError
from daps.library.shards import Shards
from daps.library.toolchain import Toolchain, mark_compiled
from daps.project import Project
from daps.prove.choice import VARIABLES
from daps.words import meanings
from daps.words.sentences import SentenceEncoder
from filelock import FileLock
from scripted import Scripted
from workspace import CHECKOUT, Workspace

# The hub's client overflows if it inherits a timeout of weeks.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "60"
# Workers share the cores, and OpenMP's idle threads would spin on them.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}
# Workers take whole files. These go first, so that no long one is left for the end.
LONG_FILES = {"test_training", "test_prove", "test_check", "test_launch", "test_suggestions"}


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in LONG_FILES)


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
        mark_compiled(olean)


@contextmanager
def earlier_index(home, kept):
    """
    Lends a home the shards and vectors of the last worker or run, which are named by their content,
    and keeps its own for the next. Workers take turns, so only the first indexes and compiles.
    """
    ours, theirs = Shards(home).folder, Shards(kept).folder
    with FileLock(kept / "lock"):
        if theirs.exists():
            shutil.copytree(theirs, ours)
        yield
        shutil.rmtree(theirs.parent, ignore_errors=True)
        shutil.copytree(ours, theirs, ignore=shutil.ignore_patterns("*.part", "*.snapshot"))
        # These are made when a test first searches, so the workers share the folder itself.
        with suppress(DapsError):
            name = meanings._FORMAT[:8] + SentenceEncoder().digest
            (shared := kept / "sentences" / ours.name / name).mkdir(parents=True, exist_ok=True)
            (ours / name).symlink_to(shared)


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory, pytestconfig):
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
    first = Workspace(tmp_path_factory.mktemp("first"), home)
    with earlier_index(home, pytestconfig.cache.mkdir("home")):
        first.select("import Lean\nimport Daps", "True")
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
