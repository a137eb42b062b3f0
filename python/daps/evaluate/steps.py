"""Goals from the middle of proofs. Recording them replays sources, so they are cached."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from daps.client import Client
from daps.cluster.pool import LocalPool, Pool, Work
from daps.evaluate.corpus import Corpus, Step
from daps.library.modules import Outline
from daps.library.packs import DamagedCache, read_pack, write_pack
from daps.progress import OnProgress
from daps.release import LEAN_SOURCES
from daps.storage import digest_files

_FORMAT = digest_files(
    LEAN_SOURCES / f"{name}.lean"
    for name in ("Daps/Extract/Term", "Daps/Extract/Steps", "DapsTools/Record")
)[:16]
# Each replay may take gigabytes.
_REPLAYS = min(8, os.process_cpu_count() or 1)
# A module, and the theorems to record in it.
_Script = tuple[Outline, list[str]]


def _script(corpus: Corpus, module: str) -> _Script:
    return corpus.outlines[module], [corpus.store.name(row) for row in corpus.written(module)]


def _record(client: Client, script: _Script, printed: bool) -> Any:
    outline, task = script[0], {"names": script[1], "printed": printed}
    return client.project.replay("Record", outline, task, client.home)


def _replayed[Result](
    corpus: Corpus,
    modules: Sequence[str],
    pool: Pool,
    work: Work[_Script, Result],
    on_progress: OnProgress,
) -> dict[str, Result]:
    found: dict[str, Result] = {}
    for (outline, _), result in pool.map(work, [_script(corpus, module) for module in modules]):
        found[outline.name] = result
        on_progress("recording proof steps", len(found), len(modules))
    return found


def printed_steps(
    client: Client, corpus: Corpus, modules: Sequence[str], on_progress: OnProgress
) -> dict[str, Any]:
    """What `DapsTools.Record` says of each module's written theorems, with its printed goals."""
    work = Work(partial(_record, printed=True), threads=_REPLAYS)
    return _replayed(corpus, modules, LocalPool(client), work, on_progress)


def _steps(client: Client, script: _Script) -> list[Step]:
    return [
        Step(theorem["name"], step["index"], step["goal"].encode("latin-1"), step["named"])
        for theorem in _record(client, script, printed=False)
        for step in theorem["steps"]
    ]


def recorded_steps(
    client: Client, corpus: Corpus, modules: Sequence[str], pool: Pool, on_progress: OnProgress
) -> dict[str, list[Step]]:
    """Each module's steps that name a constant."""

    def path(script: _Script) -> Path:
        return client.home / "steps" / _FORMAT / script[0].key

    def cached(script: _Script) -> list[Step] | None:
        with suppress(DamagedCache):
            return [Step(*step) for step in read_pack(path(script)).header]
        return None

    def keep(script: _Script, steps: list[Step]) -> None:
        write_pack(path(script), steps, {})

    work = Work(_steps, known=cached, on_done=keep, threads=_REPLAYS)
    return _replayed(corpus, modules, pool, work, on_progress)
