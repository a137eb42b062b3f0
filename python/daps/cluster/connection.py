"""Ray's part: a connection to a cluster, with a `Worker` on each of its nodes."""

import logging
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from daps.cluster.node import REFUSED, Worker
from daps.cluster.spreading import Lost
from daps.errors import DapsError

_CONNECT_SECONDS = 10

# Ray reads these as it is imported. Its own limits let a wrong address take minutes to fail.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")
os.environ.setdefault("RAY_py_gcs_connect_timeout_s", str(_CONNECT_SECONDS // 2))
os.environ.setdefault("RAY_gcs_server_request_timeout_seconds", str(_CONNECT_SECONDS))

import ray  # noqa: E402
from ray.exceptions import RayActorError, RayError, RayTaskError  # noqa: E402
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy  # noqa: E402

# A process has one connection to Ray.
_turn = threading.Lock()


class _Actor(Worker):
    def __init__(self, drivers_project: str) -> None:
        # Ray sets this for an actor with no CPU, and the server would run a local model on one.
        if os.environ.get("OMP_NUM_THREADS") == "1":
            del os.environ["OMP_NUM_THREADS"]
        super().__init__(drivers_project)


class RayNodes:
    def __init__(self, project: Path) -> None:
        self._actors: dict[str, Any] = {}
        self._calls: dict[Any, str] = {}
        for node in ray.nodes():  # type: ignore[no-untyped-call]
            if node["Alive"] and node["Resources"].get("CPU"):
                # It claims no CPU, since Ray would let it wait for one without end.
                there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
                actor = ray.remote(_Actor).options(num_cpus=0, scheduling_strategy=there)
                name = f"{node['NodeManagerAddress']} ({node['NodeID'][:8]})"
                self._actors[name] = actor.remote(str(project))
        if not self._actors:
            raise DapsError("the cluster has no node with a CPU", REFUSED)

    @property
    def names(self) -> Sequence[str]:
        return list(self._actors)

    def call(self, node: str, method: str, *arguments: object) -> None:
        self._calls[getattr(self._actors[node], method).remote(*arguments)] = node

    def next_answer(self) -> tuple[str, Any]:
        (call,), _ = ray.wait(list(self._calls))
        node = self._calls.pop(call)
        try:
            return node, ray.get(call)
        except RayError as error:
            is_broken = isinstance(error, RayActorError) and error.actor_init_failed
            if is_broken or isinstance(error, RayTaskError):
                advice = "Does the Python that runs Ray there have this version of DAPS?"
                raise DapsError(f"node {node} failed: {error}\n{advice}", REFUSED) from error
            return node, Lost()

    def close(self) -> None:
        for actor in self._actors.values():
            ray.kill(actor)


def _check_reachable(address: str) -> None:
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port) or parts.netloc != address or "@" in address:
        raise DapsError(f"a cluster's address is its head's HOST:PORT, and not `{address}`")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        advice = "Is `ray start --head` running there?"
        raise DapsError(f"cannot reach a cluster at {address}: {error}. {advice}") from error


def _is_named(head: str, address: str) -> bool:
    """Ray knows its head by a number, where the caller may have a name."""
    (number, _, port), (host, _, given) = head.rpartition(":"), address.rpartition(":")
    with suppress(OSError, ValueError):
        host = socket.gethostbyname(host)
    return port == given and (host == number or host.startswith("127."))


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """A program's own connection is used, and stays open."""
    if ray.is_initialized():
        if not _is_named(current := ray.get_runtime_context().gcs_address, address):
            raise DapsError(f"this program is connected to Ray at {current}, and not at {address}")
        yield
        return
    _check_reachable(address)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, RayError) as error:
        ray.shutdown()
        raise DapsError(
            f"cannot join a cluster at {address}: {error}\nThis machine must be one of its nodes: "
            f"`ray start --address {address} --num-cpus 0` makes it one that gets no work"
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def ray_nodes(address: str, project: Path) -> Iterator[RayNodes]:
    with _turn, _connected(address):
        nodes = RayNodes(project)
        try:
            yield nodes
        finally:
            nodes.close()
