"""Options of the commands that ask about a goal, some words or a project."""

from argparse import BooleanOptionalAction
from pathlib import Path

from daps.cli.arguments.common import (
    AddArgument,
    add_count,
    add_imports,
    add_informal,
    add_modules,
    goal,
)


def add_select(add: AddArgument) -> None:
    add(
        "statement",
        type=goal,
        metavar="GOAL",
        help="a Lean proposition, such as '∀ a b : Nat, a + b = b + a'; a theorem; a goal as Lean "
        "prints it; or FILE.lean:LINE[:COLUMN]",
    )
    add_imports(add, "what to import; repeatable (default: the project's libraries)")
    add_count(add, "--count -k", 1, 32, "how many premises")
    add("--hint", default="", metavar="WORDS", help="favour lemmas that these words describe")
    add("--definitions", action="store_true", help="rank definitions and instances too")
    add_informal(add)


def add_search(add: AddArgument) -> None:
    add("words", nargs="+", metavar="WORDS", help="English, LaTeX, notation, or part of a name")
    add_imports(add, "what to search; repeatable (default: the project's libraries)")
    add_count(add, "--count -k", 1, 10, "how many results")
    add("--premises", action="store_true", help="find what a proof of this statement will need")
    add(
        "--wait",
        action=BooleanOptionalAction,
        default=False,
        help="answer only once a new library is encoded, which can take minutes",
    )


def add_graph(add: AddArgument) -> None:
    add_modules(add, "take these modules")
    add("--output", "-o", type=Path, metavar="DIR", help="export the graph to this new folder")
    add(
        "--format",
        choices=["parquet", "jsonl", "leandojo"],
        default="parquet",
        help="of the export (default: parquet)",
    )
    add("--draw", nargs=2, metavar=("NAME", "SVG"), help="draw a declaration's neighbourhood")


def add_blueprint(add: AddArgument) -> None:
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a project's root or its blueprint folder, a folder of projects, or an export "
        "(default: the project)",
    )
    add("--output", "-o", type=Path, metavar="JSONL", help="export the corpus to this new file")
    add("--draw", type=Path, metavar="SVG", help="draw one project's graph")
    add(
        "--suggest",
        action="store_true",
        help="for one project: the nodes and lemmas that each open node will need, and where the "
        "Lean proofs and the blueprint disagree",
    )
    purpose = "suggest for this node alone, by label or Lean name; repeatable"
    add("--node", dest="nodes", action="append", default=[], metavar="LABEL", help=purpose)
    add_count(add, "--count -k", 1, 8, "with --suggest, nodes and lemmas for each node")
