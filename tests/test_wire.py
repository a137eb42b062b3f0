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
from daps.discovery import ServerFiles
from daps.library import terms
from daps.release import PROTOCOL
from daps.server.messages import MAX_ITEMS
from daps.server.protocol import Connection
from fakes import SilentServer
from noise import mutated
from workspace import Workspace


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


def through_lean(folder, inputs, function, more=""):
    """Applies a Lean function from bytes to bytes to each input."""
    (folder / "in").write_bytes(msgpack.packb(inputs))
    Workspace(
        folder, folder
    ).infos(f"""import Daps.Wire.Msgpack\nimport Daps.Wire.Hmac\n{more}\nopen Daps.Wire
#eval show IO Unit from do
  let inputs ← IO.ofExcept (Value.decode (← IO.FS.readBinFile "in"))
  let function : ByteArray → ByteArray := {function}
  let outputs := (Value.asArray inputs).map fun input => Value.bin (function input.asBytes)
  IO.FS.writeBinFile "out" (Value.array outputs).encode
""")
    return msgpack.unpackb((folder / "out").read_bytes())


RECODE = "fun bytes => ((Value.decode bytes).toOption.map (·.encode)).getD .empty"


def plain(value):
    """Whether Lean's subset has it."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and plain(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(plain, value))
    return not isinstance(value, msgpack.ExtType | msgpack.Timestamp)


def read_by_python(content):
    """As text, in which NaN equals itself and 1 is not True."""
    try:
        value = msgpack.unpackb(content)
    except ValueError:
        return None
    return repr(value) if plain(value) else None


def test_lean_reads_and_refuses_the_same_msgpack_as_python(tmp_path):
    rng, whole = random.Random(0), msgpack.packb({"a": [1.5, "∀", b"x", {"bc": -300}, None]})
    inputs = [msgpack.packb(random_value(rng), use_single_float=n % 9 == 0) for n in range(300)]
    inputs += [mutated(rng, content) for content in inputs + [whole] * 1500 if len(content) < 999]
    inputs += [whole[:n] for n in range(len(whole))] + [b"\x91" * 64 + b"\0"]
    inputs += [bytes([tag]) + bytes(size) for tag in range(256) for size in (0, 1, 2, 4, 8)]
    # Past Lean's limits, though Python reads them.
    beyond = [b"\x91" * 65 + b"\0", msgpack.packb([0] * (MAX_ITEMS + 1))]
    outputs = through_lean(tmp_path, inputs + beyond, RECODE)
    expected = [*map(read_by_python, inputs), None, None]
    assert list(map(read_by_python, outputs)) == expected
    assert 500 < expected.count(None) < len(expected) - 500


def test_hmac_agrees_with_python(tmp_path):
    rng = random.Random(0)
    pairs = [(rng.randbytes(size), rng.randbytes(130 - size)) for size in range(131)]
    inputs = [bytes([len(key)]) + key + message for key, message in pairs]
    function = "fun b => hmac (b.extract 1 (b[0]!.toNat + 1)) (b.extract (b[0]!.toNat + 1) b.size)"
    expected = [hmac.digest(key, message, "sha256") for key, message in pairs]
    assert through_lean(tmp_path, inputs, function) == expected


# Each byte wraps the term so far in one more node. Sharing makes some exponentially large as trees.
GROWING = """import Daps.Extract.Term
open Lean Daps.Extract
def symbols : Symbols :=
  ({} : Symbols).insert `f (some (.new `f 0)) |>.insert `g (some (.new `g 0x104)) |>.insert `t none
def grow (term : Expr) (choice : UInt8) : Expr :=
  let (f, g) := (mkConst `f, mkConst `g)
  match choice with
  | 0 => .app f term
  | 1 => mkApp2 f term term
  | 2 => mkApp3 g f term (.lit (.natVal 1))
  | 3 => .forallE `x term term .default
  | 4 => .forallE `x term (.bvar 0) .instImplicit
  | 5 => .lam `x f term .default
  | 6 => .letE `x f term (mkApp2 f (.bvar 0) (.bvar 0)) false
  | 7 => .app (.lam `x f (.app f (.bvar 0)) .default) term
  | 8 => .app (.mdata {} (.bvar 0)) (.proj `p 0 term)
  | _ => mkApp2 f (.app (mkConst `t) term) (.sort 1)
"""


def test_lean_describes_any_term_within_the_limit(tmp_path):
    rng = random.Random(0)
    inputs = [bytes(rng.choices(range(10), k=rng.randrange(12))) for _ in range(300)]
    inputs += [bytes([choice]) * 2000 for choice in range(10)]
    function = "fun choices => describeTerm symbols (choices.foldl grow (.sort 0))"
    described = through_lean(tmp_path, inputs, function, GROWING)
    assert all(len(terms.parse(np.frombuffer(bytearray(term), np.uint8))) for term in described)
    assert 60_000 < max(map(len, described)) <= terms.MAX_TERM_BYTES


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
        ({"lemmas": [[b"unparsed", ["a", bytes(8), 0, b"\xff", b"", ""]]]}, "bad_request"),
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
