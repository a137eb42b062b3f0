"""Finds this version's server, or starts it. There is one per version and home."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from daps.errors import DapsError
from daps.release import VERSION
from daps.storage import check_room, write_atomically, writing_cache
from daps.system import DETACHED

_START_SECONDS = 120
_MAX_LOG_BYTES = 4 << 20


class Address(NamedTuple):
    port: int
    secret: str
    pid: int


class ServerFiles:
    """A server holds `lock` for as long as it lives, so a stale connection file misleads nobody."""

    def __init__(self, home: Path, version: str = VERSION) -> None:
        self.home = home
        self.folder = home / "servers" / version
        self.connection = self.folder / "connection.json"
        self.log = self.folder / "server.log"

    def lock(self, name: str = "running") -> FileLock:
        path = self.folder / f"{name}.lock"
        with writing_cache(self.folder):
            # Windows heeds the mode only here.
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            # This fails on another user's folder, whose secret could not be trusted.
            self.folder.chmod(0o700)
            path.open("ab").close()
        return FileLock(path)

    def is_running(self) -> bool:
        try:
            # Probing takes the lock for a moment, which another probe must not take for a server.
            with self.lock("probing"), self.lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def has_running_neighbour(self) -> bool:
        """Whether another version's server runs in this home, or there is no telling."""
        with suppress(DapsError, OSError):
            folders = {lock.parent for lock in self.folder.parent.glob("*/running.lock")}
            return any(ServerFiles(self.home, f.name).is_running() for f in folders - {self.folder})
        return True

    def address(self) -> Address | None:
        try:
            return Address(**json.loads(self.connection.read_bytes()))
        except OSError, ValueError, TypeError:
            return None

    def publish(self, address: Address) -> None:
        with writing_cache(self.folder):
            write_atomically(self.connection, json.dumps(address._asdict()).encode())

    def ensure_running(self, arguments: tuple[str, ...] = ()) -> Address:
        """Starts a detached server unless one runs, and waits until it listens."""
        deadline = time.monotonic() + _START_SECONDS
        child = None
        with self.lock("starting"):
            while time.monotonic() < deadline:
                if child or self.is_running():
                    if address := self.address():
                        return address
                else:
                    child = self._spawn(arguments)
                # Its child may lose to that of a launcher that was killed.
                if child and child.poll() is not None and not self.is_running():
                    check_room(self.folder)
                    lines = self.log.read_text("utf-8", "replace").strip().splitlines()
                    raise DapsError(f"the server did not start: {''.join(lines[-1:])} ({self.log})")
                time.sleep(0.01)
        raise DapsError(f"the server did not start in {_START_SECONDS} s. See {self.log}")

    def _spawn(self, arguments: tuple[str, ...]) -> subprocess.Popen[bytes]:
        self.connection.unlink(missing_ok=True)
        is_long = self.log.exists() and self.log.stat().st_size > _MAX_LOG_BYTES
        # It inherits no descriptor: `lake build` would wait for a pipe that it held open.
        with writing_cache(self.folder):
            log = self.log.open("wb" if is_long else "ab")
        with log:
            return subprocess.Popen(
                [sys.executable, "-m", "daps", "serve", *arguments],
                cwd=self.folder,
                # With a heap for each thread, glibc would keep much of a first index's memory.
                env={"MALLOC_ARENA_MAX": "2"} | os.environ | {"DAPS_HOME": str(self.home)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **DETACHED,
            )
