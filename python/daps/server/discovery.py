"""Finds this version's server, or starts it. There is one per version and home."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from daps.errors import DapsError
from daps.release import VERSION
from daps.storage import write_atomically

_START_SECONDS = 120
_MAX_LOG_BYTES = 4 << 20


class Address(NamedTuple):
    port: int
    secret: str
    pid: int


class ServerFiles:
    """A server holds `lock` for as long as it lives, so a stale connection file misleads nobody."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.folder = home / "servers" / VERSION
        self.connection = self.folder / "connection.json"
        self.log = self.folder / "server.log"

    def lock(self, name: str = "running") -> FileLock:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            # This fails on another user's folder, whose secret could not be trusted.
            self.folder.chmod(0o700)
        except OSError as error:
            message = f"cannot use the folder {self.folder} ({error.strerror})"
            raise DapsError(f"{message}. Set DAPS_HOME to a folder of your own") from error
        return FileLock(self.folder / f"{name}.lock")

    def is_running(self) -> bool:
        try:
            # Probing takes the lock for a moment, which another probe must not take for a server.
            with self.lock("probing"), self.lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def address(self) -> Address | None:
        try:
            return Address(**json.loads(self.connection.read_bytes()))
        except OSError, ValueError, TypeError:
            return None

    def publish(self, address: Address) -> None:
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
                if child and child.poll() is not None:
                    lines = self.log.read_text(errors="replace").strip().splitlines()
                    raise DapsError(f"the server did not start: {''.join(lines[-1:])} ({self.log})")
                time.sleep(0.01)
        raise DapsError(f"the server did not start in {_START_SECONDS} s. See {self.log}")

    def _spawn(self, arguments: tuple[str, ...]) -> subprocess.Popen[bytes]:
        self.connection.unlink(missing_ok=True)
        is_long = self.log.exists() and self.log.stat().st_size > _MAX_LOG_BYTES
        # It inherits no descriptor: `lake build` would wait for a pipe that it held open.
        with self.log.open("wb" if is_long else "ab") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "daps", "serve", *arguments],
                cwd=self.folder,
                # With a heap for each thread, glibc would keep much of a first index's memory.
                env={"MALLOC_ARENA_MAX": "2"} | os.environ | {"DAPS_HOME": str(self.home)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
