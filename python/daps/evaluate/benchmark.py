"""`daps eval`: chooses goals, asks the selectors, and reports."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from daps.client import Client, OnProgress
from daps.errors import DapsError
from daps.evaluate.answers import Answer, Offline, Question, answer_by_replay
from daps.evaluate.corpus import Corpus, Goal, shuffled
from daps.evaluate.datasets import Dataset, Theorems, open_dataset
from daps.evaluate.direct import DirectLabels
from daps.evaluate.metrics import Trial, summarise
from daps.evaluate.written import written_names
from daps.library.modules import SearchPath
from daps.library.postings import use_slot
from daps.rank.model import DEFAULT_MODEL, Model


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


def _goals(
    dataset: Dataset,
    theorems: Theorems,
    plan: Plan,
    direct: DirectLabels | None,
    on_progress: OnProgress,
) -> Iterator[Goal]:
    steps = dataset.steps(theorems, on_progress) if plan.task == "steps" else {}
    for done, (module, rows) in enumerate(theorems.items()):
        on_progress("finding goals" if plan.replays else "ranking", done, len(theorems))
        if direct:
            yield from direct.goals(module, rows)
        elif plan.task == "steps":
            yield from dataset.corpus.step_goals(module, [s for s in steps[module] if s.number])
        else:
            yield from dataset.corpus.goals(module, rows, plan.scratch)


def _replay(
    client: Client, corpus: Corpus, trials: list[Trial], plan: Plan, on_progress: OnProgress
) -> Iterator[Trial]:
    names = sorted((trial.name for trial in trials), key=shuffled)
    for_mepo, definitions = set(names[: plan.mepo_goals]), plan.task == "dependencies"
    modules = list(dict.fromkeys(trial.module for trial in trials))
    for done, module in enumerate(modules):
        on_progress("replaying", done, len(modules))
        own = [trial for trial in trials if trial.module == module]
        # Lean's selectors offer no definitions, so they are no rivals there.
        rivals = [[] if definitions else ["core"] + ["mepo"] * (t.name in for_mepo) for t in own]
        asked = [Question(t.name, t.step, ["daps", *r]) for t, r in zip(own, rivals, strict=True)]
        given = answer_by_replay(client, corpus.outlines[module], asked, definitions)
        yield from (t._replace(answers=a) for t, a in zip(own, given, strict=True) if a)


def run_trials(
    client: Client, dataset: Dataset, plan: Plan, on_progress: OnProgress
) -> list[Trial]:
    corpus = dataset.corpus
    theorems = dict(list(dataset.theorems(plan.split).items())[: plan.sample or None])
    offline = (
        None if plan.replays else Offline(Model.load(str(plan.model or DEFAULT_MODEL)), corpus)
    )
    direct = DirectLabels(corpus) if plan.task == "dependencies" else None
    written: dict[str, dict[str, set[str]]] = {}
    if plan.task == "lemmas":
        search_path = SearchPath(client.project.search_path)
        written = {module: written_names(search_path.olean(module)) for module in theorems}
    trials = []
    for goal in _goals(dataset, theorems, plan, direct, on_progress):
        stated = direct.stated(goal.row) if direct else None
        answers = {"daps": offline.answer(goal, stated)} if offline else {}
        names = written.get(goal.module, {}).get(corpus.store.name(goal.row), set())
        trials.append(trial_of(corpus, goal, names, answers))
    return list(_replay(client, corpus, trials, plan, on_progress)) if plan.replays else trials


def evaluate(client: Client, plan: Plan, on_progress: OnProgress) -> dict[str, Any]:
    """Each selector's figures, with the size of what they were measured on."""
    if plan.leandojo and plan.task == "dependencies":
        raise DapsError("a LeanDojo Benchmark has no proof terms. Its task is `steps`")
    plan = replace(plan, task="steps") if plan.leandojo else plan
    if plan.scratch and plan.task != "lemmas":
        raise DapsError("--scratch goes only with the task `lemmas`")
    dataset = open_dataset(client, plan.modules, plan.leandojo)
    trials = run_trials(client, dataset, plan, on_progress)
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
