"""
Lean-STaR's loop. A model explains known proofs in hindsight, and the student is tuned on those
steps. In each round it then tries other theorems, and is tuned again with the proofs that Lean has
accepted. All of it stays in a work folder until the end, so a run that was killed goes on.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from daps import storage
from daps.asking.limits import MAX_SECONDS
from daps.client import Client
from daps.cluster.pool import LocalPool
from daps.errors import DapsError
from daps.evaluate.contest import Contest
from daps.evaluate.datasets import ProjectDataset
from daps.evaluate.proving import project_theorems
from daps.evaluate.runs import Run, carry_out
from daps.evaluate.targets import Targets
from daps.model.tuning import fine_tune
from daps.progress import OnProgress
from daps.prove.approach import Approach
from daps.prove.choice import chosen_model, user_variables
from daps.prove.lessons import Lessons
from daps.prove.strategies.steps import MAX_STEPS
from daps.release import VERSION

_CARD = "daps-prover.json"
_PER_MODULE = 32


def _work_folder(output: Path, lessons: Lessons) -> Path:
    work, stated = output.with_name(f"{output.name}.partial"), json.dumps(asdict(lessons))
    if not work.exists():
        with storage.new_folder(work) as draft:
            (draft / "lessons.json").write_text(stated)
    if not (path := work / "lessons.json").exists() or path.read_text() != stated:
        raise DapsError(f"{work} is of a run with other options. Remove it, or name another output")
    return work


def train_prover(
    client: Client, output: Path, lessons: Lessons, on_progress: OnProgress
) -> dict[str, Any]:
    dataset, targets = ProjectDataset(client, lessons.modules), Targets(client)

    def chosen(split: str, count: int) -> list[tuple[str, str]]:
        contest = Contest(split=split, goals=count, per_module=_PER_MODULE)
        return [theorem[:2] for theorem in project_theorems(dataset, contest)] if count else []

    training = chosen("train", 2 * lessons.theorems)
    # A project with few theorems tries those that it was shown.
    explained, tried = training[::2], training[1::2] or training
    measured = chosen("validation", lessons.measured)
    if not explained:
        raise DapsError("the project's training modules have no theorem to learn from")
    work, student = _work_folder(output, lessons), f"hf:{lessons.prover}"

    def run(stage: str, theorems: list[tuple[str, str]], how: Approach, model: str | None) -> Run:
        made = Run(client, how, record=work / "attempts.jsonl", model=model)
        # The tuned models are on this machine alone.
        pool, found = LocalPool(client), targets.theorems(theorems)
        carry_out([made], found, pool, lambda _, *done: on_progress(stage, *done), len(theorems))
        return made

    def figures(made: Run) -> dict[str, Any]:
        return {key: made.summary()[key] for key in ("model", "goals", "proved", "calls")}

    def steps_of(made: Run) -> list[list[str]]:
        return [step for (attempt,) in made.attempts if attempt.is_proved for step in attempt.steps]

    proving = Approach("thoughts", lessons.seconds, lessons.calls)
    teacher = None if chosen_model(user_variables()) else student
    explaining = Approach("hindsight", min(10 * lessons.seconds, MAX_SECONDS), MAX_STEPS)
    thought = run("explaining known proofs", explained, explaining, teacher)
    if not (steps := steps_of(thought)):
        raise DapsError(f"no known proof could be replayed and explained. See {work}")
    card: dict[str, Any] = {"daps": VERSION, "lessons": asdict(lessons), "rounds": []}
    card["hindsight"] = figures(thought) | {"steps": len(steps)}
    card["before"] = figures(run("measuring", measured, proving, student))
    for number in range(lessons.rounds + 1):
        stage: dict[str, Any] = {}
        if number:
            made = run("trying theorems", tried, proving, student)
            steps += [step for step in steps_of(made) if step not in steps]
            stage["tried"] = figures(made)
        if not (folder := work / f"round-{number}").exists():
            tuning = lessons.epochs, lessons.rate, lessons.seed
            fine_tune(lessons.prover, steps, folder, *tuning, on_progress)
        student = f"hf:{folder}"
        stage |= {"steps": len(steps), "losses": json.loads((folder / "losses.json").read_text())}
        stage["measured"] = figures(run("measuring", measured, proving, student))
        card["rounds"].append(stage)
    (folder / _CARD).write_text(json.dumps(card, indent=2))
    shutil.copy(work / "attempts.jsonl", folder)
    folder.rename(output)
    shutil.rmtree(work)
    return card
