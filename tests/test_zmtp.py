"""Both clients against libzmq, and against peers that break ZMTP (RFC 23) or the protocol."""

import os
import random
import socket
import threading
from contextlib import contextmanager, suppress
from unittest import mock

import msgpack
import pytest
import zmq
from daps import DapsError
from daps.discovery import Address, ServerFiles
from daps.server.messages import MAX_MESSAGE_BYTES, MAX_STRANGER_BYTES
from daps.server.protocol import Connection
from fakes import SilentServer
from noise import mutated
from workspace import Workspace

GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x01NULL" + bytes(48)


def frame(body, flags=0):
    if len(body) < 256 and not flags & 2:
        return bytes([flags, len(body)]) + body
    return bytes([flags | 2]) + len(body).to_bytes(8) + body


def ready(kind=b"ROUTER", name=b"Socket-Type"):
    properties = b"\x08Identity" + bytes(4) + b"\x0b" + name + len(kind).to_bytes(4) + kind
    return frame(b"\x05READY" + properties, 4)


OPENING = GREETING + ready()


@contextmanager
def playing(streams):
    """A port that sends each connection the next of these, and notes what it was sent."""
    heard = []

    def play():
        for stream in streams:
            with listener.accept()[0] as peer, suppress(ConnectionError):
                peer.sendall(stream)
                peer.shutdown(socket.SHUT_WR)
                heard.append(b"".join(iter(lambda: peer.recv(4096), b"")))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=play, daemon=True)
        thread.start()
        yield listener.getsockname()[1], heard
        thread.join(60)


def in_lean(folder, count, action):
    """The text that an action gives or fails with, for each `n` below `count`."""
    (output,) = Workspace(folder, folder).infos(f"""import Daps.Wire.Connection
import Daps.Wire.Zmtp
open Daps.Wire
def action (n : Nat) : WireM String := withTimeout 60000 do
  let _ := n
  {action}
#eval show IO Unit from for n in [:{count}] do
  IO.println <| String.quote <| match ← (action n {{ deadline := 0 }}).toBaseIO with
    | .ok text => text
    | .error (.broken cause) => s!"broken: {{cause}}"
    | .error (.refused code message) => s!"{{code}}: {{message}}"
    | .error _ => "no answer"
""")
    return [line[1:-1] for line in output.strip().split("\n")]


def test_lean_exchanges_frames_of_any_size_with_libzmq(tmp_path):
    sizes = [0, 1, 255, 256, 257, 65535, 65536, 3_000_000]
    with zmq.Context() as context, context.socket(zmq.ROUTER) as router:
        router.rcvtimeo, router.heartbeat_ivl, router.heartbeat_timeout = 120_000, 1, 120_000
        port = router.bind_to_random_port("tcp://127.0.0.1")

        def echo():
            for _ in sizes:
                message = router.recv_multipart()
                # Time for some PINGs.
                router.poll(10)
                router.send_multipart(message)

        (thread := threading.Thread(target=echo)).start()
        outcomes = in_lean(
            tmp_path,
            len(sizes) + 1,
            f"""let sent ← IO.getRandomBytes #{[*sizes, MAX_MESSAGE_BYTES + 1]}[n]!.toUSize
  let back ← Zmtp.exchange (← Zmtp.connect {port}) sent Zmtp.maxMessageSize
  return toString (back.hash == sent.hash)""",
        )
        thread.join()
    too_long = (
        f"the request has {MAX_MESSAGE_BYTES + 1} bytes, and the limit is {MAX_MESSAGE_BYTES}"
    )
    assert outcomes == ["true"] * len(sizes) + [f"bad_request: {too_long}"]


