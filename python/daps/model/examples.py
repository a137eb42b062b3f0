"""Turns goals into the networks' inputs and labels, on all cores, in files that a rerun finds."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from daps.errors import DapsError
from daps.evaluate.corpus import Corpus, Goal, Step
from daps.evaluate.datasets import Theorems
from daps.evaluate.direct import DirectLabels
from daps.jit import Array
from daps.model.instances import instance_goal
from daps.progress import OnProgress
from daps.rank import dependencies
from daps.rank.dense import DenseIndex
from daps.rank.evidence import CANDIDATES
from daps.rank.hubs import HUB_COLUMNS, HUB_COUNTS, LINK_COUNTS
from daps.rank.inputs import COLUMNS
from daps.rank.neighbourhoods import CENTRES, NODE_COLUMNS, NODES, neighbourhoods
from daps.rank.preparation import prepare
from daps.rank.ranker import Ranker

# Each array's shape for one goal, and its type.
Layout = Mapping[str, tuple[tuple[int, ...], str]]
Example = Mapping[str, Any]
Examples = dict[str, Array]
# Windows has no fork, and the system libraries of macOS do not survive one.
_CAN_FORK = sys.platform == "linux"
# All examples say how many labels they have: 0 in a place that has no goal.
_COMMON_LAYOUT: Layout = {"label_counts": ((), "i4"), "is_step": ((), "u1")}


class Mix(NamedTuple):
    """The shares of goals that are asked in another way than the library has them."""

    # As if from a new file, with no earlier lemmas and one wide import.
    scratch: float = 0.0
    # As an instance of one of the proof's premises.
    instances: float = 0.0
    # As while the vectors are still being made.
    sparse: float = 0.0


TRAINING_MIX = Mix(scratch=0.15, instances=0.06, sparse=0.04)


def sample(theorems: Theorems, count: int, per_module: int, seed: int) -> Theorems:
    """Up to `count` of the theorems, drawn evenly but for a limit on each module."""
    rng = np.random.default_rng(seed)
    rows = np.concatenate([rng.permutation(own)[:per_module] for own in theorems.values()])
    chosen = np.zeros(max(own.max() for own in theorems.values()) + 1, bool)
    chosen[rng.permutation(rows)[:count]] = True
    return {module: own[chosen[own]] for module, own in theorems.items() if chosen[own].any()}


def open_examples(folder: Path, mode: Any = "r") -> Examples:
    return {path.stem: np.load(path, mmap_mode=mode) for path in sorted(folder.glob("*.npy"))}


def write_examples(
    folder: Path,
    layout: Layout,
    room: Mapping[str, int],
    examples_of: Callable[[str], Iterator[Example]],
    on_progress: OnProgress,
) -> None:
    """Fills `folder`, unless that is done. Each module gives at most its `room` of examples."""
    if (folder / "complete").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    starts = dict(zip(room, np.cumsum([0, *room.values()]).tolist(), strict=False))
    total = sum(room.values())
    for name, (shape, dtype) in {**layout, **_COMMON_LAYOUT}.items():
        np.lib.format.open_memmap(folder / f"{name}.npy", "w+", dtype, (total, *shape))
    arrays = open_examples(folder, "r+")

    def fill(modules: Sequence[str]) -> None:
        parent = os.getppid()
        for module in modules:
            for place, example in enumerate(examples_of(module), starts[module]):
                # A killed trainer's workers must not write into the files of its successor.
                if multiprocessing.parent_process() and os.getppid() != parent:
                    return
                for name, value in example.items():
                    arrays[name][place] = value

    def report() -> None:
        on_progress("describing goals", int(np.count_nonzero(arrays["label_counts"])), total)

    # The first modules run here, so that the workers inherit the compiled code.
    modules, cores = list(room), os.process_cpu_count() or 1
    while modules and not (_CAN_FORK and arrays["label_counts"].any()):
        fill([modules.pop()])
        report()
    context: Any = multiprocessing.get_context("fork" if _CAN_FORK else None)
    workers = [
        context.Process(target=fill, args=(some,), daemon=True)
        for first in range(cores)
        if (some := modules[first::cores])
    ]
    for worker in workers:
        worker.start()
    while any(worker.is_alive() for worker in workers):
        report()
        time.sleep(0.2)
    if any(worker.exitcode for worker in workers):
        raise DapsError("a worker died, most likely for lack of memory or disk. Try fewer --goals")
    (folder / "complete").touch()


def _layout(dense: DenseIndex | None) -> Layout:
    layout: dict[str, tuple[tuple[int, ...], str]] = {
        "columns": ((CANDIDATES, COLUMNS), "f2"),
        "links": ((CANDIDATES, sum(LINK_COUNTS)), "u1"),
        "hubs": ((sum(HUB_COUNTS), HUB_COLUMNS), "f2"),
        # Which candidates are labels.
        "used": ((CANDIDATES,), "u1"),
    }
    if dense:
        layout["vector"] = ((dense.width,), "f2")
        layout["nodes"] = ((CENTRES, NODES), "i4")
        layout["node_columns"] = ((CENTRES, NODES, NODE_COLUMNS), "f2")
    return layout


def write_ranking_examples(
    folder: Path,
    corpus: Corpus,
    dense: DenseIndex | None,
    theorems: Theorems,
    steps: Mapping[str, Sequence[Step]],
    mix: Mix,
    on_progress: OnProgress,
) -> None:
    """Examples for the neighbourhood encoder and the ranker, from statements and from steps."""
    name_hash = corpus.store.rows.name_hash

    def example(goal: Goal) -> Example:
        tree, labels = goal.tree, goal.labels
        rng = np.random.default_rng([name_hash[goal.row], goal.step or 0])
        if goal.step is None and rng.random() < mix.instances:
            labels = rng.choice(labels, 1)
            tree = instance_goal(corpus.view, goal.row, labels[0], rng)
        evidence, candidates, inputs = prepare(
            corpus.view, tree, None if rng.random() < mix.sparse else dense
        )
        used = np.pad(np.isin(candidates, labels), (0, CANDIDATES - len(candidates)))
        made = {"used": used, "label_counts": len(labels), "is_step": goal.step is not None}
        if evidence.vector is not None:
            nodes, columns = neighbourhoods(evidence, candidates)
            made |= {"vector": evidence.vector, "nodes": nodes, "node_columns": columns}
        return inputs._asdict() | made

    def examples_of(module: str) -> Iterator[Example]:
        own = theorems.get(module, np.zeros(0, np.int64))
        alone = name_hash[own] % 1000 < 1000 * mix.scratch
        for scratch in (False, True):
            yield from map(example, corpus.goals(module, own[alone == scratch], scratch))
        yield from map(example, corpus.step_goals(module, steps.get(module, ())))

    room = {m: len(theorems.get(m, ())) + len(steps.get(m, ())) for m in [*theorems, *steps]}
    write_examples(folder, _layout(dense), room, examples_of, on_progress)


def write_dependency_examples(
    folder: Path,
    labels: DirectLabels,
    ranker: Ranker,
    dense: DenseIndex | None,
    theorems: Theorems,
    on_progress: OnProgress,
) -> None:
    """Examples for the network behind `+definitions`."""

    def examples_of(module: str) -> Iterator[Example]:
        for goal in labels.goals(module, theorems[module]):
            ranking = ranker.rank(labels.corpus.view, goal.tree, dense)
            members, columns = dependencies.describe(ranking, labels.stated(goal.row))
            used = np.pad(np.isin(members, goal.labels), (0, len(columns) - len(members)))
            yield {"columns": columns, "used": used, "label_counts": len(goal.labels)}

    size = dependencies.CANDIDATES
    layout = {"columns": ((size, dependencies.COLUMNS), "f2"), "used": ((size,), "u1")}
    room = {module: len(rows) for module, rows in theorems.items()}
    write_examples(folder, layout, room, examples_of, on_progress)
