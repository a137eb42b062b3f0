"""The server's socket and its life: one request is answered at a time, beside any indexing."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import zmq
from filelock import Timeout

from daps.discovery import Address, ServerFiles
from daps.errors import DapsError
from daps.rank.model import Model
from daps.release import PROTOCOL, VERSION
from daps.server.http.listeners import Listeners
from daps.server.messages import MAX_MESSAGE_BYTES, packed
from daps.server.protocol import QUEUED_MESSAGES, Fields, Gate, field
from daps.server.service import Service
from daps.server.shapes import check_params
from daps.server.team import settings
from daps.server.team.host import Host
from daps.server.team.relay import Relay

if TYPE_CHECKING:
    from daps.server.proving import Provers

_log = logging.getLogger(__name__)
_WAITING_POLL_MS = 2
_IDLE_POLL_MS = 500
_TIDY_SECONDS = 60
_MAX_ERROR_CHARACTERS = 100_000
MAX_BATCH = 64


class _Request(NamedTuple):
    """One that is well formed, and is part of a login or has the token."""

    route: list[bytes]
    method: str
    params: Fields
    arrived: float


class _Loop:
    def __init__(self, socket: zmq.Socket[bytes], gate: Gate, service: Service, home: Path) -> None:
        self.socket, self.gate, self.service, self._home = socket, gate, service, home
        team = settings.joined(home)
        self.queries = Relay(service, team) if team else service
        # Held by whoever calls the service: this loop, or the thread of an HTTP request.
        self.turn = threading.Lock()
        self.listeners = Listeners(service, self.turn, home)
        self.waiting: list[_Request] = []
        self.stopping = False
        self.last_used = time.monotonic()

    def _status(self, params: Fields, arrived: float) -> Fields | None:
        status = self.queries.status(params, arrived)
        return status and self.listeners.added_to(status)

    @cached_property
    def _provers(self) -> Provers:
        from daps.server.proving import Provers

        return Provers(self._home)

    def _prove(self, params: Fields, arrived: float) -> Fields | None:
        if start := field(params, "start", str, ""):
            return self._provers.start(start, self.queries.imports_version(params))
        return self._provers.relay(params, arrived)

    def _dispatch(self, request: _Request) -> Fields | None:
        method, params = request.method, request.params
        if method in ("hello", "login"):
            return self.gate.hello(params) if method == "hello" else self.gate.login(params)
        self.last_used = time.monotonic()
        if method == "stop":
            self.stopping = True
            return {}
        if method == "listen":
            return self.listeners.listen(params)
        service = self.queries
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

    def _refuse(self, route: list[bytes], error: Exception) -> None:
        if isinstance(error, DapsError):
            code, message = error.code, str(error)
        else:
            _log.error("a request failed", exc_info=error)
            code = "internal"
            message = f"the server failed ({error!r}). `daps doctor` shows where its log is"
        # It may quote a field of any length.
        refusal = {"error": {"code": code, "message": message[:_MAX_ERROR_CHARACTERS]}}
        self.socket.send_multipart([*route, packed(refusal, "reply")])

    def _answer(self, request: _Request) -> None:
        try:
            if (result := self._dispatch(request)) is None:
                self.waiting.append(request)
            else:
                self.socket.send_multipart([*request.route, packed({"result": result}, "reply")])
        except Exception as error:
            self._refuse(request.route, error)

    def _checked(self, route: list[bytes], content: bytes) -> _Request:
        body = self.gate.read(content)
        if (protocol := field(body, "protocol", int)) != PROTOCOL:
            message = f"this server speaks protocol {PROTOCOL}, not {protocol}. Run `daps stop`"
            raise DapsError(message, "protocol")
        method, params = field(body, "method", str), field(body, "params", dict, {})
        if method not in ("hello", "login"):
            if not self.gate.admits(body):
                raise DapsError("log in first", "unauthorized")
            check_params(method, params)
        return _Request(route, method, params, time.monotonic())

    def _receive(self) -> _Request | None:
        """None if it was refused at once, so that nothing of it is kept."""
        route, content = [self.socket.recv()], self.socket.recv()
        if not content and self.socket.get(zmq.RCVMORE):
            # A REQ socket puts an empty frame first, and wants it back.
            route, content = [*route, content], self.socket.recv()
        try:
            if self.socket.get(zmq.RCVMORE):
                while self.socket.get(zmq.RCVMORE):
                    self.socket.recv(copy=False)
                raise DapsError("a request is one frame", "bad_request")
            return self._checked(route, content)
        except Exception as error:
            self._refuse(route, error)
            return None

    def step(self) -> None:
        arrived: list[_Request] = []
        patience = _WAITING_POLL_MS if self.waiting else _IDLE_POLL_MS
        for count in range(MAX_BATCH):
            if not self.socket.poll(0 if count else patience):
                break
            if request := self._receive():
                arrived.append(request)
        selects = [request.params for request in arrived if request.method == "select"]
        requests, self.waiting = self.waiting + arrived, []
        with self.turn:
            self._prepare(selects)
            for request in requests:
                self._answer(request)

    def _prepare(self, selects: list[Fields]) -> None:
        self.service.foresee(selects)


class _TeamLoop(_Loop):
    """The port of a team's members. It has the host's methods in place of the owner's."""

    def __init__(self, socket: zmq.Socket[bytes], owner: _Loop, home: Path) -> None:
        super().__init__(socket, Gate(settings.host_secret(home)), owner.service, home)
        self.turn, self._host = owner.turn, Host(owner.service.rankings)

    def _dispatch(self, request: _Request) -> Fields | None:
        if request.method in ("hello", "login"):
            return super()._dispatch(request)
        return self._host.answer(request.method, request.params, request.arrived)

    def _prepare(self, selects: list[Fields]) -> None:
        self._host.prepare(selects)

    def run(self) -> None:
        while not self.stopping:
            self.step()


