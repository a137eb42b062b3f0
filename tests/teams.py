"""A team's server that is kept from a laptop's files, and a stand-in for the tunnel to it."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

from daps import Client
from daps.discovery import ServerFiles

# The files are on the same disk, so Python itself refuses them, and to start any program.
_WALLED = """
import os, sys
log, *barred = sys.argv[1].split(os.pathsep)
def refuse(event, arguments):
    is_read = event in ("open", "os.scandir", "os.listdir")
    if (is_read and str(arguments[0]).startswith(tuple(barred))) or (
        event == "subprocess.Popen" and "lean" in str(arguments[0])
    ):
        with open(log, "a") as file:
            print(event, arguments[0], file=file)
        raise PermissionError(arguments[0])
sys.addaudithook(refuse)
del sys.argv[1]
from daps.cli.main import main
main()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class TeamServer:
    def __init__(self, home, barred):
        self.home, self.port, self.client = home, free_port(), Client(home=home)
        self.trespasses, self._barred = home / "trespasses", barred
        self._environment = os.environ | {"DAPS_HOME": str(home)}
        self.start()
        secret = subprocess.check_output(["daps", "team", "secret"], env=self._environment)
        self.secret = secret.decode().strip()

    def start(self):
        walls = os.pathsep.join(map(str, [self.trespasses, *self._barred]))
        command = [sys.executable, "-c", _WALLED, walls, "serve", "--team", str(self.port)]
        (connection := ServerFiles(self.home).connection).unlink(missing_ok=True)
        self._process = subprocess.Popen(command, env=self._environment)
        while not connection.exists():
            assert self._process.poll() is None
            time.sleep(0.05)

    def kill(self):
        self._process.kill()
        self._process.wait()


def join(workspace, port, secret):
    command, environment = ["daps", "team", "join", str(port)], workspace.environment
    return subprocess.run(command, input=secret, env=environment, capture_output=True, text=True)


class Tunnel:
    """Forwards a port as `ssh -L` does, and keeps what the laptop has sent through it."""

    def __init__(self, far_port):
        self._far_port, self.sent = far_port, bytearray()
        # While it is down it hangs up. While it is stalled it swallows everything.
        self._is_down = self.is_stalled = False
        self._listener, self._ends = socket.create_server(("127.0.0.1", 0)), []
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            near, _ = self._listener.accept()
            try:
                if self._is_down:
                    raise ConnectionRefusedError
                far = socket.create_connection(("127.0.0.1", self._far_port))
            except OSError:
                near.close()
                continue
            self._ends += [near, far]
            for way in ((near, far, self.sent), (far, near, bytearray())):
                way[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pump, args=way, daemon=True).start()

    def _pump(self, source, target, record):
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                record += chunk
                if not self.is_stalled:
                    target.sendall(chunk)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def drop(self):
        self._is_down, ends, self._ends = True, self._ends, []
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def restore(self):
        self._is_down = self.is_stalled = False
