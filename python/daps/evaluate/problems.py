"""Problem sets in the format of miniF2F's `formal.jsonl`."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from daps.errors import DapsError

_SPLITS = {"held-out": "test", "validation": "valid"}
# Mathlib wrote `∑ x in s` until 2025.
_OLD_BIG_OPERATOR = re.compile(r"([∑∏][^,∈]*?) in ")


class Problem(NamedTuple):
    name: str
    # A file without imports that states it.
    text: str


def read_problems(path: Path, split: str) -> list[Problem]:
    problems = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            statement = _OLD_BIG_OPERATOR.sub(r"\1 ∈ ", entry["formal_statement"])
            # One `open` a namespace, so that one which is not built spoils no other.
            opened = re.findall(r"^open ([\w. ]+)", entry.get("header", ""), re.MULTILINE)
            header = "".join(f"open {name}\n" for name in " ".join(opened).split())
            if split == "all" or entry.get("split") == _SPLITS.get(split, split):
                problems.append(Problem(entry["name"], f"{header}{statement.rstrip()} sorry\n"))
        except (ValueError, LookupError, TypeError) as error:
            raise DapsError(
                f"{path}, line {number}: no JSON object with `name` and `formal_statement` "
                f"({error!r})"
            ) from None
    return problems
