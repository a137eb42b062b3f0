"""The command that adds an extra to this installation, from where DAPS itself came."""

import json
import sys
import sysconfig
import tomllib
from importlib import metadata
from pathlib import Path
from typing import Any

from daps.release import PACKAGE, VERSION
from daps.system import as_typed


def _note(name: str) -> str:
    """One of the files that an installer leaves beside a package."""
    try:
        return metadata.distribution("daps").read_text(name) or ""
    except metadata.PackageNotFoundError:
        return ""


def _requirement(extras: set[str]) -> list[str]:
    """A bare name would send the installer to a package index, so the source is named."""
    name = f"daps[{','.join(sorted(extras))}]"
    origin: dict[str, Any] = json.loads(_note("direct_url.json") or "{}")
    if (PACKAGE.parents[1] / "lakefile.lean").exists():
        return ["--editable", f"{PACKAGE.parents[1]}{name.removeprefix('daps')}"]
    if source := origin.get("vcs_info"):
        return [f"{name} @ {source['vcs']}+{origin['url']}@{source['commit_id']}"]
    return [f"{name} @ {origin['url']}" if origin else f"{name}=={VERSION}"]


def _tool_extras() -> set[str] | None:
    """If uv runs DAPS as a tool, its extras: uv drops those that are not named again."""
    prefix = Path(sys.prefix).resolve()
    if (receipt := prefix / "uv-receipt.toml").exists():
        wanted = tomllib.loads(receipt.read_text(encoding="utf-8"))["tool"]["requirements"]
        return set(wanted[0].get("extras", ())) if wanted[0]["name"] == "daps" else None
    # `uv tool run`, by which Lean starts the server, keeps its environments in uv's cache.
    return set() if prefix.parent.name.startswith("archive-v") else None


def advice_for(extra: str) -> str:
    if (extras := _tool_extras()) is not None:
        python = ["--python", sysconfig.get_python_version()]
        command = ["uv", "tool", "install", *python, *_requirement(extras | {extra})]
        return f"Run `{as_typed(command)}`, and then `daps stop`"
    if _note("INSTALLER").strip() == "uv":
        installer = ["uv", "pip", "install", "--python", sys.executable]
    else:
        installer = [sys.executable, "-m", "pip", "install"]
    return f"Run `{as_typed([*installer, *_requirement({extra})])}`"
