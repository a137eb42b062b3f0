"""A real Ray cluster on loopback, whose nodes each have a DAPS home and a copy of the project."""

import os
import re
import secrets
import shutil
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil
from daps import Client

QUIET_RAY = {
    # Or Ray finds its address from the route to a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(16),
    # On a busy machine, Lean would starve under Ray's default.
    "RAY_worker_niceness": "0",
}


class LocalCluster:
    def __init__(self, scratch):
        from ray.cluster_utils import Cluster

        self.scratch, self.nodes, self._homes = scratch, [], []
        self._cluster = Cluster(shutdown_at_exit=False)

    @property
    def address(self):
        return self._cluster.address

    def add(self, project, home, **variables):
        """The first node is the head."""
        from ray._private.node import Node

        own = {"DAPS_HOME": str(home), "DAPS_PROJECT": str(project)}
        # With no dashboard and no statistics, this process still asks for a cloud's metadata.
        with mock.patch.object(Node, "start_api_server"):
            node = self._cluster.add_node(
                node_ip_address="127.0.0.1",
                include_dashboard=False,
                include_log_monitor=False,
                no_monitor=True,
                env_vars=own | {name: str(value) for name, value in variables.items()},
            )
        self.nodes.append(node)
        self._homes.append(home)
        return node

    def processes(self, node):
        """Those that the node started, and theirs."""
        found = []
        for started in (one for kind in node.all_processes.values() for one in kind):
            with suppress(psutil.NoSuchProcess):
                found += [process := psutil.Process(started.process.pid)]
                found += process.children(recursive=True)
        return found

    def kill(self, node):
        """As a power cut would: Ray, Lean and the DAPS server, with no time to say goodbye."""
        for process in self.processes(node):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def files_with(self, text):
        files = (path for path in Path(self.scratch).rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]

    def close(self):
        for node in reversed(self.nodes):
            self.kill(node)
        self._cluster.shutdown()
        for home in self._homes:
            Client(home=home).stop()


@contextmanager
def local_cluster():
    """Yields it with no nodes. A driver needs `os.environ` as it is within the block."""
    # Sockets lie in there, so its path must be short.
    with (
        tempfile.TemporaryDirectory(prefix="r") as scratch,
        mock.patch.dict(os.environ, QUIET_RAY | {"RAY_TMPDIR": scratch}),
    ):
        cluster = LocalCluster(scratch)
        try:
            yield cluster
        finally:
            cluster.close()


def ray_variables():
    return {name: value for name, value in os.environ.items() if name.startswith("RAY_")}


def copy_of_home(home, copy):
    for folder in ("index", "tools"):
        shutil.copytree(home / folder, copy / folder, ignore=shutil.ignore_patterns("*.part"))
    return copy


def without_timings(report):
    """Also without where the record is."""
    if isinstance(report, list):
        return [without_timings(part) for part in report]
    if isinstance(report, str):
        return re.sub(r"found in \d+ s", "found", report)
    if not isinstance(report, dict):
        return report
    timed = ("seconds", "milliseconds", "median_ms", "p99_ms", "longest_ms", "record")
    return {key: without_timings(value) for key, value in report.items() if key not in timed}
