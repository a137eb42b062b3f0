"""Lets a second core take a part of one query, as Lean's is idle while it waits for the answer."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache


@cache
def _spare_thread(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(1)


@contextmanager
def beside[Result](job: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """
    Starts a job that mostly runs without the GIL, and gives the call for its result. If no core has
    taken the job by then, that call does it. No job outlasts the block.
    """
    started = _spare_thread(os.getpid()).submit(job)
    try:
        yield lambda: job() if started.cancel() else started.result()
    finally:
        if not started.cancel():
            wait([started])
