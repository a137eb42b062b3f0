"""What a run is to prove: the `sorry`s of a file, a problem set, theorems, or one goal."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from daps.asking.goals import Position, Problem
from daps.asking.heads import ANY_KEYWORD, LEAD
from daps.client import Client, Goal
from daps.errors import DapsError
from daps.evaluate.problems import read_problems
from daps.library.indexer import Indexer, Progress
from daps.library.modules import imports_version
from daps.library.sources import find_declaration
from daps.project import imports_of
from daps.prove.records import context_version
from daps.prove.replies import split_declaration

_NEXT_DECLARATION = re.compile(rf"\n(?:/--|{LEAD}{ANY_KEYWORD})")


class Target(NamedTuple):
    name: str
    # None if it has an error, and so is left out.
    goal: Goal | None
    context: str = ""
    # The real proof, where there is one. Only training may look at it.
    known: str = ""


class Targets:
    """Lazy, so that Lean still has each target's file loaded when it is proved."""

    def __init__(self, client: Client, imports: Sequence[str] = ()) -> None:
        self._client, self._imports = client, imports
        self._indexer = Indexer(client.home)
        self._version = cache(self._imports_version)

    def _imports_version(self, source: Path | None) -> str:
        client = self._client
        if source:
            (header,) = client.project.headers([source], client.home)
            modules = [edge.module for edge in imports_of(header)]
        else:
            modules = ["Init", *(self._imports or client.project.libraries())]
        self._indexer.refresh(client.project.search_path, modules, progress := Progress())
        return imports_version(progress.outlines.values())

    def statement(self, text: str) -> Target:
        return Target(text, text, context_version(self._version(None), text))

    def _at(self, name: str, place: Position, known: str = "") -> Target:
        described = place.described(self._client.project.folder)
        lines = described["text"].replace("\r\n", "\n").split("\n")
        # The type of a `sorry` may come from what follows it.
        rest = _NEXT_DECLARATION.split("\n".join(lines[place.line - 1 :]), 1)[0].rstrip()
        text = "\n".join([*lines[: place.line - 1], rest, f"{place.line}:{place.column}"])
        version = self._version(Path(described["source"]))
        return Target(name, place, context_version(version, text), known)

    def position(self, place: Position) -> Target:
        return self._at(f"{Path(place.file).name}:{place.line}", place)

    def file(self, path: Path) -> Iterator[Target]:
        # As it is now, whatever is saved while the run goes on.
        text = Position(path, 1).described(path.parent)["text"]
        for gap in self._client.gaps(Position(path, 1, text=text)):
            name = f"{gap.declaration} ({path.name}:{gap.line}:{gap.column})"
            place = Position(path, gap.line, gap.column, text)
            yield Target(name, None) if gap.has_error else self._at(name, place)

    def problems(self, problems: Sequence[Problem]) -> Iterator[Target]:
        for problem in problems:
            gaps = self._client.gaps(problem, imports=self._imports)
            is_sound = len(gaps) == 1 and not gaps[0].follows_error
            context = context_version(self._version(None), problem.text)
            yield Target(problem.name, problem if is_sound else None, context)

    def theorems(self, theorems: Sequence[tuple[str, str]]) -> Iterator[Target]:
        """Each module and name, in its file as that was until its proof was written."""
        project = self._client.project
        for module, name in theorems:
            source = project.source_of(module)
            declared = find_declaration(module, name, project.search_path, project.source_path)
            if not (source and declared and declared.after_name):
                yield Target(name, None)
                continue
            whole = source.read_text(encoding="utf-8")
            signature, known = split_declaration(declared.after_name)
            start = whole.index(declared.text) + len(declared.text) - len(declared.after_name)
            text = f"{whole[:start]} {signature} := by\n  sorry\n"
            place = Position(source, text.count("\n"), 3, text)
            gaps = [gap for gap in self._client.gaps(place) if gap.line == place.line]
            is_sound = gaps and not gaps[0].has_error
            yield self._at(name, place, known) if is_sound else Target(name, None)

    def of(self, given: Goal | Path, split: str) -> Iterator[Target]:
        if isinstance(given, Path) and given.suffix == ".lean":
            return self.file(self._client.project.folder / given)
        if isinstance(given, Path):
            return self.problems(read_problems(self._client.project.folder / given, split))
        if isinstance(given, Position):
            return iter([self.position(given)])
        if isinstance(given, str):
            return iter([self.statement(given)])
        raise DapsError("a run takes statements, positions, and paths of files or problem sets")
