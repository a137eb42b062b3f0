"""What differs between Linux, macOS and Windows."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

# `DETACHED` has `Popen`'s options for a process that outlives its parent, group and terminal.
DETACHED: dict[str, Any]
if sys.platform == "win32":
    PROGRAM_SUFFIX, LIBRARY_SUFFIX = ".exe", ".dll"
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    PROGRAM_SUFFIX, LIBRARY_SUFFIX = "", ".dylib" if sys.platform == "darwin" else ".so"
    DETACHED = {"start_new_session": True}


def as_typed(command: Sequence[str]) -> str:
    """A command, for the user to paste into a shell."""
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)
