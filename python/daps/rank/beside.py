"""Lets a second core take a part of one query, as Lean's is idle while it waits for the answer."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache

_thread = threading.local()


def work_alone() -> None:
    """For a thread of a pool that keeps all cores busy, where handing over a job only costs."""
    _thread.is_alone = True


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
    if getattr(_thread, "is_alone", False):
        yield job
        return
    started = _spare_thread(os.getpid()).submit(job)
    try:
        yield lambda: job() if started.cancel() else started.result()
    finally:
        if not started.cancel():
            wait([started])
