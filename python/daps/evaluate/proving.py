"""`daps eval --prove`: gives each goal to each prover in turn, on all of the machine's cores."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from daps.asking.goals import Problem
from daps.client import Client, OnProgress
from daps.errors import DapsError, missing_extra
from daps.evaluate.contest import PROVERS, Contest
from daps.evaluate.corpus import shuffled
from daps.evaluate.datasets import ProjectDataset
from daps.evaluate.problems import read_problems
from daps.evaluate.proof_rates import Outcome, summarise
from daps.library.lemmas import user_name
from daps.library.modules import Import, Outline
from daps.release import VERSION

# Problems share a Lean process, as a module's theorems do.
_PROBLEMS_AT_ONCE = 40


class Theorem(NamedTuple):
    # A problem is a module of its own.
    module: str
    name: str
    premises: Sequence[str] = ()
    # The file that states a problem.
    text: str = ""


class Batch(NamedTuple):
    """What one Lean process gets: theorems of a module or, with no outline, problems."""

    outline: Outline | None
    theorems: Sequence[Theorem]


def project_theorems(dataset: ProjectDataset, contest: Contest) -> list[Theorem]:
    """The theorems whose proofs use a lemma. Fewer goals are a prefix of more."""
    corpus, name = dataset.corpus, dataset.corpus.store.name

    def theorems() -> Iterator[Theorem]:
        for module, rows in dataset.theorems(contest.split).items():
            if dataset.has_steps(module):
                mixed = np.array(sorted(rows, key=lambda row: shuffled(name(row))))
                for goal in islice(corpus.goals(module, mixed), contest.per_module or None):
                    yield Theorem(module, name(goal.row), [name(row) for row in goal.labels])

    return list(islice(theorems(), contest.goals or None))


def project_batches(client: Client, contest: Contest) -> list[Batch]:
    dataset = ProjectDataset(client, contest.modules)
    chosen = groupby(project_theorems(dataset, contest), lambda theorem: theorem.module)
    return [Batch(dataset.corpus.outlines[module], list(own)) for module, own in chosen]


def chosen_problems(path: Path, contest: Contest) -> list[Problem]:
    problems = sorted(read_problems(path, contest.split), key=lambda p: shuffled(p.name))
    return problems[: contest.goals or None]


def _problem_batches(path: Path, contest: Contest) -> list[Batch]:
    theorems = [Theorem(p.name, p.name, (), p.text) for p in chosen_problems(path, contest)]
    starts = range(0, len(theorems), _PROBLEMS_AT_ONCE)
    return [Batch(None, theorems[start : start + _PROBLEMS_AT_ONCE]) for start in starts]


def run_batch(
    client: Client, batch: Batch, tactics: dict[str, list[str]], seconds: float, warm_up: list[str]
) -> dict[str, list[dict[str, Any]] | None]:
    """By theorem, what each of its `tactics` did. None if it cannot be stated."""
    goals = [{"name": name, "tactics": texts} for name, texts in tactics.items()]
    task = {"goals": goals, "milliseconds": int(1000 * seconds), "warmUp": warm_up}
    if batch.outline:
        results = client.project.replay("Prove", batch.outline, task, client.home)
    else:
        texts = {theorem.name: theorem.text for theorem in batch.theorems}
        imports = [Import(module) for module in ("Init", *client.project.libraries())]
        with tempfile.TemporaryDirectory() as folder:
            for number, goal in enumerate(goals):
                source = Path(folder, f"{number}.lean")
                source.write_text(texts[str(goal["name"])], encoding="utf-8")
                goal["source"] = str(source)
            setup = {"options": {"autoImplicit": False}}
            results = client.project.run_tool("Prove", task, imports, client.home, setup)
    # A theorem that a replay does not reach is a failure. A problem then does not parse.
    missing: dict[str, Any]
    missing = {name: [{} for _ in own] if batch.outline else None for name, own in tactics.items()}
    return missing | {result["name"]: result["outcomes"] for result in results}


def _compete(
    client: Client, contest: Contest, batch: Batch, done: set[tuple[str, str, str]]
) -> Iterator[Outcome]:
    def tactic(prover: str, premises: Sequence[str] = ()) -> str:
        cited = ", ".join(f"_root_.{user_name(name)}" for name in premises)
        text = PROVERS[prover].format(seconds=contest.seconds, premises=cited)
        # On its own line, so that a suggestion is laid out for where it will be pasted.
        threads = f"set_option daps.hammer.threads {contest.threads} in\n  "
        return threads + text if contest.threads else text

    todo = [
        (theorem, provers)
        for theorem in batch.theorems
        if (provers := [p for p in contest.provers if (*theorem[:2], p) not in done])
    ]
    if not todo:
        return
    tactics = {t.name: [tactic(prover, t.premises) for prover in provers] for t, provers in todo}
    cold = {prover for _, provers in todo for prover in provers}
    # `try?` closes the warm-up goal before it comes to the two indexes that it shares with these.
    warm_up = [tactic(p) for p in sorted(cold | ({"exact?", "grind"} if "try?" in cold else set()))]
    results = run_batch(client, batch, tactics, contest.seconds, warm_up)
    for theorem, provers in todo:
        outcomes = results[theorem.name] or [{"stated": False}] * len(provers)
        for prover, outcome in zip(provers, outcomes, strict=True):
            yield Outcome(theorem.module, theorem.name, prover, contest.seconds, VERSION, **outcome)


def _recorded(contest: Contest) -> list[Outcome]:
    """The earlier outcomes under this limit and this version."""
    if not (contest.record and contest.record.exists()):
        return []
    try:
        lines = contest.record.read_text(encoding="utf-8-sig").split("\n")
        outcomes = [Outcome(**json.loads(line)) for line in lines if line.strip()]
    except (ValueError, TypeError) as error:
        raise DapsError(f"{contest.record} is no record of `daps eval --prove`: {error}") from None
    return [o for o in outcomes if (o.seconds, o.version) == (contest.seconds, VERSION)]


def evaluate_provers(client: Client, contest: Contest, on_progress: OnProgress) -> dict[str, Any]:
    if unknown := set(contest.provers) - PROVERS.keys():
        raise DapsError(f"there is no prover `{min(unknown)}`. Choose from {', '.join(PROVERS)}")
    if contest.plot:
        with missing_extra("graph", "the plot"):
            from daps.evaluate.proof_plot import plot
    outcomes = _recorded(contest)
    if contest.problems:
        batches = _problem_batches(contest.problems, contest)
        client.index(["Init", *client.project.libraries()])
    else:
        batches = project_batches(client, contest)
    if not batches:
        raise DapsError(f"the {contest.split} split has nothing to prove. Try --split all")
    for number, batch in enumerate(batches):
        on_progress("proving", number, len(batches))
        new = list(_compete(client, contest, batch, {outcome[:3] for outcome in outcomes}))
        outcomes += new
        if contest.record:
            with contest.record.open("a", encoding="utf-8") as record:
                record.write("".join(json.dumps(outcome._asdict()) + "\n" for outcome in new))
    chosen = {theorem[:2] for batch in batches for theorem in batch.theorems}
    outcomes = [o for o in outcomes if o[:2] in chosen and o.prover in contest.provers]
    if contest.plot:
        plot(outcomes, contest.seconds, contest.plot)
    stated = {outcome[:2] for outcome in outcomes if outcome.stated}
    return {
        "split": contest.split,
        "seconds": contest.seconds,
        "modules": len({module for module, _ in stated}),
        "goals": len(stated),
        "left_out": len(chosen - stated),
        "provers": {prover: summarise(outcomes, prover) for prover in contest.provers},
    }
