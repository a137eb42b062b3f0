"""Lean processes that stay loaded between questions, until a module of theirs is rebuilt."""

import os
import tempfile
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from daps.library.modules import Import, SearchPath, module_name
from daps.project import Project, imports_of
from daps.tool import Tool

_MAX_SESSIONS = 3


class _Session:
    def __init__(self, project: Project, start: Callable[[], Tool], header: object = None) -> None:
        self._started = time.time_ns()
        self.tool, self.header = start(), header
        search_path = SearchPath(project.search_path)
        library = tuple(f for f in project.search_path if Path(f, "Init.olean").exists())
        modules = self.tool.ask({"action": "modules", "options": {}})
        oleans = (
            search_path.olean(m)
            for m in modules
            if not m.startswith(("Daps.", "DapsTools.")) and m != "Daps"
        )
        self._oleans = [olean for olean in oleans if not olean.startswith(library)]

    def is_current(self) -> bool:
        try:
            changes = (os.stat(olean).st_ctime_ns for olean in self._oleans)  # noqa: PTH116
            return self.tool.is_running and max(changes, default=0) < self._started
        except FileNotFoundError:
            return False


class Sessions:
    """`prepare` is told the imports of each new session. Threads take turns."""

    def __init__(
        self, project: Project, home: Path, prepare: Callable[[Sequence[str]], object]
    ) -> None:
        self._project, self._home, self._prepare = project, home, prepare
        self._sessions: OrderedDict[object, _Session] = OrderedDict()
        self._turn = threading.Lock()

    def _start(
        self,
        key: object,
        imports: Sequence[Import],
        setup: Mapping[str, Any],
        header: object = None,
    ) -> _Session:
        self._prepare([edge.module for edge in imports])
        if len(self._sessions) >= _MAX_SESSIONS:
            self._sessions.popitem(last=False)[1].tool.close()
        project, home = self._project, self._home
        self._sessions[key] = _Session(
            project, lambda: project.start_tool("Ask", imports, home, setup), header
        )
        return self._sessions[key]

    def _kept(self, key: object, fits: Callable[[_Session], bool]) -> _Session | None:
        if key not in self._sessions:
            return None
        self._sessions.move_to_end(key)
        if self._sessions[key].is_current() and fits(self._sessions[key]):
            return self._sessions[key]
        self._sessions.pop(key).tool.close()
        return None

    def with_imports(self, modules: Sequence[str], task: Mapping[str, Any], seconds: float) -> Any:
        """Asks in an empty file."""
        key = ("Init", *modules)
        with self._turn:
            session = self._kept(key, lambda _: True) or self._start(key, [*map(Import, key)], {})
            return session.tool.ask(task, seconds)

    def in_file(self, source: Path, text: str, task: Mapping[str, Any], seconds: float) -> Any:
        """Asks with the imports, name and options of a file that has this text."""
        reading = {"action": "header", "options": {"source": str(source), "text": text}}
        with self._turn:
            session = self._kept(source, lambda kept: kept.tool.ask(reading) == kept.header)
            return (session or self._open(source, text)).tool.ask(task, seconds)

    def _open(self, source: Path, text: str) -> _Session:
        with tempfile.TemporaryDirectory() as scratch:
            (copy := Path(scratch, source.name)).write_bytes(text.encode(errors="replace"))
            (header,) = self._project.headers([copy], self._home)
        folder = self._project.folder
        name = module_name(
            source.relative_to(folder)
            if source.is_relative_to(folder)
            else copy.relative_to(scratch)
        )
        setup = {"name": name} | self._project.setup_of(source, header)
        return self._start(source, imports_of(header), setup, header)

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].tool.close()
