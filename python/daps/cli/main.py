"""The command line. It imports little, since Lean runs it to start the server."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from daps.errors import DapsError
from daps.release import VERSION


def _at_least(lowest: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {lowest}")
        return int(text)

    return count


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="daps",
        description="Dependency-aware premise selection for Lean 4.",
        epilog="DAPS_HOME names the folder for the index, connection files and logs.",
    )
    parser.add_argument("--version", action="version", version=f"daps {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *, in_project: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."
        )
        sub.add_argument("--json", action="store_true", help="print JSON")
        if in_project:
            sub.add_argument(
                "--project",
                "-p",
                default=".",
                metavar="DIR",
                help="a built Lean project (default: here)",
            )
        return sub

    positive, natural = _at_least(1), _at_least(0)
    add = command(
        "serve", "run the server; the tactic does this for you", in_project=False
    ).add_argument
    add("--detach", action="store_true", help="start it in the background, unless it runs already")
    add(
        "--idle",
        type=positive,
        default=os.environ.get("DAPS_IDLE") or "1800",
        metavar="SECONDS",
        help="exit when unused for this long (default: DAPS_IDLE, or 1800)",
    )
    add(
        "--model",
        type=Path,
        default=os.environ.get("DAPS_MODEL") or None,
        metavar="FILE",
        help="a model from `daps train` (default: DAPS_MODEL, or the packaged one)",
    )

    command("status", "show the server's state; exit with 1 if it is not running", in_project=False)
    command("stop", "stop the server", in_project=False)
    command("doctor", "check the installation, and say how to mend it")

    add = command("index", "index a project now, ahead of its first query").add_argument
    add(
        "modules",
        nargs="*",
        metavar="MODULE",
        help="index these and their imports (default: all of the project)",
    )

    add = command("select", "rank premises for a statement").add_argument
    add("statement", help="a Lean proposition, such as '∀ a b : Nat, a + b = b + a'")
    add(
        "--import",
        "-i",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="what to import; repeatable (default: the project's libraries)",
    )
    add(
        "--count",
        "-k",
        type=positive,
        default=32,
        metavar="N",
        help="how many premises (default: 32)",
    )
    add("--hint", default="", metavar="WORDS", help="favour these words in names and docstrings")

    add = command("eval", "measure DAPS beside Lean's own selectors").add_argument
    add(
        "modules",
        nargs="*",
        metavar="PREFIX",
        help="take goals from these modules (default: the project's own)",
    )
    add(
        "--split",
        choices=["held-out", "validation", "train", "all"],
        default="held-out",
        help="which modules give goals (default: held-out)",
    )
    add(
        "--sample", type=natural, default=0, metavar="N", help="use only N modules, always the same"
    )
    add(
        "--mepo-goals",
        type=natural,
        default=100,
        metavar="N",
        help="how many goals the slow MePo gets (default: 100)",
    )
    add(
        "--offline",
        action="store_true",
        help="rank from the index without replaying sources: quick, and DAPS alone",
    )
    add("--scratch", action="store_true", help="offline, with each goal alone in a new file")
    add("--model", type=Path, metavar="FILE", help="offline, with this model")

    add = command("train", "train a ranking model; needs the `train` extra").add_argument
    add(
        "modules",
        nargs="*",
        metavar="PREFIX",
        help="train on these modules and their imports (default: the project's own)",
    )
    add("--output", "-o", type=Path, required=True, metavar="FILE", help="the model to write")
    add(
        "--goals",
        type=positive,
        default=20_000,
        metavar="N",
        help="at most this many goals, at 0.2 MB of memory each (default: 20000)",
    )
    add(
        "--epochs", type=positive, default=8, metavar="N", help="passes over the goals (default: 8)"
    )
    add("--seed", type=natural, default=0, help="for the sample and the weights (default: 0)")
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    try:
        if arguments.command == "serve":
            from daps.cli.serve import serve

            sys.exit(serve(arguments))
        from daps.cli.commands import run

        sys.exit(run(arguments))
    except (DapsError, OSError) as error:
        print(f"daps: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
