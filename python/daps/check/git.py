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


def fork_point(folder: Path, since: str) -> str:
    """The commit at which this branch left `since`."""
    try:
        return _git(folder, "merge-base", "--end-of-options", since, "HEAD")
    except DapsError as error:
        advice = "A shallow clone needs its history: `git fetch --unshallow`"
        raise DapsError(f"cannot compare with {since}: {error}\n{advice}") from error


def changed_paths(folder: Path, commit: str) -> set[Path]:
    """All of the repository that differs from a commit, committed or not, and all that is new."""
    top = Path(_git(folder, "rev-parse", "--show-toplevel"))
    changed = _git(top, "diff", "--name-only", "--no-renames", "-z", commit, "--")
    new = _git(top, "ls-files", "--others", "--exclude-standard", "-z")
    return {top / name for name in f"{changed}\0{new}".split("\0") if name}


def text_at(source: Path, commit: str) -> str:
    """Empty if the file was not there."""
    with suppress(DapsError):
        return _git(source.parent, "show", f"{commit}:./{source.name}")
    return ""
