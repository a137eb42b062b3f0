"""The commands."""

import argparse
from collections.abc import Callable

from daps.cli.arguments.asking import add_blueprint, add_graph, add_search, add_select
from daps.cli.arguments.common import AddArgument
from daps.cli.arguments.proving import add_check, add_eval, add_prove
from daps.cli.arguments.serving import add_index, add_serve, add_team
from daps.cli.arguments.training import add_train
from daps.release import VERSION

# Each command's purpose, its options, and whether it works in a project.
_COMMANDS: dict[str, tuple[str, Callable[[AddArgument], None] | None, bool]] = {
    "serve": ("run the server; the tactic does this for you", add_serve, False),
    "status": ("show the server's state; exit with 1 if it is not running", None, False),
    "stop": ("stop the server", None, False),
    "team": ("use a team's server through an SSH tunnel", add_team, False),
    "doctor": ("check the installation, and say how to mend it", None, True),
    "index": ("index a project now, ahead of its first query", add_index, True),
    "select": ("rank premises for a statement, or at a position of a file", add_select, True),
    "search": ("find theorems and definitions from words", add_search, True),
    "check": (
        "build, and report what rests on `sorry` or on other axioms; exit with 1 on findings",
        add_check,
        True,
    ),
    "prove": (
        "prove goals with search and your model; exit with 1 if one stays open",
        add_prove,
        True,
    ),
    "editor": ("set up hovers and code actions for projects that do not require DAPS", None, True),
    "mcp": ("serve the project to an agent over the Model Context Protocol", None, True),
    "graph": ("count, export or draw the typed dependency graph", add_graph, True),
    "blueprint": ("count, export, draw or complete Lean blueprints", add_blueprint, True),
    "eval": ("measure DAPS beside Lean's own selectors", add_eval, True),
    "train": ("train a model, or go on after a kill; needs the `train` extra", add_train, True),
}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="daps",
        description="Dependency-aware premise selection for Lean 4.",
        epilog="DAPS_HOME names the folder for the index, connection files and logs.",
    )
    top.add_argument("--version", action="version", version=f"daps {VERSION}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (purpose, add_options, in_project) in _COMMANDS.items():
        description = f"{purpose[0].upper()}{purpose[1:]}."
        add = commands.add_parser(name, help=purpose, description=description).add_argument
        if name != "mcp":
            add("--json", action="store_true", help="print JSON")
        if in_project:
            where = "a built Lean project (default: here)"
            add("--project", "-p", default=".", metavar="DIR", help=where)
        if add_options:
            add_options(add)
    return top
