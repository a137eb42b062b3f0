"""Work that the loop must not wait for."""

from collections.abc import Callable
from concurrent.futures import Executor, Future

from daps.server.protocol import Fields


def aside(params: Fields, threads: Executor, work: Callable[[], Fields]) -> Fields | None:
    """Starts a request's work at the first call, and gives None until that is done."""
    if not isinstance(job := params.get("aside"), Future):
        job = params["aside"] = threads.submit(work)
    return job.result() if job.done() else None
