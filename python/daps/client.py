"""DAPS from Python."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daps import storage
from daps.errors import DapsError, missing_extra
from daps.library.modules import Import
from daps.model.recipe import Recipe
from daps.project import Project
from daps.server.discovery import ServerFiles
from daps.server.protocol import Connection

if TYPE_CHECKING:
    from daps.doctor import Check
    from daps.evaluate.benchmark import Plan

MAX_COUNT = 1024
_STOP_SECONDS = 3
# Told what is going on, how much of it is done, and out of how much.
OnProgress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Premise:
    """A suggested lemma. `score` is the probability that the proof uses it."""

    name: str
    score: float
    statement: str
    module: str
    reason: str


@dataclass(frozen=True)
class IndexReport:
    """What an index holds, and how much of it had to be read anew."""

    modules: int
    premises: int
    extracted_modules: int
    extracted_lemmas: int
    seconds: float


class Client:
    """
    Talks to the server that the tactic uses, and starts it when there is work for it.

    `project` is any folder of a built Lake project; outside one, `LEAN_PATH` and Lean's own library
    stand in. Failures raise `DapsError`.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] = ".",
        *,
        home: str | os.PathLike[str] | None = None,
        timeout: float = 30,
        on_progress: OnProgress = lambda stage, done, total: None,
    ) -> None:
        self._folder = Path(project).absolute()
        self._files = ServerFiles(Path(home).absolute() if home else storage.home())
        self._timeout, self._on_progress = timeout, on_progress
        self._project: Project | None = None

    @property
    def home(self) -> Path:
        return self._files.home

    @property
    def project(self) -> Project:
        self._project = self._project or Project.find(self._folder)
        return self._project

    def status(self) -> dict[str, Any] | None:
        """The server's state, or None if it is not running."""
        address = self._files.address()
        if not address or not self._files.is_running():
            return None
        with Connection(address, self._timeout) as connection:
            return connection.request("status")

    def stop(self) -> bool:
        """Stops the server, by force if it hangs. Returns whether one was running."""
        if not self._files.is_running() or not (address := self._files.address()):
            return False
        try:
            with Connection(address, _STOP_SECONDS) as connection:
                connection.request("stop")
        except DapsError:
            # It holds the lock, so the process id is still its own.
            if self._files.is_running():
                os.kill(address.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        deadline = time.monotonic() + self._timeout
        while self._files.is_running() and self._files.address() in (None, address):
            if time.monotonic() > deadline:
                raise DapsError(f"the server (process {address.pid}) did not stop")
            time.sleep(0.01)
        return True

    def index(self, modules: Sequence[str] = ()) -> IndexReport:
        """Indexes `modules` and their imports; by default, all of the project's built modules."""
        started = time.monotonic()
        imports = [Import(module) for module in modules or self.project.modules() or ["Std"]]
        search_path = self.project.search_path
        with Connection(self._files.ensure_running(), self._timeout) as connection:
            handle = connection.request("open", search_path=search_path, imports=imports)["context"]
            while True:
                state = connection.request("status", context=handle, wait=True, patience=250)[
                    "imports"
                ]
                if not state["progress"]:
                    break
                found = state["found_modules"]
                stage = state["progress"].partition(",")[0]
                self._on_progress(stage, max(0, found - state["missing_modules"]), found)
        counts = ("modules", "premises", "extracted_modules", "extracted_lemmas")
        return IndexReport(
            **{name: state[name] for name in counts}, seconds=time.monotonic() - started
        )

    def evaluate(self, plan: "Plan | None" = None) -> dict[str, Any]:
        """What `daps eval --json` prints. `daps.evaluate.benchmark.Plan` has its options."""
        from daps.evaluate.benchmark import Plan, evaluate

        return evaluate(self, plan or Plan(), self._on_progress)

    def train(
        self, output: str | os.PathLike[str], recipe: Recipe | None = None, *, device: str = "auto"
    ) -> dict[str, Any]:
        """Trains a model, writes it to the new folder `output`, and returns its card."""
        with missing_extra("train", "training"):
            from daps.model.training import train
        from daps.evaluate.datasets import open_dataset

        folder, recipe = Path(output).absolute(), recipe or Recipe()
        if folder.exists() or not os.access(folder.parent, os.W_OK):
            raise DapsError(f"cannot write a model to {output}: name a new, writable folder")
        dataset = open_dataset(self, recipe.modules, recipe.leandojo)
        return train(dataset, folder, recipe, device, self._on_progress)

    def doctor(self) -> "list[Check]":
        """Checks the installation, from the launcher to a real query."""
        from daps.doctor import diagnose

        return list(diagnose(self))

    def select(
        self, statement: str, *, imports: Sequence[str] = (), count: int = 32, hint: str = ""
    ) -> list[Premise]:
        """The best premises for a Lean proposition, by default from the project's libraries."""
        return self.select_many([statement], imports=imports, count=count, hint=hint)[0]

    def select_many(
        self,
        statements: Sequence[str],
        *,
        imports: Sequence[str] = (),
        count: int = 32,
        hint: str = "",
    ) -> list[list[Premise]]:
        """Like `select`, but Lean loads the imports once for all the statements."""
        if not 1 <= count <= MAX_COUNT:
            raise DapsError(f"the count must be from 1 to {MAX_COUNT}, not {count}")
        if isinstance(imports, str) or isinstance(statements, str):
            raise DapsError("give `imports` and `statements` as lists of strings")
        modules = list(imports) or self.project.libraries()
        self.index(["Init", *modules])
        self._on_progress("reading the statement", 0, 0)
        task = {"statements": list(statements), "imports": modules, "count": count, "hint": hint}
        edges = [Import(module) for module in ("Init", *modules)]
        rankings = self.project.run_tool("Select", task, edges, self.home)
        return [[Premise(**premise) for premise in ranking] for ranking in rankings]
