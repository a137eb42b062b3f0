"""Options that several commands have."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from daps.asking.goals import Position
from daps.prove.approach import STRATEGIES, Approach

AddArgument = Callable[..., Any]
DEVICES = ["auto", "cpu", "cuda"]


def at_least(lowest: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {lowest}")
        return int(text)

    return count


def add_count(add: AddArgument, flag: str, lowest: int, default: int, purpose: str) -> None:
    purpose = f"{purpose} (default: {default})"
    add(*flag.split(), type=at_least(lowest), default=default, metavar="N", help=purpose)


def model_name(name: str) -> str:
    """The server runs in another folder."""
    return name if name.startswith("hf:") else str(Path(name).absolute())


def add_modules(add: AddArgument, purpose: str) -> None:
    add("modules", nargs="*", metavar="PREFIX", help=f"{purpose} (default: the project's own)")


def add_imports(add: AddArgument, purpose: str) -> None:
    add(
        "--import",
        "-i",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help=purpose,
    )


def goal(text: str) -> str | Position:
    if place := re.fullmatch(r"(.+\.lean):(\d+)(?::(\d+))?", text):
        return Position(
            Path(place[1]).absolute(), int(place[2]), int(place[3]) if place[3] else None
        )
    return text


def add_budget(add: AddArgument, seconds: str) -> None:
    add("--seconds", type=at_least(1), metavar="N", help=seconds)
    add_count(add, "--calls", 0, Approach.calls, "calls to the model in one attempt")


def add_approach(add: AddArgument, purpose: str, seconds: str) -> None:
    add("--strategy", choices=STRATEGIES, help=purpose)
    add_budget(add, seconds)
    add_count(add, "--tokens", 0, Approach.tokens, "tokens in one attempt, prompts and replies")


def add_cluster(add: AddArgument) -> None:
    purpose = "spread the files over the Ray cluster with this head; needs the `cluster` extra"
    add("--cluster", metavar="HOST:PORT", help=purpose)


def add_informal(add: AddArgument) -> None:
    purpose = "the goal is in words, and the model states it; that is not known to be faithful"
    add("--informal", action="store_true", help=purpose)


def add_leandojo(add: AddArgument) -> None:
    purpose = "use a LeanDojo Benchmark in place of the project; name a split, such as …/random"
    add("--leandojo", metavar="DIR", help=purpose)
