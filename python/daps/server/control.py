"""What a client does to the server as a whole."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from daps.discovery import ServerFiles
from daps.errors import DapsError
from daps.library.modules import Import
from daps.progress import OnProgress
from daps.server.protocol import Connection, Fields
from daps.system import KILL

_STOP_SECONDS = 3


def status(files: ServerFiles, timeout: float) -> Fields | None:
    address = files.address()
    if not address or not files.is_running():
        return None
    with Connection(address, timeout) as connection:
        return connection.request("status")


def stop(files: ServerFiles, timeout: float) -> bool:
    if not files.is_running() or not (address := files.address()):
        return False
    try:
        with Connection(address, _STOP_SECONDS) as connection:
            connection.request("stop")
    except DapsError:
        # A server replaces a stale file as it takes the lock, so the process id is still its own.
        if files.is_running() and files.address() == address:
            with suppress(ProcessLookupError):
                os.kill(address.pid, KILL)
    deadline = time.monotonic() + timeout
    while files.is_running() and files.address() in (None, address):
        if time.monotonic() > deadline:
            raise DapsError(f"the server (process {address.pid}) did not stop")
        time.sleep(0.01)
    return True


def index(
    files: ServerFiles,
    timeout: float,
    search_path: Sequence[str],
    modules: Sequence[str],
    on_progress: OnProgress,
) -> Fields:
    """Waits until the server has these modules and their imports, and returns their counts."""
    imports = [Import(module) for module in modules]
    with Connection(files.ensure_running(), timeout) as connection:
        handle = connection.request("open", search_path=search_path, imports=imports)["context"]
        while True:
            reply = connection.request("status", context=handle, wait=True, patience=250)
            state: Fields = reply["imports"]
            if not state["progress"]:
                return state
            found = state["found_modules"]
            stage = state["progress"].partition(",")[0]
            on_progress(stage, max(0, found - state["missing_modules"]), found)
