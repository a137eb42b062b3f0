"""Where DAPS keeps its files, and how it writes them."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import xxhash

from daps.errors import DapsError


def _default_home() -> Path:
    return platformdirs.user_cache_path("daps", appauthor=False, opinion=False).absolute()


def home() -> Path:
    """The folder for the index, connection files and logs. `Daps.Wire.home` finds the same."""
    return Path(os.environ.get("DAPS_HOME") or _default_home()).absolute()


def records_folder(home: Path) -> Path:
    """Records were paid for, and a system may empty its caches."""
    is_cache = home == _default_home()
    return (platformdirs.user_data_path("daps", appauthor=False) if is_cache else home) / "records"


def write_atomically(path: Path, *chunks: bytes | memoryview, mode: int = 0o600) -> None:
    """Readers see the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
        Path(name).chmod(mode)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def check_new_folder(path: Path) -> None:
    if path.exists() or not os.access(path.absolute().parent, os.W_OK):
        raise DapsError(f"cannot write to {path}: name a new folder inside a writable one")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill. It appears at `path` whole or not at all, and replaces nothing."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}-") as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        yield draft
        draft.rename(path)


def digest_files(paths: Iterable[Path]) -> str:
    """A key for the content of these files, in this order."""
    digest = xxhash.xxh3_128()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()
