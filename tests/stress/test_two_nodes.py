"""Each command on a real Ray cluster, with a node killed in mid-run, against one machine."""

import json
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from daps import Approach, Client, Position
from daps.prove.records import read_attempts
from daps.rank.model import DEFAULT_MODEL, Model
from local_cluster import copy_of_home, local_cluster, ray_variables, without_timings
from scripted import HANG, lean
from workspace import Workspace, report

PARTS = ["A", "B", "C"]
BASE = """
opaque f : Nat → Nat
opaque Hard : Prop
axiom f_succ (n : Nat) : f (n + 1) = f n + 2
theorem f_one : f 1 = f 0 + 2 := f_succ 0
"""
PART = """import Lib.Base
theorem used{0} (n : Nat) : {1} * f (n + 1) = {1} * (f n + 2) := by
  apply congrArg ({1} * ·)
  exact f_succ n
theorem gap{0} : f ({1} + 1) = f {1} + 2 := sorry
theorem hard{0} : Hard := sorry
"""
FILES = {
    "Lib.lean": "".join(f"import Lib.{part}\n" for part in PARTS),
    "Lib/Base.lean": BASE,
    **{f"Lib/{part}.lean": PART.format(part, n) for n, part in enumerate(PARTS, 3)},
}
# With more threads, the hammer may find another proof first, on one machine too.
OPTIONS = "leanOptions = { autoImplicit = false, weak.daps.hammer.threads = 1 }\n"
SOURCES = [f"Lib/{part}.lean" for part in PARTS]
CHECK = ("check", "--allow", "f_succ", "--seconds", 20, "--json")


def built(folder, home):
    folder.mkdir()
    project = Workspace(folder, home)
    project.lake_project(FILES, targets=OPTIONS)
    project.command("lake", "build")
    return project


@pytest.fixture(scope="module")
def copies(tmp_path_factory, shared_home):
    """The driver's and two nodes', each built by itself, with a home of its own."""
    top = tmp_path_factory.mktemp("machines")
    homes = [shared_home, *(copy_of_home(shared_home, top / name) for name in ("one", "two"))]
    return [built(top / f"copy {number}", home) for number, home in enumerate(homes)]


@pytest.fixture
def driver(copies):
    return copies[0]


@pytest.fixture
def cluster(copies):
    with local_cluster() as cluster:
        yield cluster


def start_nodes(cluster, copies, **variables):
    """Returns the one that is not the head."""
    return [cluster.add(copy.folder, copy.home, **variables) for copy in copies[1:]][-1]


def spread(driver, cluster, *command, **variables):
    return driver.daps(*command, "--cluster", cluster.address, **ray_variables() | variables)


def tools_of(cluster, node):
    """The Lean processes that run one of DapsTools there."""
    found = []
    for process in cluster.processes(node):
        with suppress(psutil.Error):
            found += [process] * "".join(process.cmdline()).endswith("Task.lean")
    return found


