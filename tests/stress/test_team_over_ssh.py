"""Real Lean on a laptop, a real `ssh -L` on loopback, and a team's server that starts empty."""

import getpass
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from teams import TeamServer, free_port, join
from workspace import CHECKOUT, Workspace, problems

pytestmark = pytest.mark.skipif(not shutil.which("sshd"), reason="there is no sshd on PATH")

LIBRARY = """opaque wobble : Nat → Nat
/-- A wobble keeps the sum. -/
axiom wobble_add (a b : Nat) : wobble (a + b) = wobble a + wobble b
"""
FILE = """import Daps
import Lib
axiom unsaved (n : Nat) : wobble n ≤ n
example (a : Nat) : wobble (a + a) ≤ a + a := by daps_select 64; sorry
example (xs : List Nat) : xs.reverse.length = xs.length := by daps_select +definitions 64; sorry
example (a b : Nat) : a * b = b * a := by daps_select 64 "commutativity"; sorry
example (a b c : Nat) (h : a ∣ b) (k : a ∣ c) : a ∣ Nat.gcd b c := by daps_select 1024; sorry
#daps_search 30 "keeps the sum"
#daps_search +premises "the gcd divides both numbers"
"""
HAMMER = """import Daps
import Lib
example (a b : Nat) : wobble (a + b) = wobble b + wobble a := by daps_hammer
"""


@contextmanager
def listening(port, *command):
    with subprocess.Popen([*map(str, command)], stdin=subprocess.DEVNULL) as process:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert process.poll() is None
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


@pytest.fixture
def ssh(tmp_path_factory):
    """The command that reaches an sshd of this test's own, with keys of its own."""
    keys = tmp_path_factory.mktemp("keys")
    port, host_key, user_key = free_port(), keys / "host", keys / "user"
    for key in (host_key, user_key):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (known := keys / "known").write_text(
        f"[127.0.0.1]:{port} {host_key.with_suffix('.pub').read_text()}"
    )
    (config := keys / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nAuthorizedKeysFile {user_key}.pub\n"
        "AuthenticationMethods publickey\nStrictModes no\nPidFile none\n"
    )
    options = ["-F", "none", "-i", user_key, f"-oUserKnownHostsFile={known}", "-oBatchMode=yes"]
    with listening(port, shutil.which("sshd"), "-D", "-e", "-f", config):
        yield ["ssh", *options, "-p", port, f"{getpass.getuser()}@127.0.0.1"]


def test_lean_gets_the_same_through_a_tunnel(alone, shared_home, tmp_path_factory, ssh):
    local, port = Workspace(alone.folder, shared_home), free_port()
    local.build("Lib", LIBRARY)
    expected = local.infos(FILE)
    barred = [
        alone.folder,
        alone.home,
        shared_home,
        Path(local.lean).parents[1],
        CHECKOUT / ".lake",
    ]
    with ExitStack() as stack:
        server = TeamServer(tmp_path_factory.mktemp("team"), barred)
        stack.callback(server.kill)
        tunnel = [*ssh, "-N", "-C", "-L", f"127.0.0.1:{port}:127.0.0.1:{server.port}"]
        with listening(port, *tunnel):
            assert join(alone, port, server.secret).returncode == 0
            print(alone.client.index(["Lean", "Std"]))
            assert alone.infos(FILE) == expected
            assert "wobble_add" in "".join(alone.infos(HAMMER))
            (status,) = alone.infos("import Daps\n#daps_status")
            assert f"The team's server ranks, through port {port}" in status
        warnings = problems(alone.run(FILE))
        assert warnings and all("SSH tunnel" in warning.text for warning in warnings)
        with listening(port, *tunnel):
            assert alone.infos(FILE) == expected
        assert server.client.status()["queries"] >= 12 and not server.trespasses.exists()
        print(server.client.status()["summary"])
