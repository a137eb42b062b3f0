"""Compiled modules: where their files are, what they import, and what an importer sees."""

import hashlib
import os
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from daps.errors import DapsError

_PLAIN_COMPONENT = re.compile(r"[^\W\d][\w'!?]*")


class Import(NamedTuple):
    module: str
    is_public: bool = True
    is_all: bool = False
    is_meta: bool = False


class Outline(NamedTuple):
    """What is known of a module without loading its lemmas."""

    name: str
    key: str
    is_module: bool
    imports: tuple[Import, ...]

    @property
    def imported(self) -> list[str]:
        return [edge.module for edge in self.imports]


class Sight(NamedTuple):
    """How a file sees a module."""

    distance: int
    with_private: bool


def imports_version(outlines: Iterable[Outline]) -> str:
    """Changes with the content of any of these modules."""
    return hashlib.sha256(" ".join(sorted(o.key for o in outlines)).encode()).hexdigest()


def components(module: str) -> list[str]:
    if "«" not in module:
        return module.split(".")
    return [quoted or plain for quoted, plain in re.findall(r"«([^»]*)»|([^.]+)", module)]


def _joined(parts: Iterable[str]) -> str:
    return ".".join(part if _PLAIN_COMPONENT.fullmatch(part) else f"«{part}»" for part in parts)


def module_name(relative: Path) -> str:
    """The module of a file, given its path inside a library folder."""
    return _joined(relative.with_suffix("").parts)


def is_leans_own(folder: str) -> bool:
    """Whether a folder of a search path is a toolchain's library."""
    return Path(folder, "Init.olean").exists()


class SearchPath:
    """Finds modules as Lean does: in the first folder that has their top-level name."""

    def __init__(self, folders: Sequence[str]) -> None:
        self.folders = tuple(folders)
        self._roots: dict[str, str] = {}

    def olean(self, module: str) -> str:
        # Plain strings, since each newly opened file does this for all of Mathlib.
        parts = components(module)
        if parts[0] not in self._roots:
            for folder in self.folders:
                if Path(folder, parts[0]).is_dir() or Path(folder, f"{parts[0]}.olean").exists():
                    self._roots[parts[0]] = folder
                    break
            else:
                raise not_built(module)
        return f"{self._roots[parts[0]]}{os.sep}{os.sep.join(parts)}.olean"  # noqa: PTH118


def not_built(module: str) -> DapsError:
    message = f"module {module} is not built: Lean's search path has no .olean file for it"
    return DapsError(
        f"{message}. Run `lake build`; with Lake's artifact cache, set `restoreAllArtifacts`",
        "not_built",
    )


def built_modules(folder: str, is_top_only: bool = False) -> list[str]:
    """In the order of their paths. A `Path` for each of Mathlib's would take most of the time."""
    files = []
    for parent, _, names in islice(Path(folder).walk(), 1 if is_top_only else None):
        above = parent.relative_to(folder).parts
        files += [(*above, name) for name in names if name.endswith(".olean")]
    return [_joined((*above, name.removesuffix(".olean"))) for *above, name in sorted(files)]


def reachable(edges: Mapping[str, Iterable[str]], modules: Iterable[str]) -> set[str]:
    """`modules`, and all that their edges lead to, directly or not."""
    found, pending = set(), list(modules)
    while pending:
        if (module := pending.pop()) not in found:
            found.add(module)
            pending += edges.get(module, ())
    return found


def importers(imports: Mapping[str, Iterable[str]], modules: Iterable[str]) -> set[str]:
    """`modules`, and all that import one of them, directly or not."""
    users = defaultdict(list)
    for module, imported in imports.items():
        for name in imported:
            users[name].append(module)
    return reachable(users, modules)


def olean_parts(olean: str) -> list[str]:
    """A module's files, in the order that Lean reads them in."""
    if Path(f"{olean}.private").exists():
        return [olean, f"{olean}.server", f"{olean}.private"]
    return [olean]


def stamp_of(olean: str) -> object:
    """
    Changes when a module is rebuilt. An edit to a proof may touch only the private part. Lean
    writes a new file, so its number differs where times are coarse or `ctime` is not of changes.
    """

    def stamp(path: str) -> tuple[int, ...]:
        status = os.stat(path)  # noqa: PTH116
        # A number may have 128 bits, and the catalog holds 64.
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino % 2**64

    main = stamp(olean)
    try:
        return main + stamp(olean + ".private")
    except FileNotFoundError:
        return main


def visible_modules(
    imports: Sequence[Import], is_module: bool, outlines: Mapping[str, Outline]
) -> dict[str, Sight]:
    """What a file sees of `outlines`, by the rules of Lean's `importModulesCore`."""
    seen: dict[str, Sight] = {}
    queue = deque([(imports, 1, True)])
    while queue:
        edges, distance, open_inside = queue.popleft()
        for module, is_public, is_all, _ in edges:
            with_private = is_module and open_inside and is_all
            known = seen.get(module)
            if known is not None and (known.with_private or not with_private):
                continue
            if (is_public or open_inside or not is_module) and module in outlines:
                seen[module] = Sight(known.distance if known else distance, with_private)
                queue.append((outlines[module].imports, distance + 1, with_private))
    return seen
