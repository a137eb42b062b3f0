"""The envelope and the login of `docs/protocol.md`, for both ends."""

import hmac
import secrets
from typing import Any

import msgpack
import zmq

from daps.errors import DapsError
from daps.release import PROTOCOL
from daps.server.discovery import Address

MAX_MESSAGE_BYTES = 256 << 20
_NONCE_BYTES = 16
_MAX_CHALLENGES = 4096
Fields = dict[str, Any]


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

    def __init__(self) -> None:
        self.secret = secrets.token_hex(32)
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


class Connection:
    """A client's side: logged in to a server that has proved itself."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.set(zmq.LINGER, 0)
        self._socket.set(zmq.RCVTIMEO, int(1000 * timeout))
        self._socket.set(zmq.SNDTIMEO, int(1000 * timeout))
        # A new connection could reach a stranger on a dead server's port.
        self._socket.set(zmq.RECONNECT_IVL, -1)
        self._socket.connect(f"tcp://127.0.0.1:{address.port}")
        self._token = None
        ours = secrets.token_bytes(_NONCE_BYTES)
        hello = self.request("hello", nonce=ours)
        theirs, proof = field(hello, "nonce", bytes), field(hello, "proof", bytes)
        if not hmac.compare_digest(proof, _proof(address.secret, b"server", ours, theirs)):
            self.close()
            raise DapsError(f"the process on port {address.port} is not the DAPS server")
        proof = _proof(address.secret, b"client", ours, theirs)
        self._token = self.request("login", nonce=theirs, proof=proof)["token"]

    def request(self, method: str, **params: object) -> Fields:
        message = {"protocol": PROTOCOL, "token": self._token, "method": method, "params": params}
        try:
            self._socket.send(msgpack.packb(message))
            reply = msgpack.unpackb(self._socket.recv())
        except zmq.ZMQError:
            self.close()
            raise DapsError("the server does not answer. Run `daps stop`", "timeout") from None
        if "error" in reply:
            raise DapsError(reply["error"]["message"], reply["error"]["code"])
        return field(reply, "result", dict)

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
