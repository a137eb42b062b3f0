"""A built Lean project: its search path, its own modules, and running Lean inside it."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daps.errors import DapsError
from daps.library.modules import Import, Outline, built_modules, components, not_built
from daps.library.sources import find_source
from daps.library.toolchain import Toolchain


def _run(command: Sequence[str], folder: Path) -> str:
    if not shutil.which(command[0]):
        raise DapsError(
            f"`{command[0]}` is not on PATH. Install Lean with elan (https://lean-lang.org/install)"
        )
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if run.returncode:
        raise DapsError(f"`{' '.join(command)}` failed in {folder}:\n{run.stderr.strip()}")
    return run.stdout


@dataclass(frozen=True)
class Project:
    """A Lake project or, where there is none, what `LEAN_PATH` holds."""

    folder: Path
    has_lake: bool
    search_path: tuple[str, ...]
    source_path: tuple[str, ...]

    @classmethod
    def find(cls, path: str | os.PathLike[str] = ".") -> "Project":
        """The project that `path` lies in."""
        start = Path(path).resolve()
        if not start.is_dir():
            raise DapsError(f"{path} is not a folder. Give the folder of a built Lean project")
        for folder in (start, *start.parents):
            if any((folder / f"lakefile.{ending}").exists() for ending in ("lean", "toml")):
                lines = _run(["lake", "env"], folder).splitlines()
                variables = dict(line.split("=", 1) for line in lines if "=" in line)
                return cls._from_variables(folder, True, variables, [])
        library = _run(["lean", "--print-libdir"], start).strip()
        return cls._from_variables(start, False, os.environ, [library])

    @classmethod
    def _from_variables(
        cls, folder: Path, has_lake: bool, variables: Mapping[str, str], more: list[str]
    ) -> "Project":
        def folders(name: str) -> list[str]:
            base = folder if has_lake else Path.cwd()
            return [str(base / f) for f in variables.get(name, "").split(os.pathsep) if f]

        sources = (*folders("LEAN_SRC_PATH"), str(folder))
        return cls(folder, has_lake, (*folders("LEAN_PATH"), *more), sources)

    def source_of(self, module: str) -> Path | None:
        return find_source(module, self.source_path)

    def modules(self, prefixes: Sequence[str] = ()) -> list[str]:
        """The built modules under `prefixes`, wherever they are; with none, the project's own."""
        if not prefixes:
            return self._own_modules()
        built = [m for folder in self.search_path for m in built_modules(Path(folder))]
        found = [[m for m in built if f"{m}.".startswith(f"{prefix}.")] for prefix in prefixes]
        if [] in found:
            raise not_built(prefixes[found.index([])])
        return list(dict.fromkeys(module for modules in found for module in modules))

    def _own_modules(self) -> list[str]:
        """Not its dependencies', nor any whose source is gone."""
        folders = [Path(f) for f in self.search_path if not Path(f, "Init.olean").exists()]
        if not self.has_lake:
            return [module for folder in folders for module in built_modules(folder)]
        packages = self.folder / ".lake" / "packages"
        modules = [
            module
            for folder in map(Path.resolve, folders)
            if folder.is_relative_to(self.folder) and not folder.is_relative_to(packages)
            for module in built_modules(folder)
            if self.source_of(module)
        ]
        if not modules:
            raise DapsError(f"the project in {self.folder} is not built. Run `lake build`")
        return modules

    def libraries(self) -> list[str]:
        """What to import to see the project: its top modules, or all if it has no such."""
        modules = [module for module in self.modules() if components(module)[-1] != "Main"]
        return [module for module in modules if len(components(module)) == 1] or modules or ["Std"]

    def setup_of(self, source: Path) -> dict[str, Any]:
        """The options and native libraries that Lake builds a file with."""
        if not self.has_lake:
            return {}
        setup = json.loads(_run(["lake", "setup-file", str(source), "--no-build"], self.folder))
        return {name: setup[name] for name in ("options", "dynlibs", "plugins")}

    def outline(self, module: str, home: Path) -> Outline:
        from daps.library.indexer import Indexer, Progress

        Indexer(home).refresh(self.search_path, [module], progress := Progress())
        return progress.outlines[module]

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
        """Runs the command of `DapsTools.<tool>` in a file with these imports, for its result."""
        toolchain = Toolchain(self.search_path, home)
        # The tools' folder hides the project's own DAPS, and so must have all that it may import.
        has_daps = any(Path(folder, "Daps.olean").exists() for folder in self.search_path)
        needs_daps = has_daps or any(edge.module == "Daps" for edge in imports)
        toolchain.compile_tools([f"DapsTools.{tool}", *["Daps"] * needs_daps])
        # Imports go in as data, so no text of the user's is ever spliced into Lean source.
        edges = [
            {"module": module, "isExported": is_public, "importAll": is_all, "isMeta": is_meta}
            for module, is_public, is_all, is_meta in (*imports, Import(f"DapsTools.{tool}"))
        ]
        defaults = {
            "name": "_stdin",
            "isModule": False,
            "options": {},
            "dynlibs": [],
            "plugins": [],
        }
        complete = defaults | dict(setup or {}) | {"imports": edges, "importArts": {}}
        with tempfile.TemporaryDirectory() as scratch:
            source, setup_file, task_file = (
                Path(scratch, n) for n in ("Task.lean", "setup", "task")
            )
            source.write_text(f"#daps_{tool.lower()}_task\n")
            setup_file.write_text(json.dumps(complete))
            task_file.write_text(json.dumps(task, ensure_ascii=False), encoding="utf-8")
            run = subprocess.run(
                [toolchain.lean, "--json", "--setup", setup_file, source],
                cwd=self.folder,
                env=toolchain.environment(self.search_path)
                | {"DAPS_TASK": str(task_file), "DAPS_HOME": str(home)}
                | {"LEAN_SRC_PATH": os.pathsep.join(self.source_path)},
                capture_output=True,
                encoding="utf-8",
            )
            result = Path(f"{task_file}.result")
            if result.exists():
                return json.loads(result.read_bytes())
        messages = [json.loads(line) for line in run.stdout.splitlines() if line.startswith("{")]
        errors = [message["data"] for message in messages if message["severity"] == "error"]
        raise DapsError(f"Lean says: {errors[0] if errors else run.stderr.strip()}")
