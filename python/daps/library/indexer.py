"""Brings the shards of some modules, and of all that they import, up to date."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from daps.errors import DapsError
from daps.library.catalog import Entry, read_catalog, write_catalog
from daps.library.extractor import Extractor, Signatures
from daps.library.lemmas import DEFINITION
from daps.library.modules import (
    Import,
    Outline,
    SearchPath,
    importers,
    not_built,
    olean_parts,
    visible_modules,
)
from daps.library.packs import DamagedCache
from daps.library.shards import Shards
from daps.library.toolchain import Toolchain
from daps.storage import digest_files

_MAX_WORKERS = 8


@dataclass
class Progress:
    """What a refresh has found so far. Other threads may read it."""

    outlines: dict[str, Outline] = field(default_factory=dict)
    # Those of `outlines` that have no shard yet.
    missing: set[str] = field(default_factory=set)
    extracted_modules: int = 0
    extracted_lemmas: int = 0


def _stamp(olean: str) -> object:
    """Changes when a module is rebuilt. An edit to a proof may touch only the private part."""
    main = os.stat(olean)  # noqa: PTH116
    stamp = main.st_size, main.st_mtime_ns, main.st_ctime_ns
    try:
        private = os.stat(olean + ".private")  # noqa: PTH116
    except FileNotFoundError:
        return stamp
    return (*stamp, private.st_size, private.st_mtime_ns, private.st_ctime_ns)


class _Workers(ExitStack):
    """Extractors that start when there is work for them."""

    def __init__(self, toolchain: Toolchain) -> None:
        super().__init__()
        self._toolchain = toolchain
        self._threads = ThreadPoolExecutor(min(_MAX_WORKERS, os.cpu_count() or 1))
        self._own = threading.local()
        self.callback(self._threads.shutdown, cancel_futures=True)

    def extractor(self) -> Extractor:
        """The calling thread's extractor."""
        if not hasattr(self._own, "extractor"):
            self._own.extractor = Extractor(self._toolchain)
            self.callback(self._own.extractor.close)
        extractor: Extractor = self._own.extractor
        return extractor

    def map[Result](self, job: Callable[[str], Result], modules: Iterable[str]) -> Iterator[Result]:
        return self._threads.map(job, modules)


