"""JSON over HTTP on loopback. There is no login, so it turns away all that a browser can send."""

import json
import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from daps.errors import DapsError
from daps.server.protocol import Fields
from daps.system import IS_WINDOWS

_log = logging.getLogger(__name__)
MAX_BODY_BYTES = 16 << 20
# JSON can take 25 times its size in memory, so longer bodies take turns.
_SHORT_BODY_BYTES = 1 << 20
_STATUS = {"bad_request": HTTPStatus.BAD_REQUEST, "not_ready": HTTPStatus.SERVICE_UNAVAILABLE}
# By path: the method, and what answers a request's body.
Routes = Mapping[str, tuple[str, Callable[[Fields], object]]]


def encoded(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Handler(BaseHTTPRequestHandler):
    server: WebServer
    # Before a large body, curl waits a second for the `100 Continue` of this version.
    protocol_version = "HTTP/1.1"
    timeout = 30
    disable_nagle_algorithm = True

    def _check_sender(self) -> None:
        port = self.server.port
        # A page can point its own domain at 127.0.0.1, but cannot choose these headers.
        hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]
        if self.headers.get("Host", "").lower() not in hosts:
            raise _Refusal(HTTPStatus.FORBIDDEN, f"the Host header must be {' or '.join(hosts)}")
        if "Origin" in self.headers or self.headers.get("Sec-Fetch-Site", "none") != "none":
            raise _Refusal(HTTPStatus.FORBIDDEN, "requests from web pages are refused")

    def _length(self) -> int:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            raise _Refusal(HTTPStatus.LENGTH_REQUIRED, "the request needs a Content-Length")
        if len(length) > 18 or int(length) > MAX_BODY_BYTES:
            message = f"a request has at most {MAX_BODY_BYTES >> 20} MiB"
            raise _Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        return int(length)

    def _body(self, length: int) -> Fields:
        try:
            body = json.loads(self.rfile.read(length))
        except OSError:
            raise _Refusal(HTTPStatus.REQUEST_TIMEOUT, "the body did not arrive") from None
        except (ValueError, RecursionError) as error:
            raise _Refusal(HTTPStatus.BAD_REQUEST, f"the body is not JSON ({error})") from None
        if not isinstance(body, dict):
            raise _Refusal(HTTPStatus.BAD_REQUEST, "the body must be a JSON object")
        return body

    def _result(self) -> object:
        self._check_sender()
        routes = self.server.routes
        if self.path not in routes:
            raise _Refusal(HTTPStatus.NOT_FOUND, f"the paths are {', '.join(routes)}")
        method, answer = routes[self.path]
        if self.command != method:
            raise _Refusal(HTTPStatus.METHOD_NOT_ALLOWED, f"{self.path} takes {method}")
        if method != "POST":
            return answer({})
        length = self._length()
        with self.server.long_turns if length > _SHORT_BODY_BYTES else nullcontext():
            return answer(self._body(length))

    def _answer(self) -> None:
        try:
            status, result = HTTPStatus.OK, self._result()
        except _Refusal as refusal:
            status, result = refusal.status, {"detail": f"daps: {refusal}"}
        except Exception as error:
            if isinstance(error, DapsError) and error.code in _STATUS:
                status, message = _STATUS[error.code], str(error)
            else:
                # The cause may name the owner's files, and the caller may be another user.
                _log.exception("an HTTP request failed")
                status = HTTPStatus.INTERNAL_SERVER_ERROR
                message = "the request failed. Run `daps index`, or see the server's log"
            result = {"detail": f"daps: {message}"}
        body = encoded(result)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_OPTIONS = _answer

    def handle(self) -> None:
        # Or whoever hangs up early could fill the log.
        with suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not logged."""


class WebServer(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    # On Windows it would let two servers share a port.
    allow_reuse_address = not IS_WINDOWS

    def __init__(self, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            message = f"cannot listen on port {port} ({error.strerror}). Choose another"
            raise DapsError(message) from None
        self.port: int = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.routes: Routes = {}
        self.long_turns = threading.Semaphore(2)
