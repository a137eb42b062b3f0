"""Starting the server, and going on without one."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import daps
import psutil
import pytest
from daps.discovery import ServerFiles
from fakes import SilentServer
from workspace import BORROWED_LOOPS, CHECKOUT, problems, shown_names

QUERY = "example (a b : Nat) : a * b = b * a := by daps_select 4; sorry\n"


def only_warning(messages):
    (warning,) = problems(messages)
    assert warning.severity == "warning" and warning.text.startswith("daps: ")
    assert any("from Lean's own selector" in message.text for message in messages)
    return warning.text


def path_with(folder, **scripts):
    """A PATH with only these shell scripts on it."""
    programs = folder / "bin"
    programs.mkdir()
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    return str(programs)


def test_many_lean_processes_at_once_get_one_server(alone):
    running = [alone.start(f"import Daps\n{QUERY}", f"File{n}") for n in range(6)]
    answers = [alone.finish(process) for process in running]
    assert not any(map(problems, answers))
    assert {
        shown_names(m.text)[0] for ms in answers for m in ms if m.severity == "information"
    } == {"Nat.mul_comm"}
    assert ServerFiles(alone.home).log.read_text().count("listens on") == 1


def test_a_warm_query_starts_no_process(alone):
    alone.infos(f"import Daps\n{QUERY}")
    trace = alone.folder / "started"
    path = path_with(
        alone.folder, **dict.fromkeys(("daps", "uv", "lean", "lake"), f"echo > {trace}")
    )
    server = psutil.Process(alone.client.status()["pid"])
    children_time = server.cpu_times().children_user
    assert not problems(alone.run(f"import Daps\n{QUERY * 3}", PATH=path))
    assert not trace.exists()
    assert not server.children() and server.cpu_times().children_user == children_time


@pytest.mark.parametrize(
    ("scripts", "cause"),
    [
        ({}, "no working `daps` is on PATH"),
        ({"daps": "echo daps 0.0.1"}, "is `daps 0.0.1`"),
        (
            {"uv": '[ "$1" = --version ] || { echo No Python found >&2; exit 2; }'},
            "No Python found",
        ),
    ],
)
def test_no_python_names_the_cause_and_the_remedy(alone, scripts, cause):
    text = only_warning(alone.run(f"import Daps\n{QUERY}", PATH=path_with(alone.folder, **scripts)))
    assert cause in text and ("Install uv" in text or "daps doctor" in text)


def test_the_editor_tells_of_a_start_that_fails_after_the_wait(alone):
    """Each `uv` fails only once Lean has said that the server is starting."""
    go = alone.folder / "go"
    os.mkfifo(go)
    uv = f'[ "$1" = --version ] || {{ read _ < {go}; echo No network >&2; exit 2; }}'
    alone.environment["PATH"] = path_with(alone.folder, uv=uv)
    with alone.editor() as editor:

        def status(attempt):
            text = f"import Daps\nset_option daps.timeout 100\ndef n := {attempt}\n#daps_status"
            editor.type("A.lean", text)
            return editor.diagnostics("A.lean")[0]["message"]

        assert "still starting" in status(0)
        go.write_text("\n")
        told = next(s for s in map(status, range(1, 300)) if "Another start is under way" in s)
        go.write_text("\n")
        assert "No network" in told and "Run `uv tool run " in told


def test_uv_alone_is_enough(alone):
    path = path_with(alone.folder, daps="echo daps 0.0.1", uv=f'exec {shutil.which("uv")} "$@"')
    python = Path(sys.executable).resolve().parent
    variables = {"PATH": f"{path}:{python}:/usr/bin:/bin", "UV_SYSTEM_CERTS": "1"}
    messages = alone.run(f"import Daps\n{QUERY}", **variables, **BORROWED_LOOPS)
    assert not problems(messages)
    assert not alone.client.status()["model"].startswith(str(CHECKOUT))


def test_a_server_that_never_answers(alone):
    text = """import Daps
set_option daps.timeout 300
example (a b : Nat) (h : a < b) : a ≤ b := by
  daps_select 4
  daps_select 4
  grind +suggestions
