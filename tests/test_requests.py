"""The real server against requests that are ill-typed, malformed or past a limit."""

import json
import random

import msgpack
import pytest
import zmq
from daps import DapsError
from daps.discovery import ServerFiles
from daps.library import terms
from daps.release import PROTOCOL
from daps.server.messages import MAX_ITEMS, MAX_MESSAGE_BYTES, MAX_STRANGER_BYTES
from daps.server.protocol import Connection
from daps.server.shapes import MAX_FILE_LEMMAS
from noise import in_file, mutated, random_term
from workspace import CHECKOUT

PROP = bytes([terms.PROP])
# A value of each type, and lists that no field takes.
ODD = [True, -1, 2**64 - 1, 0.5, "a\0", b"odd", [None], [[]], [["a", 1]], {"a": 1}]
START = {"approach": {}, "theorem": "", "above": "", "toolchain": "", "variables": {}}


@pytest.fixture
def server(workspace):
    with Connection(ServerFiles(workspace.home).address(), 120) as connection:
        yield connection


@pytest.fixture
def good(server, workspace):
    """A `select` request on a context whose index is ready."""
    folders = workspace.client.project.search_path
    opened = server.request("open", search_path=folders, imports=[["Init.Core"]])
    asked = opened | {"goal": PROP, "count": 1, "wait": True, "patience": 100_000}
    assert server.request("select", **asked)["names"]
    return asked


def refusal(server, method, params):
    with pytest.raises(DapsError) as raised:
        server.request(method, **params)
    return raised.value.code, str(raised.value)


def test_an_ill_typed_field_is_a_bad_request(server, good):
    place = good | {"file": b"", "lemmas": [], "before": b""}
    words = {"hint": "", "caller": "daps_hammer", "theorem": "", "source_path": [], "siblings": 1}
    imports = {"search_path": [], "imports": []}
    examples = [
        ("open", imports | {"is_module": False, "is_built": False, "module": "", "root": ""}),
        ("select", place | words | {"start": 0, "definitions": False, "constants": b""}),
        ("search", place | {"words": "and", "premises": False}),
        ("unimported", place | {"source_path": [], "waits": False}),
        ("users", good | {"id": bytes(8)}),
        ("nearest", place | {"words": "and"}),
        ("prove", good | {"start": json.dumps(START)}),
        ("prove", {"job": "", "answer": "{}", "patience": 0, "end": False}),
        ("listen", imports | {"port": 0, "folder": "", "has_lake": False, "source_path": []}),
        ("status", good),
    ]
    for method, params in examples:
        for name, value in params.items():
            for odd in ODD:
                if type(odd) is not type(value) or isinstance(odd, list) or type(odd) is int:
                    code, message = refusal(server, method, params | {name: odd})
                    assert code == "bad_request" and f"`{name}`" in message, (method, name, odd)
    assert server.request("select", **good)["names"]


@pytest.mark.parametrize("root", ["Init", "Daps"])
@pytest.mark.parametrize("length", [3, 300])
def test_a_module_that_cannot_exist_is_not_built(server, workspace, root, length):
    folders = [*workspace.client.project.search_path, str(CHECKOUT / ".lake/build/lib/lean")]
    opened = server.request("open", search_path=folders, imports=[[f"{root}.{'x' * length}"]])
    assert refusal(server, "status", opened | {"wait": True, "patience": 100_000})[0] == "not_built"


def test_json_within_a_request_is_checked_too(server, good):
    texts = ["{", "[]", "[" * 100_000]
    starts = [json.dumps(START | {name: odd}) for name in START for odd in (None, 1, {"a": 1})]
    for start in [*texts, "{}", *starts]:
        code, message = refusal(server, "prove", good | {"start": start})
        assert code == "bad_request" or "no setting `a`" in message
    for answer in [*texts, '{"state": "1"}', '{"parts": [["a"]]}']:
        assert refusal(server, "prove", {"job": "", "answer": answer})[0] == "bad_request"