@contextmanager
def _serving_team(owner: _Loop, port: int, home: Path) -> Iterator[None]:
    with owner.socket.context.socket(zmq.ROUTER) as socket:
        socket.linger, socket.maxmsgsize, socket.rcvhwm = 0, MAX_MESSAGE_BYTES, QUEUED_MESSAGES
        try:
            socket.bind(f"tcp://127.0.0.1:{port}")
        except zmq.ZMQError as error:
            raise DapsError(f"cannot listen on port {port} ({error.strerror})") from None
        loop, owner.service.team_port = _TeamLoop(socket, owner, home), port
        (thread := threading.Thread(target=loop.run)).start()
        try:
            yield
        finally:
            loop.stopping = True
            thread.join()


def serve(
    files: ServerFiles,
    model: str,
    device: str,
    idle_seconds: float,
    http: Fields | None = None,
    team_port: int | None = None,
) -> None:
    """Serves until it is stopped, or unused for `idle_seconds`. `http` is a `listen` request."""
    try:
        running = files.lock().acquire(timeout=2)
    except Timeout:
        raise DapsError(f"a DAPS {VERSION} server is running already. See `daps status`") from None
    with (
        running,
        zmq.Context() as context,
        context.socket(zmq.ROUTER) as socket,
        ExitStack() as team,
    ):
        files.connection.unlink(missing_ok=True)
        socket.linger, socket.maxmsgsize, socket.rcvhwm = 200, MAX_MESSAGE_BYTES, QUEUED_MESSAGES
        socket.bind("tcp://127.0.0.1:*")
        loop = _Loop(socket, Gate(), Service(files.home, Model.load(model), device), files.home)
        if team_port:
            team.enter_context(_serving_team(loop, team_port, files.home))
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
                    # Neither an HTTP client nor a team's member can start the server again.
                    is_needed = loop.listeners or team_port
                    if is_needed or loop.queries.is_busy() or vars(loop).get("_provers"):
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