@contextmanager
def killed_at_work(cluster, node, is_at_work=None):
    stop, killed = threading.Event(), threading.Event()

    def wait_and_kill():
        while not stop.wait(0.05):
            if is_at_work() if is_at_work else tools_of(cluster, node):
                cluster.kill(node)
                return killed.set()

    (thread := threading.Thread(target=wait_and_kill)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert killed.is_set()


def lines(path):
    return sorted(json.dumps(without_timings(json.loads(x))) for x in path.read_text().splitlines())


def test_eval_gives_the_same_figures(driver, copies, cluster):
    node = start_nodes(cluster, copies)
    command = ("eval", "--split", "all", "--json")
    for more in (["--offline", "--task", "steps"], ["--offline", "--task", "dependencies"]):
        there = report(spread(driver, cluster, *command, *more))
        # Or the second run would find the first one's steps.
        shutil.rmtree(driver.home / "steps", ignore_errors=True)
        assert without_timings(there) == without_timings(report(driver.daps(*command, *more)))
    with killed_at_work(cluster, node):
        run = spread(driver, cluster, *command)
    here = report(driver.daps(*command))
    assert "is lost" in run.stderr and here["modules"] == 4
    assert without_timings(report(run)) == without_timings(here)


def test_eval_of_provers_gives_the_same_figures_and_record(driver, copies, cluster, tmp_path):
    command = ("eval", "--prove", "--split", "all", "--provers", "daps,exact?", "--seconds", 60)
    command += ("--json", "--record")
    with killed_at_work(cluster, start_nodes(cluster, copies)):
        run = spread(driver, cluster, *command, tmp_path / "there")
    here = report(driver.daps(*command, tmp_path / "here"))
    assert "is lost" in run.stderr and here["provers"]["daps"]["proved"] == 4
    assert without_timings(report(run)) == without_timings(here)
    assert lines(tmp_path / "there") == lines(tmp_path / "here")


def test_prove_gives_the_same_attempts_and_goes_on(driver, copies, cluster, model, tmp_path):
    # No node has this file, and only with its library's options is `unbound` an error.
    new = "import Lib.Base\nexample : f 9 = f 8 + 2 := sorry\ntheorem x : unbound = 1 := sorry\n"
    driver.write({"Lib/New.lean": new})
    model.say(lean("exact f_succ _"))
    cluster.add(copies[1].folder, copies[1].home)
    node = cluster.add(copies[2].folder, copies[2].home, DAPS_LLM_KEY="sk-of-the-second")
    command = ("prove", *SOURCES, "Lib/New.lean", "f 7 = f 6 + 2", "--strategy", "whole")
    command += ("--calls", 1, "--samples", 2, "--json", "--record")

    def has_called():
        return any("sk-of-the-second" in headers["Authorization"] for headers in model.headers)

    try:
        with killed_at_work(cluster, node, has_called):
            run = spread(driver, cluster, *command, tmp_path / "there", **model.variables)
        here = json.loads(driver.daps(*command, tmp_path / "here", **model.variables).stdout)
        again = json.loads(driver.daps(*command, tmp_path / "there", **model.variables).stdout)
    finally:
        (driver.folder / "Lib/New.lean").unlink()
    assert (here["goals"], here["proved"], len(here["left_out"])) == (8, 5, 1)
    assert "is lost" in run.stderr
    assert without_timings(json.loads(run.stdout)) == without_timings(here)
    assert lines(tmp_path / "there") == lines(tmp_path / "here")
    assert again["resumed"] == 16 and again["attempts"] == json.loads(run.stdout)["attempts"]
    assert not cluster.files_with("sk-of-the-second") + cluster.files_with("sk-test-not")
    assert not any((copy.home / "records").exists() for copy in copies[1:])


def test_check_gives_the_same_report_and_fixes_only_the_driver(driver, copies, cluster):
    with killed_at_work(cluster, start_nodes(cluster, copies)):
        run = spread(driver, cluster, *CHECK, "--prove")
    here = json.loads(driver.daps(*CHECK, "--prove").stdout)
    assert "is lost" in run.stderr and len(here["proofs"]) == 3
    assert here["proofs"][0]["budget"]["threads"] == 1
    assert json.loads(run.stdout) == here
    try:
        fixed = json.loads(spread(driver, cluster, *CHECK, "--fix").stdout)
        assert fixed["fixed_files"] == SOURCES and len(fixed["findings"]) == 3
        for copy in copies:
            gaps = sum((copy.folder / file).read_text().count("sorry") for file in SOURCES)
            assert gaps == (3 if copy is driver else 6)
    finally:
        driver.write(FILES)
        driver.command("lake", "build")


def test_a_client_sends_unsaved_text_and_can_connect_again(driver, copies, cluster, tmp_path):
    start_nodes(cluster, copies)
    text = "import Lib.B\nexample : f (4 + 1) = f 4 + 2 ∧ Hard := sorry\n"
    with Client(driver.folder, home=driver.home, cluster=cluster.address) as client:
        goals, record = [Position("Lib/A.lean", 2, text=text)], tmp_path / "record"
        first, second = (client.prove_all(goals, Approach(), record=record) for _ in range(2))
    assert "hardB" in first["attempts"][0]["proof"] and second["resumed"] == 1


def test_nodes_that_differ_are_refused(driver, copies, cluster, model, tmp_path):
    start_nodes(cluster, copies)
    other = copies[2]

    def refusal(*command, **variables):
        run = spread(driver, cluster, *command, "--record", tmp_path / "record", **variables)
        assert run.returncode == 2 and not read_attempts(tmp_path / "record"), run
        return run.stderr

    said = refusal("prove", "True", **model.variables | {"DAPS_LLM_MODEL": "another"})
    assert "the language model: script at" in said and not model.requests
    try:
        other.write({"Lib/Base.lean": BASE + "theorem more : True := trivial\n"})
        said = refusal("prove", "True", **model.variables)
        assert "the source of Lib.Base" in said and "the built module" not in said
        other.command("lake", "build")
        assert "the built module Lib.Base" in refusal("eval", "--prove", "--split", "all")
    finally:
        other.write(FILES)
        other.command("lake", "build")
    packaged = Model.load()
    shutil.copytree(DEFAULT_MODEL, folder := tmp_path / "model")
    fewer = {name: content for name, content in packaged.files.items() if name != "needs.onnx"}
    (folder / "model.json").write_bytes(Model("", packaged.encoder_shape, {}, fewer).manifest())
    other.client.stop()
    other.command("daps", "serve", "--detach", "--model", folder)
    assert "the server's model" in refusal("prove", "True", **model.variables)
    cluster.add(tmp_path / "nowhere", other.home)
    assert "nowhere is not a folder" in refusal("prove", "True")


def test_ctrl_c_ends_the_work_on_the_nodes(driver, copies, cluster, model, tmp_path):
    model.say(HANG)
    start_nodes(cluster, copies)
    command = ["daps", "prove", *SOURCES, "--strategy", "whole", "--seconds", "600"]
    command += ["--record", tmp_path / "record", "--cluster", cluster.address]
    with subprocess.Popen(
        command,
        cwd=driver.folder,
        env=driver.environment | ray_variables() | model.variables,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as run:
        while len(model.requests) < 2:
            assert run.poll() is None
            time.sleep(0.1)
        working = [tool for node in cluster.nodes for tool in tools_of(cluster, node)]
        run.send_signal(signal.SIGINT)
        assert run.wait(120) == 130
    assert len(working) >= 2 and model.hung_up.wait(120)
    _, alive = psutil.wait_procs(working, 60)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_port_that_is_no_cluster_is_given_up(driver, cluster):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        run = driver.daps("prove", "True", "--cluster", address, **ray_variables())
    assert run.returncode == 2 and f"cannot join a cluster at {address}" in run.stderr
