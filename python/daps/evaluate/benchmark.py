"""`daps eval`: chooses goals, asks the selectors, and reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from daps.client import Client
from daps.cluster.facts import ranking_model, served_modules
from daps.cluster.pool import LocalPool, PerNode, Pool, Work, open_pool
from daps.errors import DapsError
from daps.evaluate.answers import Answer, Offline, Question, answer_by_replay
from daps.evaluate.corpus import Corpus, Goal, Step, shuffled
from daps.evaluate.datasets import Dataset, open_dataset
from daps.evaluate.direct import DirectLabels
from daps.evaluate.metrics import Trial, summarise
from daps.evaluate.written import written_names
from daps.library.modules import Outline, SearchPath
from daps.library.postings import use_slot
from daps.progress import OnProgress
from daps.rank.model import DEFAULT_MODEL, Model

_Answers = list[dict[str, Answer] | None]


@dataclass(frozen=True)
class Plan:
    # Name prefixes of the modules to take goals from. None: the project's own modules.
    modules: tuple[str, ...] = ()
    split: str = "held-out"
    # At most this many modules, in a fixed pseudo-random order. 0: all.
    sample: int = 0
    # MePo takes seconds a goal, so it gets only this many of them.
    mepo_goals: int = 100
    offline: bool = False
    scratch: bool = False
    model: str | None = None
    # `lemmas`, `steps` or `dependencies`.
    task: str = "lemmas"
    # A LeanDojo Benchmark's split folder, to take goals from in place of the project.
    leandojo: str | None = None

    @property
    def replays(self) -> bool:
        return not (self.offline or self.scratch or self.model or self.leandojo)


def trial_of(corpus: Corpus, goal: Goal, written: set[str], answers: dict[str, Answer]) -> Trial:
    """While the corpus's view shows the goal's past."""
    name, rows = corpus.store.name, corpus.store.rows
    frequency = corpus.view.seen.frequency
    users = {name(row): int(frequency[use_slot(rows.name_number[row])]) for row in goal.labels}
    own = set(map(name, goal.labels[rows.shard[goal.labels] == rows.shard[goal.row]]))
    return Trial(
        goal.module, name(goal.row), goal.step, users, own, written & users.keys(), answers
    )


class _Source(NamedTuple):
    """A module to take goals from. Rows are numbered anew in each corpus, so it has none."""

    module: str
    # The places of its chosen theorems among its rows.
    theorems: list[int]
    steps: Sequence[Step]
    written: dict[str, set[str]]


class _Finder:
    """Makes trials, and answers them itself unless they are to be replayed."""

    def __init__(self, corpus: Corpus, plan: Plan) -> None:
        self._corpus, self._plan = corpus, plan
        model = None if plan.replays else Model.load(str(plan.model or DEFAULT_MODEL))
        self._offline = Offline(model, corpus) if model else None
        self._direct = DirectLabels(corpus) if plan.task == "dependencies" else None

    @classmethod
    def of_modules(cls, client: Client, modules: Sequence[str], plan: Plan) -> _Finder:
        return cls(Corpus.of_modules(client, modules), plan)

    def _goals(self, source: _Source) -> Iterator[Goal]:
        corpus, module = self._corpus, source.module
        rows = _first_row(corpus, module) + np.array(source.theorems, np.int64)
        if self._direct:
            return self._direct.goals(module, rows)
        if self._plan.task == "steps":
            return corpus.step_goals(module, [step for step in source.steps if step.number])
        return corpus.goals(module, rows, self._plan.scratch)

    def trials(self, source: _Source) -> Iterator[Trial]:
        for goal in self._goals(source):
            stated = self._direct.stated(goal.row) if self._direct else None
            answers = {"daps": self._offline.answer(goal, stated)} if self._offline else {}
            names = source.written.get(self._corpus.store.name(goal.row), set())
            yield trial_of(self._corpus, goal, names, answers)


def _first_row(corpus: Corpus, module: str) -> int:
    return int(corpus.store.shard_rows[corpus.outlines[module].key].start)


def _find(client: Client, source: _Source, finder: PerNode[_Finder]) -> list[Trial]:
    return list(finder.on(client).trials(source))


def _replay(client: Client, given: tuple[Outline, list[Question]], definitions: bool) -> _Answers:
    return answer_by_replay(client, *given, definitions)


def _replayed(
    corpus: Corpus, trials: list[Trial], plan: Plan, pool: Pool, on_progress: OnProgress
) -> list[Trial]:
    names = sorted((trial.name for trial in trials), key=shuffled)
    for_mepo, definitions = set(names[: plan.mepo_goals]), plan.task == "dependencies"

    def question(trial: Trial) -> Question:
        # Lean's selectors offer no definitions, so they are no rivals there.
        rivals = [] if definitions else ["core"] + ["mepo"] * (trial.name in for_mepo)
        return Question(trial.name, trial.step, ["daps", *rivals])

    by_module = groupby(trials, lambda trial: trial.module)
    modules = [(corpus.outlines[module], [*map(question, own)]) for module, own in by_module]
    work = Work(partial(_replay, definitions=definitions))
    answers: _Answers = []
    on_progress("replaying", 0, len(modules))
    for done, (_, given) in enumerate(pool.map(work, modules), 1):
        answers += given
        on_progress("replaying", done, len(modules))
    return [t._replace(answers=a) for t, a in zip(trials, answers, strict=True) if a]


def run_trials(
    client: Client, dataset: Dataset, plan: Plan, on_progress: OnProgress, pool: Pool | None = None
) -> list[Trial]:
    corpus, here = dataset.corpus, LocalPool(client)
    pool = pool or here
    theorems = dict(list(dataset.theorems(plan.split).items())[: plan.sample or None])
    if not theorems:
        return []
    # Offline, a node loads the whole corpus.
    pool.agree(partial(served_modules, roots=list(theorems if plan.replays else corpus.outlines)))
    if not plan.replays:
        pool.agree(partial(ranking_model, name=plan.model))
    remake = partial(_Finder.of_modules, modules=list(corpus.outlines), plan=plan)
    work = Work(partial(_find, finder=PerNode(_Finder(corpus, plan), remake)))
    steps = dataset.steps(theorems, on_progress) if plan.task == "steps" else {}
    search_path = SearchPath(client.project.search_path) if plan.task == "lemmas" else None
    sources = (
        _Source(
            module,
            (rows - _first_row(corpus, module)).tolist(),
            steps.get(module, ()),
            written_names(search_path.olean(module)) if search_path else {},
        )
        for module, rows in theorems.items()
    )
    trials: list[Trial] = []
    for done, (_, found) in enumerate((here if plan.replays else pool).map(work, sources), 1):
        trials += found
        on_progress("finding goals" if plan.replays else "ranking", done, len(theorems))
    return _replayed(corpus, trials, plan, pool, on_progress) if plan.replays else trials


def evaluate(client: Client, plan: Plan, on_progress: OnProgress) -> dict[str, Any]:
    """Each selector's figures, with the size of what they were measured on."""
    if plan.leandojo and plan.task == "dependencies":
        raise DapsError("a LeanDojo Benchmark has no proof terms. Its task is `steps`")
    plan = replace(plan, task="steps") if plan.leandojo else plan
    if plan.scratch and plan.task != "lemmas":
        raise DapsError("--scratch goes only with the task `lemmas`")
    if plan.leandojo and client.cluster is not None:
        raise DapsError("a LeanDojo Benchmark is read on this machine alone: leave out --cluster")
    with open_pool(client) as pool:
        dataset = open_dataset(client, plan.modules, plan.leandojo, pool)
        trials = run_trials(client, dataset, plan, on_progress, pool)
    if not trials:
        raise DapsError(
            f"no theorem of the {plan.split} modules has a proof that uses a lemma. "
            "In a small project, try --split all"
        )
    selectors = dict.fromkeys(selector for trial in trials for selector in trial.answers)
    served = (client.status() or {}).get("model") if plan.replays else None
    return {
        "path": "replay" if plan.replays else "offline" + ", scratch file" * plan.scratch,
        "model": str(served or plan.model or DEFAULT_MODEL),
        "task": plan.task,
        "split": plan.split,
        "corpus_modules": len(dataset.corpus.outlines),
        "corpus_theorems": dataset.corpus.usable_theorems(),
        "modules": len({trial.module for trial in trials}),
        "goals": len(trials),
        "selectors": {selector: summarise(trials, selector) for selector in selectors},
    }