"""
    with SilentServer(alone.home):
        assert "did not answer in time" in only_warning(alone.run(text))


def test_killed_in_mid_query_and_reconnected_later(alone):
    alone.infos(f"import Daps\n{QUERY}")
    pid, asking = alone.client.status()["pid"], alone.folder / "asking"
    blocked = alone.folder / "blocked"
    blocked.touch()
    path = path_with(
        alone.folder, daps=f'[ -e {blocked} ] && exit 1; exec {shutil.which("daps")} "$@"'
    )
    process = alone.start(
        f"""import Lean\nimport Daps
set_option daps.timeout 3000
{QUERY}
run_meta do
  let args := #["-c", "kill -STOP {pid}; : > {asking}"]
  discard <| IO.Process.output {{ cmd := "/bin/sh", args }}
{QUERY}
run_meta do IO.FS.removeFile "{blocked}"; IO.sleep 3100
set_option daps.timeout 60000
{QUERY}""",
        PATH=path,
    )
    while not asking.exists():
        assert process.poll() is None
        time.sleep(0.02)
    time.sleep(0.3)
    os.kill(pid, signal.SIGKILL)
    messages = alone.finish(process)
    only_warning(messages)
    before, during, after = (m.text for m in messages if m.severity == "information")
    assert before == after != during


def test_a_killed_server_is_replaced_without_a_word(alone):
    alone.infos(f"import Daps\n{QUERY}")
    pid = alone.client.status()["pid"]
    kill = f"""run_meta discard <|
  IO.Process.output {{ cmd := "/bin/sh", args := #["-c", "kill -KILL {pid}"] }}\n"""
    lemma = "theorem mine (a b : Nat) : a * b + 0 = b * a := Nat.mul_comm a b\n"
    before, after = alone.infos(f"import Lean\nimport Daps\n{lemma}{QUERY}{kill}{QUERY}")
    assert before == after and alone.client.status()["pid"] != pid


def test_a_stranger_on_the_old_port_learns_nothing(alone):
    with SilentServer(alone.home, impostor=True) as stranger:
        assert alone.select("import Daps", "∀ a b : Nat, a * b = b * a", "1") == ["Nat.mul_comm"]
    assert stranger.methods == ["hello"]


def test_exits_when_idle(alone):
    assert alone.daps("serve", "--idle", 1).returncode == 0
    assert not ServerFiles(alone.home).connection.exists()


def test_stop_ends_a_hung_server(alone):
    address = ServerFiles(alone.home).ensure_running()
    os.kill(address.pid, signal.SIGSTOP)
    assert alone.client.stop() and alone.client.status() is None


def test_versions_run_side_by_side(alone):
    package = alone.folder / "other" / "daps"
    shutil.copytree(CHECKOUT / "python/daps", package)
    shutil.copytree(CHECKOUT / "lean", package / "lean")
    version = package / "lean/Daps/Version.lean"
    version.write_text(version.read_text().replace(daps.__version__, "9.9.9"))
    ours = ServerFiles(alone.home).ensure_running()
    try:
        alone.daps("serve", "--detach", PYTHONPATH=str(package.parent))
        assert "DAPS 9.9.9" in alone.daps("status", PYTHONPATH=str(package.parent)).stdout
    finally:
        alone.daps("stop", PYTHONPATH=str(package.parent))
    assert alone.client.status()["pid"] == ours.pid


def test_one_require_in_a_lake_project(alone):
    """The server that `lake build` starts must not keep the build from ending."""
    folder = alone.folder
    shutil.copy(CHECKOUT / "lean-toolchain", folder)
    (folder / "lakefile.lean").write_text(
        f'import Lake\nopen Lake DSL\npackage mine\nrequire daps from "{CHECKOUT}"\n'
        "@[default_target] lean_lib Mine\n"
    )
    (folder / "Mine").mkdir()
    (folder / "Mine/Basic.lean").write_text(
        "module\npublic theorem swap (a b : Nat) : a * b + 7 = 7 + b * a := by grind"
    )
    (folder / "Mine.lean").write_text(
        "module\nimport Daps\nimport Mine.Basic\n"
        "example (a b : Nat) : a * b + 7 ≤ 7 + b * a := by\n"
        "  daps_select; exact Nat.le_of_eq (swap a b)"
    )
    environment = {k: v for k, v in alone.environment.items() if k != "LEAN_PATH"}
    build = subprocess.run(
        ["lake", "build", "--wfail"],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert build.returncode == 0 and "\nswap : " in build.stdout, build.stdout
    assert "swap" in [
        premise.name
        for premise in alone.client.select("∀ a b : Nat, a * b + 7 = 7 + b * a", count=3)
    ]
