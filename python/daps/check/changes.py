"""Which modules count under `--changed-since`."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from pathlib import Path

from daps.check import git
from daps.check.targets import Module, Targets
from daps.library.modules import importers, reachable
from daps.project import Project

# With one of these, any module may have come to rest on something new.
_PROJECT_FILES = {"lakefile.lean", "lakefile.toml", "lake-manifest.json", "lean-toolchain"}


@dataclass(frozen=True)
class Changes:
    modules: Set[str]
    # Those that import one of them.
    downstream: Set[str] = frozenset()

    def touch(self, module: Module, sorries: Iterable[tuple[int, int]]) -> bool:
        """Downstream, a `sorry` that is not written out may come from a changed macro."""
        if module.name in self.modules or module.name not in self.downstream:
            return module.name in self.modules
        lines = module.source.read_text(encoding="utf-8").split("\n")
        written = ("".join(lines[line - 1 : line])[column:] for line, column in sorries)
        return not all(text.startswith(("sorry", "admit", "stop")) for text in written)


def changes_since(project: Project, targets: Targets, commit: str | None) -> Changes:
    """With no commit, everything."""
    imports = {module.name: module.imported for module in targets.modules}
    if commit is None:
        return Changes(imports.keys())
    paths = git.changed_paths(project.folder, commit)
    others = {Path(f).resolve() for f in project.source_path} - {project.folder, *targets.folders}
    for path in paths - {module.source for module in targets.modules}:
        is_setup = path.parent == project.folder and path.name in _PROJECT_FILES
        in_dependency = path.suffix == ".lean" and any(map(path.is_relative_to, others))
        # A submodule changes as one path.
        if is_setup or in_dependency or any(folder.is_relative_to(path) for folder in others):
            return Changes(imports.keys())
    edited = {module.name: module for module in targets.modules if module.source in paths}
    earlier = dict(imports)
    for name, module in edited.items():
        words = set(git.text_at(module.source, commit).split())
        earlier[name] = [imported for imported in module.imported if imported in words]
    tops = imports.keys() - {name for imported in imports.values() for name in imported}
    newly_imported = imports.keys() - reachable(earlier, tops)
    return Changes(edited.keys() | newly_imported, importers(imports, edited))
