"""A vector for each row of a store, and the search for those nearest to a goal's."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

from daps.jit import Array
from daps.library import lemmas
from daps.library.packs import DamagedCache, read_pack, write_pack
from daps.library.store import Store
from daps.library.view import DEFINITION, HIDDEN, PREMISE, View, states_of
from daps.rank.codes import byte_scale, to_bytes
from daps.rank.engines import OUT_OF_MEMORY, CpuEngine, Engine
from daps.rank.model import Model
from daps.rank.readers import reader_for
from daps.rank.search import Scores

_log = logging.getLogger(__name__)
# A cosine times this is a log-odds.
SHARPNESS = 16.0
_HITS = 200
# Fewer new vectors than this are quicker to make again than the cache is to write.
_WORTH_SAVING = 2000


class DenseIndex:
    """A row's vector depends on its name and statement alone, so it holds for every view."""

    def __init__(self, model: Model, store: Store, cache: Path | None, engine: Engine) -> None:
        assert model.encoder_shape
        self.model, self.store, self.engine = model, store, engine
        self._reader = reader_for(store, model.tokenizer)
        self.width: int = model.encoder_shape["width"]
        self._codes = np.zeros((0, self.width), np.int8)
        self._scale = byte_scale(self.width)
        self._embedded = np.zeros(0, bool)
        self._lock, self._loading = threading.RLock(), threading.Lock()
        digest = xxhash.xxh3_64_hexdigest(model.files["encoder.onnx"])
        # A GPU's sums may round differently.
        self._path = cache and cache / f"{digest}{'-gpu' * self.on_gpu}.vectors"
        self._loaded: set[str] = set()
        self._foreseen: dict[bytes, Array] = {}

    def _on_engine[Result](self, action: Callable[[Engine], Result]) -> Result:
        try:
            return action(self.engine)
        except MemoryError:
            _log.warning("%s. Going on with the CPU", OUT_OF_MEMORY)
            self.leave_gpu(OUT_OF_MEMORY)
            return action(self.engine)

    @property
    def on_gpu(self) -> bool:
        return not isinstance(self.engine, CpuEngine)

    def leave_gpu(self, reason: str = "") -> None:
        with self._lock:
            if self.on_gpu:
                fallback = CpuEngine(self.model, reason)
                fallback.add(*self._searchable(np.flatnonzero(self._embedded)))
                self.engine = fallback

    def _searchable(self, members: Array) -> tuple[Array, Array]:
        members = members[states_of(self.store.rows.flags[members], with_private=True) > DEFINITION]
        return members, self._codes[members]

    def _encode(self, tokens: Array) -> Array:
        return to_bytes(self._on_engine(lambda engine: engine.encode(tokens)))

    def _lacking(self, members: Array) -> Array:
        with self._lock:
            if (more := len(self.store) - len(self._embedded)) > 0:
                more += len(self.store) // 16
                self._codes = np.pad(self._codes, ((0, more), (0, 0)))
                self._embedded = np.pad(self._embedded, (0, more))
            return ~self._embedded[members]

    def _put(self, members: Array, codes: Array) -> None:
        with self._lock:
            new = self._lacking(members)
            self._codes[members[new]] = codes[new]
            self._on_engine(lambda engine: engine.add(*self._searchable(members[new])))
            self._embedded[members] = True

    def _batches(self, members: Array) -> list[Array]:
        """Those of the rows that need a vector and have none."""
        flags = self.store.rows.flags[members]
        wanted = (states_of(flags, with_private=True) != HIDDEN) & (flags & lemmas.PLUMBING == 0)
        members, size = members[wanted & self._lacking(members)], self.engine.batch
        # Lemmas of like size need little padding.
        members = members[np.argsort(self.store.rows.size[members], kind="stable")]
        return [members[start : start + size] for start in range(0, len(members), size)]

    def _embed_imported(self, members: Array) -> int:
        with self.store.lock:
            tokens = self._reader.lemmas(members)
        self._put(members, self._encode(tokens))
        return len(members)

    def load(self, keys: Sequence[str]) -> None:
        """Embeds these loaded shards, through the cache on disk."""
        if self._loaded.issuperset(keys):
            return
        with self._loading:
            new = [key for key in dict.fromkeys(keys) if key not in self._loaded]
            saved = self._read_cache() if len(self.store.rows_of(new)) > _WORTH_SAVING else {}
            if found := [key for key in new if key in saved]:
                self._put(self.store.rows_of(found), np.concatenate([saved[key] for key in found]))
            with ThreadPoolExecutor(1 if self.on_gpu else os.cpu_count()) as pool:
                made = sum(pool.map(self._embed_imported, self._batches(self.store.rows_of(new))))
            self._loaded |= set(new)
            if self._path and made > _WORTH_SAVING:
                # Vectors go when the cache has dropped their shard.
                shards = {path.stem for path in self._path.parent.glob("*.shard")}
                saved = {key: codes for key, codes in saved.items() if key in shards}
                saved |= {key: self._codes[self.store.rows_of([key])] for key in self._loaded}
                counts = {key: len(codes) for key, codes in saved.items()}
                # With a full disk, the vectors are made again at the next start.
                with suppress(OSError):
                    write_pack(self._path, counts, {"codes": np.concatenate([*saved.values()])})

    def _read_cache(self) -> dict[str, Array]:
        with suppress(DamagedCache):
            if self._path:
                counts, parts = read_pack(self._path)
                codes = np.frombuffer(parts["codes"], np.int8).reshape(-1, self.width)
                return dict(
                    zip(counts, np.split(codes, np.cumsum([*counts.values()])), strict=False)
                )
        return {}

    def vectors(self, members: Array) -> Array:
        return self._codes.take(members, 0) / self._scale

    def foresee(self, trees: Sequence[Array]) -> None:
        """Encodes, in one batch, goals that `search` will be asked about next."""
        codes = self._encode(self._reader.goals(trees))
        self._foreseen = dict(zip(map(np.ndarray.tobytes, trees), codes, strict=True))
        self._on_engine(lambda engine: engine.foresee(codes))

    def search(self, view: View, tree: Array) -> tuple[Array, Scores]:
        """The goal's vector, and the nearest visible premises with their odds against the best."""
        # Whoever has a view holds the store's lock, perhaps in another thread.
        for members in self._batches(view.declared) if self._lacking(view.declared).any() else ():
            self._put(members, self._encode(self._reader.lemmas(members)))
        code = self._foreseen.get(tree.tobytes())
        if code is None:
            code = self._encode(self._reader.goals([tree]))[0]
        wanted = view.seen.state == PREMISE
        members, products = self._on_engine(lambda engine: engine.nearest(code, wanted, _HITS))
        # Which of those that tie for the last place are found depends on the order of the rows.
        kept = products > (products[-1] if len(products) == _HITS else -np.inf)
        cosines = products[kept] / self._scale**2
        odds = np.exp(SHARPNESS * (cosines - cosines.max(initial=-1)))
        return code / self._scale, Scores(members[kept], odds.astype(np.float32))
