"""Finds a project's blueprint by looking at a few paths, and walks no tree."""

import re
from pathlib import Path

_LAKEFILES = ("lakefile.toml", "lakefile.lean")
_FOLDERS = ("blueprint/src", "blueprint", "docs/blueprint/src", "src", ".")
_REQUIRES_ARCHITECT = re.compile(
    rb"^[ \t]*(?:require\b|name\b|git\b|\{).*lean-?architect", re.IGNORECASE | re.MULTILINE
)


def entries(folder: Path) -> list[Path]:
    """Where the LaTeX may start, the best place first."""
    return [*(folder / name / "web.tex" for name in _FOLDERS), folder / "blueprint/src/content.tex"]


def lakefiles(root: Path) -> list[Path]:
    return [root / name for name in _LAKEFILES]


def find_entry(folder: Path) -> Path | None:
    return next((path for path in entries(folder) if path.is_file()), None)


def architect_lakefile(root: Path) -> Path | None:
    """The lakefile, if it requires LeanArchitect. A manifest also lists what others require."""
    own = (path for path in lakefiles(root) if path.is_file() and _is_inside(path, root))
    return next((path for path in own if _REQUIRES_ARCHITECT.search(path.read_bytes())), None)


def _is_inside(path: Path, root: Path) -> bool:
    return path.resolve().is_relative_to(root.resolve())


def find_blueprint(root: Path) -> Path | None:
    """The file that shows this project to have a blueprint: its `web.tex`, or its lakefile."""
    return find_entry(root) or architect_lakefile(root)


def _is_lake_project(folder: Path) -> bool:
    return any(path.exists() for path in lakefiles(folder))


def project_root(folder: Path) -> Path:
    """The project that a folder is, or is a part of."""
    entry = find_entry(folder)
    if _is_lake_project(folder):
        return folder
    if entry and entry.relative_to(folder).parts[0] in ("blueprint", "docs"):
        return folder
    for parent in folder.parents:
        above = find_entry(parent)
        is_in_blueprint = above and folder.is_relative_to(parent / "blueprint")
        # A blueprint that merely lies somewhere under a project is a project of its own.
        if is_in_blueprint or (_is_lake_project(parent) and entry in (None, above)):
            return parent
    return folder


def projects_in(path: Path) -> list[Path]:
    """The projects side by side in a folder that is no project itself, or else just this one."""
    if path.suffix == ".tex" and path.is_file():
        return [path.parent]
    if not path.is_dir() or find_entry(path) or _is_lake_project(path):
        return [path]
    folders = (folder for folder in sorted(path.iterdir()) if not folder.name.startswith("."))
    return [folder for folder in folders if find_blueprint(folder)] or [path]
