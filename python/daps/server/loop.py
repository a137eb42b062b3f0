"""The server's socket and its life: one request is answered at a time, beside any indexing."""

import logging
import os
import signal
import threading
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgpack
import zmq
from filelock import Timeout

from daps.errors import DapsError
from daps.rank.model import Model
from daps.release import PROTOCOL, VERSION
from daps.server.discovery import Address, ServerFiles
from daps.server.http.listeners import Listeners
from daps.server.protocol import MAX_MESSAGE_BYTES, Fields, Gate, field
from daps.server.service import Service

if TYPE_CHECKING:
    from daps.server.proving import Provers

_log = logging.getLogger(__name__)
_WAITING_POLL_MS = 2
_IDLE_POLL_MS = 500
_TIDY_SECONDS = 60
MAX_BATCH = 64


class _Request(NamedTuple):
    route: list[bytes]
    body: Fields
    arrived: float


class _Loop:
    def __init__(self, socket: zmq.Socket[bytes], gate: Gate, service: Service, home: Path) -> None:
        self.socket, self.gate, self.service, self._home = socket, gate, service, home
        # Held by whoever calls the service: this loop, or the thread of an HTTP request.
        self.turn = threading.Lock()
        self.listeners = Listeners(service, self.turn, home)
        self.waiting: list[_Request] = []
        self.stopping = False
        self.last_used = time.monotonic()

    def _status(self, params: Fields, arrived: float) -> Fields | None:
        status = self.service.status(params, arrived)
        return status and self.listeners.added_to(status)

    @cached_property
    def _provers(self) -> Provers:
        from daps.server.proving import Provers

        return Provers(self._home)

    def _prove(self, params: Fields, arrived: float) -> Fields | None:
        if start := field(params, "start", str, ""):
            return self._provers.start(start, self.service.imports_version(params))
        return self._provers.relay(params, arrived)

    def _dispatch(self, request: _Request) -> Fields | None:
        protocol = field(request.body, "protocol", int)
        if protocol != PROTOCOL:
            message = f"this server speaks protocol {PROTOCOL}, not {protocol}. Run `daps stop`"
            raise DapsError(message, "protocol")
        method, params = field(request.body, "method", str), field(request.body, "params", dict, {})
        if method in ("hello", "login"):
            return self.gate.hello(params) if method == "hello" else self.gate.login(params)
        if not self.gate.admits(request.body):
            raise DapsError("log in first", "unauthorized")
        self.last_used = time.monotonic()
        if method == "stop":
            self.stopping = True
            return {}
        if method == "listen":
            return self.listeners.listen(params)
        service = self.service
        handlers = {
            "open": service.open,
            "select": service.select,
            "search": service.search,
            "unimported": service.unimported,
            "users": service.users,
            "nearest": service.nearest,
            "prove": self._prove,
            "status": self._status,
        }
        if method not in handlers:
            raise DapsError(f"there is no method `{method}`", "bad_request")
        return handlers[method](params, request.arrived)

    def _answer(self, request: _Request) -> None:
        try:
            result = self._dispatch(request)
            if result is None:
                self.waiting.append(request)
                return
            reply = {"result": result}
        except DapsError as error:
            reply = {"error": {"code": error.code, "message": str(error)}}
        except Exception as error:
            _log.exception("a request failed")
            message = f"the server failed ({error!r}). `daps doctor` shows where its log is"
            reply = {"error": {"code": "internal", "message": message}}
        self.socket.send_multipart([*request.route, msgpack.packb(reply)])

    def _receive(self) -> _Request:
        *route, message = self.socket.recv_multipart()
        try:
            body = msgpack.unpackb(message)
        except ValueError, TypeError:
            body = None
        return _Request(route, body if isinstance(body, dict) else {}, time.monotonic())

    def step(self) -> None:
        arrived: list[_Request] = []
        patience = _WAITING_POLL_MS if self.waiting else _IDLE_POLL_MS
        while len(arrived) < MAX_BATCH and self.socket.poll(0 if arrived else patience):
            arrived.append(self._receive())
        selects = [
            request.body["params"]
            for request in arrived
            if request.body.get("method") == "select"
            and isinstance(request.body.get("params"), dict)
            and self.gate.admits(request.body)
        ]
        requests, self.waiting = self.waiting + arrived, []
        with self.turn:
            self.service.foresee(selects)
            self.service.rank_together(selects)
            for request in requests:
                self._answer(request)


def serve(
    files: ServerFiles, model: str, device: str, idle_seconds: float, http: Fields | None = None
) -> None:
    """Serves until it is stopped, or unused for `idle_seconds`. `http` is a `listen` request."""
    try:
        running = files.lock().acquire(timeout=2)
    except Timeout:
        raise DapsError(f"a DAPS {VERSION} server is running already. See `daps status`") from None
    with running, zmq.Context() as context, context.socket(zmq.ROUTER) as socket:
        files.connection.unlink(missing_ok=True)
        socket.linger, socket.maxmsgsize = 200, MAX_MESSAGE_BYTES
        socket.bind("tcp://127.0.0.1:*")
        loop = _Loop(socket, Gate(), Service(files.home, Model.load(model), device), files.home)
        if http:
            with loop.turn:
                loop.listeners.listen(http)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(loop, "stopping", True))
        port = int(socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        address = Address(port, loop.gate.secret, os.getpid())
        files.publish(address)
        _log.info("DAPS %s listens on 127.0.0.1:%d", VERSION, port)
        checked = tidied = time.monotonic()
        while not loop.stopping:
            loop.step()
            now = time.monotonic()
            if now > checked + _IDLE_POLL_MS / 1000:
                checked = now
                with loop.turn:
                    # An HTTP client cannot start the server again.
                    if loop.listeners or loop.service.is_busy() or vars(loop).get("_provers"):
                        loop.last_used = now
                # With its connection file gone or replaced, nobody new can reach this server.
                if now > loop.last_used + idle_seconds or files.address() != address:
                    break
            if now > tidied + _TIDY_SECONDS:
                tidied = now
                with loop.turn:
                    loop.service.tidy()
        loop.listeners.close()
        if files.address() == address:
            files.connection.unlink()
    _log.info("stopped")
