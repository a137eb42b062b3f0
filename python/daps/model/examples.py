"""Turns a corpus's goals into the network's inputs and labels, on all cores."""

import mmap
import multiprocessing
import os
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daps.client import OnProgress
from daps.errors import DapsError
from daps.evaluate.corpus import Corpus
from daps.jit import Array
from daps.model.instances import instance_goal
from daps.rank.hubs import HUB_COLUMNS, HUB_COUNTS, LINK_COUNTS
from daps.rank.inputs import CANDIDATES, COLUMNS
from daps.rank.ranker import goal_tree, prepare


class Mix(NamedTuple):
    """The shares of goals that are asked in another way than the library has them."""

    # As if from a new file, with no earlier lemmas and one wide import.
    scratch: float = 0.0
    # As an instance of one of the proof's premises.
    instances: float = 0.0


TRAINING_MIX = Mix(scratch=0.15, instances=0.1)


class Examples(NamedTuple):
    columns: Array
    links: Array
    hubs: Array
    # Which candidates the proof uses, and how many premises it uses in all.
    used: Array
    label_counts: Array


def _shared(shape: tuple[int, ...], dtype: type) -> Array:
    size = int(np.prod(shape))
    memory = mmap.mmap(-1, max(1, size * np.dtype(dtype).itemsize))
    return np.frombuffer(memory, dtype, size).reshape(shape)


def sample_goals(corpus: Corpus, modules: Sequence[str], count: int, seed: int) -> dict[str, Array]:
    """Up to `count` written theorems of these modules, drawn evenly."""
    written = {module: corpus.written(module) for module in sorted(modules)}
    rows = np.concatenate([np.zeros(0, np.int64), *written.values()])
    chosen = np.zeros(len(corpus.store), bool)
    chosen[np.random.default_rng(seed).permutation(rows)[:count]] = True
    return {module: own[chosen[own]] for module, own in written.items() if chosen[own].any()}


def make_examples(
    corpus: Corpus, goals: dict[str, Array], mix: Mix, on_progress: OnProgress
) -> Examples:
    """Goals without labels leave a zero in `label_counts`."""
    rows = [row for own in goals.values() for row in own.tolist()]
    place_of, total = {row: place for place, row in enumerate(rows)}, len(rows)
    examples = Examples(
        _shared((total, CANDIDATES, COLUMNS), np.float16),
        _shared((total, CANDIDATES, sum(LINK_COUNTS)), np.uint8),
        _shared((total, sum(HUB_COUNTS), HUB_COLUMNS), np.float16),
        _shared((total, CANDIDATES), np.uint8),
        _shared((total,), np.int32),
    )

    def fill(modules: Sequence[str]) -> None:
        for module in modules:
            own = goals[module]
            alone = corpus.store.rows.name_hash[own] % 1000 < 1000 * mix.scratch
            for scratch in (False, True):
                for goal in corpus.goals(module, own[alone == scratch], scratch):
                    tree, labels = goal_tree(goal.statement), goal.labels
                    rng = np.random.default_rng(corpus.store.rows.name_hash[goal.row])
                    if rng.random() < mix.instances:
                        labels = rng.choice(labels, 1)
                        tree = instance_goal(corpus.view, goal.row, labels[0], rng)
                    _, candidates, inputs = prepare(corpus.view, tree)
                    place = place_of[goal.row]
                    examples.columns[place], examples.links[place], examples.hubs[place] = inputs
                    examples.used[place, : len(candidates)] = np.isin(candidates, labels)
                    examples.label_counts[place] = len(labels)

    # The first modules run here, so that the workers inherit the compiled code.
    modules, cores = list(goals), os.cpu_count() or 1
    while modules and not examples.label_counts.any():
        fill([modules.pop()])
    fork = multiprocessing.get_context("fork")
    workers = [
        fork.Process(target=fill, args=(modules[n::cores],), daemon=True) for n in range(cores)
    ]
    for worker in workers:
        worker.start()
    while any(worker.is_alive() for worker in workers):
        on_progress("describing goals", int(np.count_nonzero(examples.label_counts)), total)
        time.sleep(0.2)
    if any(worker.exitcode for worker in workers):
        raise DapsError("a worker died, most likely for lack of memory. Try fewer --goals")
    return examples
