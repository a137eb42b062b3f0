"""Lean processes that stay loaded between questions, until a module of theirs is rebuilt."""

import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from daps.asking.watch import Watch
from daps.errors import DapsError
from daps.library.modules import Import, SearchPath, is_leans_own, module_name, olean_parts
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


class _Outdated(Exception):
    """A module has changed since the session loaded it."""


class _Session:
    """Its files are looked at while Lean answers, since Mathlib's take as long as an answer."""

    def __init__(self, tool: Tool, watch: Watch, header: object) -> None:
        self.tool, self._watch, self._header = tool, watch, header

    def has_header_of(self, source: Path, text: str) -> bool:
        reading = {"action": "header", "options": {"source": str(source), "text": text}}
        # Lean may crash on a file that was written into. A new one reports a bad header too.
        with suppress(DapsError):
            return bool(self.tool.ask(reading) == self._header)
        return False

    def ask_first(self, project: Project, task: Mapping[str, Any], seconds: float) -> Any:
        modules = self.tool.ask({"action": "modules", "options": {}})
        return self.tool.ask(task, seconds, lambda: self._watch.add(_files_of(project, modules)))

    def ask_again(self, task: Mapping[str, Any], seconds: float) -> Any:
        def look() -> None:
            if self._watch.changed():
                raise _Outdated

        return self.tool.ask(task, seconds, look)


def _files_of(project: Project, modules: Sequence[str]) -> Iterator[str]:
    """One for each module that can be rebuilt, nearest first. Its parts are written together."""
    search_path = SearchPath(project.search_path)
    fixed = tuple(filter(is_leans_own, project.search_path))
    for module in reversed(modules):
        is_ours = module.partition(".")[0] in ("Daps", "DapsTools")
        if not is_ours and not (olean := search_path.olean(module)).startswith(fixed):
            yield olean_parts(olean)[-1]


class Sessions:
    """`prepare` is told the imports of each new session. Threads take turns."""

    def __init__(
        self, project: Project, home: Path, prepare: Callable[[Sequence[str]], object]
    ) -> None:
        self._project, self._home, self._prepare = project, home, prepare
        # The most recently used is last.
        self._sessions: OrderedDict[object, _Session] = OrderedDict()
        self._turn = threading.Lock()

    def _start(
        self,
        key: object,
        imports: Sequence[Import],
        setup: Mapping[str, Any],
        header: object = None,
    ) -> _Session:
        if outdated := self._sessions.pop(key, None):
            outdated.tool.close()
        watch, tool = Watch(), self._project.start_tool("Ask", imports, self._home, setup)
        try:
            # Lean loads its imports meanwhile.
            self._prepare([edge.module for edge in imports])
        except BaseException:
            tool.close()
            raise
        if len(self._sessions) >= _MAX_SESSIONS:
            self._sessions.popitem(last=False)[1].tool.close()
        session = self._sessions[key] = _Session(tool, watch, header)
        return session

    def _kept(self, key: object) -> _Session | None:
        if session := self._sessions.pop(key, None):
            self._sessions[key] = session
        return session if session and session.tool.is_running else None

    def with_imports(self, modules: Sequence[str], task: Mapping[str, Any], seconds: float) -> Any:
        """Asks in an empty file."""
        key = ("Init", *modules)
        with self._turn:
            if kept := self._kept(key):
                with suppress(_Outdated):
                    return kept.ask_again(task, seconds)
            return self._start(key, [*map(Import, key)], {}).ask_first(self._project, task, seconds)

    def in_file(
        self,
        source: Path,
        text: str,
        task: Mapping[str, Any],
        seconds: float,
        setup: Mapping[str, Any],
    ) -> Any:
        """Asks as in a file that has this text. `setup` goes before what Lake says of it."""
        with self._turn:
            if (kept := self._kept(source)) and kept.has_header_of(source, text):
                with suppress(_Outdated):
                    return kept.ask_again(task, seconds)
            (header,) = headers_of(self._project, self._home, {text: str(source)})
            whole = setup_for(self._project, source, header) | dict(setup)
            session = self._start(source, imports_of(header), whole, header)
            return session.ask_first(self._project, task, seconds)

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].tool.close()
