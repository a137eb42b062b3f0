"""Open files' imports as they are on this machine's disk, each known by a handle."""

import logging
import secrets
import threading
import time
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from daps.blueprint.live import LiveBlueprint
from daps.errors import DapsError
from daps.library.indexer import Indexer, Progress
from daps.library.unimported import importable_modules
from daps.library.view import Header

_log = logging.getLogger(__name__)
_MAX_HANDLES = 128


@dataclass
class Workspace:
    """A search path. One refresh at a time may read its modules, beside those of other projects."""

    folders: tuple[str, ...]
    reading: threading.Lock = field(default_factory=threading.Lock)
    # Of the refresh that is reading, or last was.
    progress: Progress = field(default_factory=Progress)


@dataclass
class Imports:
    """The imports of one Lean process, as they were on disk when it first asked."""

    workspace: Workspace
    header: Header
    progress: Progress = field(default_factory=Progress)
    opened: float = field(default_factory=time.monotonic)
    used: float = field(default_factory=time.monotonic)
    # Whether it also sees every built module that the file could import.
    is_wide: bool = False
    # Whether the file's own compiled module is indexed too.
    is_built: bool = False
    # Of the folder that Lean runs in, which may have none.
    blueprint: LiveBlueprint | None = None

    def index(self, indexer: Indexer, on_shard: Callable[[], None] = lambda: None) -> None:
        """Fills `progress` with the outlines of all these modules, which then have shards."""
        workspace, roots = self.workspace, [edge.module for edge in self.header.imports]
        roots += [self.header.module] * self.is_built
        if self.is_wide:
            roots += importable_modules(workspace.folders)
        # A file whose imports are all indexed does not queue behind another's first index.
        elif workspace.reading.locked() and indexer.recall(workspace.folders, roots, self.progress):
            return
        with workspace.reading:
            progress = self.progress = workspace.progress = Progress()
            started = time.monotonic()
            indexer.refresh(workspace.folders, roots, progress, on_shard, self.is_wide)
        if progress.extracted_modules:
            seconds = time.monotonic() - started
            _log.info("indexed %d modules in %.1f s", progress.extracted_modules, seconds)

    def indexing_progress(self) -> str | None:
        progress = self.workspace.progress
        total, missing = len(progress.outlines), len(progress.missing)
        return f"indexing, {max(0, total - missing)} of {total} modules done" if missing else None


class Handles[Opened: Imports](ABC):
    """The most recently used. A workspace or a blueprint lives as long as one of them has it."""

    def __init__(self, kind: type[Opened]) -> None:
        self._kind = kind
        self._opened: OrderedDict[str, Opened] = OrderedDict()
        self.workspaces: WeakValueDictionary[tuple[str, ...], Workspace] = WeakValueDictionary()
        self._wide_workspaces = self.workspaces.copy()
        self._blueprints: WeakValueDictionary[str, LiveBlueprint] = WeakValueDictionary()

    @abstractmethod
    def _start(self, opened: Opened, narrow: Opened | None) -> None:
        """Starts bringing it up to date. A wide one is beside `narrow`."""

    def _keep(self, opened: Opened, handle: str = "") -> str:
        self._opened[handle := handle or secrets.token_hex(8)] = opened
        if len(self._opened) > _MAX_HANDLES:
            self._opened.popitem(last=False)
        return handle

    def open(
        self, folders: tuple[str, ...], header: Header, is_built: bool = False, root: str = ""
    ) -> str:
        workspace = self.workspaces.setdefault(folders, Workspace(folders))
        blueprint = self._blueprints.setdefault(root, LiveBlueprint(Path(root))) if root else None
        opened = self._kind(workspace, header, is_built=is_built, blueprint=blueprint)
        self._start(opened, None)
        return self._keep(opened)

    def widened(self, handle: str) -> Opened:
        """The wide one beside this one. Its index is started by the first call."""
        narrow = self.get(handle)
        if f"{handle}+" not in self._opened:
            # With a lock of its own, so that no file queues behind modules that nobody imports.
            folders = narrow.workspace.folders
            workspace = self._wide_workspaces.setdefault(folders, Workspace(folders))
            self._start(wide := self._kind(workspace, narrow.header, is_wide=True), narrow)
            self._keep(wide, f"{handle}+")
        return self.get(f"{handle}+")

    def get(self, handle: str) -> Opened:
        if handle not in self._opened:
            raise unknown_context()
        self._opened.move_to_end(handle)
        self._opened[handle].used = time.monotonic()
        return self._opened[handle]


def unknown_context() -> DapsError:
    return DapsError("open the imports again", "unknown_context")
