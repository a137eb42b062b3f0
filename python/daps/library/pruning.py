"""Keeps the cache within its limit. It knows its files by their names, and leaves all others."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from daps.discovery import ServerFiles
from daps.errors import DapsError
from daps.library.packs import USE_SECONDS
from daps.storage import remove

_DEFAULT_GIGABYTES = "4"
_UNUSED_SECONDS = 30 * 24 * 3600
# What is younger may be in use, since a use is not noted each time.
_IN_USE_SECONDS = 2 * USE_SECONDS
_FOLDER = re.compile(r"[0-9a-f]{16}|[0-9a-f]{24}")
_PACK = re.compile(
    r"[0-9a-f]{32}(\.shard)?|catalog|[0-9a-f]{16}(-gpu)?\.(snapshot|vectors|lexicon)"
)
_DRAFT = re.compile(r"(tmp|\..*\.daps-)\w{8}\.part")


class _Item(NamedTuple):
    used: float
    size: int
    path: str


def size_limit() -> float:
    """In bytes."""
    given = os.environ.get("DAPS_CACHE_GB") or _DEFAULT_GIGABYTES
    if not re.fullmatch(r"\d*\.?\d+", given):
        raise DapsError(f"DAPS_CACHE_GB is `{given}`. Give a number of gigabytes, such as 2.5")
    return float(given) * 1e9


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry for entry in entries if not (entry.is_symlink() or entry.is_junction())]
    return []


def _own_folders(parent: str | Path) -> list[Path]:
    return [Path(e) for e in _entries(parent) if _FOLDER.fullmatch(e.name) and e.is_dir()]


def _packs(folder: Path) -> Iterator[_Item]:
    for entry in _entries(folder):
        if (_PACK.fullmatch(entry.name) or _DRAFT.fullmatch(entry.name)) and entry.is_file():
            with suppress(OSError):
                yield _Item(entry.stat().st_mtime, entry.stat().st_size, entry.path)


def size_of(folder: str | Path) -> int:
    total = 0
    for entry in _entries(folder):
        # A writer may rename its draft meanwhile.
        with suppress(FileNotFoundError):
            total += size_of(entry.path) if entry.is_dir() else entry.stat().st_size
    return total


def _tools(home: Path) -> Iterator[_Item]:
    """What was compiled for one toolchain and one release goes as a whole."""
    for folder in _own_folders(home / "tools"):
        if (folder / "Daps").is_dir():
            with suppress(OSError):
                yield _Item(folder.stat().st_mtime, size_of(folder), str(folder))


def prune(home: Path, limit: float, own_index: Path) -> None:
    """Drops drafts of killed writers, what is long unused, and then the least recently used."""
    tops = [*_own_folders(home / "index"), *_own_folders(home / "steps")]
    folders = [folder for top in tops for folder in (*_own_folders(top), top)]
    packs = {folder: list(_packs(folder)) for folder in folders}
    tools = list(_tools(home))
    total = sum(item.size for items in (tools, *packs.values()) for item in items)
    # There is no telling what another release's server needs.
    if ServerFiles(home).has_running_neighbour():
        tools, packs = [], {f: items for f, items in packs.items() if f.is_relative_to(own_index)}
    items = [item for some in (tools, *packs.values()) for item in some]
    now = time.time()
    for used, size, path in sorted(items, key=lambda item: (not item.path.endswith(".part"), item)):
        is_unwanted = total > limit or path.endswith(".part") or used < now - _UNUSED_SECONDS
        if is_unwanted and used < now - _IN_USE_SECONDS:
            remove(Path(path))
            total -= size
    for folder, found in packs.items():
        if all(item.used < now - _IN_USE_SECONDS for item in found) and folder != own_index:
            # This fails unless it is empty.
            with suppress(OSError):
                folder.rmdir()
