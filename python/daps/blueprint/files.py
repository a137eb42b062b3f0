"""Reads a project's files and no others, noting what it looked at and what went wrong."""

import os
from collections.abc import Iterator
from pathlib import Path

from daps.blueprint.nodes import Place, Problem


class Files:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.sources: dict[Path, None] = {}
        self.problems: set[Problem] = set()

    def report(self, place: Place, message: str) -> None:
        self.problems.add(Problem(*place, message))

    def watch(self, *paths: Path) -> None:
        self.sources.update(dict.fromkeys(paths))

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def inside(self, path: Path) -> Path | None:
        """Where the path leads, through any links, if that is in the project."""
        self.watch(path)
        real = Path(os.path.realpath(path))
        return real if real.is_relative_to(self.root) else None

    def read(self, path: Path) -> str:
        """The text at a path that `inside` gave."""
        try:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            self.report(Place(self.name(path), 1), f"cannot be read: {error.strerror}")
            return ""
        if (position := text.find("\ufffd")) >= 0:
            place = Place(self.name(path), 1 + text.count("\n", 0, position))
            self.report(place, "some bytes are not UTF-8. Save the file as UTF-8")
        return text

    def lean_files(self) -> Iterator[Path]:
        """The project's own: none in `.lake`, in another hidden folder or behind a link."""
        for folder, folders, names in os.walk(self.root):
            self.watch(Path(folder))
            folders[:] = sorted(f for f in folders if f[0] != "." and f != "lake-packages")
            for path in (Path(folder, name) for name in sorted(names) if name.endswith(".lean")):
                if path.is_file() and not path.is_symlink():
                    self.watch(path)
                    yield path


class Lines:
    """Finds the lines of positions in a text. Each count starts from the last position asked."""

    def __init__(self, text: str, start: Place) -> None:
        self._text, self._position, self._place = text, 0, start

    def place(self, position: int) -> Place:
        forward = self._text.count("\n", self._position, position)
        back = self._text.count("\n", position, self._position)
        self._position = position
        self._place = Place(self._place.file, self._place.line + forward - back)
        return self._place
