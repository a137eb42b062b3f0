"""Mines one project."""

import os
from pathlib import Path

from daps.blueprint import location
from daps.blueprint.architect import Architect
from daps.blueprint.document import Document
from daps.blueprint.files import Files
from daps.blueprint.linking import link
from daps.blueprint.nodes import Blueprint
from daps.errors import DapsError


def mine(path: str | os.PathLike[str]) -> Blueprint:
    """The blueprint of a project, given its root or a folder in it. It runs nothing."""
    folder = Path(os.path.realpath(path))
    if not folder.is_dir():
        raise DapsError(f"{path} is not a folder. Give a project's root or its blueprint folder")
    files = Files(root := location.project_root(folder))
    files.watch(*location.entries(root), *location.lakefiles(root))
    entry, architect = location.find_entry(root), Architect(files)
    document = Document(files, entry.parent if entry else root, architect.place)
    if entry:
        if not (start := files.inside(entry)):
            raise DapsError(f"{entry} leads outside the project, so it is not read")
        document.read_file(start)
        document.finish()
    uses_architect = location.architect_lakefile(root)
    if uses_architect or not entry:
        architect.place_rest(document)
    nodes = link(document.drafts, document.preamble.graph_kinds, files)
    if not (entry or uses_architect or nodes or files.problems):
        raise DapsError(
            f"{path} has no blueprint: no blueprint/src/web.tex, and no @[blueprint] in a Lean file"
        )
    problems = tuple(sorted(files.problems))
    return Blueprint(
        root.name, root, nodes, problems, document.preamble.macros, tuple(files.sources)
    )
