"""The envelope and the login of `docs/protocol.md`, for both ends."""

import hmac
import secrets
from contextlib import suppress

import zmq

from daps.discovery import Address
from daps.errors import DapsError
from daps.release import PROTOCOL
from daps.server.messages import MAX_MESSAGE_BYTES, MAX_STRANGER_BYTES, packed, token_in, unpacked
from daps.server.messages import Fields as Fields

# From one peer. libzmq would hold 1000, and a connection has one request under way.
QUEUED_MESSAGES = 2
_NONCE_BYTES = 16
_MAX_CHALLENGES = 4096
_MAX_MILLISECONDS = 2**31 - 1
_GONE = "the connection to the server is closed. Try again; if this goes on, run `daps doctor`"


class _NoReply(DapsError):
    """The peer is silent, or gone."""


def field[Value](
    fields: Fields, name: str, kind: type[Value], default: Value | None = None
) -> Value:
    """A field of a request, checked to be of its type."""
    value = default if fields.get(name) is None else fields[name]
    if not isinstance(value, kind):
        raise DapsError(f"the request needs `{name}` of type {kind.__name__}", "bad_request")
    return value


def _proof(secret: str, role: bytes, client_nonce: bytes, server_nonce: bytes) -> bytes:
    return hmac.digest(secret.encode(), role + client_nonce + server_nonce, "sha256")


class Gate:
    """The server's side of the login."""

    def __init__(self, secret: str | None = None) -> None:
        self.secret = secret or secrets.token_hex(32)
        # A peer chooses its own ZeroMQ identity, so being logged in cannot hang on that.
        self._token = secrets.token_bytes(32)
        self._challenges: dict[bytes, bytes] = {}

    def hello(self, params: Fields) -> Fields:
        theirs, ours = field(params, "nonce", bytes), secrets.token_bytes(_NONCE_BYTES)
        if len(theirs) != _NONCE_BYTES:
            raise DapsError(f"a nonce has {_NONCE_BYTES} bytes", "bad_request")
        self._challenges[ours] = theirs
        if len(self._challenges) > _MAX_CHALLENGES:
            del self._challenges[next(iter(self._challenges))]
        return {"nonce": ours, "proof": _proof(self.secret, b"server", theirs, ours)}

    def login(self, params: Fields) -> Fields:
        ours, proof = field(params, "nonce", bytes), field(params, "proof", bytes)
        theirs = self._challenges.pop(ours, None)
        if not theirs or not hmac.compare_digest(
            proof, _proof(self.secret, b"client", theirs, ours)
        ):
            raise DapsError("the proof does not answer an open challenge", "unauthorized")
        return {"token": self._token}

    def admits(self, request: Fields) -> bool:
        token = request.get("token")
        return isinstance(token, bytes) and hmac.compare_digest(token, self._token)

    def read(self, content: bytes) -> Fields:
        """A request. Of a stranger's, only a short one is unpacked."""
        if len(content) > MAX_STRANGER_BYTES and not self.admits({"token": token_in(content)}):
            raise DapsError("log in first", "unauthorized")
        return unpacked(content)


class Connection:
    """A client's side: logged in to a server that has proved itself. It is for one thread."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._milliseconds = int(min(1000 * timeout, _MAX_MILLISECONDS))
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.set(zmq.LINGER, 0)
        self._socket.set(zmq.MAXMSGSIZE, MAX_MESSAGE_BYTES)
        self._socket.set(zmq.RCVHWM, QUEUED_MESSAGES)
        # A new connection could reach a stranger on a dead server's port.
        self._socket.set(zmq.RECONNECT_IVL, -1)
        # The socket itself gives no sign that its peer is gone. pyzmq would name the monitor after
        # a descriptor, and descriptors are reused.
        events, watched = zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED, secrets.token_hex(8)
        self._hang_ups: zmq.Socket[bytes]
        self._hang_ups = self._socket.get_monitor_socket(events, f"inproc://{watched}")
        self._token: bytes | None = None
        try:
            self._socket.connect(f"tcp://127.0.0.1:{address.port}")
            self._log_in(address)
        except BaseException:
            self.close()
            raise

    def _log_in(self, address: Address) -> None:
        ours = secrets.token_bytes(_NONCE_BYTES)
        stranger = DapsError(f"the process on port {address.port} is not the DAPS server")
        try:
            hello = self.request("hello", nonce=ours)
            theirs, proof = field(hello, "nonce", bytes), field(hello, "proof", bytes)
        except DapsError as error:
            # A stranger's own words are not shown.
            raise (error if isinstance(error, _NoReply) else stranger) from None
        if not hmac.compare_digest(proof, _proof(address.secret, b"server", ours, theirs)):
            raise stranger
        proof = _proof(address.secret, b"client", ours, theirs)
        self._token = field(self.request("login", nonce=theirs, proof=proof), "token", bytes)

    def _exchange(self, content: bytes) -> bytes:
        poller = zmq.Poller()
        for socket in (self._socket, self._hang_ups):
            poller.register(socket, zmq.POLLIN)
        # It fails only if the peer is gone.
        with suppress(zmq.Again):
            self._socket.send(content, zmq.DONTWAIT)
            if not (ready := dict(poller.poll(self._milliseconds))):
                raise _NoReply("the server does not answer. Run `daps stop`", "timeout")
            if self._socket in ready:
                reply = self._socket.recv(zmq.DONTWAIT)
                is_long = not self._token and len(reply) > MAX_STRANGER_BYTES
                if is_long or self._socket.get(zmq.RCVMORE):
                    raise DapsError("the server's reply is too long, or not one frame")
                return reply
        raise _NoReply(_GONE, "disconnected")

    def request(self, method: str, **params: object) -> Fields:
        if self._socket.closed:
            raise _NoReply(_GONE, "disconnected")
        message = {"protocol": PROTOCOL, "token": self._token, "method": method, "params": params}
        content = packed(message, "request")
        try:
            reply = unpacked(self._exchange(content))
        except BaseException:
            # After Ctrl-C too, the late reply could be taken for the next.
            self.close()
            raise
        match reply:
            case {"error": {"code": str(code), "message": str(text)}}:
                raise DapsError(text, code)
            case {"result": dict(result)}:
                return result
        raise DapsError("the server's reply has no result")

    def close(self) -> None:
        if not self._socket.closed:
            self._socket.disable_monitor()
            self._hang_ups.close(linger=0)
            self._socket.close()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
