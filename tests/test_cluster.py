"""Spreading work over nodes: with simulated ones for every order of events, and once with Ray."""

import os
import pickle
import socket
import sys
from collections import Counter
from functools import partial

import pytest
from daps import Client, DapsError
from daps.cluster.node import Worker
from daps.cluster.pool import Facts, LocalPool, PerNode, Work
from daps.cluster.spreading import ClusterPool, Lost
from daps.prove.records import read_attempts
from hypothesis import given, settings
from hypothesis import strategies as st
from local_cluster import QUIET_RAY, copy_of_home, local_cluster, ray_variables
from scripted import lean
from workspace import report


class Simulated:
    """Real workers behind `pickle`. `choose` says which node answers next, and what befalls it."""

    def __init__(self, folders, choose=lambda busy: (busy[0], "answers")):
        self.workers = {name: Worker(str(folder)) for name, folder in folders.items()}
        self.names, self.choose, self.busy, self.calls = list(folders), choose, {}, []

    def call(self, node, method, *arguments):
        assert node in self.workers and node not in self.busy
        self.busy[node] = method, pickle.dumps(arguments)
        self.calls.append((node, arguments[-1]))

    def next_answer(self):
        node, fate = self.choose(sorted(self.busy))
        method, arguments = self.busy.pop(node)
        if fate == "dies":
            del self.workers[node]
            return node, Lost()
        if fate == "falters":
            return node, DapsError("Lean was killed")
        answer = getattr(self.workers[node], method)(*pickle.loads(arguments))
        return node, pickle.loads(pickle.dumps(answer))


def square(client, number):
    if number % 7 == 6:
        raise DapsError(f"{number} is unlucky")
    return number * number


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.integers(0, 40), max_size=25), st.integers(1, 4), st.data())
def test_any_order_of_answers_and_deaths_gives_the_local_results(items, size, data):
    def outcome(pool):
        kept = Counter()
        work = Work(
            square,
            known=lambda number: -1 if number % 5 == 0 else None,
            on_done=lambda number, result: kept.update([(number, result)]),
            recover=lambda number, error: str(error),
            file_of=lambda number: number // 10,
        )
        return list(pool.map(work, items)), kept

    def choose(busy):
        node = data.draw(st.sampled_from(busy))
        # The first node lives. The second may fail jobs that are sound, as a dying one does.
        fates = {"0": ["answers"], "1": ["answers", "dies", "falters"]}.get(
            node, ["answers", "dies"]
        )
        is_unlucky = pickle.loads(nodes.busy[node][1])[-1] % 7 == 6
        return node, data.draw(st.sampled_from(fates[:2] if is_unlucky else fates))

    nodes = Simulated(dict.fromkeys(map(str, range(size)), "."), choose)
    assert outcome(ClusterPool(Client(), nodes)) == outcome(LocalPool(Client()))
    assert not nodes.busy


def test_a_node_stays_with_its_file_and_then_helps_with_another():
    turns = iter("ababab")
    nodes = Simulated({"a": ".", "b": "."}, lambda busy: (next(turns), "answers"))
    work = Work(square, file_of=lambda number: number // 10)
    list(ClusterPool(Client(), nodes).map(work, [1, 2, 3, 4, 11, 12]))
    assert nodes.calls == [("a", 1), ("b", 11), ("a", 2), ("b", 12), ("a", 3), ("b", 4)]


def test_what_was_finished_is_kept_when_the_last_node_dies():
    fates, kept = iter([("b", "answers"), ("a", "dies"), ("b", "dies")]), []
    pool = ClusterPool(Client(), Simulated({"a": ".", "b": "."}, lambda busy: next(fates)))
    with pytest.raises(DapsError, match="lost all its nodes"):
        list(pool.map(Work(square, on_done=lambda _, result: kept.append(result)), [1, 2, 3]))
    assert kept == [4]


def noted(client):
    note = client._folder / "note"
    return Facts({"the note": note.read_text()}, "Copy the note", [str(note)])


def next_number(client, item, numbers):
    numbers.on(client).append(item)
    return len(numbers.on(client))


def no_numbers(client):
    return []


def test_a_node_that_differs_or_changes_is_refused(tmp_path):
    for name in ("here", "same", "other", "empty"):
        (tmp_path / name).mkdir()
    for name, text in (("here", "x"), ("same", "x"), ("other", "y")):
        (tmp_path / name / "note").write_text(text)

    def pool_with(*names):
        pool = ClusterPool(Client(tmp_path / "here"), Simulated({n: tmp_path / n for n in names}))
        pool.agree(noted)
        return pool

    with pytest.raises(
        DapsError, match=r"node other differs .*\n  the note: y there, x here\nCopy"
    ):
        pool_with("same", "other")
    with pytest.raises(DapsError, match=r"node empty cannot take part: .*note"):
        pool_with("empty")
    pool = pool_with("same")
    work = Work(partial(next_number, numbers=PerNode(["the driver's"], no_numbers)))
    assert list(pool.map(work, "ab")) == [("a", 1), ("b", 2)]
    (tmp_path / "same" / "note").write_text("xy")
    with pytest.raises(DapsError, match=r"on node same, .*note has changed during the run"):
        list(pool.map(Work(square, recover=lambda *_: 0), [1]))


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "daps.cluster.connection", raising=False)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    with pytest.raises(DapsError, match=r"a cluster needs ray.*\[cluster\]"):
        Client(cluster="127.0.0.1:1").evaluate()


def test_a_cluster_that_is_not_there_is_named(workspace):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        for named, cause in ((address, "cannot reach a cluster at"), ("local", "HOST:PORT")):
            refused = workspace.daps("prove", "True", "--cluster", named, **QUIET_RAY)
            assert refused.returncode == 2 and cause in refused.stderr, refused.stderr


def test_the_attempt_of_a_killed_ray_node_is_made_once_elsewhere(alone, model, tmp_path):
    names = [f"goal{number}" for number in range(4)]
    alone.write({f"{name}.lean": f"theorem {name} : 1 < 2 := sorry\n" for name in names})
    (copy := tmp_path / "copy").mkdir()
    keys = {node: f"sk-only-for-the-{node}" for node in ("driver", "head", "doomed")}
    with local_cluster() as cluster:
        cluster.add(alone.folder, alone.home, DAPS_LLM_KEY=keys["head"])
        home = copy_of_home(alone.home, tmp_path / "other-home")
        doomed = cluster.add(copy, home, DAPS_LLM_KEY=keys["doomed"])

        def reply(request):
            if any(keys["doomed"] in headers["Authorization"] for headers in model.headers):
                cluster.kill(doomed)
            return lean("decide")

        model.say(reply)
        record = tmp_path / "record.jsonl"
        run = alone.daps(
            *("prove", *(f"{name}.lean" for name in names), "--strategy", "whole", "--json"),
            *("--no-premises", "--record", record, "--cluster", cluster.address),
            **ray_variables() | model.variables | {"DAPS_LLM_KEY": keys["driver"]},
        )
        attempts = report(run)["attempts"]
        assert cluster.files_with("raylet") and not cluster.files_with("sk-only-for")
    assert "is lost" in run.stderr
    assert [(a["theorem"].split()[0], a["proof"]) for a in attempts] == [
        (n, "decide") for n in names
    ]
    assert sorted(a.theorem for a in read_attempts(record)) == [a["theorem"] for a in attempts]
    used = Counter(headers["Authorization"].split()[1] for headers in model.headers)
    assert used == {keys["head"]: 4, keys["doomed"]: 1}
    assert "sk-only-for" not in record.read_text() + run.stdout + run.stderr
