"""DAPS from Python."""

import os
import re
import sysconfig
import textwrap
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daps import storage
from daps.asking.answers import Declaration, Formalised, Found, Gap, Hit, Premise, Verdict
from daps.asking.goals import Position, Problem, described
from daps.asking.limits import (
    MAX_COUNT,
    MAX_HITS,
    MAX_SECONDS,
    MAX_TOKENS,
    MAX_USERS,
    check_range,
    limited,
)
from daps.asking.prompt import estimate_tokens, premise_block
from daps.asking.sessions import Sessions
from daps.check.rules import Rules
from daps.errors import DapsError, missing_extra
from daps.leandojo.objects import TacticState, Theorem, module_of
from daps.library.toolchain import Toolchain
from daps.model.recipe import Recipe
from daps.project import Project
from daps.prove.approach import Approach
from daps.prove.choice import wishes_for
from daps.prove.lessons import Lessons
from daps.prove.records import Attempt
from daps.server import control
from daps.server.discovery import ServerFiles

if TYPE_CHECKING:
    from daps.check.findings import Report
    from daps.doctor import Check
    from daps.evaluate.benchmark import Plan
    from daps.evaluate.contest import Contest

# Told what is going on, how much of it is done, and out of how much.
OnProgress = Callable[[str, int, int], None]
Goal = str | Position | Problem | TacticState | Theorem


@dataclass(frozen=True)
class IndexReport:
    """What an index holds, and how much of it had to be read anew."""

    modules: int
    premises: int
    extracted_modules: int
    extracted_lemmas: int
    seconds: float


def _listed[Item](texts: Sequence[Item]) -> list[Item]:
    if isinstance(texts, str):
        raise DapsError("give `imports`, `nodes` and `statements` as lists of strings")
    return list(texts)


