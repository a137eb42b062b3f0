"""Checks an installation step by step, each failure with its remedy."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from typing import NamedTuple

from daps.client import Client
from daps.discovery import ServerFiles
from daps.errors import DapsError
from daps.library.toolchain import Toolchain
from daps.release import VERSION


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def _launcher() -> str:
    if program := shutil.which("daps"):
        said = subprocess.run([program, "--version"], capture_output=True).stdout
        if said.strip() == f"daps {VERSION}".encode():
            return f"Lean will start {program}"
    if program := shutil.which("uv"):
        return f"Lean will start the server through {program}"
    raise DapsError(
        f"Lean cannot start the server: neither daps {VERSION} nor uv is on PATH. Put one there, "
        "or run `daps serve --detach` yourself"
    )


def diagnose(client: Client) -> Iterator[Check]:
    """The checks, less those that depend on one that failed."""
    files = ServerFiles(client.home)

    def toolchain() -> str:
        found = Toolchain(client.project.search_path, client.home)
        return f"Lean {found.version} at {found.root}"

    def project() -> str:
        return f"{len(client.project.modules())} built modules in {client.project.folder}"

    def server() -> str:
        address = files.ensure_running()
        client.status()
        return f"process {address.pid} answers; its log is {files.log}"

    def query() -> str:
        client.index()
        premises = client.select("∀ a b : Nat, a + b = b + a", imports=["Init"], count=1)
        return f"`a + b = b + a` gives {premises[0].name}"

    chains: list[dict[str, Callable[[], str]]] = [
        {"launcher": _launcher},
        {"server": server, "toolchain": toolchain, "project": project, "query": query},
    ]
    for chain in chains:
        for name, check in chain.items():
            try:
                yield Check(name, True, check())
            except DapsError as error:
                yield Check(name, False, str(error))
                break
