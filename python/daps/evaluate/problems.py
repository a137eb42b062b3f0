"""Problem sets: JSON lines as in miniF2F's `formal.jsonl`, or a CSV as in IMO-ProofBench."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

from daps.asking.goals import Problem
from daps.asking.heads import LEAD, NAMED
from daps.errors import DapsError

_COLUMN = "Lean Statement"
_SPLITS = {"held-out": "test", "validation": "valid"}
# Mathlib wrote `∑ x in s` until 2025.
_OLD_BIG_OPERATOR = re.compile(r"([∑∏][^,∈∑∏]*?) in ")
_IMPORT = re.compile(r"^import .*\n", re.MULTILINE)
_THEOREM = re.compile(f"^{LEAD}{NAMED}", re.MULTILINE)


def _from_lines(path: Path, split: str) -> Iterator[Problem]:
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            statement = _OLD_BIG_OPERATOR.sub(r"\1 ∈ ", entry["formal_statement"])
            statement = statement.rstrip().removesuffix("sorry").rstrip()
            # One `open` a namespace, so that one which is not built spoils no other.
            opened = re.findall(r"^open ([\w. ]+)", entry.get("header", ""), re.MULTILINE)
            header = "".join(f"open {name}\n" for name in " ".join(opened).split())
            header += entry.get("informal_prefix") or ""
            if not isinstance(entry["name"], str):
                raise TypeError("the name is no string")
            if split == "all" or entry.get("split") == _SPLITS.get(split, split):
                yield Problem(entry["name"], f"{header}{statement} sorry\n")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise DapsError(
                f"{path}, line {number}: no JSON object with `name` and `formal_statement` "
                f"({error!r})"
            ) from None


def _from_table(path: Path) -> Iterator[Problem]:
    """It has no splits."""
    table = csv.reader(io.StringIO(path.read_text(encoding="utf-8-sig")))
    # Spreadsheets save an empty row as its commas.
    rows = (row for row in table if "".join(row).strip())
    headings = ([cell.strip().title() for cell in row] for row in rows)
    if (column := next((row.index(_COLUMN) for row in headings if _COLUMN in row), None)) is None:
        raise DapsError(f"{path} has no column `{_COLUMN}`. Commas must separate its columns")
    for number, row in enumerate(rows, 1):
        text = _IMPORT.sub("", row[column] if column < len(row) else "").strip()
        if not (names := _THEOREM.findall(text)):
            raise DapsError(f"{path}, row {number}: no theorem in the column `{_COLUMN}`")
        yield Problem(names[-1], f"{text}\n")


def read_problems(path: Path, split: str) -> list[Problem]:
    try:
        return list(
            _from_table(path) if path.suffix.lower() == ".csv" else _from_lines(path, split)
        )
    except (UnicodeError, csv.Error) as error:
        raise DapsError(f"cannot read {path}: {error}") from None
