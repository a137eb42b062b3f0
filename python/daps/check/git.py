"""What git knows of a project."""

from contextlib import suppress
from pathlib import Path

from daps.errors import DapsError
from daps.project import run


def _git(folder: Path, *arguments: str) -> str:
    return run(["git", *arguments], folder).removesuffix("\n")


def _rev_parse(folder: Path, question: str) -> str | None:
    with suppress(DapsError):
        return _git(folder, "rev-parse", question)
    return None


def revision(folder: Path) -> str | None:
    return _rev_parse(folder, "HEAD")


def prefix(folder: Path) -> str:
    """The project's folder within its repository, ending with a slash unless it is the root."""
    return _rev_parse(folder, "--show-prefix") or ""


def changed_files(folder: Path, since: str) -> set[str]:
    """Those that differ from where this branch left `since`, committed or not, and new ones."""
    try:
        base = _git(folder, "merge-base", "--end-of-options", since, "HEAD")
    except DapsError as error:
        advice = "A shallow clone needs its history: `git fetch --unshallow`"
        raise DapsError(f"cannot compare with {since}: {error}\n{advice}") from error
    changed = _git(folder, "diff", "--name-only", "--relative", "-z", base, "--")
    new = _git(folder, "ls-files", "--others", "--exclude-standard", "-z")
    return {*f"{changed}\0{new}".split("\0")} - {""}
