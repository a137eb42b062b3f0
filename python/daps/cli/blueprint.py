"""`daps blueprint`."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from daps.blueprint.nodes import printable
from daps.cli.progress import progress_bar
from daps.client import Client
from daps.errors import DapsError

_COLUMNS = {
    "nodes": "Nodes",
    "edges": "Edges",
    "reduced_edges": "Reduced",
    "formal": "Formal",
    "informal": "Informal",
}


def _table(report: dict[str, Any]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Project", overflow="fold")
    for title in _COLUMNS.values():
        table.add_column(title, justify="right", no_wrap=True)
    rows = sorted(report["projects"], key=lambda project: -project["nodes"])
    if len(rows) > 1:
        rows.append({"name": f"All {len(rows)} projects", **report["totals"]})
    for row in rows:
        table.add_row(Text(printable(row["name"])), *(f"{row[key]:,}" for key in _COLUMNS))
    return table


def _at(project: dict[str, Any], entry: dict[str, Any], text: str) -> str:
    path = Path(project["root"], entry["file"])
    shown = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else path
    return printable(f"{shown}:{entry['line']}: {text}")


def _show_suggestions(report: dict[str, Any]) -> None:
    (project,) = report["projects"]
    for entry in report["suggestions"]:
        print(_at(project, entry, entry["label"]))
        for kind, key in (("nodes", "label"), ("lemmas", "name")):
            if scored := ", ".join(f"{one[key]} {one['score']:.0%}" for one in entry[kind]):
                print(printable(f"    {kind}: {scored}"))
    for entry in report["disagreements"]:
        print(_at(project, entry, f"{entry['label']}: {entry['message']}"))
    print(f"Nodes: {len(report['suggestions'])}. Disagreements: {len(report['disagreements'])}.")
    for lack in report["lacks"]:
        print(f"daps: {lack}.", file=sys.stderr)


def _report(arguments: Namespace) -> dict[str, Any]:
    if not (arguments.suggest or arguments.nodes):
        client = Client(arguments.project)
        return client.blueprint(arguments.paths, output=arguments.output, draw=arguments.draw)
    if len(arguments.paths) > 1 or arguments.output or arguments.draw:
        raise DapsError("--suggest takes one project, and neither --output nor --draw")
    with progress_bar() as on_progress:
        client = Client(*arguments.paths or [arguments.project], on_progress=on_progress)
        return client.suggest(arguments.nodes, count=arguments.count)


def blueprint(arguments: Namespace) -> int:
    report = _report(arguments)
    if arguments.json:
        print(json.dumps(report, indent=2, ensure_ascii=False))
        return 0
    for project in report["projects"]:
        for problem in project["problems"]:
            print(_at(project, problem, problem["message"]), file=sys.stderr)
    if "suggestions" in report:
        _show_suggestions(report)
    else:
        Console().print(_table(report))
    for path in filter(None, (arguments.output, arguments.draw)):
        print(f"Wrote {path}.")
    return 0
