"""The names that authors wrote out in each declaration, from a module's `.ilean` file."""

import json
from collections import defaultdict
from pathlib import Path


def written_names(olean: str) -> dict[str, set[str]]:
    """Empty for a module that was built without an `.ilean`."""
    written: dict[str, set[str]] = defaultdict(set)
    ilean = Path(olean).with_suffix(".ilean")
    if ilean.exists():
        for reference, places in json.loads(ilean.read_bytes())["references"].items():
            if constant := json.loads(reference).get("c"):
                for _, _, _, _, *parent in places["usages"]:
                    written["".join(parent)].add(constant["n"])
    return written
