"""DAPS from Python."""

import os
import shutil
import sysconfig
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daps import storage
from daps.asking.answers import Declaration, Formalised, Found, Gap, Premise, Verdict
from daps.asking.goals import Position, Problem
from daps.asking.limits import MAX_COUNT, MAX_HITS, MAX_TOKENS, MAX_USERS, check_range, limited
from daps.asking.prompt import estimate_tokens, premise_block
from daps.asking.questions import Goal, Questions, listed
from daps.asking.sessions import Sessions
from daps.check.rules import Rules
from daps.discovery import ServerFiles
from daps.errors import DapsError, missing_extra
from daps.leandojo.objects import TacticState, Theorem
from daps.library.toolchain import Toolchain
from daps.model.recipe import Recipe
from daps.progress import OnProgress
from daps.project import Project
from daps.prove.approach import Approach
from daps.prove.choice import wishes_for
from daps.prove.lessons import Lessons
from daps.prove.records import Attempt
from daps.server import control

if TYPE_CHECKING:
    from daps.check.findings import Report
    from daps.doctor import Check
    from daps.evaluate.benchmark import Plan
    from daps.evaluate.contest import Contest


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
    stand in. `timeout` is for each reply of the server, and `lean_timeout` for Lean to come to a
    goal. With `cluster`, the HOST:PORT of a Ray head, `evaluate`, `evaluate_provers`, `prove_all`
    and `check` spread their files over its nodes. Failures raise `DapsError`.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] = ".",
        *,
        home: str | os.PathLike[str] | None = None,
        timeout: float = 30,
        lean_timeout: float = 600,
        cluster: str | None = None,
        on_progress: OnProgress = lambda stage, done, total: None,
    ) -> None:
        self._folder = Path(project).absolute()
        self._files = ServerFiles(Path(home).absolute() if home else storage.home())
        self._timeout, self._lean_timeout = timeout, lean_timeout
        self.cluster, self.on_progress = cluster, on_progress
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
        return control.status(self._files, self._timeout)

    def stop(self) -> bool:
        """Stops the server, by force if it hangs. Returns whether one was running."""
        return control.stop(self._files, self._timeout)

    def index(self, modules: Sequence[str] = ()) -> IndexReport:
        """Indexes `modules` and their imports; by default, all of the project's built modules."""
        started = time.monotonic()
        roots = listed(modules) or self.project.modules() or ["Std"]
        search_path = self.project.search_path
        state = control.index(self._files, self._timeout, search_path, roots, self.on_progress)
        counts = ("modules", "premises", "extracted_modules", "extracted_lemmas")
        return IndexReport(
            **{name: state[name] for name in counts}, seconds=time.monotonic() - started
        )

    def evaluate(self, plan: Plan | None = None) -> dict[str, Any]:
        """What `daps eval --json` prints. `daps.evaluate.benchmark.Plan` has its options."""
        from daps.evaluate.benchmark import Plan, evaluate

        return evaluate(self, plan or Plan(), self.on_progress)

    def evaluate_provers(self, contest: Contest) -> dict[str, Any]:
        """What `daps eval --prove --json` prints."""
        from daps.cluster.pool import open_pool
        from daps.evaluate.conditions import evaluate_approach
        from daps.evaluate.proving import evaluate_provers

        with open_pool(self) as pool:
            if contest.approach:
                return evaluate_approach(self, contest, contest.approach, pool)
            return evaluate_provers(self, contest, pool)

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
        return train(dataset, folder, recipe, device, self.on_progress)

    def train_prover(self, output: str | os.PathLike[str], lessons: Lessons) -> dict[str, Any]:
        """Runs Lean-STaR's loop into the new folder `output`, and returns the model's card."""
        with missing_extra("train", "training"):
            from daps.model.star import train_prover
        storage.check_new_folder(folder := Path(output).absolute())
        return train_prover(self, folder, lessons, self.on_progress)

    def doctor(self) -> list[Check]:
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
        return report(self, listed(modules), folder, format, picture, self.on_progress)

    def blueprint(
        self,
        paths: Sequence[str | os.PathLike[str]] = (),
        *,
        output: str | os.PathLike[str] | None = None,
        draw: str | os.PathLike[str] | None = None,
    ) -> dict[str, Any]:
        """
        What `daps blueprint --json` prints, by default of this project. `output` is a new JSONL
        file for the corpus, and `draw` an SVG file. It needs no Lean.
        """
        from daps.blueprint.report import report

        given = [paths] if isinstance(paths, str | os.PathLike) else paths or [self._folder]
        return report(given, Path(output) if output else None, Path(draw) if draw else None)

    def suggest(self, nodes: Sequence[str] = (), *, count: int = 8) -> dict[str, Any]:
        """
        What `daps blueprint --suggest --json` prints for this project. `nodes` has labels or Lean
        names; by default, all nodes that are not formalised.
        """
        from daps.blueprint.mining import mine
        from daps.planning import suggest

        check_range(count, 1, MAX_HITS, "the count")
        return suggest(self, mine(self._folder), listed(nodes), count, self.on_progress)

    def check(self, rules: Rules | None = None) -> Report:
        """Builds the project and audits it, as `daps check` does."""
        from daps.check.run import check

        return check(self, rules or Rules())

    def prepare_editor(self) -> Path:
        """Builds the editor's plugin, and returns the path for `LEAN_WORKER_PATH`."""
        from daps.editor.plugin import build_plugin
        from daps.editor.worker import PROGRAM

        self.on_progress("building the plugin", 0, 0)
        build_plugin(Toolchain(self.project.search_path, self.home))
        self.index(["Init"])
        scripts = sysconfig.get_path("scripts")
        # On Windows its name has an ending.
        return Path(scripts, shutil.which(Path(scripts, PROGRAM)) or PROGRAM)

    def select(
        self,
        statement: Goal,
        *,
        imports: Sequence[str] = (),
        count: int = 32,
        hint: str = "",
        definitions: bool = False,
        within: Theorem | None = None,
    ) -> list[Premise]:
        """
        The best premises for a goal: a Lean proposition, a `theorem`, a printed goal, a `Position`,
        or one of LeanDojo's states and theorems.

        Text sees `imports`, by default the project's libraries. A position, a theorem, or a goal
        `within` one, sees only what stands before it.
        """
        options = {"count": count, "hint": hint, "definitions": definitions, "statements": True}
        return self._questions.rankings(options, statement, imports, within)[0]

    def select_many(
        self,
        statements: Sequence[str | TacticState],
        *,
        imports: Sequence[str] = (),
        count: int = 32,
        hint: str = "",
        definitions: bool = False,
        within: Theorem | None = None,
        printed: bool = True,
    ) -> list[list[Premise]]:
        """Like `select`, on all cores. Without `printed`, each premise's `statement` is empty."""
        options = {"count": count, "hint": hint, "definitions": definitions, "statements": printed}
        return self._questions.rankings(options, listed(statements), imports, within)

    def search(
        self,
        words: str,
        *,
        imports: Sequence[str] = (),
        count: int = 10,
        premises: bool = False,
        wait: bool = True,
    ) -> Found:
        """
        The theorems and definitions that English, LaTeX, notation or part of a name describes.
        With `premises`, the lemmas that a proof of it will need. A library's first search waits
        until its docstrings are encoded, unless `wait` is false.
        """
        options = {"words": limited(words, "a search"), "count": count, "premises": premises}
        return self._questions.search(options | {"wait": wait}, imports, self.on_progress)

    def prompt(
        self,
        goal: Goal,
        tokens: int,
        *,
        imports: Sequence[str] = (),
        count_tokens: Callable[[str], int] = estimate_tokens,
    ) -> str:
        """The best premises with their statements, a line each, in `tokens` tokens at most."""
        check_range(tokens, 1, MAX_TOKENS, "the budget")
        count = min(MAX_COUNT, 8 + tokens // 20)
        premises = self.select(goal, imports=imports, count=count)
        return premise_block(((p.name, p.statement) for p in premises), tokens, count_tokens)

    def hammer(self, goal: Goal, *, imports: Sequence[str] = (), seconds: float = 5) -> Verdict:
        """The hammer's proof: tactics for a position, or what can follow `by` for a statement."""
        return self._questions.verdict(goal, None, imports, seconds)

    def prove(
        self,
        goal: Goal,
        approach: Approach | None = None,
        *,
        imports: Sequence[str] = (),
        model: str | None = None,
    ) -> Attempt:
        """One attempt of `daps_prove`. `model` stands in for DAPS_LLM_MODEL."""
        attempt = self.attempt(goal, approach or Approach(), imports, model)
        if attempt.is_void:
            raise DapsError(str(attempt.error), "model")
        return attempt

    def attempt(
        self,
        goal: Goal,
        approach: Approach,
        imports: Sequence[str],
        model: str | None,
        is_recorded: bool = False,
    ) -> Attempt:
        """Like `prove`, but void attempts return too. With `is_recorded`, the caller keeps it."""
        wishes = wishes_for(approach, model) | {"is_recorded": is_recorded}
        timed = wishes | {"milliseconds": round(1000 * approach.seconds)}
        return Attempt.from_fields(self._questions.ask("prove", timed, goal, imports))

    def prove_all(
        self,
        goals: Sequence[str | Position | Path],
        approach: Approach | None = None,
        *,
        imports: Sequence[str] = (),
        samples: int = 1,
        record: str | os.PathLike[str] | None = None,
        split: str = "all",
        on_attempt: Callable[[Attempt], None] = lambda attempt: None,
    ) -> dict[str, Any]:
        """
        What `daps prove --json` prints. A `Path` is a Lean file, whose `sorry`s are the goals, or a
        problem set. Attempts that `record` has already are not made again.
        """
        from daps.cluster.pool import open_pool
        from daps.evaluate.runs import Run, carry_out
        from daps.evaluate.targets import Targets

        path = Path(record).absolute() if record else None
        run = Run(self, approach or Approach(), samples, path, on_attempt=on_attempt)
        with open_pool(self) as pool:
            targets = Targets(self, listed(imports), pool).of(listed(goals), split)
            carry_out([run], targets, pool, self.on_progress)
        return run.report()

    def formalise(self, problem: str, *, imports: Sequence[str] = ()) -> Formalised:
        """Has the model state an informal problem, for `select` or `prove` to take as a goal."""
        attempt = self.prove("True", Approach("formalise", 300, 4, draft=problem), imports=imports)
        if not attempt.formalised:
            raise DapsError(str(attempt.error))
        return Formalised(attempt.formalised, str(attempt.model))

    def gaps(self, file: Position | Problem, *, imports: Sequence[str] = ()) -> list[Gap]:
        """All `sorry`s of the file that a position is in, or of a problem."""
        return [Gap(*fields) for fields in self._questions.ask("gaps", {}, file, imports)]

    def check_proof(
        self, goal: Goal, proof: str, *, imports: Sequence[str] = (), seconds: float = 30
    ) -> Verdict:
        """Whether these tactics prove the goal, with no `sorry` and no new axiom."""
        return self._questions.verdict(goal, limited(proof, "a proof"), imports, seconds)

    def declaration(
        self, name: str, *, imports: Sequence[str] = (), users: int = 50
    ) -> Declaration:
        """A constant by its full name. Of its users, it lists the first `users` by name."""
        check_range(users, 0, MAX_USERS, "the number of users")
        options = {"name": limited(name, "a name").strip(), "count": users}
        fields = self._questions.ask("declaration", options, [], imports)
        source = self.project.source_of(fields["module"])
        return Declaration(**fields, file=str(source) if source else None)

    @cached_property
    def _questions(self) -> Questions:
        sessions = Sessions(self.project, self.home, self.index)
        return Questions(self.project, sessions, self._lean_timeout)

    def close(self) -> None:
        """Ends the Lean processes that it keeps. The next question starts one again."""
        if "_questions" in vars(self):
            self._questions.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
