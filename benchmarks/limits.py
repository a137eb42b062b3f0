"""How near the indexed modules come to the protocol's limits: limits.py, after `daps index`."""

import argparse
import json
from pathlib import Path

import numpy as np
from daps import storage
from daps.jit import Array
from daps.library import lemmas, terms
from daps.library.packs import read_pack
from daps.library.shards import Shards

# A lemma's key in two places, its id, its flags, and the headers around all of them.
_BYTES_AROUND = 72
_ITEMS_A_LEMMA = 9
_WIDTHS = {"name": 1, "statement": 1, "docstring": 1, "uses": 8, "mentions": 8}


def _deepest(statements: Array, starts: Array) -> int:
    deepest = 0
    for row in range(len(starts) - 1):
        tree = terms.parse(statements[starts[row] : starts[row + 1]])
        steps = 1 - np.bincount(tree[:, terms.END])[:-1]
        deepest = max(deepest, int(steps.cumsum().max()))
    return deepest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Shards(storage.home()).folder)
    rows = []
    for path in parser.parse_args().folder.glob("*.shard"):
        parts = read_pack(path).parts
        sizes = {name: np.frombuffer(parts[f"{name}_count"], np.uint32) for name in _WIDTHS}
        count, statements = len(sizes["name"]), np.frombuffer(parts["statement"], np.uint8)
        request = sum(width * int(sizes[name].sum()) for name, width in _WIDTHS.items())
        depth = _deepest(statements, lemmas.starts_of(sizes["statement"]))
        largest = int(sizes["statement"].max(initial=0))
        rows.append((count, largest, depth, request + _BYTES_AROUND * count))
    counts, term_bytes, depths, requests = zip(*rows, strict=True)
    figures = {
        "modules": len(rows),
        "declarations": sum(counts),
        "term_bytes": max(term_bytes),
        "term_depth": max(depths),
        "declarations_in_a_module": max(counts),
        "request_bytes": max(requests),
        "request_items": _ITEMS_A_LEMMA * max(counts),
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
