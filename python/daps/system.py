"""What differs between Linux, macOS and Windows."""

import shlex
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

IS_WINDOWS = sys.platform == "win32"
# `DETACHED` has `Popen`'s options for a process that outlives its parent, group and terminal.
DETACHED: dict[str, Any]
if sys.platform == "win32":
    PROGRAM_SUFFIX, LIBRARY_SUFFIX = ".exe", ".dll"
    KILL = signal.SIGTERM
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    PROGRAM_SUFFIX, LIBRARY_SUFFIX = "", ".dylib" if sys.platform == "darwin" else ".so"
    KILL = signal.SIGKILL
    DETACHED = {"start_new_session": True}


def as_typed(command: Sequence[str]) -> str:
    """A command, for the user to paste into a shell."""
    return subprocess.list2cmdline(command) if IS_WINDOWS else shlex.join(command)


def how_to_set(variable: str, value: str) -> tuple[str, str]:
    """What to do with which line, for an environment variable to last."""
    if IS_WINDOWS:
        return "Run this once", f'setx {variable} "{value}"'
    return "Put this line in your shell's profile", f"export {variable}={shlex.quote(value)}"
