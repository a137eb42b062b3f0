"""The commands and their options."""

import argparse
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from daps.asking.goals import Position
from daps.check.rules import Rules
from daps.evaluate.contest import Contest
from daps.model.recipe import Recipe
from daps.prove.approach import STRATEGIES, Approach
from daps.prove.lessons import Lessons
from daps.release import VERSION

_AddArgument = Callable[..., Any]
_DEVICES = ["auto", "cpu", "cuda"]


def _at_least(lowest: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {lowest}")
        return int(text)

    return count


def _count(add: _AddArgument, flag: str, lowest: int, default: int, purpose: str) -> None:
    purpose = f"{purpose} (default: {default})"
    add(*flag.split(), type=_at_least(lowest), default=default, metavar="N", help=purpose)


def _model(name: str) -> str:
    """The server runs in another folder."""
    return name if name.startswith("hf:") else str(Path(name).absolute())


def _modules(add: _AddArgument, purpose: str) -> None:
    add("modules", nargs="*", metavar="PREFIX", help=f"{purpose} (default: the project's own)")


def _imports(add: _AddArgument, purpose: str) -> None:
    add(
        "--import",
        "-i",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help=purpose,
    )


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _goal(text: str) -> str | Position:
    if place := re.fullmatch(r"(.+\.lean):(\d+)(?::(\d+))?", text):
        return Position(
            Path(place[1]).absolute(), int(place[2]), int(place[3]) if place[3] else None
        )
    return text


def _target(text: str) -> str | Position | Path:
    return Path(text).absolute() if text.endswith((".lean", ".jsonl", ".csv")) else _goal(text)


def _prover(name: str) -> str:
    return str(Path(name).absolute()) if Path(name).is_dir() else name.removeprefix("hf:")


def _budget(add: _AddArgument, seconds: str) -> None:
    add("--seconds", type=_at_least(1), metavar="N", help=seconds)
    _count(add, "--calls", 0, Approach.calls, "calls to the model in one attempt")


def _approach(add: _AddArgument, purpose: str, seconds: str) -> None:
    add("--strategy", choices=STRATEGIES, help=purpose)
    _budget(add, seconds)
    _count(add, "--tokens", 0, Approach.tokens, "tokens in one attempt, prompts and replies")


def _informal(add: _AddArgument) -> None:
    purpose = "the goal is in words, and the model states it; that is not known to be faithful"
    add("--informal", action="store_true", help=purpose)


def _leandojo(add: _AddArgument) -> None:
    purpose = "use a LeanDojo Benchmark in place of the project; name a split, such as …/random"
    add("--leandojo", metavar="DIR", help=purpose)


def _serve(add: _AddArgument) -> None:
    add("--detach", action="store_true", help="start it in the background, unless it runs already")
    add(
        "--idle",
        type=_at_least(1),
        default=os.environ.get("DAPS_IDLE") or "1800",
        metavar="SECONDS",
        help="exit when unused for this long (default: DAPS_IDLE, or 1800)",
    )
    add(
        "--model",
        type=_model,
        default=os.environ.get("DAPS_MODEL") or None,
        help="a trained folder, or hf:OWNER/NAME (default: DAPS_MODEL, or the packaged one)",
    )
    add(
        "--device",
        choices=_DEVICES,
        default=os.environ.get("DAPS_DEVICE") or "auto",
        help="for the encoder and the vectors (default: DAPS_DEVICE, or a GPU if there is one)",
    )
    add(
        "--http",
        type=_port,
        metavar="PORT",
        help="also answer LeanHammer's HTTP API on this loopback port, with no login, and never "
        "exit when idle; 0 picks a free port",
    )
    add("--project", "-p", metavar="DIR", help="with --http, a built Lean project (default: here)")
    _imports(add, "with --http, offer these and their imports; repeatable (default: the project)")


def _index(add: _AddArgument) -> None:
    purpose = "index these and their imports (default: all of the project)"
    add("modules", nargs="*", metavar="MODULE", help=purpose)


def _select(add: _AddArgument) -> None:
    add(
        "statement",
        type=_goal,
        metavar="GOAL",
        help="a Lean proposition, such as '∀ a b : Nat, a + b = b + a'; a theorem; a goal as Lean "
        "prints it; or FILE.lean:LINE[:COLUMN]",
    )
    _imports(add, "what to import; repeatable (default: the project's libraries)")
    _count(add, "--count -k", 1, 32, "how many premises")
    add("--hint", default="", metavar="WORDS", help="favour lemmas that these words describe")
    add("--definitions", action="store_true", help="rank definitions and instances too")
    _informal(add)


def _prove(add: _AddArgument) -> None:
    add(
        "goals",
        nargs="+",
        type=_target,
        metavar="GOAL",
        help="FILE.lean, for all its `sorry`s; FILE.lean:LINE[:COLUMN]; a statement; or a problem "
        "set, as miniF2F's .jsonl or IMO-ProofBench's .csv",
    )
    _imports(add, "what statements and problems see; repeatable (default: the project's libraries)")
    _approach(
        add,
        "(default: auto, which goes from the cheap to the dear)",
        f"the limit of one attempt (default: {Approach.seconds})",
    )
    add("--draft", metavar="TEXT", help="an informal proof for the model to follow")
    add("--no-premises", dest="premises", action="store_false", help="show the model no lemmas")
    add("--no-context", dest="context", action="store_false", help="do not show it the file")
    _count(add, "--samples", 1, 1, "independent attempts on each goal, for pass@k")
    add("--record", type=Path, metavar="JSONL", help="keep each attempt here, and go on from it")
    add("--split", default="all", metavar="NAME", help="of a problem set, such as test")
    _informal(add)


def _search(add: _AddArgument) -> None:
    add("words", nargs="+", metavar="WORDS", help="English, LaTeX, notation, or part of a name")
    _imports(add, "what to search; repeatable (default: the project's libraries)")
    _count(add, "--count -k", 1, 10, "how many results")
    add("--premises", action="store_true", help="find what a proof of this statement will need")
    add(
        "--no-wait",
        dest="wait",
        action="store_false",
        help="answer while a new library's docstrings are still being encoded",
    )


def _check(add: _AddArgument) -> None:
    purpose = "libraries, programs or modules to build and check (default: Lake's default targets)"
    add("targets", nargs="*", metavar="TARGET", help=purpose)
    for flag, purpose in (
        (
            "--allow",
            "allow this axiom beside the standard three; repeatable, and * matches any text",
        ),
        ("--forbid", "forbid this axiom, such as Classical.choice; likewise"),
    ):
        add(flag, action="append", default=[], metavar="AXIOM", help=purpose)
    add("--baseline", metavar="FILE", help="fail only on findings that are not in this file")
    add("--write-baseline", metavar="FILE", help="record all findings there as known")
    add("--changed-since", metavar="REF", help="report only what changes since this git ref affect")
    _count(add, "--count -k", 0, Rules.count, "premises for each `sorry`; 0 needs no index")
    add("--prove", action="store_true", help="run the hammer on each `sorry`")
    add("--fix", action="store_true", help="prove, write the proofs, and pin `+suggestions` calls")
    add("--diff", action="store_true", help="print what --fix would change, and write nothing")
    _approach(
        add,
        "prove with this strategy of `daps_prove`, in place of the hammer",
        f"the limit on each goal (default: {Rules.seconds}; with --strategy, {Approach.seconds})",
    )
    add(
        "--github",
        action="store_true",
        default=os.environ.get("GITHUB_ACTIONS") == "true",
        help="print GitHub annotations too (default: within GitHub Actions)",
    )
    add("--sarif", type=Path, metavar="FILE", help="also write the findings there as SARIF")


def _graph(add: _AddArgument) -> None:
    _modules(add, "take these modules")
    add("--output", "-o", type=Path, metavar="DIR", help="export the graph to this new folder")
    add(
        "--format",
        choices=["parquet", "jsonl", "leandojo"],
        default="parquet",
        help="of the export (default: parquet)",
    )
    add("--draw", nargs=2, metavar=("NAME", "SVG"), help="draw a declaration's neighbourhood")


def _blueprint(add: _AddArgument) -> None:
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
    _count(add, "--count -k", 1, 8, "with --suggest, nodes and lemmas for each node")


def _eval(add: _AddArgument) -> None:
    _modules(add, "take goals from these modules")
    add(
        "--split",
        choices=["held-out", "validation", "train", "all"],
        default="held-out",
        help="which modules give goals (default: held-out)",
    )
    add(
        "--task",
        choices=["lemmas", "steps", "dependencies"],
        default="lemmas",
        help="what to find: a proof's lemmas (the default), those of the next tactic in the middle "
        "of a proof, or all direct dependencies as in the DAPS paper",
    )
    _count(add, "--sample", 0, 0, "use only this many modules, always the same; 0 for all")
    _count(add, "--mepo-goals", 0, 100, "how many goals the slow MePo gets")
    add(
        "--offline",
        action="store_true",
        help="rank from the index without replaying sources: quick, and DAPS alone",
    )
    add("--scratch", action="store_true", help="offline, with each goal alone in a new file")
    add("--model", type=_model, help="offline, with this model")
    _leandojo(add)
    add("--prove", action="store_true", help="measure how many goals each prover closes")
    add(
        "--provers",
        type=lambda text: tuple(text.split(",")),
        default=Contest.provers,
        metavar="A,B",
        help=f"with --prove (default: {','.join(Contest.provers)}; there is also recall)",
    )
    _count(add, "--goals", 0, Contest.goals, "with --prove, this many theorems; 0 for all")
    _count(add, "--per-module", 0, Contest.per_module, "at most this many of a module; 0 for all")
    _approach(
        add,
        "measure this strategy of `daps_prove`, with premises and the file each on and off",
        f"the limit on each goal (default: {Contest.seconds}; with --strategy, {Approach.seconds})",
    )
    _count(add, "--threads", 0, 0, "for each of DAPS's provers; 0 for one a core")
    _count(add, "--samples", 1, 1, "with --strategy, attempts on each goal, for pass@k")
    _count(add, "--newest", 0, 0, "with --strategy, take so many of the newest theorems")
    purpose = "prove these, in the format of miniF2F (.jsonl) or IMO-ProofBench (.csv)"
    add("--problems", type=Path, metavar="FILE", help=purpose)
    add("--record", type=Path, metavar="JSONL", help="keep each outcome here, and go on from it")
    add("--plot", type=Path, metavar="SVG", help="draw goals proved against time")


def _train(add: _AddArgument) -> None:
    _modules(add, "train on these modules and their imports")
    add("--output", "-o", type=Path, required=True, metavar="DIR", help="the new model's folder")
    add(
        "--adapt",
        action="store_true",
        help="tune the current model on this project; keep it only if held-out recall rises",
    )
    add("--from", dest="start", type=_model, metavar="MODEL", help="start from this model")
    _count(add, "--goals", 1, Recipe.goals, "statements for the ranker, at 0.3 MB of disk each")
    _count(add, "--step-modules", 0, Recipe.step_modules, "modules to replay for mid-proof goals")
    purpose = f"passes over the data (default: {Recipe.epochs}; with --prover, {Lessons.epochs})"
    add("--epochs", type=_at_least(1), metavar="N", help=purpose)
    add(
        "--encoder",
        metavar="NAME",
        help="`structure`, `none`, or a Hugging Face encoder's name or folder "
        "(default: keep that of --from, or else `structure`)",
    )
    _count(add, "--encoder-epochs", 1, Recipe.encoder_epochs, "the encoder's passes")
    add(
        "--no-neighbourhood",
        dest="neighbourhood",
        action="store_false",
        help="leave out the neighbourhood encoder",
    )
    add("--loss", choices=["group", "pairwise"], default="group", help="the encoders' objective")
    add(
        "--blueprints",
        nargs="+",
        default=[],
        metavar="PATH",
        help="also train the search and the blueprint's suggestions, and adapt them to these",
    )
    add("--words-only", action="store_true", help="with --blueprints, keep the model's other parts")
    _count(add, "--seed", 0, Recipe.seed, "for the sample and the weights")
    add("--device", choices=_DEVICES, default="auto", help="(default: a GPU if there is one)")
    _leandojo(add)
    purpose = "tune this Hugging Face language model to think before each tactic, as in Lean-STaR"
    add("--prover", type=_prover, metavar="MODEL", help=purpose)
    _count(
        add, "--theorems", 1, Lessons.theorems, "with --prover, to explain, and to try in a round"
    )
    _count(add, "--measured", 0, Lessons.measured, "validation theorems to measure it on")
    _count(add, "--rounds", 0, Lessons.rounds, "rounds of expert iteration")
    add("--rate", type=float, help=f"its learning rate (default: {Lessons.rate})")
    _budget(add, f"the limit of one of its attempts (default: {Lessons.seconds})")


# Each command's purpose, its options, and whether it works in a project.
_COMMANDS: dict[str, tuple[str, Callable[[_AddArgument], None] | None, bool]] = {
    "serve": ("run the server; the tactic does this for you", _serve, False),
    "status": ("show the server's state; exit with 1 if it is not running", None, False),
    "stop": ("stop the server", None, False),
    "doctor": ("check the installation, and say how to mend it", None, True),
    "index": ("index a project now, ahead of its first query", _index, True),
    "select": ("rank premises for a statement, or at a position of a file", _select, True),
    "search": ("find theorems and definitions from words", _search, True),
    "check": (
        "build, and report what rests on `sorry` or on other axioms; exit with 1 on findings",
        _check,
        True,
    ),
    "prove": (
        "prove goals with search and your model; exit with 1 if one stays open",
        _prove,
        True,
    ),
    "editor": ("set up hovers and code actions for projects that do not require DAPS", None, True),
    "mcp": ("serve the project to an agent over the Model Context Protocol", None, True),
    "graph": ("count, export or draw the typed dependency graph", _graph, True),
    "blueprint": ("count, export, draw or complete Lean blueprints", _blueprint, True),
    "eval": ("measure DAPS beside Lean's own selectors", _eval, True),
    "train": ("train a model, or go on after a kill; needs the `train` extra", _train, True),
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
