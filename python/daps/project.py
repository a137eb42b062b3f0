"""A built Lean project: its search path, its own modules, and running Lean inside it."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from daps.errors import DapsError
from daps.library.modules import Import, Outline, built_modules, components, is_leans_own, not_built
from daps.library.sources import find_source
from daps.library.toolchain import Toolchain
from daps.tool import Tool

_MAIN = re.compile(rb"^[a-z ]*def main\b", re.MULTILINE)
# What `lean --setup` needs to be told of a file with nothing special about it.
PLAIN_SETUP = {
    "name": "_stdin",
    "isModule": False,
    "options": {},
    "dynlibs": [],
    "plugins": [],
    "importArts": {},
}


def run(command: Sequence[str], folder: Path, given: str = "") -> str:
    """What a command prints, if it succeeds."""
    if not shutil.which(command[0]):
        advice = ". Install Lean with elan (https://lean-lang.org/install)" * (command[0] != "git")
        raise DapsError(f"`{command[0]}` is not on PATH{advice}")
    done = subprocess.run(
        command, cwd=folder, input=given, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        said = f"{done.stdout}{done.stderr}".strip()
        raise DapsError(f"`{' '.join(command)}` failed in {folder}:\n{said}")
    return done.stdout


def imports_of(header: Mapping[str, Any]) -> list[Import]:
    """The imports of one of `Project.headers`."""
    fields = ("module", "isExported", "importAll", "isMeta")
    return [Import(*(edge[name] for name in fields)) for edge in header["imports"]]


def in_importable_groups[Result](
    job: Callable[[Sequence[str]], Result], modules: Sequence[str]
) -> list[Result]:
    """Runs a job that imports modules. Those that clash, as two with a `main` do, go apart."""
    try:
        return [job(modules)]
    except DapsError as error:
        if len(modules) == 1 or "already contains" not in str(error):
            raise
    halves = modules[: len(modules) // 2], modules[len(modules) // 2 :]
    return [result for half in halves for result in in_importable_groups(job, half)]


@dataclass(frozen=True)
class Project:
    """A Lake project or, where there is none, what `LEAN_PATH` holds."""

    folder: Path
    has_lake: bool
    search_path: tuple[str, ...]
    source_path: tuple[str, ...]

    @classmethod
    def find(cls, path: str | os.PathLike[str] = ".") -> Project:
        """The project that `path` lies in."""
        start = Path(path).resolve()
        if not start.is_dir():
            raise DapsError(f"{path} is not a folder. Give the folder of a built Lean project")
        for folder in (start, *start.parents):
            if any((folder / f"lakefile.{ending}").exists() for ending in ("lean", "toml")):
                lines = run(["lake", "env"], folder).splitlines()
                variables = dict(line.split("=", 1) for line in lines if "=" in line)
                return cls._from_variables(folder, True, variables, [])
        library = run(["lean", "--print-libdir"], start).strip()
        return cls._from_variables(start, False, os.environ, [library])

    @classmethod
    def _from_variables(
        cls, folder: Path, has_lake: bool, variables: Mapping[str, str], more: list[str]
    ) -> Project:
        def folders(name: str) -> list[str]:
            base = folder if has_lake else Path.cwd()
            return [str(base / f) for f in variables.get(name, "").split(os.pathsep) if f]

        sources = (*folders("LEAN_SRC_PATH"), str(folder))
        return cls(folder, has_lake, (*folders("LEAN_PATH"), *more), sources)

    @property
    def has_daps(self) -> bool:
        return any(Path(folder, "Daps.olean").exists() for folder in self.search_path)

    def source_of(self, module: str) -> Path | None:
        return find_source(module, self.source_path)

    def modules(self, prefixes: Sequence[str] = ()) -> list[str]:
        """The built modules under `prefixes`, wherever they are; with none, the project's own."""
        if not prefixes:
            return self._own_modules()
        built = [m for folder in self.search_path for m in built_modules(folder)]
        found = [[m for m in built if f"{m}.".startswith(f"{prefix}.")] for prefix in prefixes]
        if [] in found:
            raise not_built(prefixes[found.index([])])
        return list(dict.fromkeys(module for modules in found for module in modules))

    @cached_property
    def _packages(self) -> Path:
        """Where Lake clones dependencies. Lake has read the manifest, so any is well formed."""
        path = self.folder / "lake-manifest.json"
        manifest = json.loads(path.read_bytes()) if path.exists() else {}
        return (self.folder / (manifest.get("packagesDir") or ".lake/packages")).resolve()

    def _owns(self, folder: Path) -> bool:
        folder = folder.resolve()
        return folder.is_relative_to(self.folder) and not folder.is_relative_to(self._packages)

    def _built(self, is_top_only: bool = False) -> list[str]:
        """Not its dependencies' modules, nor any whose source is gone."""
        return [
            module
            for folder in self.search_path
            if not is_leans_own(folder) and (not self.has_lake or self._owns(Path(folder)))
            for module in built_modules(folder, is_top_only)
            if not self.has_lake or self.source_of(module)
        ]

    def _own_modules(self) -> list[str]:
        modules = self._built()
        if self.has_lake and not modules:
            raise DapsError(f"the project in {self.folder} is not built. Run `lake build`")
        return modules

    def libraries(self) -> list[str]:
        """What to import to see the project: its top modules, or what is built if they are not."""
        top = [module for module in self._built(is_top_only=True) if module != "Main"]
        programs = [m for m in top if (s := self.source_of(m)) and _MAIN.search(s.read_bytes())]
        if len(programs) > 1:
            # No file can import two programs.
            top = [module for module in top if module not in programs] or programs[:1]
        return top or self._built_parts() or ["Std"]

    def _built_parts(self) -> list[str]:
        """A folder with no top file is a tool's, like Mathlib's `Cache`, whose names may clash."""
        built = [module for module in self.modules() if components(module)[-1] != "Main"]
        roots = {root for root in {m.partition(".")[0] for m in built} if self.source_of(root)}
        return [module for module in built if module.partition(".")[0] in roots] or built

    def lake(self, *arguments: str) -> str:
        return run(["lake", *arguments], self.folder)

    def headers(self, sources: Sequence[Path], home: Path) -> list[dict[str, Any]]:
        """Each file's `imports` and `isModule`, as Lean reads them."""
        command = [str(Toolchain(self.search_path, home).lean), "--deps-json", "--stdin"]
        read = json.loads(run(command, self.folder, "\n".join(map(str, sources))))["imports"]
        if errors := [error for one in read for error in one["errors"]]:
            raise DapsError(f"Lean says: {errors[0]}")
        return [one["result"] for one in read]

    def setup_of(self, source: Path, header: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """How Lake builds a file, which has this one of `headers` if it is not as saved."""
        known = {"isModule": header["isModule"]} if header else {}
        if not self.has_lake:
            return known
        # Without `--no-cache`, Lake would download the builds of dependencies.
        offline = "--no-build", "--no-cache"
        command = ["lake", "setup-file", str(source), *["-"] * bool(header), *offline]
        try:
            setup = json.loads(run(command, self.folder, json.dumps(header, ensure_ascii=False)))
        except DapsError as error:
            raise DapsError(f"{error}\nBuild the file's imports with `lake build`") from error
        kept = ("name", "package", "options", "dynlibs", "plugins")
        return known | {name: setup[name] for name in kept if name in setup}

    def replay(
        self, tool: str, outline: Outline, task: Mapping[str, Any], home: Path, *more: Import
    ) -> Any:
        """Runs a tool that elaborates a module's source as Lake would, with `more` imported."""
        source = self.source_of(outline.name)
        if not source:
            raise DapsError(f"the source of {outline.name} cannot be found")
        setup = self.setup_of(source) | {"name": outline.name, "isModule": outline.is_module}
        imports = [*outline.imports, *more]
        return self.run_tool(tool, {**task, "source": str(source)}, imports, home, setup)

    def run_tool(
        self,
        tool: str,
        task: object,
        imports: Sequence[Import],
        home: Path,
        setup: Mapping[str, Any] | None = None,
    ) -> Any:
        with self.start_tool(tool, imports, home, setup) as running:
            return running.ask(task)

    def start_tool(
        self,
        tool: str,
        imports: Sequence[Import],
        home: Path,
        setup: Mapping[str, Any] | None = None,
    ) -> Tool:
        """Runs the command of `DapsTools.<tool>` in a file with these imports."""
        toolchain = Toolchain(self.search_path, home)
        compiled = toolchain.compile_tools([f"DapsTools.{tool}"])
        # A tool that needs DAPS must find its own. That hides the project's, so must be whole.
        goes_first = any(module.startswith("Daps.") for module in compiled)
        if goes_first and (self.has_daps or any(edge.module == "Daps" for edge in imports)):
            toolchain.compile_tools(["Daps"])
        search_path = [*self.search_path, str(toolchain.tools)]
        # Imports go in as data, so no text of the user's is ever spliced into Lean source.
        edges = [
            {"module": module, "isExported": is_public, "importAll": is_all, "isMeta": is_meta}
            for module, is_public, is_all, is_meta in (*imports, Import(f"DapsTools.{tool}"))
        ]
        complete = PLAIN_SETUP | dict(setup or {}) | {"imports": edges}
        environment = toolchain.environment(search_path, with_tools=goes_first) | {
            "DAPS_HOME": str(home),
            "LEAN_SRC_PATH": os.pathsep.join(self.source_path),
        }
        return Tool(tool, toolchain.lean, complete, self.folder, environment)
