"""Builds a Lake project, and finds the modules that its targets consist of."""

import json
import os
import re
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from daps.errors import DapsError
from daps.library.modules import components, module_name, not_built
from daps.library.sources import find_source
from daps.project import Project, imports_of

_MAX_BUILD_LINES = 60


class Module(NamedTuple):
    name: str
    source: Path
    # Relative to the project.
    file: str
    olean: Path
    header: dict[str, Any]
    # Where Lake leaves the settings that it has built the module with.
    settings: Path

    def stored_setup(self) -> dict[str, Any] | None:
        """Asking Lake takes seconds above Mathlib, but its file may have stale native paths."""
        with suppress(OSError, ValueError, KeyError):
            stored = json.loads(self.settings.read_bytes())
            if not stored["dynlibs"] and not stored["plugins"]:
                options = stored["options"]
                return {"name": self.name, "isModule": self.header["isModule"], "options": options}
        return None

    def setup(self, project: Project) -> dict[str, Any]:
        return self.stored_setup() or project.setup_of(self.source, self.header)

    @property
    def imported(self) -> list[str]:
        return [edge.module for edge in imports_of(self.header)]


class Targets(NamedTuple):
    """What to give `lake build`, and the project's own modules in it, each after its imports."""

    names: list[str]
    modules: list[Module]
    # The package's own source folders.
    folders: list[Path]


class BuildFailure(DapsError):
    def __init__(self, output: str) -> None:
        lines = [line for line in output.splitlines()[1:] if not line.startswith("trace: ")]
        said = "\n".join(lines[:_MAX_BUILD_LINES])
        super().__init__(f"the project does not build:\n{said}", "not_built")
        listed = output.rpartition("targets logged failures:")[2]
        self.modules: list[str] = re.findall(r"^- (.+)$", listed, re.MULTILINE)


def build(project: Project, names: Sequence[str]) -> list[str]:
    """Lake's answer for each target, as JSON. Unlike `lake build`, this also gives those."""
    try:
        return project.lake("query", "--json", "--log-level=error", *names).splitlines()
    except DapsError as error:
        raise BuildFailure(str(error)) from error


class _Package:
    """The project's own package, as its lakefile describes it."""

    def __init__(self, project: Project) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            project.lake("translate-config", "toml", str(path := Path(scratch, "lakefile.toml")))
            stated = tomllib.loads(path.read_text(encoding="utf-8"))
        libraries, programs = stated.get("lean_lib", []), stated.get("lean_exe", [])
        self.defaults: list[str] = stated.get("defaultTargets", [])
        self.libraries = [library["name"] for library in libraries]
        self.roots = {program["name"]: program.get("root", program["name"]) for program in programs}
        base = project.folder / stated.get("srcDir", ".")
        folders = ((base / target.get("srcDir", ".")).resolve() for target in libraries + programs)
        self.sources = list(dict.fromkeys(folders))
        built = project.folder / stated.get("buildDir", ".lake/build")
        self._oleans = built / stated.get("leanLibDir", "lib/lean")
        self._settings = built / stated.get("irDir", "ir")

    def files_of(self, module: str) -> tuple[Path, Path, Path] | None:
        """Its source, its `.olean` and its settings, if it is of this package."""
        source, path = find_source(module, self.sources), "/".join(components(module))
        if not source or not (olean := self._oleans / f"{path}.olean").exists():
            return None
        return source, olean, self._settings / f"{path}.setup.json"

    def target_for(self, asked: str) -> str:
        """A file stands for its module."""
        path = Path(asked).resolve()
        folders = [folder for folder in self.sources if path.is_relative_to(folder)]
        if path.suffix != ".lean" or not folders:
            return asked
        return f"+{module_name(path.relative_to(max(folders)))}"


def _with_own_imports(
    project: Project, home: Path, package: _Package, roots: Sequence[str]
) -> list[Module]:
    found: dict[str, Module] = {}
    seen, frontier = set(roots), set(roots)
    while own := {name: files for name in sorted(frontier) if (files := package.files_of(name))}:
        headers = project.headers([source for source, *_ in own.values()], home)
        for (name, (source, olean, settings)), header in zip(own.items(), headers, strict=True):
            file = Path(os.path.relpath(source, project.folder)).as_posix()
            found[name] = Module(name, source, file, olean, header, settings)
        frontier = {imported for name in own for imported in found[name].imported} - seen
        seen |= frontier
    order = TopologicalSorter({name: module.imported for name, module in found.items()})
    return [found[name] for name in order.static_order() if name in found]


def build_targets(project: Project, home: Path, asked: Sequence[str]) -> Targets:
    """By default Lake's default targets or, where those have no Lean in them, all that have."""
    if not project.has_lake:
        raise DapsError(f"{project.folder} is not in a Lake project: there is no lakefile")
    package = _Package(project)
    with_lean = [*package.libraries, *package.roots]
    names = [package.target_for(name) for name in asked] or list(package.defaults)
    if not asked and not {*names} & {*with_lean}:
        names += with_lean
    if options := [name for name in names if name.startswith("-")]:
        raise DapsError(f"{options[0]} is not a library, a program or a module")
    queries = [f"@/{name}:modules" for name in names if name in package.libraries]
    answers = build(project, queries + names)[: len(queries)] if names else []
    roots = [
        package.roots.get(name, name.removeprefix("+"))
        for name in names
        if name not in package.libraries and (asked or name in package.roots)
    ]
    roots += [module for answer in answers for module in json.loads(answer)]
    if not roots:
        raise DapsError("there is nothing to check: the lakefile has no library and no program")
    for root in roots:
        if not package.files_of(root):
            if find_source(root, package.sources):
                raise not_built(root)
            raise DapsError(f"{root} is no library, program or module of this package")
    return Targets(names, _with_own_imports(project, home, package, roots), package.sources)


def files_outside(project: Project, modules: Sequence[Module]) -> Iterator[str]:
    """The project's Lean files that are in none of the targets."""
    checked = {module.file for module in modules} | {"lakefile.lean"}
    for folder, subfolders, files in os.walk(project.folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(files):
            file = Path(folder, name).relative_to(project.folder).as_posix()
            if name.endswith(".lean") and file not in checked:
                yield file
