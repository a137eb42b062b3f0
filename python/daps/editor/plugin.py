"""The hover and the code actions as a native Lean plugin, built with the project's toolchain."""

import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from daps.errors import DapsError
from daps.library.toolchain import Toolchain
from daps.system import LIBRARY_SUFFIX, PROGRAM_SUFFIX

_MODULE = "Daps.Editor.Hooks"


def built_plugin(toolchain: Toolchain) -> Path | None:
    return next((toolchain.tools / "plugin").glob(f"*{LIBRARY_SUFFIX}"), None)


def _leanc(toolchain: Toolchain, *arguments: str | Path) -> None:
    programs = toolchain.root / "bin"
    path = os.pathsep.join([str(programs), os.environ.get("PATH", "")])
    environment = toolchain.environment() | {"PATH": path}
    leanc = programs / f"leanc{PROGRAM_SUFFIX}"
    run = subprocess.run([leanc, *arguments], env=environment, capture_output=True)
    if run.returncode:
        said = run.stderr.decode(errors="replace")
        raise DapsError(f"{leanc} cannot build the plugin:\n{said}", "toolchain")


def build_plugin(toolchain: Toolchain) -> Path:
    folder = toolchain.tools / "plugin"
    if "=" in str(folder):
        raise DapsError(f"Lean cannot load a plugin from {folder}. Set a DAPS_HOME with no `=`")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"), tempfile.TemporaryDirectory(dir=folder) as scratch:
        if plugin := built_plugin(toolchain):
            return plugin
        modules = toolchain.compile_tools([_MODULE])
        sources = {m: toolchain.tools.joinpath(*m.split(".")).with_suffix(".c") for m in modules}
        objects = [Path(scratch, f"{module}.o") for module in modules]

        def compile_one(source: Path, target: Path) -> None:
            # Unoptimised code builds five times as fast, and still outruns the interpreter.
            _leanc(toolchain, "-c", "-O0", "-DLEAN_EXPORTING", source, "-o", target)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(compile_one, sources.values(), objects))
        # Lean takes the name of a plugin's initialiser from that of its file.
        code = sources[_MODULE].read_text(encoding="utf-8")
        name = re.findall(rf"\binitialize_(\w*{_MODULE.replace('.', '_')})\(", code)[0]
        draft = Path(scratch, name + LIBRARY_SUFFIX)
        # With `-shared`, leanc adds each system's flags for linking to the running Lean.
        _leanc(toolchain, "-shared", *objects, "-o", draft)
        return draft.replace(folder / draft.name)
