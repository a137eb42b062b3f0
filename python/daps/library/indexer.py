"""Brings the shards of some modules, and of all that they import, up to date."""

import errno
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import xxhash

from daps.errors import DapsError
from daps.library.catalog import Entry, read_catalog, write_catalog
from daps.library.extractor import Signatures
from daps.library.lemmas import DEFINITION
from daps.library.modules import (
    Import,
    Outline,
    SearchPath,
    importers,
    not_built,
    olean_parts,
    stamp_of,
    visible_modules,
)
from daps.library.packs import DamagedCache
from daps.library.shards import Shards
from daps.library.toolchain import Toolchain
from daps.library.upkeep import Upkeep
from daps.library.workers import Workers
from daps.storage import digest_files

# Seconds before each further try, when a build has rewritten a module in mid-read.
_PAUSES = (0.1, 0.5)


@dataclass
class Progress:
    """What a refresh has found so far. Other threads may read it."""

    outlines: dict[str, Outline] = field(default_factory=dict)
    # Those of `outlines` that have no shard yet.
    missing: set[str] = field(default_factory=set)
    extracted_modules: int = 0
    extracted_lemmas: int = 0


class Indexer:
    """Knows which shard each `.olean` file has. Refreshes may run in several threads."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.shards = Shards(home)
        self._catalog_path = self.shards.folder / "catalog"
        self.catalog = read_catalog(self._catalog_path)
        self.upkeep = Upkeep(home, self.shards, self.catalog, self._save_catalog)

    def _save_catalog(self) -> None:
        # With a full or read-only disk, the next start hashes the files again.
        with suppress(OSError):
            write_catalog(self._catalog_path, dict(self.catalog))

    def healing[Result](self, refresh_and_load: Callable[[], Result]) -> Result:
        """If a shard turns out to be damaged, tries again with a fresh look at every shard."""
        try:
            return refresh_and_load()
        except DamagedCache:
            self.catalog |= {o: e._replace(stamp=None) for o, e in dict(self.catalog).items()}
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
        roots = list(roots)
        for pause in (*_PAUSES, None):
            refresh = _Refresh(self, SearchPath(folders), toolchain, progress)
            try:
                with closing(refresh.workers):
                    if not refresh.discover(roots, read=True, is_lenient=is_lenient):
                        refresh.drop_incomplete()
                    refresh.extract(on_shard)
                break
            except DapsError as error:
                if error.code != "unreadable" or pause is None:
                    raise
            finally:
                if refresh.hashed:
                    self._save_catalog()
            progress.outlines, progress.missing = {}, set()
            time.sleep(pause)
        self.upkeep.note_use(outline.key for outline in progress.outlines.values())


def _being_rebuilt(module: str) -> DapsError:
    message = f"module {module} is being rebuilt. Try again when `lake build` has finished"
    return DapsError(message, "unreadable")


class _Refresh:
    def __init__(
        self, indexer: Indexer, search_path: SearchPath, toolchain: Toolchain, progress: Progress
    ) -> None:
        self.indexer, self.search_path, self.toolchain = indexer, search_path, toolchain
        self.progress = progress
        self.workers = Workers(toolchain)
        self.found: dict[str, Entry] = {}
        self.hashed: set[str] = set()
        self._fixed = tuple(f + os.sep for f in search_path.folders if Path(f) == toolchain.library)

    def _stamp(self, module: str, olean: str) -> object:
        try:
            return self.toolchain.identity if olean.startswith(self._fixed) else stamp_of(olean)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
                raise not_built(module) from None
            raise DapsError(f"cannot read {olean} ({error.strerror})") from None

    def _recall(self, module: str) -> Entry | None:
        """What is known of a module whose files have not changed."""
        olean = self.search_path.olean(module)
        stamp, known = self._stamp(module, olean), self.indexer.catalog.get(olean)
        return known if known and known.stamp == stamp and known.outline.name == module else None

    @contextmanager
    def _reading(self, module: str, olean: str, stamp: object) -> Iterator[None]:
        """What was read, or went wrong, counts only if the files have stayed the same."""
        try:
            yield
        except FileNotFoundError:
            raise _being_rebuilt(module) from None
        finally:
            if not Path(olean).exists() or self._stamp(module, olean) != stamp:
                raise _being_rebuilt(module)

    def _read(self, module: str) -> Entry:
        olean = self.search_path.olean(module)
        stamp, parts = self._stamp(module, olean), olean_parts(olean)
        # A stamp in the toolchain's library does not look at the file.
        if not Path(olean).exists():
            raise not_built(module)
        with self._reading(module, olean, stamp):
            self.toolchain.check(module, olean)
            key = digest_files(map(Path, parts))
            try:
                outline, signatures = self.indexer.shards.outline(module, key)
            except DamagedCache:
                self.progress.missing.add(module)
                outline, signatures = self.workers.extractor().outline(module, key, parts)
        # Lean writes the part with the proofs last.
        if outline.is_module and len(parts) == 1:
            raise _being_rebuilt(module)
        self.hashed.add(module)
        return Entry(stamp, outline, signatures)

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

    @cached_property
    def _signatures(self) -> Signatures:
        return Signatures(known.signatures for known in self.found.values())

    def _signatures_below(self, module: str) -> Signatures:
        below = visible_modules([Import(module)], False, self.progress.outlines)
        return Signatures(self.found[name].signatures for name in below)

    def _adopt_shard(self, module: str) -> bool:
        """
        Whether the module has a shard that fits. An import may hide or show an argument and leave
        the module's own files as they were. The module then gets another key.
        """
        known = self.found[module]
        try:
            ids, made_with = self.indexer.shards.basis(known.outline.key)
        except DamagedCache:
            return False
        is_ambiguous = self._signatures.is_ambiguous_on(ids)
        digest = (self._signatures_below(module) if is_ambiguous else self._signatures).digest(ids)
        if digest == made_with:
            self.indexer.catalog[self.search_path.olean(module)] = known
            return True
        key = xxhash.xxh3_128_hexdigest(f"{known.outline.key}{digest}".encode())
        self.progress.outlines[module] = outline = known.outline._replace(key=key)
        self.found[module] = known._replace(outline=outline)
        return self._adopt_shard(module)

    def extract(self, on_shard: Callable[[], None]) -> None:
        for module in (self.hashed & self.found.keys()) - self.progress.missing:
            if not self._adopt_shard(module):
                self.progress.missing.add(module)

        def extract_one(module: str) -> int:
            # Another indexer may have got there first.
            if self._adopt_shard(module):
                return 0
            known, olean = self.found[module], self.search_path.olean(module)
            ambiguous = self._signatures.is_ambiguous
            own = self._signatures_below(module) if ambiguous else self._signatures
            with self._reading(module, olean, known.stamp):
                extractor = self.workers.extractor()
                columns, basis = extractor.describe(module, olean_parts(olean), own, ambiguous)
            self.indexer.shards.write(known.outline, known.signatures, columns, basis)
            self.indexer.catalog[olean] = known
            return int(np.count_nonzero(columns["flags"] & DEFINITION == 0))

        # Nearest first: they are the most useful to an editor that cannot wait.
        modules = [module for module in self.found if module in self.progress.missing]
        for module, count in zip(modules, self.workers.map(extract_one, modules), strict=True):
            self.progress.missing.remove(module)
            self.progress.extracted_modules += 1
            self.progress.extracted_lemmas += count
            on_shard()
