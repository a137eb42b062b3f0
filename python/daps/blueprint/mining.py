"""Mines one project."""

import os
from pathlib import Path

from daps.blueprint import location
from daps.blueprint.document import Document
from daps.blueprint.files import Files
from daps.blueprint.linking import link
from daps.blueprint.nodes import Blueprint
from daps.errors import DapsError


def mine(path: str | os.PathLike[str]) -> Blueprint:
    """The blueprint of a project, given its root or its blueprint folder. It runs nothing."""
    folder = Path(os.path.realpath(path))
    if not folder.is_dir():
        raise DapsError(f"{path} is not a folder. Give a project's root or its blueprint folder")
    files = Files(root := location.project_root(folder))
    files.watch(*location.entries(root), *location.lakefiles(root))
    if not (entry := location.find_entry(root)):
        raise DapsError(f"{path} has no blueprint")
    document = Document(files, entry.parent, lambda *_: None)
    if not (start := files.inside(entry)):
        raise DapsError(f"{entry} leads outside the project, so it is not read")
    document.read_file(start)
    document.finish()
    nodes = link(document.drafts, document.preamble.graph_kinds, files)
    problems = tuple(sorted(files.problems))
    return Blueprint(
        root.name, root, nodes, problems, document.preamble.macros, tuple(files.sources)
    )
