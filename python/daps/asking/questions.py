"""Puts a question to the Lean process that sees what its goal may see."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from daps.asking.answers import Found, Hit, Premise, Verdict
from daps.asking.goals import Position, Problem, described
from daps.asking.limits import MAX_COUNT, MAX_HITS, MAX_SECONDS, check_range
from daps.asking.sessions import Sessions
from daps.errors import DapsError
from daps.leandojo.objects import TacticState, Theorem, module_of
from daps.progress import OnProgress
from daps.project import Project

Goal = str | Position | Problem | TacticState | Theorem
Goals = Goal | list[str | TacticState]


@dataclass(frozen=True)
class SentPosition(Position):
    """Lake gives no module's name and options to a file that only another machine has."""

    setup: Mapping[str, Any] = field(default_factory=dict, compare=False)


def listed[Item](texts: Sequence[Item]) -> list[Item]:
    if isinstance(texts, str):
        raise DapsError("give modules, nodes, goals and axioms as lists of strings, even one alone")
    return list(texts)


class Questions:
    """Lean has `seconds` to come to a goal, beside the time that the question itself allows."""

    def __init__(self, project: Project, sessions: Sessions, seconds: float) -> None:
        self._project, self._sessions, self._seconds = project, sessions, seconds
        self.close = sessions.close

    def ask(
        self,
        action: str,
        options: dict[str, Any],
        goals: Goals,
        imports: Sequence[str],
        within: Theorem | None = None,
    ) -> Any:
        imports, project = listed(imports), self._project
        seconds = self._seconds + options.get("milliseconds", 0) / 1000
        seconds += len(goals) if isinstance(goals, list) else 0
        task: dict[str, Any] = {"action": action, "options": options}
        if isinstance(goals, Position):
            if imports:
                raise DapsError("a position sees its file's imports, and takes no others")
            task["position"] = place = goals.described(project.folder)
            sent = goals.setup if isinstance(goals, SentPosition) else {}
            return self._sessions.in_file(Path(place["source"]), place["text"], task, seconds, sent)
        if isinstance(goals, Problem):
            task["position"] = goals.position().described(project.folder)
        elif isinstance(goals, Theorem):
            within = goals
        else:
            texts = goals if isinstance(goals, list) else [goals]
            task["goals"] = [described(text, is_lenient=action == "select") for text in texts]
        if not within:
            return self._sessions.with_imports(imports or project.libraries(), task, seconds)
        if not (source := project.source_of(module := module_of(within.file_path))):
            raise DapsError(f"the source of {module} cannot be found")
        task["before"] = {"source": str(source), "name": within.full_name}
        return self._sessions.in_file(source, source.read_text(encoding="utf-8"), task, seconds, {})

    def rankings(
        self, options: dict[str, Any], goals: Goals, imports: Sequence[str], within: Theorem | None
    ) -> list[list[Premise]]:
        check_range(options["count"], 1, MAX_COUNT, "the count")
        rankings = self.ask("select", options, goals, imports, within)
        return [[Premise(*fields) for fields in ranking] for ranking in rankings]

    def search(
        self,
        options: dict[str, Any],
        imports: Sequence[str],
        on_progress: OnProgress,
    ) -> Found:
        check_range(options["count"], 1, MAX_HITS, "the count")
        while (found := self.ask("search", options, [], imports))["progress"]:
            stage, _, counts = found["progress"].partition(",")
            on_progress(stage, *map(int, re.findall(r"\d+", counts) or (0, 0)))
        return Found([Hit(*fields) for fields in found["hits"]], found["lack"])

    def verdict(
        self, goal: Goal, proof: str | None, imports: Sequence[str], seconds: float
    ) -> Verdict:
        """On this proof or, with none, on the hammer's."""
        check_range(seconds, 0.1, MAX_SECONDS, "the seconds")
        options: dict[str, Any] = {"milliseconds": round(1000 * seconds)}
        if proof is not None:
            tactics = re.sub(r"\A\s*by\b", "  ", proof)
            options["proof"] = textwrap.dedent(tactics).strip("\n")
        answers = self.ask("hammer" if proof is None else "check", options, goal, imports)
        # After `<;>`, one `sorry` has several goals.
        verdicts = [Verdict(**fields) for fields in answers]
        return next((verdict for verdict in verdicts if verdict.error), verdicts[0])
