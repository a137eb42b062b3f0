"""Lean processes that stay loaded between questions, until a module of theirs is rebuilt."""

import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from daps.asking.watch import Watch
from daps.errors import DapsError
from daps.library.modules import Import, SearchPath, module_name, olean_parts
from daps.project import Project, imports_of
from daps.tool import Tool

_MAX_SESSIONS = 3


def headers_of(project: Project, home: Path, texts: Mapping[str, str]) -> list[dict[str, Any]]:
    """Like `Project.headers`, for texts that need not be saved, each with its file's name."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Path(scratch, f"{number}.lean") for number in range(len(texts))]
        for copy, text in zip(copies, texts, strict=True):
            copy.write_bytes(text.encode(errors="replace"))
        try:
            return project.headers(copies, home) if copies else []
        except DapsError as error:
            message = str(error)
            for copy, name in zip(copies, texts.values(), strict=True):
                message = message.replace(str(copy), name)
            raise DapsError(message, error.code) from None


def setup_for(project: Project, source: Path, header: Mapping[str, Any]) -> dict[str, Any]:
    is_inside = source.is_relative_to(project.folder)
    name = module_name(source.relative_to(project.folder) if is_inside else Path(source.name))
    return {"name": name} | project.setup_of(source, header)


class _Session:
    def __init__(self, project: Project, start: Callable[[], Tool], header: object = None) -> None:
        self._watch = Watch()
        self.tool, self.header = start(), header
        search_path = SearchPath(project.search_path)
        library = tuple(f for f in project.search_path if Path(f, "Init.olean").exists())
        # Each stands after its imports, so the watch looks most often at the nearest.
        for module in self.tool.ask({"action": "modules", "options": {}}):
            is_own = module.partition(".")[0] in ("Daps", "DapsTools")
            if not is_own and not (olean := search_path.olean(module)).startswith(library):
                self._watch.add(olean_parts(olean))

    def is_current(self) -> bool:
        return self.tool.is_running and not self._watch.changed()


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

    def in_file(
        self,
        source: Path,
        text: str,
        task: Mapping[str, Any],
        seconds: float,
        setup: Mapping[str, Any],
    ) -> Any:
        """Asks as in a file that has this text. `setup` goes before what Lake says of it."""
        reading = {"action": "header", "options": {"source": str(source), "text": text}}
        with self._turn:
            session = self._kept(source, lambda kept: kept.tool.ask(reading) == kept.header)
            return (session or self._open(source, text, setup)).tool.ask(task, seconds)

    def _open(self, source: Path, text: str, setup: Mapping[str, Any]) -> _Session:
        (header,) = headers_of(self._project, self._home, {text: str(source)})
        whole = setup_for(self._project, source, header) | dict(setup)
        return self._start(source, imports_of(header), whole, header)

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].tool.close()
