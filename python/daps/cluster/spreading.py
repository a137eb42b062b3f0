"""
Hands items to nodes, one at a time. An item is waiting, with one node, or finished, and only the
driver moves it on, so the death of a node neither loses nor doubles a result.
"""

import logging
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, Protocol

from daps.client import Client
from daps.cluster.node import REFUSED
from daps.cluster.pool import Facts, Work
from daps.errors import DapsError

_log = logging.getLogger(__name__)
_NAMED_DIFFERENCES = 3


class Lost:
    """The answer of a node that has died."""


class Nodes(Protocol):
    """Each has a `Worker`, and one call under way at most."""

    @property
    def names(self) -> Sequence[str]: ...

    def call(self, node: str, method: str, *arguments: object) -> None: ...

    def next_answer(self) -> tuple[str, Any]:
        """Waits for any node."""
        ...


def _differences(own: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    pairs = ((key, other.get(key, "none"), own.get(key, "none")) for key in {**own, **other})
    lines = [f"{key}: {there} there, {here} here" for key, there, here in pairs if there != here]
    more = len(lines) - _NAMED_DIFFERENCES
    return lines[:_NAMED_DIFFERENCES] + [f"and {more} more"] * (more > 0)


class _Queue:
    """The places of the waiting items, by file."""

    def __init__(self, files: Sequence[Hashable]) -> None:
        self._files = files
        self._waiting: dict[Hashable, deque[int]] = {}
        for place, file in enumerate(files):
            self._waiting.setdefault(file, deque()).append(place)
        self._loaded: dict[str, Hashable] = {}

    def take(self, node: str) -> int | None:
        """From the node's own file; else from one that no node has; else it helps with another."""
        if not self._waiting:
            return None
        if node not in self._loaded or self._loaded[node] not in self._waiting:
            untouched = (file for file in self._waiting if file not in self._loaded.values())
            self._loaded[node] = next(untouched, next(iter(self._waiting)))
        place = self._waiting[file := self._loaded[node]].popleft()
        if not self._waiting[file]:
            del self._waiting[file]
        return place

    def put_back(self, place: int, dead_node: str) -> None:
        """Later results wait for this one, so its file goes first."""
        self._loaded.pop(dead_node, None)
        rest = self._waiting.pop(file := self._files[place], deque())
        rest.appendleft(place)
        self._waiting = {file: rest} | self._waiting


class ClusterPool:
    """A `map` must be used up, or the pool left, before the next call."""

    is_local = False

    def __init__(self, client: Client, nodes: Nodes) -> None:
        self._client, self._nodes = client, nodes
        self._alive = list(nodes.names)
        self._numbers = count()

    def _lose(self, node: str) -> None:
        self._alive.remove(node)
        if not self._alive:
            raise DapsError("the cluster has lost all its nodes. A record keeps what is finished")
        _log.warning("daps: node %s is lost, and the others take over its work", node)

    def agree(self, read: Callable[[Client], Facts]) -> None:
        for node in self._alive:
            self._nodes.call(node, "facts", read)
        own = read(self._client)
        for _ in range(len(self._alive)):
            self._client.on_progress("comparing the nodes with this machine", 0, 0)
            node, answer = self._nodes.next_answer()
            if isinstance(answer, Lost):
                self._lose(node)
            elif isinstance(answer, DapsError):
                advice = "DAPS_PROJECT, set before `ray start`, names a node's copy of the project"
                message = f"node {node} cannot take part: {answer}\n{own.remedy}. {advice}"
                raise DapsError(message, REFUSED)
            elif lines := _differences(own.values, answer):
                listed = "".join(f"  {line}\n" for line in lines)
                message = f"node {node} differs from this machine in\n{listed}{own.remedy}"
                raise DapsError(message, REFUSED)

    def map[Item, Result](
        self, work: Work[Item, Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result]]:
        listed = list(items)
        finished: dict[int, Result | DapsError] = {}
        answers = self._answers(work, listed)
        for place, item in enumerate(listed):
            while place not in finished:
                finished.update([next(answers)])
            result = finished.pop(place)
            yield item, work.recover(item, result) if isinstance(result, DapsError) else result

    def _answers[Item, Result](
        self, work: Work[Item, Result], items: Sequence[Item]
    ) -> Iterator[tuple[int, Result | DapsError]]:
        """Each item's place and its result, once, as they come."""
        number, queue = next(self._numbers), _Queue([*map(work.file_of, items)])
        running: dict[str, int] = {}
        # A node that is going down fails jobs before it is seen to be lost, so another tries too.
        failed_on: dict[int, str] = {}
        retries: list[int] = []

        def take(node: str) -> int | None:
            for place in retries:
                if failed_on[place] != node or self._alive == [node]:
                    retries.remove(place)
                    return place
            return queue.take(node)

        while True:
            for node in self._alive:
                while node not in running and (place := take(node)) is not None:
                    if (known := work.known(items[place])) is not None:
                        yield place, known
                    else:
                        self._nodes.call(node, "run", number, work.job, items[place])
                        running[node] = place
            node, answer = self._nodes.next_answer()
            place = running.pop(node)
            if isinstance(answer, Lost):
                self._lose(node)
                queue.put_back(place, node)
            elif not isinstance(answer, DapsError):
                work.on_done(items[place], answer)
                yield place, answer
            elif answer.code == REFUSED:
                raise DapsError(f"on node {node}, {answer}", REFUSED)
            elif place in failed_on or self._alive == [node]:
                yield place, answer
            else:
                failed_on[place] = node
                retries.append(place)
