"""`daps eval --prove`: gives each goal to each prover in turn, on all of the machine's cores."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from daps.asking.goals import Problem
from daps.client import Client
from daps.cluster.facts import served_modules
from daps.cluster.pool import Pool, Work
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
_LINE_START = b'{"module": '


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
    # What problems see.
    imports: Sequence[str] = ()


# A batch, and the provers that each of its theorems has yet to be given to.
_Round = tuple[Batch, list[tuple[Theorem, list[str]]]]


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


def _problem_batches(path: Path, contest: Contest, imports: Sequence[str]) -> list[Batch]:
    theorems = [Theorem(p.name, p.name, (), p.text) for p in chosen_problems(path, contest)]
    shares = batched(theorems, _PROBLEMS_AT_ONCE, strict=False)
    return [Batch(None, some, imports) for some in shares]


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
        imports = [Import(module) for module in batch.imports]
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


def _round(batch: Batch, contest: Contest, done: set[tuple[str, str, str]]) -> _Round:
    return batch, [
        (theorem, provers)
        for theorem in batch.theorems
        if (provers := [p for p in contest.provers if (*theorem[:2], p) not in done])
    ]


def _compete(client: Client, given: _Round, contest: Contest) -> list[Outcome]:
    def tactic(prover: str, premises: Sequence[str] = ()) -> str:
        cited = ", ".join(f"_root_.{user_name(name)}" for name in premises)
        text = PROVERS[prover].format(seconds=contest.seconds, premises=cited)
        # On its own line, so that a suggestion is laid out for where it will be pasted.
        threads = f"set_option daps.hammer.threads {contest.threads} in\n  "
        return threads + text if contest.threads else text

    batch, todo = given
    tactics = {t.name: [tactic(prover, t.premises) for prover in provers] for t, provers in todo}
    cold = {prover for _, provers in todo for prover in provers}
    # `try?` closes the warm-up goal before it comes to the two indexes that it shares with these.
    warm_up = [tactic(p) for p in sorted(cold | ({"exact?", "grind"} if "try?" in cold else set()))]
    results = run_batch(client, batch, tactics, contest.seconds, warm_up)
    return [
        Outcome(theorem.module, theorem.name, prover, contest.seconds, VERSION, **outcome)
        for theorem, provers in todo
        for prover, outcome in zip(
            provers, results[theorem.name] or [{"stated": False}] * len(provers), strict=True
        )
    ]


def _drop_cut_line(record: Path) -> None:
    """A run that is killed as it writes leaves the start of a line."""
    content = record.read_bytes()
    last = content.rpartition(b"\n")[2]
    if last and _LINE_START.startswith(last[: len(_LINE_START)]):
        try:
            json.loads(last)
        except ValueError:
            os.truncate(record, len(content) - len(last))


def _append(record: Path | None, outcomes: Sequence[Outcome]) -> None:
    if record:
        with record.open("a+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            lead = "" if file.read(1) in (b"", b"\n") else "\n"
            file.write((lead + "".join(json.dumps(o._asdict()) + "\n" for o in outcomes)).encode())


def _recorded(contest: Contest) -> list[Outcome]:
    """The earlier outcomes under this limit and this version."""
    if not (contest.record and contest.record.exists()):
        return []
    _drop_cut_line(contest.record)
    try:
        lines = contest.record.read_text(encoding="utf-8-sig").split("\n")
        outcomes = [Outcome(**json.loads(line)) for line in lines if line.strip()]
    except (ValueError, TypeError) as error:
        raise DapsError(f"{contest.record} is no record of `daps eval --prove`: {error}") from None
    return [o for o in outcomes if (o.seconds, o.version) == (contest.seconds, VERSION)]


def evaluate_provers(client: Client, contest: Contest, pool: Pool) -> dict[str, Any]:
    if unknown := set(contest.provers) - PROVERS.keys():
        raise DapsError(f"there is no prover `{min(unknown)}`. Choose from {', '.join(PROVERS)}")
    if contest.plot:
        with missing_extra("graph", "the plot"):
            from daps.evaluate.proof_plot import plot
    outcomes = _recorded(contest)
    if contest.problems:
        roots = ["Init", *client.project.libraries()]
        batches = _problem_batches(contest.problems, contest, roots)
        client.index(roots)
    else:
        batches = project_batches(client, contest)
        roots = [batch.outline.name for batch in batches if batch.outline]
    if not batches:
        raise DapsError(f"the {contest.split} split has nothing to prove. Try --split all")
    pool.agree(partial(served_modules, roots=roots))
    work = Work[_Round, list[Outcome]](
        partial(_compete, contest=contest),
        known=lambda given: None if given[1] else [],
        on_done=lambda _, new: _append(contest.record, new),
    )
    done = {outcome[:3] for outcome in outcomes}
    rounds = [_round(batch, contest, done) for batch in batches]
    client.on_progress("proving", 0, len(rounds))
    for number, (_, new) in enumerate(pool.map(work, rounds), 1):
        outcomes += new
        client.on_progress("proving", number, len(rounds))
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
