"""Where DAPS keeps its files, and how it writes them."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import xxhash

from daps.errors import DapsError
from daps.system import IS_WINDOWS as IS_WINDOWS

# On Windows, a file that is open or mapped can be neither replaced nor deleted.
_READER_PAUSES = (0.01, 0.05, 0.2, 1)
_ABANDONED_SECONDS = 600
_PROBE_BYTES = 4 << 20


def _default_home() -> Path:
    return platformdirs.user_cache_path("daps", appauthor=False, opinion=False).absolute()


def home() -> Path:
    """The folder for the index, connection files and logs. `Daps.Wire.home` finds the same."""
    return Path(os.environ.get("DAPS_HOME") or _default_home()).absolute()


def records_folder(home: Path) -> Path:
    """Records were paid for, and a system may empty its caches."""
    is_cache = home == _default_home()
    return (platformdirs.user_data_path("daps", appauthor=False) if is_cache else home) / "records"


@contextmanager
def writing_cache(folder: Path) -> Iterator[None]:
    """Turns a full disk or a read-only folder into advice."""
    try:
        yield
    except OSError as error:
        raise DapsError(
            f"cannot write to {folder} ({error.strerror}). Mend that, or set DAPS_HOME to a folder "
            "of your own that has room"
        ) from error


def check_room(folder: Path) -> None:
    """For when another program has failed, and may have had no room to say why."""
    with writing_cache(folder), tempfile.TemporaryFile(dir=folder) as probe:
        probe.write(bytes(_PROBE_BYTES))
        probe.flush()


def remove(path: Path) -> None:
    """Removes a file or a folder, as far as the system allows. It follows no link."""
    with suppress(OSError):
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)


def _draft_prefix(path: Path) -> str:
    return f".{path.name[:16]}-{xxhash.xxh32_hexdigest(os.fsencode(path.name))}.daps-"


def _drop_abandoned_drafts(path: Path) -> None:
    """Removes what killed writers of `path` have left beside it."""
    is_draft = re.compile(rf"{re.escape(_draft_prefix(path))}\w{{8}}\.part").fullmatch
    with suppress(OSError):
        for draft in path.parent.iterdir():
            if is_draft(draft.name) and draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                remove(draft)


def _flush(path: Path) -> None:
    """Else a power cut could leave the new name on an empty file."""
    with path.open("r+b") as file:
        os.fsync(file)


def _replace(draft: Path, path: Path) -> None:
    for pause in _READER_PAUSES if IS_WINDOWS else ():
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def write_atomically(
    path: Path, *chunks: bytes | memoryview, mode: int = 0o600, is_cache: bool = False
) -> None:
    """Readers see the old file or the new one. A power cut may damage it only if it `is_cache`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(".part", _draft_prefix(path), path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
        if not is_cache:
            _flush(draft)
            _drop_abandoned_drafts(path)
        draft.chmod(mode)
        _replace(draft, path)
    except BaseException:
        remove(draft)
        raise


def check_new_folder(path: Path) -> None:
    if path.exists() or not os.access(path.absolute().parent, os.W_OK):
        raise DapsError(f"cannot write to {path}: name a new folder inside a writable one")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill. It appears at `path` whole or not at all, and replaces nothing."""
    with tempfile.TemporaryDirectory(".part", _draft_prefix(path), path.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        draft.rename(path)
    _drop_abandoned_drafts(path)


def digest_files(paths: Iterable[Path]) -> str:
    """A key for the content of these files, in this order."""
    digest = xxhash.xxh3_128()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()
