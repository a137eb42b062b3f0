"""The export: JSON lines, each project's own record followed by those of its nodes."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from daps.blueprint.location import projects_in
from daps.blueprint.mining import mine
from daps.blueprint.nodes import Blueprint, Node, Problem, Status
from daps.errors import DapsError

_FORMAT = 1


def _records(blueprint: Blueprint) -> Iterator[dict[str, Any]]:
    yield {
        "record": "project",
        "format": _FORMAT,
        "project": blueprint.name,
        "macros": dict(blueprint.macros),
        "problems": [asdict(problem) for problem in blueprint.problems],
    }
    for node in blueprint.nodes:
        yield {"record": "node", "project": blueprint.name} | asdict(node)


def write_corpus(blueprints: Iterable[Blueprint], path: Path) -> None:
    """Refuses to replace a file."""
    records = (record for blueprint in blueprints for record in _records(blueprint))
    lines = [json.dumps(record, ensure_ascii=False) + "\n" for record in records]
    with path.open("x", encoding="utf-8", newline="") as file:
        file.writelines(lines)


def _node(record: dict[str, Any]) -> Node:
    fields: dict[str, Any] = {"status": Status(**record["status"])}
    for name, default in vars(Node("")).items():
        value = tuple(record[name]) if isinstance(record[name], list) else record[name]
        items = value if isinstance(value, tuple) else ()
        if type(fields.setdefault(name, value)) is not type(default) or {*map(type, items)} - {str}:
            raise TypeError(f"`{name}` has the wrong type")
    return Node(**fields)


def read_corpus(path: Path) -> list[Blueprint]:
    projects: list[tuple[Blueprint, list[Node]]] = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                if record["record"] == "node":
                    projects[-1][1].append(_node(record))
                    continue
                if record["format"] != _FORMAT:
                    raise ValueError(f"it has format {record['format']}, not {_FORMAT}")
                problems = tuple(Problem(**problem) for problem in record["problems"])
                name, macros = str(record["project"]), dict(record["macros"])
                projects.append((Blueprint(name, path.parent, (), problems, macros, (path,)), []))
            except (ValueError, LookupError, TypeError, RecursionError) as error:
                raise DapsError(
                    f"{path}:{number}: this is no record of `daps blueprint --output` ({error!r})"
                ) from error
    if not projects:
        raise DapsError(f"{path} is empty, and so no export of `daps blueprint --output`")
    for blueprint, nodes in projects:
        if missing := {used for node in nodes for used in node.uses} - {n.label for n in nodes}:
            raise DapsError(f"{path} is incomplete: {blueprint.name} lacks '{min(missing)}'")
    return [replace(blueprint, nodes=tuple(nodes)) for blueprint, nodes in projects]


def load(paths: Iterable[str | os.PathLike[str]]) -> list[Blueprint]:
    """Each path is a project, an export, or a folder of projects. One given twice counts once."""
    found: dict[Path, list[Blueprint]] = {}
    for path in (project for given in paths for project in projects_in(Path(given))):
        if path.is_file():
            found[path.resolve()] = read_corpus(path.absolute())
        else:
            blueprint = mine(path)
            found[blueprint.root] = [blueprint]
    return [blueprint for blueprints in found.values() for blueprint in blueprints]
