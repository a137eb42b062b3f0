"""What a command needs of the machines that work for it, and this machine as one of them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, NoReturn, Protocol

from daps.client import Client
from daps.errors import DapsError, missing_extra


def _reraise(item: object, error: DapsError) -> NoReturn:
    raise error


@dataclass(frozen=True)
class Work[Item, Result]:
    """
    Only `job` and the items travel to a node. They hold no secret, and no path of the driver's.
    A job may run more than once for an item, so whatever is to be kept is written by `on_done`.
    """

    job: Callable[[Client, Item], Result]
    # The result of an item that needs no job. It is asked when the item's turn comes.
    known: Callable[[Item], Result | None] = lambda item: None
    # Called once with each new result, which does not wait for those of earlier items.
    on_done: Callable[[Item, Result], None] = lambda item, result: None
    # What stands in for the result of a job that failed.
    recover: Callable[[Item, DapsError], Result] = _reraise
    # Lean keeps a file loaded, so a node stays with the items of one.
    file_of: Callable[[Item], Hashable] = id
    # How many run at once where there is no cluster.
    threads: int = 1


class Facts(NamedTuple):
    """Something that results depend on. Each key completes "differs in …"."""

    values: Mapping[str, str]
    remedy: str
    # What they were read from, and must not change afterwards.
    files: Sequence[str] = ()


class Pool(Protocol):
    is_local: bool

    def agree(self, read: Callable[[Client], Facts]) -> None:
        """Refuses unless every node reads the same facts as the driver."""
        ...

    def map[Item, Result](
        self, work: Work[Item, Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """Each item with its result, in their order."""
        ...


class PerNode[Value]:
    """A part of a job that is too large to travel. Each node makes its own, once."""

    def __init__(self, own: Value, make: Callable[[Client], Value]) -> None:
        self._value: Value | None = own
        self._make = make

    def on(self, client: Client) -> Value:
        if self._value is None:
            self._value = self._make(client)
        return self._value

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_value": None}


class LocalPool:
    """With one thread, it takes an item only when the result before it has been used."""

    is_local = True

    def __init__(self, client: Client) -> None:
        self._client = client

    def agree(self, read: Callable[[Client], Facts]) -> None:
        """This machine cannot differ from itself."""

    def map[Item, Result](
        self, work: Work[Item, Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result]]:
        def finish(item: Item) -> tuple[Item, Result]:
            if (result := work.known(item)) is None:
                try:
                    result = work.job(self._client, item)
                except DapsError as error:
                    return item, work.recover(item, error)
                work.on_done(item, result)
            return item, result

        if work.threads == 1:
            yield from map(finish, items)
            return
        threads = ThreadPoolExecutor(work.threads)
        try:
            yield from threads.map(finish, items)
        finally:
            threads.shutdown(cancel_futures=True)


@contextmanager
def open_pool(client: Client) -> Iterator[Pool]:
    """The client's cluster, if it has one. Leaving the block ends all that still runs there."""
    if client.cluster is None:
        yield LocalPool(client)
        return
    with missing_extra("cluster", "a cluster"):
        from daps.cluster.connection import ray_nodes
    from daps.cluster.facts import installation
    from daps.cluster.spreading import ClusterPool

    with ray_nodes(client.cluster, client.project.folder) as nodes:
        pool = ClusterPool(client, nodes)
        pool.agree(installation)
        yield pool
