"""A Lean process that runs one of `DapsTools`, and answers tasks until it is closed."""

import json
import subprocess
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from daps.errors import DapsError

_REPLY = b"daps "


def errors_in(output: bytes) -> list[dict[str, Any]]:
    """The errors among what `lean --json` printed."""
    messages = (json.loads(line) for line in output.splitlines() if line.startswith(b'{"caption"'))
    return [message for message in messages if message["severity"] == "error"]


def _end(process: subprocess.Popen[bytes], scratch: tempfile.TemporaryDirectory[str]) -> None:
    # A closed pipe is a `BrokenPipeError`, but on Windows a plain `OSError`.
    with suppress(OSError), process:
        process.kill()
    scratch.cleanup()


class Tool:
    def __init__(
        self,
        name: str,
        lean: Path,
        setup: Mapping[str, Any],
        folder: Path,
        environment: Mapping[str, str],
    ) -> None:
        scratch = tempfile.TemporaryDirectory()
        source, setup_file, self._log = (
            Path(scratch.name, n) for n in ("Task.lean", "setup", "log")
        )
        source.write_text(f"#daps_{name.lower()}_task\n", encoding="utf-8")
        setup_file.write_text(json.dumps(setup, ensure_ascii=False), encoding="utf-8")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [lean, "--json", "--setup", setup_file, source],
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.close = weakref.finalize(self, _end, self._process, scratch)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(
        self,
        task: object,
        seconds: float | None = None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Any:
        """The process is ended past `seconds`, or if `meanwhile`, which runs beside it, raises."""
        started = time.monotonic()
        timer = threading.Timer(seconds or threading.TIMEOUT_MAX, self._process.kill)
        timer.daemon = True
        timer.start()
        try:
            self._send(task)
            meanwhile()
            reply = self._receive()
        except BaseException as error:
            # Its next line would be taken for the answer to the next task.
            self.close()
            if seconds and time.monotonic() > started + seconds:
                raise DapsError(f"Lean did not answer in {seconds:g} s", "timeout") from error
            raise
        finally:
            timer.cancel()
        if "error" in reply:
            raise DapsError(f"Lean says: {reply['error']}")
        return reply["result"]

    def _send(self, task: object) -> None:
        assert self._process.stdin
        line = json.dumps(task, ensure_ascii=False) + "\n"
        # If Lean has exited, its output says why.
        with suppress(OSError):
            self._process.stdin.write(line.encode(errors="replace"))
            self._process.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        printed = []
        for line in self._process.stdout:
            if line.startswith(_REPLY + b"{"):
                reply: dict[str, Any] = json.loads(line.removeprefix(_REPLY))
                return reply
            printed.append(line)
        errors = [message["data"] for message in errors_in(b"".join(printed))]
        said = errors[0] if errors else self._log.read_text("utf-8", "replace").strip()
        raise DapsError(f"Lean says: {said or f'nothing, and exits with {self._process.wait()}'}")

    def __enter__(self) -> Tool:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