def test_lean_names_what_is_wrong_with_a_peer(tmp_path):
    ping, reply = frame(b"\x04PING\0\0" + b"context" * 3, 4), frame(b"reply")
    cases = {
        OPENING + ping + frame(b"\x05OTHER", 4) + reply: "got reply",
        GREETING + ready(name=b"sOCKET-tYPE") + frame(b"reply", 2): "got reply",
        b"SSH-2.0-other\r\n": "does not speak ZMTP 3",
        GREETING[:10] + b"\x01\x06": "does not speak ZMTP 3",
        GREETING.replace(b"NULL\0", b"CURVE"): "other than NULL",
        GREETING + ready(b"PUB"): "not a ZeroMQ ROUTER",
        GREETING + reply: "not a ZeroMQ ROUTER",
        GREETING + frame(b"\x05READY\x0bSocket-Type\xff\xff", 4): "cut short",
        GREETING + frame(b"\x05ERROR\x03400", 4): "400",
        OPENING + frame(b"", 4): "cut short",
        OPENING + frame(b"first", 1) + reply: "not one plain frame",
        OPENING + frame(b"reply", 8): "not one plain frame",
        OPENING + b"\x02" + b"\xff" * 8: f"the limit is {MAX_STRANGER_BYTES}",
        OPENING + reply[:-1]: "closed the connection",
    }
    rng, whole = random.Random(0), OPENING + ping + reply
    noisy = [mutated(rng, whole) for _ in range(200)] + [whole[:n] for n in range(len(whole))]
    with playing([*cases, *noisy]) as (port, heard):
        outcomes = in_lean(
            tmp_path,
            len(cases) + len(noisy),
            f"""let body ← Zmtp.exchange (← Zmtp.connect {port}) .empty Zmtp.maxStrangerSize
  return s!"got {{(String.fromUTF8? body).getD ""}}" """,
        )
    for expected, outcome in zip(cases.values(), outcomes, strict=False):
        assert expected in outcome
    assert heard[0].endswith(frame(b"\x04PONG" + (b"context" * 3)[:16], 4))
    assert {outcome.split()[0] for outcome in outcomes} == {"got", "broken:"}
    assert all(outcome.startswith("broken") for outcome in outcomes[-len(whole) :])


def impostors():
    hello = {"nonce": bytes(16), "proof": bytes(32)}
    replies = [None, 1, [], {}, {"result": 1}, {"error": 1}, {"error": {}}, {"result": hello}]
    replies += [{"error": {"code": "a", "message": "run this"}}, {"result": {"nonce": "text"}}]
    replies += [{"result": hello | {"more": bytes(MAX_STRANGER_BYTES)}}]
    rng, whole = random.Random(0), msgpack.packb({"result": hello})
    bodies = [*map(msgpack.packb, replies), b"\x91" * 4000]
    bodies += [mutated(rng, whole) for _ in range(40)]
    streams = [OPENING + frame(body) for body in bodies]
    return [*streams, b"", b"HTTP/1.1 400 Bad Request\r\n\r\n", OPENING + b"\x02" + b"\x7f" * 8]


def test_neither_client_tells_an_impostor_more_than_its_nonce(tmp_path):
    streams, files = impostors(), ServerFiles(tmp_path)
    files.lock()
    with playing(streams * 2) as (port, heard):
        files.publish(address := Address(port, "secret", os.getpid()))
        outcomes = in_lean(tmp_path, len(streams), 'discard Connection.connect; return "in"')
        for _ in streams:
            with pytest.raises(DapsError, match=r"not the DAPS server|is closed"):
                Connection(address, 600)
    assert all(outcome.startswith("broken") and "run this" not in outcome for outcome in outcomes)
    assert any(b"hello" in sent for sent in heard) and not any(b"login" in sent for sent in heard)


def test_python_does_not_wait_for_a_server_that_is_gone(tmp_path):
    with SilentServer(tmp_path) as server:
        connection = Connection(server.address, float("inf"))
    for attempt in (lambda: connection.request("status"), lambda: Connection(server.address, 600)):
        with pytest.raises(DapsError) as raised:
            attempt()
        assert raised.value.code == "disconnected"


def test_an_interrupted_connection_is_not_used_again(tmp_path):
    with SilentServer(tmp_path) as server, Connection(server.address, 600) as connection:
        interrupted = mock.patch.object(Connection, "_exchange", side_effect=KeyboardInterrupt)
        with interrupted, pytest.raises(KeyboardInterrupt):
            connection.request("status")
        with pytest.raises(DapsError, match="is closed"):
            connection.request("status")
