"""Drives `DapsTools.Extractor`, the Lean program that reads compiled modules."""

import math
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgpack
import numpy as np
import xxhash

from daps.errors import DapsError
from daps.jit import Array
from daps.library import lemmas
from daps.library.lemmas import Columns, Record
from daps.library.modules import Import, Outline
from daps.library.shards import Basis
from daps.library.toolchain import Toolchain
from daps.release import LEAN_SOURCES

_AXIOM_BIT = np.uint64(2)
_THEOREM = np.uint64(2**64 - 1)
_REPLY_SECONDS = 300
# Where a declaration starts and ends, and whether someone wrote its proof there.
_PLACE = struct.Struct(">QQ?")
_NOWHERE = 2**63, 2**63, False


def _detail(module: str) -> str:
    """Plumbing is never ranked by its terms. Lean's own code is half of all definitions."""
    if module.partition(".")[0] in ("Lean", "Lake"):
        return "lemma names"
    return "names" if lemmas.is_plumbing(module) else "all"


class Signatures:
    """How to read each constant, of some modules, that is no theorem."""

    def __init__(self, per_module: Iterable[Array]) -> None:
        pairs = np.concatenate([np.array([0, _THEOREM], np.uint64), *per_module]).reshape(-1, 2)
        pairs[:, 0] &= lemmas.ID_BITS
        self._ids, self._signatures = pairs[np.argsort(pairs[:, 0])].T.copy()
        # Modules that no file imports together may give one name to different things.
        same_name = self._ids[1:] == self._ids[:-1]
        self._ambiguous = self._ids[1:][same_name & (np.diff(self._signatures) != 0)]
        self.is_ambiguous = bool(len(self._ambiguous))
        self.definitions = self._ids[self._signatures & _AXIOM_BIT == 0]

    def is_ambiguous_on(self, ids: Array) -> bool:
        return self.is_ambiguous and bool(np.isin(self._ambiguous, ids).any())

    def answer(self, question: bytes) -> bytes:
        return self._of(lemmas.name_ids(question))

    def _of(self, ids: Array) -> bytes:
        places = np.searchsorted(self._ids, ids).clip(max=len(self._ids) - 1)
        found = np.where(self._ids[places] == ids, self._signatures[places], _THEOREM)
        return found.astype(">u8").tobytes()

    def digest(self, ids: Array) -> str:
        return xxhash.xxh3_64_hexdigest(self._of(ids))


class Extractor:
    """One Lean process."""

    def __init__(self, toolchain: Toolchain) -> None:
        toolchain.compile_tools(["DapsTools.Extractor"])
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [toolchain.lean, "--run", LEAN_SOURCES / "DapsTools" / "RunExtractor.lean"],
            env=toolchain.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        self._asked, self._closed = math.inf, threading.Event()
        threading.Thread(target=self._kill_if_hung, daemon=True).start()

    def _kill_if_hung(self) -> None:
        while not self._closed.wait(1):
            if time.monotonic() > self._asked + _REPLY_SECONDS:
                self._process.kill()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._closed.set()
        self._process.kill()
        self._process.communicate()
        self._errors.close()

    def _exchange(self, module: str, message: object) -> Any:
        assert self._process.stdin and self._process.stdout
        body = msgpack.packb(message)
        self._asked = time.monotonic()
        with suppress(OSError, ValueError):
            self._process.stdin.write(len(body).to_bytes(4) + body)
            self._process.stdin.flush()
            size = int.from_bytes(self._process.stdout.read(4))
            self._asked = math.inf
            return msgpack.unpackb(self._process.stdout.read(size))
        self._process.kill()
        self._process.wait()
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
    ) -> tuple[Columns, Basis]:
        """
        A module's lemmas and then its definitions, each in source order. With `forget`, no earlier
        signature is trusted.
        """
        request = {"parts": parts, "describe": _detail(module), "forget": forget}
        question, known = self._exchange(module, request)
        described = [
            (Record._make([*record, stated]), _PLACE.unpack(place) if place else _NOWHERE)
            for record, stated, place in self._exchange(module, signatures.answer(question))
        ]
        described.sort(key=lambda d: (d[1][0], -d[1][1], not d[1][2], d[0].name))
        # What lies inside another's range, as a `to_additive` twin does, is of its command.
        command, command_end, numbered = 0, 0, []
        for record, (start, end, is_written) in described:
            if start >= command_end:
                command, command_end = command + 1, end
                record = record._replace(flags=record.flags | lemmas.WRITTEN * is_written)
            numbered.append((record, command))
        numbered.sort(key=lambda pair: pair[0].flags & lemmas.DEFINITION)
        columns = lemmas.to_columns([pair[0] for pair in numbered], module, signatures.definitions)
        columns["command"][:] = [pair[1] for pair in numbered]
        in_terms = lemmas.name_ids(question + known)
        ids = np.unique(np.concatenate([in_terms, columns["uses"], columns["mentions"]]))
        return columns, Basis(ids, signatures.digest(ids))
