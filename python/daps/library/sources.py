"""The source text of an imported declaration, read when it is asked for."""

import json
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from daps.library.modules import SearchPath, components

_LAKE_BUILD_FOLDER = (".lake", "build", "lib", "lean")


@lru_cache(256)
def _ranges(ilean: Path, modified: int) -> dict[str, list[int]]:
    # The references, which are most of the file, are not needed.
    text = ilean.read_text(encoding="utf-8")
    ranges: dict[str, list[int]] = json.JSONDecoder().raw_decode(text.partition('"decls":')[2])[0]
    return ranges


def find_source(module: str, folders: Sequence[str | Path]) -> Path | None:
    # Plain strings, since `daps index` does this for all of Mathlib.
    relative = f"{os.sep.join(components(module))}.lean"  # noqa: PTH118
    paths = (f"{folder}{os.sep}{relative}" for folder in folders)
    return next(map(Path, filter(os.path.exists, paths)), None)


class Declared(NamedTuple):
    """The lines of a declaration. `line` is that of its name, from 1, or 0 where it is unknown."""

    text: str = ""
    line: int = 0
    # The text from the end of its name on.
    after_name: str = ""


def find_declaration(
    module: str, name: str, search_path: Sequence[str], source_path: Sequence[str]
) -> Declared | None:
    """None where the module has no source."""
    # `lake build` tells Lean of no source folders, but most packages keep theirs at the root.
    roots = [
        folder.parents[3] if folder.parts[-4:] == _LAKE_BUILD_FOLDER else folder
        for folder in map(Path, search_path)
    ]
    if not (source := find_source(module, [*source_path, *roots])):
        return None
    ilean = Path(SearchPath(search_path).olean(module)).with_suffix(".ilean")
    try:
        first, _, last, _, line, start, _, stop = _ranges(ilean, ilean.stat().st_mtime_ns)[name]
        lines = source.read_text(encoding="utf-8").split("\n")
        # Its columns count UTF-16. An attribute's lemma has the attribute's place.
        units = "\n".join(lines[line : last + 1]).encode("utf-16-le")
        written = units[2 * start : 2 * stop].decode("utf-16-le").removeprefix("_root_.")
        after_name = units[2 * stop :].decode("utf-16-le") * name.endswith(written)
        return Declared("\n".join(lines[first : last + 1]), line + 1, after_name)
    except OSError, ValueError, KeyError:
        return Declared()