class Client:
    """
    Talks to the server that the tactic uses, and starts it when there is work for it.

    `project` is any folder of a built Lake project; outside one, `LEAN_PATH` and Lean's own library
    stand in. `timeout` is for each reply of the server, and `lean_timeout` for Lean to come to a
    goal. Failures raise `DapsError`.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] = ".",
        *,
        home: str | os.PathLike[str] | None = None,
        timeout: float = 30,
        lean_timeout: float = 600,
        on_progress: OnProgress = lambda stage, done, total: None,
    ) -> None:
        self._folder = Path(project).absolute()
        self._files = ServerFiles(Path(home).absolute() if home else storage.home())
        self._timeout, self._on_progress = timeout, on_progress
        self._lean_timeout = lean_timeout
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
        roots, search_path = modules or self.project.modules() or ["Std"], self.project.search_path
        state = control.index(self._files, self._timeout, search_path, roots, self._on_progress)
        counts = ("modules", "premises", "extracted_modules", "extracted_lemmas")
        return IndexReport(
            **{name: state[name] for name in counts}, seconds=time.monotonic() - started
        )

    def evaluate(self, plan: Plan | None = None) -> dict[str, Any]:
        """What `daps eval --json` prints. `daps.evaluate.benchmark.Plan` has its options."""
        from daps.evaluate.benchmark import Plan, evaluate

        return evaluate(self, plan or Plan(), self._on_progress)

    def evaluate_provers(self, contest: Contest) -> dict[str, Any]:
        """What `daps eval --prove --json` prints."""
        from daps.evaluate.conditions import evaluate_approach
        from daps.evaluate.proving import evaluate_provers

        if contest.approach:
            return evaluate_approach(self, contest, contest.approach, self._on_progress)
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

    def train_prover(self, output: str | os.PathLike[str], lessons: Lessons) -> dict[str, Any]:
        """Runs Lean-STaR's loop into the new folder `output`, and returns the model's card."""
        with missing_extra("train", "training"):
            from daps.prove.star import train_prover
        storage.check_new_folder(folder := Path(output).absolute())
        return train_prover(self, folder, lessons, self._on_progress)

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
        return report(self, modules, folder, format, picture, self._on_progress)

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
        from daps.blueprint.suggestions import suggest

        check_range(count, 1, MAX_HITS, "the count")
        return suggest(self, mine(self._folder), _listed(nodes), count, self._on_progress)

    def check(self, rules: Rules | None = None) -> Report:
        """Builds the project and audits it, as `daps check` does."""
        from daps.check.run import check

        return check(self.project, self.home, rules or Rules(), self.index, self._on_progress)

    def prepare_editor(self) -> Path:
        """Builds the editor's plugin, and returns the path for `LEAN_WORKER_PATH`."""
        from daps.editor.plugin import build_plugin
        from daps.editor.worker import PROGRAM

        self._on_progress("building the plugin", 0, 0)
        build_plugin(Toolchain(self.project.search_path, self.home))
        self.index(["Init"])
        return Path(sysconfig.get_path("scripts"), PROGRAM)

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
        return self._select(statement, imports, count, hint, definitions, within, True)[0]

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
        return self._select(_listed(statements), imports, count, hint, definitions, within, printed)

    def _select(
        self,
        goals: Goal | list[str | TacticState],
        imports: Sequence[str],
        count: int,
        hint: str,
        definitions: bool,
        within: Theorem | None,
        printed: bool,
    ) -> list[list[Premise]]:
        check_range(count, 1, MAX_COUNT, "the count")
        options = {"count": count, "hint": hint, "definitions": definitions, "statements": printed}
        rankings = self._ask("select", options, goals, imports, within)
        return [[Premise(*fields) for fields in ranking] for ranking in rankings]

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
        check_range(count, 1, MAX_HITS, "the count")
        options = {"words": limited(words, "a search"), "count": count, "premises": premises}
        while True:
            found = self._ask("search", options | {"wait": wait}, [], imports, None)
            if not found["progress"]:
                return Found([Hit(*fields) for fields in found["hits"]], found["lack"])
            stage, _, counts = found["progress"].partition(",")
            self._on_progress(stage, *map(int, re.findall(r"\d+", counts) or (0, 0)))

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
        return self._verdict("hammer", {}, goal, imports, seconds)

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
        return Attempt.from_fields(self._ask("prove", timed, goal, imports, None))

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
        from daps.prove.runs import Run
        from daps.prove.targets import Targets

        path, targets = Path(record).absolute() if record else None, Targets(self, imports)
        run = Run(self, approach or Approach(), samples, path, _listed(imports), None, on_attempt)
        found = (target for goal in _listed(goals) for target in targets.of(goal, split))
        return run.over(found, self._on_progress).report()

    def formalise(self, problem: str, *, imports: Sequence[str] = ()) -> Formalised:
        """Has the model state an informal problem, for `select` or `prove` to take as a goal."""
        attempt = self.prove("True", Approach("formalise", 300, 4, draft=problem), imports=imports)
        if not attempt.formalised:
            raise DapsError(str(attempt.error))
        return Formalised(attempt.formalised, str(attempt.model))

    def gaps(self, file: Position | Problem, *, imports: Sequence[str] = ()) -> list[Gap]:
        """All `sorry`s of the file that a position is in, or of a problem."""
        return [Gap(*fields) for fields in self._ask("gaps", {}, file, imports, None)]

    def check_proof(
        self, goal: Goal, proof: str, *, imports: Sequence[str] = (), seconds: float = 30
    ) -> Verdict:
        """Whether these tactics prove the goal, with no `sorry` and no new axiom."""
        tactics = re.sub(r"\A\s*by\b", "  ", limited(proof, "a proof"))
        options = {"proof": textwrap.dedent(tactics).strip("\n")}
        return self._verdict("check", options, goal, imports, seconds)

    def _verdict(
        self,
        action: str,
        options: dict[str, Any],
        goal: Goal,
        imports: Sequence[str],
        seconds: float,
    ) -> Verdict:
        check_range(seconds, 0.1, MAX_SECONDS, "the seconds")
        timed = options | {"milliseconds": round(1000 * seconds)}
        # After `<;>`, one `sorry` has several goals.
        verdicts = [Verdict(**fields) for fields in self._ask(action, timed, goal, imports, None)]
        return next((verdict for verdict in verdicts if verdict.error), verdicts[0])

    def declaration(
        self, name: str, *, imports: Sequence[str] = (), users: int = 50
    ) -> Declaration:
        """A constant by its full name. Of its users, it lists the first `users` by name."""
        check_range(users, 0, MAX_USERS, "the number of users")
        options = {"name": limited(name, "a name").strip(), "count": users}
        fields = self._ask("declaration", options, [], imports, None)
        source = self.project.source_of(fields["module"])
        return Declaration(**fields, file=str(source) if source else None)

    def _ask(
        self,
        action: str,
        options: dict[str, Any],
        goals: Goal | list[str | TacticState],
        imports: Sequence[str],
        within: Theorem | None,
    ) -> Any:
        imports = _listed(imports)
        seconds = self._lean_timeout + options.get("milliseconds", 0) / 1000
        seconds += len(goals) if isinstance(goals, list) else 0
        task: dict[str, Any] = {"action": action, "options": options}
        if isinstance(goals, Position):
            if imports:
                raise DapsError("a position sees its file's imports, and takes no others")
            task["position"] = place = goals.described(self.project.folder)
            return self._sessions.in_file(Path(place["source"]), place["text"], task, seconds)
        if isinstance(goals, Problem):
            task["position"] = goals.position().described(self.project.folder)
        elif isinstance(goals, Theorem):
            within = goals
        else:
            texts = goals if isinstance(goals, list) else [goals]
            task["goals"] = [described(text, is_lenient=action == "select") for text in texts]
        if not within:
            modules = imports or self.project.libraries()
            return self._sessions.with_imports(modules, task, seconds)
        if not (source := self.project.source_of(module := module_of(within.file_path))):
            raise DapsError(f"the source of {module} cannot be found")
        task["before"] = {"source": str(source), "name": within.full_name}
        return self._sessions.in_file(source, source.read_text(encoding="utf-8"), task, seconds)

    @cached_property
    def _sessions(self) -> Sessions:
        return Sessions(self.project, self.home, self.index)

    def close(self) -> None:
        """Ends the Lean processes that it keeps. The next question starts one again."""
        if "_sessions" in vars(self):
            self._sessions.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
