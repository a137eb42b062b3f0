"""
`daps-worker`, for `LEAN_WORKER_PATH`: Lean's language server runs it for each open file.

It becomes Lean's own worker, with the plugin where that fits, and otherwise just as it is.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from daps import storage
from daps.editor.plugin import built_plugin
from daps.errors import DapsError
from daps.library.toolchain import Toolchain
from daps.system import DETACHED, PROGRAM_SUFFIX

PROGRAM = f"daps-worker{PROGRAM_SUFFIX}"


def _requires_daps() -> bool:
    """Such a project has its own version, beside which the plugin's could not load."""
    places = {"LEAN_PATH": "Daps.olean", "LEAN_SRC_PATH": "Daps.lean"}
    return any(
        Path(folder, file).exists()
        for name, file in places.items()
        for folder in filter(None, os.environ.get(name, "").split(os.pathsep))
    )


def _plugin_options(root: Path) -> list[str]:
    if _requires_daps():
        return []
    if plugin := built_plugin(Toolchain([str(root / "lib" / "lean")], storage.home())):
        return [f"--plugin={plugin}"]
    print("daps: building the plugin. Restart this file in a few minutes", file=sys.stderr)
    nothing = subprocess.DEVNULL
    # Without `-P`, Python would import the project's own files before any library.
    command = [sys.executable, "-P", "-m", "daps", "editor"]
    subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, **DETACHED)
    return []


def main() -> None:
    root = os.environ.get("LEAN_SYSROOT")
    root = root or subprocess.check_output(["lean", "--print-prefix"], encoding="utf-8").strip()
    options = []
    # Whatever is wrong with DAPS, as with another version of Lean, the editor must work.
    with suppress(DapsError, OSError):
        options = _plugin_options(Path(root))
    # The plugin starts the server as `daps`, which stands beside this program.
    beside = Path(sys.argv[0]).resolve().parent
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), str(beside)])
    command = [str(Path(root, "bin", f"lean{PROGRAM_SUFFIX}")), *options, *sys.argv[1:]]
    if sys.platform == "win32":
        # There `exec` ends this process, which the language server would take for a crash.
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
