"""Threads that each drive an extractor, which starts when there is work for it."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from daps.library.extractor import Extractor
from daps.library.toolchain import Toolchain

_MAX_WORKERS = 8


class Workers:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._threads = ThreadPoolExecutor(min(_MAX_WORKERS, os.process_cpu_count() or 1))
        self._extractors: dict[int, Extractor] = {}

    def extractor(self) -> Extractor:
        """The calling thread's. One that a module has crashed is replaced."""
        thread = threading.get_ident()
        if thread in self._extractors and not self._extractors[thread].is_running:
            self._extractors.pop(thread).close()
        if thread not in self._extractors:
            self._extractors[thread] = Extractor(self._toolchain)
        return self._extractors[thread]

    def map[Result](self, job: Callable[[str], Result], modules: Iterable[str]) -> Iterator[Result]:
        return self._threads.map(job, modules)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for extractor in self._extractors.values():
            extractor.close()
