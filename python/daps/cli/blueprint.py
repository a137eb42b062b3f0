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
from daps.client import Client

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


def _show_problems(project: dict[str, Any]) -> None:
    for problem in project["problems"]:
        path = Path(project["root"], problem["file"])
        shown = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else path
        print(printable(f"{shown}:{problem['line']}: {problem['message']}"), file=sys.stderr)


def blueprint(arguments: Namespace) -> int:
    client = Client(arguments.project)
    report = client.blueprint(arguments.paths, output=arguments.output, draw=arguments.draw)
    if arguments.json:
        print(json.dumps(report, indent=2, ensure_ascii=False))
        return 0
    for project in report["projects"]:
        _show_problems(project)
    Console().print(_table(report))
    for path in filter(None, (arguments.output, arguments.draw)):
        print(f"Wrote {path}.")
    return 0
