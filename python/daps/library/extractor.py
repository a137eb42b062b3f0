"""Drives `DapsTools.Extractor`, the Lean program that reads compiled modules."""

import subprocess
import tempfile
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import msgpack
import numpy as np

from daps.errors import DapsError
from daps.jit import Array
from daps.library import lemmas
from daps.library.lemmas import Columns, Record
from daps.library.modules import Import, Outline
from daps.library.toolchain import Toolchain
from daps.release import LEAN_SOURCES

_AXIOM_BIT = np.uint64(2)
_THEOREM = np.uint64(2**64 - 1)
_REPLY_SECONDS = 300
_NOWHERE = [2**31, 0, 2**31, 0, False]


def _detail_of_definitions(module: str) -> str:
    """Tactics' code is half of all definitions, and no proof unfolds it."""
    if module.partition(".")[0] in ("Lean", "Lake"):
        return "none"
    return "names" if lemmas.is_plumbing(module) else "bodies"


class Signatures:
    """How to read each constant, of some modules, that is no theorem."""

    def __init__(self, per_module: Iterable[Array]) -> None:
        pairs = np.concatenate([np.array([0, _THEOREM], np.uint64), *per_module]).reshape(-1, 2)
        pairs[:, 0] &= lemmas.ID_BITS
        self._ids, self._signatures = pairs[np.argsort(pairs[:, 0])].T.copy()
        # Modules that no file imports together may give one name to different things.
        same_name = self._ids[1:] == self._ids[:-1]
        self.is_ambiguous = bool((same_name & (np.diff(self._signatures) != 0)).any())
        self.definitions = self._ids[self._signatures & _AXIOM_BIT == 0]

    def answer(self, question: bytes) -> bytes:
        ids = lemmas.name_ids(question)
        places = np.searchsorted(self._ids, ids).clip(max=len(self._ids) - 1)
        found = np.where(self._ids[places] == ids, self._signatures[places], _THEOREM)
        return found.astype(">u8").tobytes()


class Extractor:
    """One Lean process."""

    def __init__(self, toolchain: Toolchain) -> None:
        toolchain.compile_tool("DapsTools.Extractor")
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [toolchain.lean, "--run", LEAN_SOURCES / "DapsTools" / "RunExtractor.lean"],
            env=toolchain.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._errors.close()

    def _exchange(self, module: str, message: object) -> Any:
        assert self._process.stdin and self._process.stdout
        body = msgpack.packb(message)
        watchdog = threading.Timer(_REPLY_SECONDS, self._process.kill)
        watchdog.start()
        with ExitStack() as stack, suppress(BrokenPipeError, ValueError):
            stack.callback(watchdog.cancel)
            self._process.stdin.write(len(body).to_bytes(4) + body)
            self._process.stdin.flush()
            size = int.from_bytes(self._process.stdout.read(4))
            return msgpack.unpackb(self._process.stdout.read(size))
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip() or "it crashed or hung"
        raise DapsError(
            f"Lean could not read module {module} ({said}). Run `lake build` to rebuild it",
            "unreadable",
        )

    def outline(self, module: str, key: str, parts: Sequence[str]) -> tuple[Outline, Array]:
        """A module's outline and its signatures."""
        reply = self._exchange(module, {"parts": parts})
        outline = Outline(
            module, key, reply["is_module"], tuple(map(Import._make, reply["imports"]))
        )
        return outline, np.frombuffer(reply["signatures"], ">u8").astype(np.uint64)

    def describe(
        self, module: str, parts: Sequence[str], signatures: Signatures, forget: bool
    ) -> Columns:
        """
        A module's lemmas and then its definitions, each in source order. With `forget`, no earlier
        signature is trusted.
        """
        request = {"parts": parts, "describe": _detail_of_definitions(module), "forget": forget}
        question = self._exchange(module, request)
        described = [
            (Record._make([*record, stated]), place or _NOWHERE)
            for record, stated, place in self._exchange(module, signatures.answer(question))
        ]
        described.sort(key=lambda d: (d[1][:2], -d[1][2], -d[1][3], not d[1][4], d[0].name))
        # What lies inside another's range, as a `to_additive` twin does, is of its command.
        command, command_end, numbered = 0, [0, 0], []
        for record, place in described:
            if place[:2] >= command_end:
                command, command_end = command + 1, place[2:4]
                record = record._replace(flags=record.flags | lemmas.WRITTEN * place[4])
            numbered.append((record, command))
        numbered.sort(key=lambda pair: pair[0].flags & lemmas.DEFINITION)
        columns = lemmas.to_columns([pair[0] for pair in numbered], module, signatures.definitions)
        columns["command"][:] = [pair[1] for pair in numbered]
        return columns
