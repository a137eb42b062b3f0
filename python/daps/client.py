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
from daps.leandojo.objects import TacticState, Theorem, module_of, statement_of
from daps.library.modules import Import
from daps.model.recipe import Recipe
from daps.project import Project
from daps.server.discovery import ServerFiles
from daps.server.protocol import Connection

if TYPE_CHECKING:
    from daps.doctor import Check
    from daps.evaluate.benchmark import Plan
    from daps.evaluate.contest import Contest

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


def _goal_text(goal: str | TacticState) -> dict[str, object]:
    if isinstance(goal, str):
        return {"statement": goal, "isPrinted": False}
    if isinstance(goal, TacticState):
        return {"statement": statement_of(goal), "isPrinted": True}
    raise DapsError(f"a goal is a string or a tactic state, not a {type(goal).__name__}")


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

    def evaluate_provers(self, contest: "Contest") -> dict[str, Any]:
        """What `daps eval --prove --json` prints."""
        from daps.evaluate.proving import evaluate_provers

        return evaluate_provers(self, contest, self._on_progress)

    def train(
        self, output: str | os.PathLike[str], recipe: Recipe | None = None, *, device: str = "auto"
    ) -> dict[str, Any]:
        """Trains a model, writes it to the new folder `output`, and returns its card."""
        with missing_extra("train", "training"):
            from daps.model.training import train
        from daps.evaluate.datasets import open_dataset

        folder, recipe = Path(output).absolute(), recipe or Recipe()
        storage.check_new_folder(folder)
        dataset = open_dataset(self, recipe.modules, recipe.leandojo)
        return train(dataset, folder, recipe, device, self._on_progress)

    def doctor(self) -> "list[Check]":
        """Checks the installation, from the launcher to a real query."""
        from daps.doctor import diagnose

        return list(diagnose(self))

    def graph(
        self,
        modules: Sequence[str] = (),
        *,
        output: str | os.PathLike[str] | None = None,
        format: str = "parquet",
        draw: tuple[str, str | os.PathLike[str]] | None = None,
    ) -> dict[str, Any]:
        """
        The dependency graph's statistics. `output` is a new folder for an export, and `draw` is a
        declaration and an SVG file.
        """
        with missing_extra("graph", "the graph"):
            from daps.graph.report import report
        folder = Path(output) if output else None
        if folder:
            storage.check_new_folder(folder)
        picture = (draw[0], Path(draw[1])) if draw else None
        return report(self, modules, folder, format, picture, self._on_progress)

    def select(
        self,
        statement: str | TacticState | Theorem,
        *,
        imports: Sequence[str] = (),
        count: int = 32,
        hint: str = "",
        definitions: bool = False,
        within: Theorem | None = None,
    ) -> list[Premise]:
        """
        The best premises for a Lean proposition, by default from the project's libraries.

        It also takes LeanDojo's states and theorems. A theorem, or a goal `within` one, sees only
        what stands before that theorem.
        """
        goal, within = (None, statement) if isinstance(statement, Theorem) else (statement, within)
        return self._select([goal], imports, count, hint, definitions, within)[0]

    def select_many(
        self,
        statements: Sequence[str | TacticState],
        *,
        imports: Sequence[str] = (),
        count: int = 32,
        hint: str = "",
        definitions: bool = False,
        within: Theorem | None = None,
    ) -> list[list[Premise]]:
        """Like `select`, but Lean loads the imports once for all the statements."""
        return self._select(statements, imports, count, hint, definitions, within)

    def _select(
        self,
        goals: Sequence[str | TacticState | None],
        imports: Sequence[str],
        count: int,
        hint: str,
        definitions: bool,
        within: Theorem | None,
    ) -> list[list[Premise]]:
        if not 1 <= count <= MAX_COUNT:
            raise DapsError(f"the count must be from 1 to {MAX_COUNT}, not {count}")
        if isinstance(imports, str) or isinstance(goals, str):
            raise DapsError("give `imports` and `statements` as lists of strings")
        texts = [None if goal is None else _goal_text(goal) for goal in goals]
        task = {"goals": texts, "count": count, "hint": hint, "definitions": definitions}
        modules = (
            [module_of(within.file_path)] if within else list(imports) or self.project.libraries()
        )
        self.index(["Init", *modules])
        self._on_progress("reading the statement", 0, 0)
        if within:
            outline = self.project.outline(modules[0], self.home)
            before = task | {"before": within.full_name}
            rankings = self.project.replay("Select", outline, before, self.home)
        else:
            edges = [Import(module) for module in ("Init", *modules)]
            rankings = self.project.run_tool("Select", task, edges, self.home)
        return [[Premise(**premise) for premise in ranking] for ranking in rankings]
