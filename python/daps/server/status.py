"""What `daps status` and `#daps_status` show."""

import os
import time

import numpy as np

from daps.library.lemmas import DEFINITION
from daps.release import VERSION
from daps.server.imports import Imports
from daps.server.protocol import Fields
from daps.server.rankings import Rankings


def server_status(rankings: Rankings, started: float) -> Fields:
    contexts = rankings.contexts
    return {
        "version": VERSION,
        "pid": os.getpid(),
        "home": str(contexts.indexer.home),
        "model": rankings.model.name,
        "device": rankings.device,
        "uptime_seconds": round(time.monotonic() - started, 1),
        "queries": rankings.queries,
        "projects": len(contexts.workspaces),
        "modules": len(contexts.store.shard_rows),
        "lemmas": int(np.count_nonzero(contexts.store.rows.flags & DEFINITION == 0)),
        "indexing": contexts.is_indexing(),
    }


def imports_status(imports: Imports, loaded: Fields) -> Fields:
    found = imports.workspace.progress
    return loaded | {
        "found_modules": len(found.outlines),
        "missing_modules": len(found.missing),
        "extracted_modules": imports.progress.extracted_modules,
        "extracted_lemmas": imports.progress.extracted_lemmas,
    }


def _ranking_lines(status: Fields) -> list[str]:
    if not (team := status.get("team")):
        return [
            f"Loaded: {status['lemmas']} lemmas of {status['modules']} modules and the open files.",
            f"Model: {status['model']}, on {status['device']}.",
        ]
    if failure := team.get("failure"):
        return [f"Nothing can be ranked: {failure}."]
    model = f" Model: {team['model']}, on {team['device']}." if "model" in team else ""
    return [f"The team's server ranks, through port {team['port']}.{model}"]


def with_summary(status: Fields) -> Fields:
    lines = [
        f"DAPS {VERSION} is running (process {os.getpid()}). Queries so far: {status['queries']}.",
        *_ranking_lines(status),
    ]
    if imports := status.get("imports"):
        lines.append(
            f"This file's imports: {imports['premises']} premises in {imports['modules']} modules "
            f"({imports['progress'] or 'the index is ready'})."
        )
    elif status["indexing"]:
        lines.append("An index is being built.")
    if port := status.get("team_port"):
        lines.append(f"A team's members reach it on port {port}.")
    return status | {"summary": "\n".join([*lines, f"Index and logs: {status['home']}"])}
