"""`daps eval`: chooses goals, asks the selectors, and reports."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daps.client import Client, OnProgress
from daps.errors import DapsError
from daps.evaluate.answers import answer_by_replay, answer_offline
from daps.evaluate.corpus import Corpus, split_of
from daps.evaluate.metrics import Trial, summarise
from daps.evaluate.written import written_names
from daps.library.modules import SearchPath
from daps.rank.ranker import DEFAULT_MODEL, Ranker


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
    model: Path | None = None

    @property
    def replays(self) -> bool:
        return not (self.offline or self.scratch or self.model)


def _shuffled(name: str) -> int:
    return zlib.crc32(name[::-1].encode())


def _choose_modules(client: Client, corpus: Corpus, plan: Plan) -> list[str]:
    modules = [m for m in client.project.modules(plan.modules) if m in corpus.outlines]
    modules = [m for m in modules if plan.split in ("all", split_of(m)) and len(corpus.written(m))]
    return sorted(modules, key=_shuffled)[: plan.sample or None]


def run_trials(client: Client, corpus: Corpus, plan: Plan, on_progress: OnProgress) -> list[Trial]:
    store, search_path = corpus.store, SearchPath(client.project.search_path)
    modules = _choose_modules(client, corpus, plan)
    ranker = None if plan.replays else Ranker(plan.model or DEFAULT_MODEL)
    trials: dict[str, list[Trial]] = {}
    for done, module in enumerate(modules):
        on_progress("ranking" if ranker else "finding goals", done, len(modules))
        written = written_names(search_path.olean(module))
        for goal in corpus.goals(module, scratch=plan.scratch):
            name, labels = store.name(goal.row), {store.name(row) for row in goal.labels}
            own = goal.labels[store.rows.shard[goal.labels] == store.rows.shard[goal.row]]
            answers = {"daps": answer_offline(ranker, corpus, goal)} if ranker else {}
            trial = Trial(
                module, name, labels, set(map(store.name, own)), labels & written[name], answers
            )
            trials.setdefault(module, []).append(trial)
    if plan.replays:
        names = sorted((trial.name for some in trials.values() for trial in some), key=_shuffled)
        for_mepo = set(names[: plan.mepo_goals])
        for done, (module, some) in enumerate(trials.items()):
            on_progress("replaying", done, len(trials))
            asked = {t.name: ["daps", "core"] + ["mepo"] * (t.name in for_mepo) for t in some}
            given = answer_by_replay(client.project, client.home, corpus.outlines[module], asked)
            some[:] = [t._replace(answers=given[t.name]) for t in some if t.name in given]
    return [trial for some in trials.values() for trial in some]


def evaluate(client: Client, plan: Plan, on_progress: OnProgress) -> dict[str, Any]:
    """Each selector's figures, with the size of what they were measured on."""
    corpus = Corpus.of_project(client, plan.modules)
    trials = run_trials(client, corpus, plan, on_progress)
    if not trials:
        raise DapsError(
            f"no theorem of the {plan.split} modules has a proof that uses a lemma. "
            "In a small project, try --split all"
        )
    selectors = dict.fromkeys(selector for trial in trials for selector in trial.answers)
    return {
        "path": "replay"
        if plan.replays
        else "offline, scratch file"
        if plan.scratch
        else "offline",
        "model": str(
            (client.status() or {}).get("model") if plan.replays else plan.model or DEFAULT_MODEL
        ),
        "split": plan.split,
        "corpus_modules": len(corpus.outlines),
        "corpus_theorems": corpus.usable_theorems(),
        "modules": len({trial.module for trial in trials}),
        "goals": len(trials),
        "selectors": {selector: summarise(trials, selector) for selector in selectors},
    }
