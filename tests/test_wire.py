"""Lean's codecs against Python's, and the server against bad requests."""

import hmac
import random
import stat

import msgpack
import numpy as np
import psutil
import pytest
import zmq
from daps import DapsError
from daps.library import terms
from daps.release import PROTOCOL
from daps.server.discovery import ServerFiles
from daps.server.protocol import Connection
from fakes import SilentServer


def random_value(rng, depth=0):
    size = rng.choice([0, 1, 15, 16, 31, 32, 255, 256] + [70_000] * (depth == 0))
    makers = [
        lambda: rng.choice([None, True, False]),
        lambda: rng.choice([1, -1]) * (2 ** rng.randrange(64) - rng.randrange(2)),
        lambda: 2**64 - 1,
        lambda: rng.gauss() * 10 ** rng.randrange(-30, 30),
        lambda: "".join(rng.choices("a∀𝔽\0", k=size)),
        lambda: rng.randbytes(size),
    ]
    if depth < 2:
        makers.append(lambda: [random_value(rng, depth + 1) for _ in range(size % 20)])
        makers.append(lambda: {str(n): random_value(rng, depth + 1) for n in range(size % 20)})
    return rng.choice(makers)()


def through_lean(workspace, inputs, function):
    """Applies a Lean function from bytes to bytes to each input."""
    (workspace.folder / "in").write_bytes(msgpack.packb(inputs))
    workspace.infos(f"""import Daps.Wire.Msgpack\nimport Daps.Wire.Hmac\nopen Daps.Wire
#eval show IO Unit from do
  let inputs ← IO.ofExcept (Value.decode (← IO.FS.readBinFile "in"))
  let function : ByteArray → ByteArray := {function}
  let outputs := (Value.asArray inputs).map fun input => Value.bin (function input.asBytes)
  IO.FS.writeBinFile "out" (Value.array outputs).encode
""")
    return msgpack.unpackb((workspace.folder / "out").read_bytes())


RECODE = "fun bytes => ((Value.decode bytes).toOption.map (·.encode)).getD .empty"


def test_msgpack_round_trips(workspace):
    rng = random.Random(0)
    values = [random_value(rng) for _ in range(300)]
    outputs = through_lean(workspace, [msgpack.packb(value) for value in values], RECODE)
    assert [msgpack.unpackb(output) for output in outputs] == values


def test_bad_msgpack_is_refused(workspace):
    whole = msgpack.packb({"a": [1.5, "∀", b"x"]})
    bad = [whole[:n] for n in range(len(whole))]
    bad += [whole + b"\0", b"\xc1", b"\xa1\xff", b"\xdd\xff\xff\xff\xff", b"\x91" * 10_000 + b"\0"]
    assert set(through_lean(workspace, bad, RECODE)) == {b""}


def test_hmac_agrees_with_python(workspace):
    inputs = [random.Random(size).randbytes(size) for size in (0, 1, 55, 56, 63, 64, 65, 200)]
    outputs = through_lean(workspace, inputs, "fun bytes => hmac bytes bytes")
    assert outputs == [hmac.digest(data, data, "sha256") for data in inputs]


def test_the_term_parser_survives_noise():
    rng = np.random.default_rng(0)
    trees = [terms.parse(rng.integers(0, 16, rng.integers(1, 12), np.uint8)) for _ in range(20_000)]
    assert 0 < sum(len(tree) > 1 for tree in trees) < len(trees)
    for tree in trees:
        rows = np.arange(len(tree))
        assert (rows < tree[:, terms.END]).all() and (tree[:, terms.END] <= len(tree)).all()
        assert (tree[:, terms.BINDER] < rows).all()


def test_only_the_owner_on_loopback(shared_home):
    files = ServerFiles(shared_home)
    assert stat.S_IMODE(files.connection.stat().st_mode) == 0o600
    assert stat.S_IMODE(files.folder.stat().st_mode) == 0o700
    assert {c.laddr.ip for c in psutil.Process(files.address().pid).net_connections()} == {
        "127.0.0.1"
    }


def test_nothing_is_served_without_the_secret(shared_home):
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.rcvtimeo = 10_000
        socket.connect(f"tcp://127.0.0.1:{ServerFiles(shared_home).address().port}")

        def send(method, protocol=PROTOCOL, **params):
            socket.send(msgpack.packb({"protocol": protocol, "method": method, "params": params}))
            return msgpack.unpackb(socket.recv())

        for method in ("status", "open", "select", "stop"):
            assert send(method)["error"]["code"] == "unauthorized"
        hello = send("hello", nonce=bytes(16))["result"]
        assert send("login", **hello)["error"]["code"] == "unauthorized"
        assert send("status", protocol=PROTOCOL + 1)["error"]["code"] == "protocol"
        socket.send(b"\xc1 not msgpack")
        assert msgpack.unpackb(socket.recv())["error"]["code"] == "bad_request"


def test_the_python_client_refuses_an_impostor(tmp_path):
    with (
        SilentServer(tmp_path, impostor=True) as stranger,
        pytest.raises(DapsError, match="not the DAPS server"),
    ):
        Connection(stranger.address, 10)
    assert stranger.methods == ["hello"]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"goal": b"\x01\x02"}, "bad_request"),
        ({"goal": "text"}, "bad_request"),
        ({"count": 0}, "bad_request"),
        ({"hint": "a" * 5000}, "bad_request"),
        ({"lemmas": [[b"12345678", ["short"]]]}, "bad_request"),
        ({"lemmas": [[b"12345678", ["a", bytes(8), 0, b"\xff", b"", ""]]]}, "bad_request"),
        ({"file": b"87654321"}, "unknown_lemmas"),
        ({"context": "gone"}, "unknown_context"),
    ],
)
def test_bad_requests_get_an_error_and_do_no_harm(workspace, change, code):
    with Connection(ServerFiles(workspace.home).address(), 60) as connection:
        opened = connection.request(
            "open", search_path=workspace.client.project.search_path, imports=[["Init"]]
        )
        good = opened | {"goal": bytes([terms.PROP]), "count": 1, "wait": True, "patience": 50_000}
        with pytest.raises(DapsError) as raised:
            connection.request("select", **good | change)
        assert raised.value.code == code
        assert connection.request("select", **good)["names"]
