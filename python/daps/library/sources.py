"""The source text of an imported declaration, read when the hammer asks for it."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from daps.library.modules import SearchPath, components

_LAKE_BUILD_FOLDER = (".lake", "build", "lib", "lean")


@lru_cache(256)
def _ranges(ilean: Path, modified: int) -> dict[str, list[int]]:
    # The references, which are most of the file, are not needed.
    text = ilean.read_text(encoding="utf-8")
    ranges: dict[str, list[int]] = json.JSONDecoder().raw_decode(text.partition('"decls":')[2])[0]
    return ranges


def find_source(module: str, folders: Sequence[str | Path]) -> Path | None:
    *parents, last = components(module)
    paths = (Path(folder, *parents, f"{last}.lean") for folder in folders)
    return next((path for path in paths if path.exists()), None)


def declaration_text(
    module: str, name: str, search_path: Sequence[str], source_path: Sequence[str]
) -> str:
    """The lines that declare `name`, or nothing where the source or the `.ilean` is missing."""
    # `lake build` tells Lean of no source folders, but most packages keep theirs at the root.
    roots = [
        folder.parents[3] if folder.parts[-4:] == _LAKE_BUILD_FOLDER else folder
        for folder in map(Path, search_path)
    ]
    if not (source := find_source(module, [*source_path, *roots])):
        return ""
    ilean = Path(SearchPath(search_path).olean(module)).with_suffix(".ilean")
    try:
        first, _, last, *_ = _ranges(ilean, ilean.stat().st_mtime_ns)[name]
        return "\n".join(source.read_text(encoding="utf-8").split("\n")[first : last + 1])
    except (OSError, ValueError, KeyError):
        return ""
