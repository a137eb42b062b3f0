"""Where DAPS keeps its files, and how it writes them."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import platformdirs
import xxhash


def home() -> Path:
    """The folder for the index, connection files and logs. `Daps.Wire.home` finds the same."""
    default = platformdirs.user_cache_path("daps", appauthor=False, opinion=False)
    return Path(os.environ.get("DAPS_HOME") or default).absolute()


def write_atomically(path: Path, *chunks: bytes | memoryview) -> None:
    """Readers see the old file or the new one, which only its owner can read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def digest_files(paths: Iterable[Path]) -> str:
    """A key for the content of these files, in this order."""
    digest = xxhash.xxh3_128()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()
