"""A scratch folder whose files import a whole project, and goals to ask about there."""

import json
import os
import random
import re
import subprocess
import sysconfig
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from daps import Client, DapsError
from daps.library import lemmas
from daps.library.indexer import Indexer, Progress
from daps.library.toolchain import Toolchain
from lsp import Editor

type Figures = dict[str, object]
type Answer = dict[str, Any]
_WARNING = 2
_CORE = ("Init", "Std", "Lean")


def spread(milliseconds: Iterable[float]) -> Figures:
    shares = np.percentile(list(milliseconds), [50, 90, 99]).round(1).tolist()
    return dict(zip(("median_ms", "p90_ms", "p99_ms"), shares, strict=True))


def spread_of(answers: Iterable[Answer]) -> Figures:
    return spread(answer["milliseconds"] for answer in answers)


def timed[*Given](action: Callable[[*Given], object], *given: *Given) -> float:
    """In milliseconds."""
    started = time.perf_counter()
    action(*given)
    return 1000 * (time.perf_counter() - started)


def quoted(names: Iterable[str]) -> str:
    return " ".join(json.dumps(name, ensure_ascii=False) for name in names)


def copies(names: Iterable[str]) -> str:
    return f"#copy_theorems {quoted(names)}\n"


def asking(*names: str, probe: str = "time_select") -> str:
    return f"example : True := by {probe} {quoted(names)}; trivial\n"


class Bench:
    def __init__(self, client: Client, folder: Path, goals: int = 300) -> None:
        self.client, self.folder, self.goals = client, folder, goals
        self.toolchain = Toolchain(client.project.search_path, client.home)
        self.toolchain.compile_tools(["Daps", "DapsTools.Extractor"])
        search_path = [str(folder), *client.project.search_path]
        # Lean starts the server, and must find this installation's.
        programs = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        own = {"DAPS_HOME": str(client.home), "PATH": programs}
        self.environment = self.toolchain.environment(search_path) | own
        self.build("Everything", "".join(f"import {m}\n" for m in client.project.libraries()))
        probe = Path(__file__).with_name("Probe.lean").read_text(encoding="utf-8")
        self.build("Probe", f"import Lean\nimport Daps\n{probe}")
        self.header = "import Everything\nimport Probe\n"
        self._taken = 0

    @cached_property
    def _theorems(self) -> list[str]:
        """Those that someone wrote outside Lean's own library, in a fixed random order."""
        self.client.index(libraries := self.client.project.libraries())
        indexer = Indexer(self.client.home)
        indexer.refresh(self.client.project.search_path, libraries, found := Progress())
        keys = [o.key for name, o in found.outlines.items() if name.split(".")[0] not in _CORE]
        columns = indexer.shards.columns(keys, ["flags", "name", "name_count"])[0]
        excluded = lemmas.PRIVATE | lemmas.DEPRECATED | lemmas.INSTANCE | lemmas.PLUMBING
        rows = np.flatnonzero(columns["flags"] & (lemmas.WRITTEN | excluded) == lemmas.WRITTEN)
        starts, text = lemmas.starts_of(columns["name_count"]), columns["name"].tobytes()
        names = sorted({text[starts[row] : starts[row + 1]].decode() for row in rows})
        return random.Random(0).sample(names, len(names))

    def theorems(self, count: int) -> list[str]:
        """Names that no earlier part has asked about, until the project runs out of them."""
        known, self._taken = self._theorems, self._taken + count
        return [known[at % len(known)] for at in range(self._taken - count, self._taken)]

    def statements(self, count: int) -> list[str]:
        """Printed statements that Lean can read back."""
        found: list[str] = []
        while len(found) < count:
            with suppress(DapsError):
                printed = self.client.declaration(self.theorems(1)[0], users=0).statement
                text = re.sub(r"\b(Type|Sort) [uvw][\w']*", r"\1 _", printed)
                self.client.check_proof(text, "skip")
                found.append(text)
        return found

    def server(self) -> psutil.Process:
        status = self.client.status()
        assert status
        return psutil.Process(status["pid"])

    def start(self, module: str, text: str, *options: str) -> subprocess.Popen[str]:
        (self.folder / f"{module}.lean").write_text(text, encoding="utf-8")
        return subprocess.Popen(
            [str(self.toolchain.lean), "--json", *options, f"{module}.lean"],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    @staticmethod
    def finish(lean: subprocess.Popen[str]) -> list[Answer]:
        messages = [json.loads(line) for line in lean.communicate()[0].splitlines()]
        if lean.returncode:
            raise RuntimeError([m["data"] for m in messages if m["severity"] == "error"][:3])
        return [json.loads(m["data"]) for m in messages if m["data"].startswith("{")]

    def build(self, module: str, text: str) -> None:
        self.finish(self.start(module, text, "-o", f"{module}.olean", "-i", f"{module}.ilean"))

    def batch(self, commands: Iterable[str]) -> list[Answer]:
        return self.finish(self.start("Timed", self.header + "".join(commands)))

    def editor(self, *options: str) -> Editor:
        command = [str(self.toolchain.lean), "--server", *options]
        return Editor(command, self.folder, self.environment)

    def typing(self, above: str, endings: Sequence[str]) -> list[Answer]:
        """Opens a file, and types each ending in place of the last once Lean is done with that."""
        texts = []
        with self.editor() as editor:
            for ending in ("", *endings):
                editor.type("Timed.lean", self.header + above + ending)
                shown = editor.diagnostics("Timed.lean")
                texts += [one["message"] for one in shown if one["severity"] != _WARNING]
        if failures := [text for text in texts if not text.startswith("{")]:
            raise RuntimeError(failures[0])
        return [json.loads(text) for text in texts]
