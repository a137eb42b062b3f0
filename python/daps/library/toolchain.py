"""A project's Lean toolchain, and DAPS's own Lean code compiled with it."""

import os
import re
import subprocess
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import xxhash
from filelock import FileLock

from daps.errors import DapsError
from daps.library.modules import is_leans_own
from daps.release import LEAN_SOURCES, VERSION
from daps.storage import check_room, digest_files, writing_cache
from daps.system import PROGRAM_SUFFIX

SUPPORTED_LEAN = "4.33"
_OLEAN_HEADER_SIZE = 80
_COMPILERS = 4
_OUTPUTS = (".olean", ".olean.server", ".olean.private", ".ir", ".ir.sig", ".c")
_OWN_IMPORT = re.compile(r"^(?:public |meta )*import (Daps\S*)", re.MULTILINE)


def _source_of(module: str) -> Path:
    return LEAN_SOURCES.joinpath(*module.split(".")).with_suffix(".lean")


def _header(olean: str | Path) -> bytes:
    with Path(olean).open("rb") as file:
        return file.read(_OLEAN_HEADER_SIZE)


def _version(header: bytes) -> str:
    return header[7:40].rstrip(b"\0").decode(errors="replace").removesuffix("-pre")


def _checksum(target: Path) -> bytes:
    return digest_files(filter(Path.exists, map(target.with_suffix, _OUTPUTS))).encode()


def mark_compiled(target: Path) -> None:
    """`target` is any of a compiled module's files."""
    target.with_suffix(".done").write_bytes(_checksum(target))


def _is_compiled(target: Path) -> bool:
    """Lean trusts its files, and would crash on a damaged one at every start."""
    with suppress(OSError):
        return target.with_suffix(".done").read_bytes() == _checksum(target)
    return False


class Toolchain:
    """The Lean whose own library is on a search path."""

    def __init__(self, search_path: Sequence[str], home: Path) -> None:
        if not (library := next(filter(is_leans_own, search_path), None)):
            raise DapsError(
                "Lean's own library (Init.olean) is not on the search path. Check LEAN_PATH",
                "toolchain",
            )
        self.library = Path(library).resolve()
        self.root = self.library.parents[1]
        self.lean = self.root / "bin" / f"lean{PROGRAM_SUFFIX}"
        self._header = _header(self.library / "Init.olean")
        self.version = _version(self._header)
        if not self.version.startswith(f"{SUPPORTED_LEAN}."):
            raise DapsError(
                f"DAPS {VERSION} needs Lean {SUPPORTED_LEAN}, but this project uses Lean "
                f"{self.version}. Change its lean-toolchain, or use the DAPS release made for it",
                "toolchain",
            )
        installed = (self.library / "Init.olean").stat()
        self.identity = f"{self.root}:{installed.st_ino}:{installed.st_ctime_ns}"
        sources = digest_files(sorted(LEAN_SOURCES.rglob("*.*")))
        self.tools = (
            home
            / "tools"
            / xxhash.xxh3_64_hexdigest(f"{self.root}{sources}".encode() + self._header)
        )
        # The cache keeps what has been used lately.
        with suppress(OSError):
            os.utime(self.tools)

    @cached_property
    def _written_header(self) -> bytes:
        self.compile_tools(["Daps.Version"])
        return _header(self.tools / "Daps" / "Version.olean")

    def check(self, module: str, olean: str) -> None:
        """Lean may crash on another version's files, so they never reach it."""
        header = _header(olean)
        if header == self._header:
            return
        # Some builds of Lean mark their own library differently from what they write.
        if header != self._written_header:
            origin = f"by Lean {_version(header)}" if header.startswith(b"olean") else "wrongly"
            raise DapsError(
                f"module {module} was built {origin}, and the toolchain at {self.root} (Lean "
                f"{self.version}) cannot read it. Run `lake build` to rebuild it",
                "toolchain",
            )

    def environment(
        self, search_path: Sequence[str] = (), with_tools: bool = True
    ) -> dict[str, str]:
        """The environment in which Lean finds the compiled tools, and then `search_path`."""
        # The server outlives the project that started it, whose settings must not carry over.
        dropped = "LEAN_", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"
        kept = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
        return kept | {
            "LEAN_PATH": os.pathsep.join([*[str(self.tools)] * with_tools, *search_path])
        }

    def compile_tools(self, modules: Sequence[str]) -> list[str]:
        """Compiles some of DAPS's modules and those they import, unless done, and lists all."""
        jobs: dict[str, Future[None]] = {}

        def compile_after(imported: list[Future[None]], module: str) -> None:
            for job in imported:
                job.result()
            self._compile(module)

        def start(module: str) -> Future[None]:
            if module not in jobs:
                text = _source_of(module).read_text(encoding="utf-8")
                imported = [start(name) for name in _OWN_IMPORT.findall(text)]
                jobs[module] = pool.submit(compile_after, imported, module)
            return jobs[module]

        with ThreadPoolExecutor(_COMPILERS) as pool:
            for job in [start(module) for module in modules]:
                job.result()
        return list(jobs)

    def _compile(self, module: str) -> None:
        source, target = _source_of(module), self.tools.joinpath(*module.split("."))
        if _is_compiled(target):
            return
        with writing_cache(self.tools):
            target.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(target.with_suffix(".lock")).acquire()
        with lock:
            if _is_compiled(target):
                return
            outputs = ("-o", target.with_suffix(".olean"), "-c", target.with_suffix(".c"))
            command = [str(part) for part in (self.lean, "-R", LEAN_SOURCES, *outputs, source)]
            run = subprocess.run(
                command,
                env=self.environment(),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
            if run.returncode:
                check_room(self.tools)
                raise DapsError(
                    f"Lean {self.version} at {self.root} cannot compile DAPS's {module}. Use the "
                    f"DAPS release made for this toolchain. Lean said:\n{run.stdout}{run.stderr}",
                    "toolchain",
                )
            with writing_cache(self.tools):
                mark_compiled(target)
