"""Goals from the middle of proofs. Recording them replays sources, so they are cached."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from daps.client import Client, OnProgress
from daps.evaluate.corpus import Corpus, Step
from daps.library.packs import DamagedCache, read_pack, write_pack
from daps.release import LEAN_SOURCES
from daps.storage import digest_files

_FORMAT = digest_files(
    LEAN_SOURCES / f"{name}.lean"
    for name in ("Daps/Extract/Term", "Daps/Extract/Steps", "DapsTools/Record")
)[:16]
# Each replay may take gigabytes.
_MAX_REPLAYS = 8


def replay_steps(client: Client, corpus: Corpus, module: str, printed: bool) -> Any:
    """What `DapsTools.Record` says of the module's written theorems."""
    task = {"names": [corpus.store.name(row) for row in corpus.written(module)], "printed": printed}
    return client.project.replay("Record", corpus.outlines[module], task, client.home)


def replaying[Result](
    job: Callable[[str], Result], modules: Sequence[str], on_progress: OnProgress
) -> dict[str, Result]:
    """Runs a job on each module, several at once."""
    results: dict[str, Result] = {}
    pool = ThreadPoolExecutor(min(_MAX_REPLAYS, os.cpu_count() or 1))
    try:
        for module, result in zip(modules, pool.map(job, modules), strict=True):
            results[module] = result
            on_progress("recording proof steps", len(results), len(modules))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def recorded_steps(client: Client, corpus: Corpus, module: str) -> list[Step]:
    """The module's steps that name a constant."""
    path = client.home / "steps" / _FORMAT / corpus.outlines[module].key
    with suppress(DamagedCache):
        return [Step(*step) for step in read_pack(path).header]
    steps = [
        Step(theorem["name"], step["index"], step["goal"].encode("latin-1"), step["named"])
        for theorem in replay_steps(client, corpus, module, printed=False)
        for step in theorem["steps"]
    ]
    write_pack(path, steps, {})
    return steps
