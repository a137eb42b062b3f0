"""Builds a Lake project, and finds the modules that its targets consist of."""

import json
import os
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from daps.errors import DapsError
from daps.project import Project, imports_of

_MAX_BUILD_LINES = 60


class Module(NamedTuple):
    name: str
    source: Path
    # Relative to the project.
    file: str
    header: dict[str, Any]

    @property
    def imported(self) -> list[str]:
        return [edge.module for edge in imports_of(self.header)]


class Targets(NamedTuple):
    """What to give `lake build`, and the project's own modules in it, each after its imports."""

    names: list[str]
    modules: list[Module]


def build(project: Project, names: Sequence[str]) -> None:
    try:
        project.lake("build", "--log-level=error", *names)
    except DapsError as error:
        lines = [line for line in str(error).splitlines()[1:] if not line.startswith("trace: ")]
        said = "\n".join(lines[:_MAX_BUILD_LINES])
        raise DapsError(f"the project does not build:\n{said}", "not_built") from error


def _configuration(project: Project) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        project.lake("translate-config", "toml", str(path := Path(scratch, "lakefile.toml")))
        return tomllib.loads(path.read_text(encoding="utf-8"))


def _with_own_imports(project: Project, home: Path, roots: Sequence[str]) -> list[Module]:
    found: dict[str, Module] = {}
    seen, frontier = set(roots), set(roots)
    while own := {
        n: s for n in sorted(frontier) if (s := project.source_of(n)) and project.owns(s)
    }:
        headers = project.headers([*own.values()], home)
        for (name, source), header in zip(own.items(), headers, strict=True):
            file = Path(os.path.relpath(source, project.folder)).as_posix()
            found[name] = Module(name, source, file, header)
        frontier = {imported for name in own for imported in found[name].imported} - seen
        seen |= frontier
    order = TopologicalSorter({name: module.imported for name, module in found.items()})
    return [found[name] for name in order.static_order() if name in found]


def build_targets(project: Project, home: Path, asked: Sequence[str]) -> Targets:
    """By default Lake's default targets or, where those have no Lean in them, all that have."""
    if not project.has_lake:
        raise DapsError(f"{project.folder} is not in a Lake project: there is no lakefile")
    configuration = _configuration(project)
    libraries = [library["name"] for library in configuration.get("lean_lib", [])]
    programs = {p["name"]: p.get("root", p["name"]) for p in configuration.get("lean_exe", [])}
    names = list(asked or configuration.get("defaultTargets", []))
    if not asked and not {*names} & {*libraries, *programs}:
        names += [*libraries, *programs]
    if options := [name for name in names if name.startswith("-")]:
        raise DapsError(f"{options[0]} is not a library, a program or a module")
    build(project, names)
    roots = [programs.get(name, name.removeprefix("+")) for name in names if name not in libraries]
    if queries := [f"{name}:modules" for name in names if name in libraries]:
        answers = project.lake("query", "--json", *queries).splitlines()
        roots += [module for answer in answers for module in json.loads(answer)]
    modules = _with_own_imports(project, home, roots)
    unknown = {*asked} - {*libraries, *programs} - {p + m.name for m in modules for p in ("", "+")}
    if unknown or not modules:
        what = f"{min(unknown)} is no" if unknown else "the lakefile has no"
        raise DapsError(f"there is nothing to check: {what} library, program or module of its own")
    return Targets(names, modules)


def files_outside(project: Project, modules: Sequence[Module]) -> Iterator[str]:
    """The project's Lean files that are in none of the targets."""
    checked = {module.file for module in modules} | {"lakefile.lean"}
    for folder, subfolders, files in os.walk(project.folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(files):
            file = Path(folder, name).relative_to(project.folder).as_posix()
            if name.endswith(".lean") and file not in checked:
                yield file
