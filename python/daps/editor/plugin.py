"""The hover and the code actions as a native Lean plugin, built with the project's toolchain."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from daps.errors import DapsError
from daps.library.toolchain import Toolchain

_MODULE = "Daps.Editor.Hooks"


def built_plugin(toolchain: Toolchain) -> Path | None:
    return next((toolchain.tools / "plugin").glob("*.so"), None)


def _leanc(toolchain: Toolchain, *arguments: str | Path) -> None:
    programs = toolchain.root / "bin"
    path = os.pathsep.join([str(programs), os.environ.get("PATH", "")])
    environment = toolchain.environment() | {"PATH": path}
    command = [programs / "leanc", *arguments]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    if run.returncode:
        raise DapsError(f"{programs / 'leanc'} cannot build the plugin:\n{run.stderr}", "toolchain")


def build_plugin(toolchain: Toolchain) -> Path:
    folder = toolchain.tools / "plugin"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if plugin := built_plugin(toolchain):
            return plugin
        modules = toolchain.compile_tools([_MODULE])
        sources = {m: toolchain.tools.joinpath(*m.split(".")).with_suffix(".c") for m in modules}
        objects = [folder / f"{module}.o" for module in modules]

        def compile_one(source: Path, target: Path) -> None:
            # Unoptimised code builds five times as fast, and still outruns the interpreter.
            _leanc(toolchain, "-c", "-O0", "-DLEAN_EXPORTING", source, "-o", target)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(compile_one, sources.values(), objects))
        _leanc(toolchain, "-shared", *objects, "-o", folder / "draft")
        for path in objects:
            path.unlink()
        # Lean takes the name of a plugin's initialiser from that of its file.
        code = sources[_MODULE].read_text(encoding="utf-8")
        name = re.findall(rf"\binitialize_(\w*{_MODULE.replace('.', '_')})\(", code)[0]
        return (folder / "draft").rename(folder / f"{name}.so")
