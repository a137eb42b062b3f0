"""What a run is to prove: the `sorry`s of a file, a problem set, theorems, or one goal."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from daps.asking.answers import Gap
from daps.asking.goals import Position, Problem
from daps.asking.heads import ANY_KEYWORD, LEAD
from daps.asking.questions import Goal, SentPosition
from daps.asking.sessions import headers_of, setup_for
from daps.client import Client
from daps.cluster.facts import served_modules
from daps.cluster.pool import LocalPool, Pool, Work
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
    """It means the same on any machine: a position has its text, and the rest their imports."""

    name: str
    # None if it has an error, and so is left out.
    goal: str | Position | Problem | None
    context: str = ""
    # The real proof, where there is one. Only training may look at it.
    known: str = ""
    imports: Sequence[str] = ()

    @property
    def file(self) -> str:
        return str(self.goal.file) if isinstance(self.goal, Position) else self.name


class _Request(NamedTuple):
    """A target that Lean has yet to look at. A `file` stands for all its `sorry`s."""

    kind: Literal["as given", "file", "problem", "theorem"]
    target: Target
    # The text that its imports are read from. With none, it has its target's.
    header: str | None = None


def _gaps(client: Client, request: _Request) -> list[Gap]:
    assert isinstance(request.target.goal, Position | Problem)
    return client.gaps(request.target.goal, imports=request.target.imports)


def _until_next_declaration(place: Position) -> str:
    """The type of a `sorry` may come from what follows it."""
    lines = str(place.text).replace("\r\n", "\n").split("\n")
    rest = _NEXT_DECLARATION.split("\n".join(lines[place.line - 1 :]), 1)[0].rstrip()
    return "\n".join([*lines[: place.line - 1], rest, f"{place.line}:{place.column}"])


def _targets_in(request: _Request, gaps: Sequence[Gap]) -> Iterator[Target]:
    target, goal = request.target, request.target.goal
    if request.kind == "as given":
        yield target
    elif not isinstance(goal, Position):
        is_sound = len(gaps) == 1 and not gaps[0].follows_error
        yield target if is_sound else target._replace(goal=None)
    elif request.kind == "theorem":
        own = [gap for gap in gaps if gap.line == goal.line]
        yield target if own and not own[0].has_error else target._replace(goal=None)
    else:
        for gap in gaps:
            name = f"{gap.declaration} ({Path(goal.file).name}:{gap.line}:{gap.column})"
            place = replace(goal, line=gap.line, column=gap.column)
            yield Target(name, None if gap.has_error else place)


class Targets:
    """On one machine they come lazily, so Lean still has each one's file when it is proved."""

    def __init__(
        self, client: Client, imports: Sequence[str] = (), pool: Pool | None = None
    ) -> None:
        self._client, self._pool = client, pool or LocalPool(client)
        self._imports = cache(lambda: tuple(imports or client.project.libraries()))
        self._indexer = Indexer(client.home)
        self._version = cache(self._imports_version)

    def _imports_version(self, modules: tuple[str, ...]) -> str:
        self._indexer.refresh(self._client.project.search_path, modules, progress := Progress())
        return imports_version(progress.outlines.values())

    def _fixed(self, place: Position) -> Position:
        """With its text as it is now, whatever is saved while the run goes on."""
        folder = self._client.project.folder
        described = place.described(folder)
        source = Path(described["source"])
        source = source.parent.resolve() / source.name
        file = source.relative_to(folder).as_posix() if source.is_relative_to(folder) else source
        return replace(place, file=str(file), text=described["text"])

    def _problem(self, problem: Problem) -> _Request:
        return _Request("problem", Target(problem.name, problem, imports=self._imports()))

    def _theorem(self, module: str, name: str) -> _Request:
        project = self._client.project
        source = project.source_of(module)
        declared = find_declaration(module, name, project.search_path, project.source_path)
        if not (source and declared and declared.after_name):
            return _Request("as given", Target(name, None))
        whole = source.read_text(encoding="utf-8")
        signature, known = split_declaration(declared.after_name)
        # By its line, since another namespace may have the very same text.
        last = declared.line + declared.after_name.count("\n")
        start = len("\n".join(whole.split("\n")[:last])) - len(declared.after_name)
        text = f"{whole[:start]} {signature} := by\n  sorry\n"
        place = self._fixed(Position(source, text.count("\n"), 3, text))
        return _Request("theorem", Target(name, place, known=known), whole)

    def _requests(self, given: Goal | Path, split: str) -> list[_Request]:
        if isinstance(given, Path) and given.suffix == ".lean":
            place = self._fixed(Position(given, 1))
            return [_Request("file", Target(given.name, place), place.text)]
        if isinstance(given, Path):
            return [*map(self._problem, read_problems(self._client.project.folder / given, split))]
        if isinstance(given, Position):
            name, place = f"{Path(given.file).name}:{given.line}", self._fixed(given)
            return [_Request("as given", Target(name, place), place.text)]
        if isinstance(given, str):
            return [_Request("as given", Target(given, given, imports=self._imports()))]
        raise DapsError("a run takes statements, positions, and paths of files or problem sets")

    def _for_nodes(
        self, requests: Sequence[_Request], headers: dict[str, dict[str, Any]]
    ) -> Iterator[_Request]:
        project = self._client.project

        @cache
        def setup(file: str, text: str) -> dict[str, Any]:
            whole = setup_for(project, project.folder / file, headers[text])
            return {name: whole[name] for name in ("name", "options") if name in whole}

        for request in requests:
            if isinstance(place := request.target.goal, Position):
                sent = SentPosition(**vars(place), setup=setup(str(place.file), request.header))
                request = request._replace(target=request.target._replace(goal=sent))
            yield request

    def _resolved(self, requests: Sequence[_Request]) -> Iterator[Target]:
        client, pool = self._client, self._pool
        texts = {r.header: r.target.name for r in requests if r.header is not None}
        headers = dict(zip(texts, headers_of(client.project, client.home, texts), strict=True))

        def modules(request: _Request) -> tuple[str, ...]:
            if request.header is None:
                return ("Init", *request.target.imports)
            return tuple(edge.module for edge in imports_of(headers[request.header]))

        if not pool.is_local:
            roots = sorted({"Init"}.union(*map(modules, requests)))
            pool.agree(partial(served_modules, roots=roots))
            requests = list(self._for_nodes(requests, headers))
        work = Work(
            _gaps,
            known=lambda request: [] if request.kind == "as given" else None,
            file_of=lambda request: request.target.file,
        )
        for request, gaps in pool.map(work, requests):
            for target in _targets_in(request, gaps):
                if (goal := target.goal) is not None:
                    text = goal.text if isinstance(goal, Problem) else goal
                    text = _until_next_declaration(text) if isinstance(text, Position) else text
                    context = context_version(self._version(modules(request)), text)
                    target = target._replace(context=context)
                yield target

    def problems(self, problems: Sequence[Problem]) -> Iterator[Target]:
        return self._resolved([*map(self._problem, problems)])

    def theorems(self, theorems: Sequence[tuple[str, str]]) -> Iterator[Target]:
        """Each module and name, in its file as that was until its proof was written."""
        return self._resolved([self._theorem(module, name) for module, name in theorems])

    def of(self, goals: Sequence[Goal | Path], split: str) -> Iterator[Target]:
        return self._resolved([r for given in goals for r in self._requests(given, split)])
