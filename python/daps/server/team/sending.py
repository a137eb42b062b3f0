"""Opens a member's imports on the team's server, sending the shards that it lacks."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache

from daps.errors import DapsError
from daps.library.indexer import Indexer
from daps.library.modules import Outline
from daps.server.imports import Handles, Imports
from daps.server.protocol import Fields
from daps.server.team.link import Link
from daps.server.team.parcels import digest_of, parcel_of

# A slow line gets this through well within a reply's time, and queries between.
_BATCH_BYTES = 1 << 20
_DIGESTS = 1 << 15


@dataclass
class Sent(Imports):
    # The team's server's handle for them.
    handle: Future[str] = field(default_factory=Future)
    stage: str = "waiting for the team's server"

    def lack(self) -> str | None:
        """What it still waits for. It raises its failure, if it had one."""
        if not self.handle.done():
            return self.indexing_progress() or self.stage
        self.handle.result()
        return None


class Sender(Handles[Sent]):
    def __init__(self, indexer: Indexer, link: Link) -> None:
        super().__init__(Sent)
        self._indexer, self._link = indexer, link
        self._digest = lru_cache(_DIGESTS)(lambda one: digest_of(parcel_of(indexer.shards, one)))
        # No file queues behind modules that nobody imports.
        self._sending = {is_wide: threading.Lock() for is_wide in (False, True)}

    def is_busy(self) -> bool:
        return not all(sent.handle.done() for sent in self._opened.values())

    def _start(self, opened: Sent, narrow: Sent | None) -> None:
        beside = narrow.handle.result() if narrow else None
        job = ThreadPoolExecutor(1).submit
        opened.handle = job(self._indexer.healing, lambda: self._open(opened, beside))

    def _batches(self, outlines: Sequence[Outline]) -> Iterator[list[bytes]]:
        batch: list[bytes] = []
        for outline in outlines:
            parcel = parcel_of(self._indexer.shards, outline)
            if batch and sum(map(len, batch)) + len(parcel) > _BATCH_BYTES:
                yield batch
                batch = []
            batch.append(parcel)
        yield batch

    def _send(self, sent: Sent, lacking: Sequence[str]) -> None:
        done = 0
        for batch in self._batches([sent.progress.outlines[module] for module in lacking]):
            sent.stage = f"sending shards to the team's server, {done} of {len(lacking)} done"
            self._link.request("store", {"shards": batch})
            done += len(batch)

    def _open(self, sent: Sent, beside: str | None) -> str:
        sent.index(self._indexer)
        digests = {module: self._digest(one) for module, one in sent.progress.outlines.items()}
        opening: Fields = sent.header._asdict() | {"modules": digests, "beside": beside}
        if "lacking" in (reply := self._link.request("open", opening)):
            # Another file may be sending the same ones.
            with self._sending[sent.is_wide]:
                if "lacking" in (reply := self._link.request("open", opening)):
                    self._send(sent, reply["lacking"])
                    reply = self._link.request("open", opening)
        if "lacking" in reply:
            raise DapsError("the team's server has lost shards that were just sent to it", "team")
        return str(reply["context"])
