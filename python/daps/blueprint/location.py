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
    own = (path for path in lakefiles(root) if path.is_file() and is_inside(path, root))
    return next((path for path in own if _REQUIRES_ARCHITECT.search(path.read_bytes())), None)


def is_inside(path: Path, root: Path) -> bool:
    return path.resolve().is_relative_to(root.resolve())


def find_blueprint(root: Path) -> Path | None:
    """The file that shows this project to have a blueprint: its `web.tex`, or its lakefile."""
    return find_entry(root) or architect_lakefile(root)


def project_root(folder: Path) -> Path:
    """The project that a folder is, or is a part of."""
    for candidate in (folder, *folder.parents):
        is_lake_project = any(path.exists() for path in lakefiles(candidate))
        if is_lake_project or (candidate / "blueprint").is_dir():
            # A blueprint that merely lies somewhere under a project is a project of its own.
            entry = find_entry(folder)
            return candidate if entry in (None, find_entry(candidate)) else folder
    return folder
