"""Goals from the middle of proofs. Recording them replays sources, so they are cached."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from daps.client import Client, OnProgress
from daps.evaluate.corpus import Corpus, Step
from daps.library.packs import DamagedCache, read_pack, write_pack
from daps.release import LEAN_SOURCES
from daps.storage import digest_files

_FORMAT = digest_files(
    LEAN_SOURCES / f"{name}.lean"
    for name in ("Daps/Extract/Term", "DapsTools/Steps", "DapsTools/Record")
)[:16]
# Each replay may take gigabytes.
_MAX_REPLAYS = 8


def _steps_of(client: Client, corpus: Corpus, module: str) -> list[Step]:
    outline = corpus.outlines[module]
    path = client.home / "steps" / _FORMAT / outline.key
    with suppress(DamagedCache):
        return [Step(*step) for step in read_pack(path).header]
    task = {"names": [corpus.store.name(row) for row in corpus.written(module)], "printed": False}
    steps = [
        Step(theorem["name"], step["index"], step["goal"].encode("latin-1"), step["named"])
        for theorem in client.project.replay("Record", outline, task, client.home)
        for step in theorem["steps"]
    ]
    write_pack(path, steps, {})
    return steps


def record_steps(
    client: Client, corpus: Corpus, modules: Sequence[str], on_progress: OnProgress
) -> dict[str, list[Step]]:
    """Each module's steps that name a constant."""
    recorded: dict[str, list[Step]] = {}
    pool = ThreadPoolExecutor(min(_MAX_REPLAYS, os.cpu_count() or 1))
    try:
        for steps in pool.map(lambda module: _steps_of(client, corpus, module), modules):
            recorded[modules[len(recorded)]] = steps
            on_progress("recording proof steps", len(recorded), len(modules))
    finally:
        pool.shutdown(cancel_futures=True)
    return recorded
