"""A project's newest theorems, as miniCTX takes them: a model has not seen these in training."""

import re
import subprocess
from collections.abc import Iterator
from itertools import groupby, islice

from daps.asking.heads import LEAD, NAMED
from daps.check import git
from daps.client import Client
from daps.errors import DapsError
from daps.evaluate.datasets import ProjectDataset
from daps.library.lemmas import user_name

_DECLARED = re.compile(rf"([+-])\s*{LEAD}{NAMED}")


def _added_names(client: Client) -> Iterator[tuple[str, str]]:
    """Newest first, each path and name as written. What a commit only moves or edits is not new."""
    command = ["git", "-c", "core.quotePath=false", "log", "--format=%x00", "--patch", "-U0"]
    command += ["--no-ext-diff", "--no-color", "--no-prefix", "--relative", "--", "*.lean"]
    folder, path = client.project.folder, ""
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8", errors="replace"
    ) as log:
        assert log.stdout
        try:
            for _, lines in groupby(log.stdout, lambda line: line.startswith("\0")):
                added, removed = [], set()
                for line in lines:
                    if line.startswith("+++ "):
                        path = line[4:].rstrip("\t\n")
                    elif (found := _DECLARED.match(line)) and found[1] == "+":
                        added.append((path, found[2].removeprefix("_root_.")))
                    elif found:
                        removed.add(found[2].rpartition(".")[2])
                yield from (one for one in added if one[1].rpartition(".")[2] not in removed)
        finally:
            log.kill()


def newest_theorems(client: Client, dataset: ProjectDataset, count: int) -> list[tuple[str, str]]:
    """Each module and name, in the order of the files. They are of every split."""
    if not git.revision(client.project.folder):
        raise DapsError(f"{client.project.folder} has no git history to tell what is newest")
    rows, name = dataset.theorems("all"), dataset.corpus.store.name
    modules = {dataset.source_of(m): m for m in rows if dataset.has_steps(m)}

    def found() -> Iterator[tuple[str, int]]:
        seen = set()
        for path, written in _added_names(client):
            module = modules.get(client.project.folder / path, "")
            own = [int(row) for row in rows.get(module, ())]
            fitting = [row for row in own if f".{user_name(name(row))}".endswith(f".{written}")]
            # Of two namesakes, the name alone does not say which is new.
            if len(fitting) == 1 and fitting[0] not in seen:
                seen.add(fitting[0])
                yield module, fitting[0]

    return [(module, name(row)) for module, row in sorted(islice(found(), count))]
