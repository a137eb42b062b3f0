"""Asks selectors about a module's goals: through the tactic's path, or offline."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from daps.errors import DapsError
from daps.evaluate.corpus import Corpus, Goal
from daps.library.modules import Import, Outline
from daps.project import Project
from daps.rank.ranker import Ranker

COUNT = 32


class Answer(NamedTuple):
    names: Sequence[str] = ()
    scores: Sequence[float] = ()
    milliseconds: float = 0.0
    error: str | None = None


def answer_offline(ranker: Ranker, corpus: Corpus, goal: Goal) -> Answer:
    """DAPS's answer, while the corpus's view shows the goal's past."""
    started = time.perf_counter()
    page, _ = ranker.rank(corpus.view, goal.statement).page(0, COUNT)
    milliseconds = 1000 * (time.perf_counter() - started)
    return Answer([s.name for s in page], [s.score for s in page], milliseconds)


def answer_by_replay(
    project: Project, home: Path, outline: Outline, selectors: Mapping[str, Sequence[str]]
) -> dict[str, dict[str, Answer]]:
    """
    Replays a module's source, asking each theorem's `selectors` just before its command. Theorems
    that cannot be stated there are left out.
    """
    source = project.source_of(outline.name)
    if not source:
        raise DapsError(f"the source of {outline.name} cannot be found. Use --offline")
    goals = [{"name": name, "selectors": names} for name, names in selectors.items()]
    task = {"source": str(source), "goals": goals, "count": COUNT}
    setup = project.setup_of(source) | {"name": outline.name, "isModule": outline.is_module}
    imports = [*outline.imports, Import("Daps")]
    result = project.run_tool("Replay", task, imports, home, setup)
    missing = Answer(error="the replay did not reach this theorem")
    answers = {name: dict.fromkeys(asked, missing) for name, asked in selectors.items()}
    for answer in result["answers"]:
        name, selector = answer.pop("goal"), answer.pop("selector")
        answers[name][selector] = Answer(**answer)
    return {name: given for name, given in answers.items() if name not in result["unstatable"]}
