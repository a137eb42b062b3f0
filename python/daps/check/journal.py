"""What `--fix` has written and Lake has not built yet, so that a killed run can be taken back."""

import json
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from daps.check.targets import BuildFailure, build
from daps.project import Project
from daps.storage import write_atomically


def replace_source(path: Path, old: bytes, new: bytes) -> bool:
    """False if the file is no longer `old`."""
    path = path.resolve()
    if not path.exists() or path.read_bytes() != old:
        return False
    if new != old:
        write_atomically(path, new, mode=stat.S_IMODE(path.stat().st_mode))
    return True


class Journal:
    def __init__(self, project: Project) -> None:
        self._project, self._path = project, project.folder / ".lake" / "daps-fix.json"

    def note(self, targets: Sequence[str], versions: Mapping[str, Sequence[bytes]]) -> None:
        """For each file, its text before the run and then those that the run may leave there."""
        texts = {file: [text.decode() for text in some] for file, some in versions.items()}
        write_atomically(self._path, json.dumps([targets, texts]).encode())

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def _builds(self, targets: Sequence[str]) -> bool:
        with suppress(BuildFailure):
            build(self._project, targets)
            return True
        return False

    def recover(self) -> list[str]:
        """Puts back what a killed run wrote, if that is what breaks the build. Returns notes."""
        try:
            targets, texts = json.loads(self._path.read_bytes())
        except FileNotFoundError, ValueError:
            return []
        folder = self._project.folder
        put_back = {}
        if not self._builds(targets):
            for file, (original, *written) in texts.items():
                for text in {*written} - {original}:
                    if replace_source(folder / file, text.encode(), original.encode()):
                        put_back[file] = original.encode(), text.encode()
        if put_back and not self._builds(targets):
            # The fault is another's, so the proofs stay.
            for file, (original, text) in put_back.items():
                replace_source(folder / file, original, text)
            return []
        self.close()
        return [f"{file} was put back, since an earlier --fix was cut short" for file in put_back]
