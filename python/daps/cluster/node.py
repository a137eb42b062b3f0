"""What runs on a node: a client of its own, for its own copy of the project."""

import os
from collections.abc import Callable
from typing import Any

from daps.asking.watch import Watch
from daps.client import Client
from daps.cluster.pool import Facts
from daps.errors import DapsError

# The code of an error that no other node can make up for.
REFUSED = "cluster"


class Worker:
    """Failures are returned, so that whatever Ray raises is about the node and not the job."""

    def __init__(self, drivers_project: str) -> None:
        self._client = Client(os.environ.get("DAPS_PROJECT") or drivers_project)
        self._watches: list[Watch] = []
        self._jobs: dict[int, Callable[[Client, Any], Any]] = {}

    def facts(self, read: Callable[[Client], Facts]) -> dict[str, str] | DapsError:
        watch = Watch()
        try:
            facts = read(self._client)
        except (DapsError, OSError) as error:
            return DapsError(str(error))
        watch.add(facts.files)
        self._watches.append(watch)
        return dict(facts.values)

    def run(self, number: int, job: Callable[[Client, Any], Any], item: object) -> Any:
        """Of the jobs with one `number`, the first is kept, with what it has loaded."""
        try:
            result = self._jobs.setdefault(number, job)(self._client, item)
        except DapsError as error:
            result = error
        except OSError as error:
            result = DapsError(str(error))
        for watch in self._watches:
            if changed := watch.changed():
                return DapsError(f"{changed} has changed during the run", REFUSED)
        return result
