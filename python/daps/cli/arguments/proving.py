"""Options of the commands that go through many goals."""

import os
from pathlib import Path

from daps.asking.goals import Position
from daps.check.rules import Rules
from daps.cli.arguments.common import (
    AddArgument,
    add_approach,
    add_cluster,
    add_count,
    add_imports,
    add_informal,
    add_leandojo,
    add_modules,
    goal,
    model_name,
)
from daps.evaluate.contest import Contest
from daps.prove.approach import Approach


def _target(text: str) -> str | Position | Path:
    return Path(text).absolute() if text.endswith((".lean", ".jsonl", ".csv")) else goal(text)


def add_prove(add: AddArgument) -> None:
    add(
        "goals",
        nargs="+",
        type=_target,
        metavar="GOAL",
        help="FILE.lean, for all its `sorry`s; FILE.lean:LINE[:COLUMN]; a statement; or a problem "
        "set, as miniF2F's .jsonl or IMO-ProofBench's .csv",
    )
    add_imports(
        add, "what statements and problems see; repeatable (default: the project's libraries)"
    )
    add_approach(
        add,
        "(default: auto, which goes from the cheap to the dear)",
        f"the limit of one attempt (default: {Approach.seconds})",
    )
    add("--draft", metavar="TEXT", help="an informal proof for the model to follow")
    add("--no-premises", dest="premises", action="store_false", help="show the model no lemmas")
    add("--no-context", dest="context", action="store_false", help="do not show it the file")
    add_count(add, "--samples", 1, 1, "independent attempts on each goal, for pass@k")
    add("--record", type=Path, metavar="JSONL", help="keep each attempt here, and go on from it")
    add("--split", default="all", metavar="NAME", help="of a problem set, such as test")
    add_informal(add)
    add_cluster(add)


def add_check(add: AddArgument) -> None:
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
    add_count(add, "--count -k", 0, Rules.count, "premises for each `sorry`; 0 needs no index")
    add("--prove", action="store_true", help="run the hammer on each `sorry`")
    add("--fix", action="store_true", help="prove, write the proofs, and pin `+suggestions` calls")
    add("--diff", action="store_true", help="print what --fix would change, and write nothing")
    add_approach(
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
    add_cluster(add)


def add_eval(add: AddArgument) -> None:
    add_modules(add, "take goals from these modules")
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
    add_count(add, "--sample", 0, 0, "use only this many modules, always the same; 0 for all")
    add_count(add, "--mepo-goals", 0, 100, "how many goals the slow MePo gets")
    add(
        "--offline",
        action="store_true",
        help="rank from the index without replaying sources: quick, and DAPS alone",
    )
    add("--scratch", action="store_true", help="offline, with each goal alone in a new file")
    add("--model", type=model_name, help="offline, with this model")
    add_leandojo(add)
    add("--prove", action="store_true", help="measure how many goals each prover closes")
    add(
        "--provers",
        type=lambda text: tuple(text.split(",")),
        default=Contest.provers,
        metavar="A,B",
        help=f"with --prove (default: {','.join(Contest.provers)}; there is also recall)",
    )
    add_count(add, "--goals", 0, Contest.goals, "with --prove, this many theorems; 0 for all")
    add_count(
        add, "--per-module", 0, Contest.per_module, "at most this many of a module; 0 for all"
    )
    add_approach(
        add,
        "measure this strategy of `daps_prove`, with premises and the file each on and off",
        f"the limit on each goal (default: {Contest.seconds}; with --strategy, {Approach.seconds})",
    )
    add_count(add, "--threads", 0, 0, "for each of DAPS's provers; 0 for one a core")
    add_count(add, "--samples", 1, 1, "with --strategy, attempts on each goal, for pass@k")
    add_count(add, "--newest", 0, 0, "with --strategy, take so many of the newest theorems")
    purpose = "prove these, in the format of miniF2F (.jsonl) or IMO-ProofBench (.csv)"
    add("--problems", type=Path, metavar="FILE", help=purpose)
    add("--record", type=Path, metavar="JSONL", help="keep each outcome here, and go on from it")
    add("--plot", type=Path, metavar="SVG", help="draw goals proved against time")
    add_cluster(add)