def test_an_answer_that_lacks_a_field_is_refused_and_may_be_given_again(server, good):
    job = server.request("prove", **good | {"start": json.dumps(START)}) | {"patience": 100_000}
    while "order" not in server.request("prove", **job):
        pass
    for answer in ("{}", '{"error": null}', '{"state": 1, "goals": []}'):
        code, message = refusal(server, "prove", job | {"answer": answer})
        assert code == "bad_request" and "`answer` to `focus` needs" in message
    news = server.request("prove", **job, answer='{"error": "no goal"}')
    while "record" not in news:
        news = server.request("prove", **job)
    assert json.loads(news["record"])["error"] == "no goal"


def test_any_bytes_are_ranked_or_refused_and_change_no_later_answer(server, good):
    rng, outcomes = random.Random(0), set()
    before = server.request("select", **good | {"count": 50})
    for _ in range(80):
        made = [random_term(rng) for _ in range(3)]
        goal, *stated = [mutated(rng, term) if rng.random() < 0.2 else term for term in made]
        caller = rng.choice(["daps_hammer", "simp"])
        options = {"caller": caller, "siblings": 1, "definitions": rng.random() < 0.2}
        try:
            page = server.request("select", **good | in_file(*stated) | options | {"goal": goal})
            outcomes.add(0 <= page["scores"][0] <= 1)
        except DapsError as error:
            outcomes.add(error.code)
    assert outcomes == {True, "bad_request"}
    assert server.request("select", **good | {"count": 50}) == before


def test_terms_may_be_as_large_and_as_deep_as_the_limit(server, good):
    deepest = bytes([terms.LAMBDA]) * (terms.MAX_TERM_BYTES - 1) + PROP
    assert server.request("select", **good | in_file(deepest) | {"goal": deepest})["names"]
    too_deep = bytes([terms.LAMBDA]) + deepest
    assert str(terms.MAX_TERM_BYTES) in refusal(server, "select", good | {"goal": too_deep})[1]
    # Such a lemma is still known by its name.
    file = in_file(too_deep)
    name, file["lemmas"][0][1][2] = file["lemmas"][0][1][0], 0
    assert server.request("nearest", **good | file | {"words": name})["names"] == [name]


def test_what_is_past_a_limit_is_refused_with_that_limit(server, good):
    for change, limit in [
        ({"file": bytes(8 * MAX_FILE_LEMMAS + 8)}, MAX_FILE_LEMMAS),
        ({"other": bytes(MAX_MESSAGE_BYTES)}, MAX_MESSAGE_BYTES),
        ({"other": [0] * (MAX_ITEMS + 1)}, MAX_ITEMS),
        ({"other": [[0] * 1024] * 1024}, MAX_ITEMS),
    ]:
        code, message = refusal(server, "select", good | change)
        assert code == "bad_request" and str(limit) in message
    assert server.request("select", **good | {"start": 2**31 - 1})["names"] == ""


def test_a_stranger_gets_a_short_refusal_for_anything(shared_home):
    request = msgpack.packb({"protocol": PROTOCOL, "token": bytes(32), "method": "status"})
    rng, address = random.Random(0), ServerFiles(shared_home).address()
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.rcvtimeo = 120_000
        socket.connect(f"tcp://127.0.0.1:{address.port}")

        def error(*frames):
            socket.send_multipart(frames)
            *route, reply = socket.recv_multipart()
            assert len(reply) < 300 and route == [b""] * (len(frames) > 1 and not frames[0])
            return msgpack.unpackb(reply)["error"]

        codes = {error(mutated(rng, request))["code"] for _ in range(500)}
        assert (
            {"bad_request", "unauthorized"} <= codes <= {"bad_request", "unauthorized", "protocol"}
        )
        assert error(b"\xdd\0\x10\0\0" + b"\x90" * 2**20)["code"] == "unauthorized"
        assert error(b"\x91" * (MAX_STRANGER_BYTES + 1))["code"] == "unauthorized"
        assert "1024 deep" in error(b"\x91" * 2000 + b"\0")["message"]
        assert "one frame" in error(bytes(1000), bytes(1000), request)["message"]
        assert error(b"", request)["code"] == "unauthorized"
        assert error(b"")["code"] == "bad_request"