class Indexer:
    """Knows which shard each `.olean` file has. Refreshes may run in several threads."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.shards = Shards(home)
        self._catalog_path = self.shards.folder / "catalog"
        self.catalog = read_catalog(self._catalog_path)

    def healing[Result](self, refresh_and_load: Callable[[], Result]) -> Result:
        """If a shard turns out to be damaged, tries again with a fresh look at every shard."""
        try:
            return refresh_and_load()
        except DamagedCache:
            self.catalog = {}
            return refresh_and_load()

    def recall(self, folders: Sequence[str], roots: Iterable[str], progress: Progress) -> bool:
        """Like `refresh`, but it reads no module. Returns whether it found them all."""
        refresh = _Refresh(self, SearchPath(folders), Toolchain(folders, self.home), progress)
        return refresh.discover(roots, read=False)

    def refresh(
        self,
        folders: Sequence[str],
        roots: Iterable[str],
        progress: Progress,
        on_shard: Callable[[], None] = lambda: None,
        is_lenient: bool = False,
    ) -> None:
        """
        Fills `progress` with the outlines of `roots` and their imports, all with shards. A lenient
        refresh leaves out modules that cannot be read, and their importers.
        """
        toolchain = Toolchain(folders, self.home)
        refresh = _Refresh(self, SearchPath(folders), toolchain, progress)
        try:
            with refresh.workers:
                if not refresh.discover(roots, read=True, is_lenient=is_lenient):
                    refresh.drop_incomplete()
                refresh.extract(on_shard)
        finally:
            if refresh.hashed_files:
                write_catalog(self._catalog_path, dict(self.catalog))


class _Refresh:
    def __init__(
        self, indexer: Indexer, search_path: SearchPath, toolchain: Toolchain, progress: Progress
    ) -> None:
        self.indexer, self.search_path, self.toolchain = indexer, search_path, toolchain
        self.progress = progress
        self.workers = _Workers(toolchain)
        self.found: dict[str, Entry] = {}
        self.hashed_files = False
        self._fixed = tuple(f + os.sep for f in search_path.folders if Path(f) == toolchain.library)

    def _stamp(self, module: str, olean: str) -> object:
        try:
            return self.toolchain.identity if olean.startswith(self._fixed) else _stamp(olean)
        except FileNotFoundError:
            raise not_built(module) from None

    def _recall(self, module: str) -> Entry | None:
        """What is known of a module whose files have not changed."""
        olean = self.search_path.olean(module)
        stamp, known = self._stamp(module, olean), self.indexer.catalog.get(olean)
        return known if known and known.stamp == stamp and known.outline.name == module else None

    def _read(self, module: str) -> Entry:
        olean = self.search_path.olean(module)
        stamp, parts = self._stamp(module, olean), olean_parts(olean)
        try:
            self.toolchain.check(module, olean)
            key = digest_files(map(Path, parts))
        except FileNotFoundError:
            raise not_built(module) from None
        self.hashed_files = True
        with suppress(DamagedCache):
            self.indexer.catalog[olean] = known = Entry(
                stamp, *self.indexer.shards.outline(module, key)
            )
            return known
        self.progress.missing.add(module)
        return Entry(stamp, *self.workers.extractor().outline(module, key, parts))

    def discover(self, roots: Iterable[str], read: bool, is_lenient: bool = False) -> bool:
        """Walks the imports, for whether it found all. Without `read` it stops at changed ones."""

        def attempt(find: Callable[[str], Entry | None], module: str) -> Entry | None:
            with suppress(*[DapsError] * is_lenient):
                return find(module)
            return None

        frontier = list(dict.fromkeys(roots))
        visited = set(frontier)
        while frontier:
            level = {module: attempt(self._recall, module) for module in frontier}
            if read:
                changed = [module for module, known in level.items() if known is None]
                entries = self.workers.map(partial(attempt, self._read), changed)
                level.update(zip(changed, entries, strict=True))
            frontier = []
            for module, known in level.items():
                if known:
                    self.found[module] = known
                    self.progress.outlines[module] = known.outline
                    for edge in known.outline.imports:
                        if edge.module not in visited:
                            visited.add(edge.module)
                            frontier.append(edge.module)
        return len(self.found) == len(visited)

    def drop_incomplete(self) -> None:
        imports = {module: known.outline.imported for module, known in self.found.items()}
        absent = {name for names in imports.values() for name in names} - imports.keys()
        for module in importers(imports, absent) - absent:
            del self.found[module], self.progress.outlines[module]
        self.progress.missing &= self.found.keys()

    def extract(self, on_shard: Callable[[], None]) -> None:
        if not self.progress.missing:
            return
        signatures = Signatures(known.signatures for known in self.found.values())

        def extract_one(module: str) -> int:
            known, olean = self.found[module], self.search_path.olean(module)
            if self.indexer.shards.has(known.outline.key):
                self.indexer.catalog[olean] = known
                return 0
            own, ambiguous = signatures, signatures.is_ambiguous
            if ambiguous:
                below = visible_modules([Import(module)], False, self.progress.outlines)
                own = Signatures(self.found[name].signatures for name in below)
            columns = self.workers.extractor().describe(module, olean_parts(olean), own, ambiguous)
            if self._stamp(module, olean) != known.stamp:
                raise DapsError(f"module {module} is being rebuilt. Try again", "unreadable")
            self.indexer.shards.write(known.outline, known.signatures, columns)
            self.indexer.catalog[olean] = known
            return int(np.count_nonzero(columns["flags"] & DEFINITION == 0))

        # Nearest first: they are the most useful to an editor that cannot wait.
        modules = [module for module in self.found if module in self.progress.missing]
        for module, count in zip(modules, self.workers.map(extract_one, modules), strict=True):
            self.progress.missing.remove(module)
            self.progress.extracted_modules += 1
            self.progress.extracted_lemmas += count
            on_shard()
