"""Embedding and dense retrieval on the CPU and on a GPU: dense.py PROJECT [--model FOLDER]."""

import argparse
import json
import time
from typing import Any

import numpy as np
from daps import Client
from daps.evaluate.corpus import Corpus
from daps.jit import Array
from daps.rank.analogy import tree_of
from daps.rank.dense import DenseIndex
from daps.rank.devices import engine_for
from daps.rank.model import DEFAULT_MODEL, Model
from daps.server.loop import MAX_BATCH


def measure(corpus: Corpus, model: Model, goals: int, devices: list[str]) -> list[dict[str, Any]]:
    """Goals are random theorems' statements. Each device's hits are compared with the first's."""
    rows, view = corpus.store.rows, corpus.view_of_all()
    written = np.concatenate([corpus.written(module) for module in corpus.outlines])
    chosen = np.random.default_rng(0).permutation(written)[:goals]
    trees = [tree_of(rows.statement, rows.statement_start, row) for row in chosen]
    reports = []
    reference: list[Array] = []
    for device in devices:
        started = time.perf_counter()
        dense = DenseIndex(model, corpus.store, None, engine_for(model, device))
        dense.load(list(corpus.store.shard_rows))
        embedded = time.perf_counter()
        times = []
        for tree in trees[:500]:
            before = time.perf_counter()
            dense.search(view, tree)
            times.append(time.perf_counter() - before)
        hits, before = [], time.perf_counter()
        for start in range(0, len(trees), MAX_BATCH):
            dense.foresee(batch := trees[start : start + MAX_BATCH])
            hits += [dense.search(view, tree)[1].rows for tree in batch]
        rate = len(trees) / (time.perf_counter() - before)
        reference = reference or hits
        shared = [np.isin(ours, first).mean() for ours, first in zip(hits, reference, strict=True)]
        reports.append(
            {
                "device": dense.engine.device,
                "declarations": len(corpus.store),
                "embedding_seconds": round(embedded - started, 1),
                "alone_median_ms": round(1000 * float(np.median(times)), 2),
                "batched_goals_a_second": round(rate),
                "hits_shared_percent": round(100 * float(np.nanmean(shared)), 2),
            }
        )
    return reports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--goals", type=int, default=6400)
    parser.add_argument("--devices", nargs="+", default=["cpu", "cuda"])
    arguments = parser.parse_args()
    with Client(arguments.project) as client:
        corpus = Corpus.of_project(client)
    reports = measure(corpus, Model.load(arguments.model), arguments.goals, arguments.devices)
    print(json.dumps(reports, indent=2))


if __name__ == "__main__":
    main()
