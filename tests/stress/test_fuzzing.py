"""Much more noise than CI has time for, with caps on processor time and memory."""

import http.client
import json
import random
import shutil
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgpack
import psutil
import pytest
import zmq
from daps import DapsError
from daps.asking.limits import MAX_TEXT
from daps.discovery import Address, ServerFiles
from daps.library import terms
from daps.release import PACKAGE
from daps.server.messages import MAX_MESSAGE_BYTES
from daps.server.protocol import Connection, Gate
from noise import PARSERS, STATE, in_file, jumbles, mutated, random_term
from workspace import CHECKOUT, Workspace, report

MAX_SECONDS = 10


@pytest.mark.parametrize("parser", PARSERS)
def test_no_text_takes_a_parser_long(parser, tmp_path):
    repeated = [f"a{piece * (MAX_TEXT // len(piece) - 200)}a" for piece in PARSERS[parser]]
    for text in [*repeated, *jumbles(PARSERS[parser], 3000)]:
        started = time.process_time()
        parser(text, tmp_path)
        assert time.process_time() - started < MAX_SECONDS, text[:100]


def huge_terms():
    room, constant = terms.MAX_TERM_BYTES - 20, bytes([terms.PREDICATE, 0, 0, 0, 1])
    yield constant * (room // 6) + bytes(room // 6)
    yield bytes([terms.PI]) * (room // 2) + bytes([terms.PROP]) * (room // 2 + 1)
    yield bytes([terms.PI, terms.VAR, 0, 0]) * (room // 4) + constant + b"\0"
    yield constant + b"".join(b"\1" + n.to_bytes(4) + b"\0" for n in range(room // 6)) + b"\0"


def test_no_term_takes_a_kernel_outside_its_arrays(alone, tmp_path):
    # Numba's cache does not note this setting, so the checked kernels get a package of their own.
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE, tmp_path / "python" / "daps", ignore=ignored)
    shutil.copytree(CHECKOUT / "lean", tmp_path / "lean")
    checked = {"PYTHONPATH": str(tmp_path / "python"), "NUMBA_BOUNDSCHECK": "1"}
    program = sys.executable, "-m", "daps"
    report(alone.daps("serve", "--detach", "--json", program=program, **checked))
    rng, codes = random.Random(0), []
    with Connection(ServerFiles(alone.home).address(), 3600) as server:
        folders = alone.client.project.search_path
        good = server.request("open", search_path=folders, imports=[["Init"]])
        good |= {"count": 8, "wait": True, "patience": 3_600_000, "siblings": 2}
        cases = [[term, term] for term in huge_terms()]
        for _ in range(2000):
            made = [random_term(rng, rng.randrange(7)) for _ in range(4)]
            cases.append([mutated(rng, term) if rng.random() < 0.2 else term for term in made])
        for goal, *stated in cases:
            options = {"caller": rng.choice(["daps_hammer", "simp"]), "goal": goal}
            options["definitions"] = rng.random() < 0.3
            try:
                assert server.request("select", **good | in_file(*stated) | options)["names"]
                codes.append("ranked")
            except DapsError as error:
                assert error.code == "bad_request", error
    assert len(codes) > 900
    assert list((tmp_path / "python").rglob("matching.*.nbi"))


def test_http_answers_or_refuses_anything(alone):
    url = report(alone.daps("serve", "--json", "--detach", "--http", 0, "-i", "Init"))["url"]
    rng, port = random.Random(0), int(url.rpartition(":")[2])

    def status(body):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        connection.request("POST", "/retrieve", body)
        with connection.getresponse() as reply:
            assert json.load(reply) is not None
            return reply.status

    good = {"state": "⊢ 1 = 1", "k": 2, "new_premises": [{"name": "a", "decl": "theorem a : 1"}]}
    good |= {"imported_modules": ["Init.Core"], "local_premises": ["rfl"]}
    good |= {"caller_in_module_system": True, "imported_all_modules": ["Init.Core"]}
    while status(json.dumps(good)) == 503:
        pass
    for text in jumbles(STATE, 300):
        new = [{"name": text[:9], "decl": f"{kind} a {text}"} for kind in ("def", "theorem")]
        assert status(json.dumps({"state": text, "k": 2, "new_premises": new})) == 200
    odd = [None, True, -1, 10**30, 0.5, "", "\0\ud800", [], [[]], [{}], [10**30], ["\0\ud800"], {}]
    bodies = [json.dumps(good | {name: value}) for name in good for value in odd]
    bodies += [mutated(rng, json.dumps(good).encode()) for _ in range(500)] + ["[" * 10**6]
    assert set(map(status, bodies)) == {200, 400}
    head = f"GET /max-new-premises HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode()
    for _ in range(500):
        with socket.create_connection(("127.0.0.1", port), 600) as peer, suppress(ConnectionError):
            peer.sendall(mutated(rng, head))
            peer.shutdown(socket.SHUT_WR)
            assert not peer.recv(12).endswith(b" 500")
    assert "Traceback" not in ServerFiles(alone.home).log.read_text()


def test_lean_survives_any_reply_of_a_server_that_knows_the_secret(tmp_path):
    rng, files, gate, asked = random.Random(0), ServerFiles(tmp_path), Gate(), []
    page = {"names": "Nat.add_comm\nrfl", "scores": [0.5, 0.25], "reasons": "a\nb", "more": False}
    page |= {"witnesses": "rfl\n", "traits": b"\1"}
    odd = [None, -1, float("nan"), "", "«\n.\n\0", b"", [], [[]], ["a", 1e300], {"a": 1}]

    def reply_to(request):
        if request["method"] in ("hello", "login"):
            return msgpack.packb({"result": getattr(gate, request["method"])(request["params"])})
        if request["method"] == "open":
            return msgpack.packb({"result": {"context": rng.choice(odd)}})
        asked.append(request["method"])
        reply = msgpack.packb({"result": page | {rng.choice([*page]): rng.choice(odd)}})
        return mutated(rng, reply) if rng.random() < 0.3 else reply

    with files.lock(), zmq.Context() as context, context.socket(zmq.ROUTER) as router:
        files.publish(Address(router.bind_to_random_port("tcp://127.0.0.1"), gate.secret, 0))
        example = "example (a b : Nat) : a + b = b + a := by daps_select 2; omega\n"
        workspace = Workspace(tmp_path, tmp_path)
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(workspace.run, f"import Daps\n{example * 150}")
            while not running.done():
                if router.poll(20):
                    peer, request = router.recv_multipart()
                    router.send_multipart([peer, reply_to(msgpack.unpackb(request))])
    messages = running.result()
    assert len(asked) >= 150 and {m.severity for m in messages} == {"information", "warning"}
    assert sum(m.severity == "information" for m in messages) == 150


def test_a_strangers_longest_messages_cost_little(alone):
    alone.client.index(["Init"])
    address = ServerFiles(alone.home).address()
    process, count = psutil.Process(address.pid), MAX_MESSAGE_BYTES - 20
    # Unpacked, it would take 4 GB.
    message = b"\x81\xa1a\xdd" + count.to_bytes(4) + b"\x90" * count
    before, started, peak = process.memory_info().rss, sum(process.cpu_times()[:2]), 0
    with zmq.Context() as context, context.socket(zmq.DEALER) as stranger:
        stranger.connect(f"tcp://127.0.0.1:{address.port}")
        for _ in range(20):
            stranger.send(message, copy=False)
        for _ in range(20):
            while not stranger.poll(2):
                peak = max(peak, process.memory_info().rss - before)
            assert msgpack.unpackb(stranger.recv())["error"]["code"] == "unauthorized"
    seconds = (sum(process.cpu_times()[:2]) - started) / 20
    print(f"{peak >> 20} MiB more at the peak, and {seconds:.2f} s a message")
    assert peak < 8 * MAX_MESSAGE_BYTES and seconds < 2
    assert process.memory_info().rss < before + MAX_MESSAGE_BYTES
