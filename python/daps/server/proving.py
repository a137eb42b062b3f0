"""Attempts of `daps_prove`. They run beside the loop, which relays their orders to Lean."""

import asyncio
import json
import secrets
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from daps.errors import DapsError
from daps.prove.attempt import Trying
from daps.prove.bench import Order
from daps.prove.records import Attempt, append_attempt
from daps.server.protocol import Fields, field
from daps.server.shapes import answer_to
from daps.storage import records_folder

# Lean asks again within this, unless it has an order or has died.
_SILENT_SECONDS = 10
# The next order often follows an answer at once, sooner than the loop would look again.
_PROMPT_SECONDS = 0.002


class _Job:
    def __init__(
        self, start: Fields, imports: str, log: Path, loop: asyncio.AbstractEventLoop
    ) -> None:
        self._orders: SimpleQueue[tuple[Order, Future[Order]]] = SimpleQueue()
        self._progress: SimpleQueue[str] = SimpleQueue()
        self._awaited: Future[Order] | None = None
        self._action = ""
        self._trying = Trying(start, imports, self._send, self._progress.put)
        self._log = None if start.get("is_recorded") else log
        self.expected = time.monotonic() + _SILENT_SECONDS
        self.task = asyncio.run_coroutine_threadsafe(self._finish(), loop)

    async def _send(self, order: Order) -> Order:
        answer: Future[Order] = Future()
        self._orders.put((order, answer))
        return await asyncio.wrap_future(answer)

    async def _finish(self) -> Attempt:
        attempt = self._trying.attempt
        try:
            return await self._trying.finish()
        except asyncio.CancelledError:
            attempt.error, attempt.is_void = "it was cancelled", True
            raise
        finally:
            # A proof is not lost to a full disk.
            with suppress(OSError):
                if self._log:
                    append_attempt(self._log, attempt)

    def poll(self, answer: str) -> Fields:
        """What is new: lines of progress, an order, or the record."""
        self.expected = time.monotonic() + _SILENT_SECONDS
        if answer and self._awaited:
            fields = answer_to(self._action, answer)
            if self._awaited.set_running_or_notify_cancel():
                self._awaited.set_result(fields)
            self._awaited = None
        news: Fields = {}
        with suppress(Empty):
            order, self._awaited = self._orders.get(timeout=_PROMPT_SECONDS * bool(answer))
            self._action = order["action"]
            news["order"] = json.dumps(order, ensure_ascii=False).encode(errors="replace").decode()
            self.expected += order["milliseconds"] / 1000
        if self.task.done():
            news["record"] = self.task.result().to_json().encode(errors="replace").decode()
        if lines := [self._progress.get() for _ in range(self._progress.qsize())]:
            news["progress"] = lines
        return news


class Provers:
    def __init__(self, home: Path) -> None:
        self._log = records_folder(home) / "attempts.jsonl"
        self._jobs: dict[str, _Job] = {}
        self._loop = asyncio.new_event_loop()
        self._loop.call_soon(self._sweep)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def _end(self, handle: str) -> None:
        if job := self._jobs.pop(handle, None):
            job.task.cancel()

    def _sweep(self) -> None:
        """Nobody should pay for the calls of a Lean process that was killed."""
        for handle, job in list(self._jobs.items()):
            if time.monotonic() > job.expected:
                self._end(handle)
        self._loop.call_later(1, self._sweep)

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def start(self, start: str, imports: str) -> Fields:
        handle = secrets.token_hex(8)
        self._jobs[handle] = _Job(json.loads(start), imports, self._log, self._loop)
        return {"job": handle}

    def relay(self, params: Fields, arrived: float) -> Fields | None:
        handle = field(params, "job", str)
        if field(params, "end", bool, False):
            self._end(handle)
            return {}
        if not (job := self._jobs.get(handle)):
            raise DapsError("the server has lost this attempt. Run it again", "unknown_job")
        news = job.poll(params.pop("answer", None) or "")
        is_early = time.monotonic() < arrived + field(params, "patience", int, 0) / 1000
        return None if is_early and not news else news
