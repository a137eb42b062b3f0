"""What `--fix` has written and Lake has not built yet, so that a killed run can be taken back."""

import json
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from daps.check.targets import BuildFailure, Targets, build
from daps.library.modules import importers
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

    def _save(self, entry: Mapping[str, Any]) -> None:
        write_atomically(self._path, json.dumps(entry).encode())

    def _read(self) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self._path.read_bytes()))
        return {}

    def note(self, targets: Targets, versions: Mapping[str, Sequence[bytes]]) -> None:
        """For each file, its text before the run and then those that the run may leave there."""
        imports = {module.name: module.imported for module in targets.modules}
        files = {
            module.file: {
                "texts": [text.decode() for text in versions[module.file]],
                "seen_by": sorted(importers(imports, [module.name])),
            }
            for module in targets.modules
            if module.file in versions
        }
        self._save({"targets": targets.names, "files": files, "on_trial": {}})

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def note_built(self, targets: Targets) -> None:
        """Proofs that have built once are the user's, whatever breaks them later."""
        if (
            (entry := self._read())
            and not entry["on_trial"]
            and entry["targets"] == [*targets.names]
        ):
            self.close()

    def _failure(self, targets: Sequence[str]) -> BuildFailure | None:
        try:
            build(self._project, targets)
        except BuildFailure as failure:
            return failure
        return None

    def _end_trial(self, entry: dict[str, Any]) -> None:
        """Brings back the proofs that were taken out to see whether the build needs that."""
        for file, text in entry["on_trial"].items():
            original = entry["files"][file]["texts"][0]
            replace_source(self._project.folder / file, original.encode(), text.encode())
        self._save(entry | {"on_trial": {}})

    def recover(self) -> list[str]:
        """Puts back what a killed run wrote, if that is what breaks the build. Returns notes."""
        if not (entry := self._read()):
            return []
        self._end_trial(entry)
        folder, suspects = self._project.folder, dict[str, str]()
        if failure := self._failure(entry["targets"]):
            for file, noted in entry["files"].items():
                if not failure.modules or {*failure.modules} & {*noted["seen_by"]}:
                    original, *written = noted["texts"]
                    now = (folder / file).read_bytes() if (folder / file).exists() else None
                    for text in {*written} - {original}:
                        if text.encode() == now:
                            suspects[file] = text
        self._save(entry := entry | {"on_trial": suspects})
        is_mended = False
        try:
            for file, text in suspects.items():
                original = entry["files"][file]["texts"][0]
                replace_source(folder / file, text.encode(), original.encode())
            is_mended = not (suspects and self._failure(entry["targets"]))
        finally:
            if not is_mended:
                self._end_trial(entry)
        if not is_mended:
            return []
        self.close()
        return [f"{file} was put back, since an earlier --fix was cut short" for file in suspects]
