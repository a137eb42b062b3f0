"""The server's searches, hints and blueprints. What they need is loaded on first use."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np

from daps.blueprint.live import Plan
from daps.errors import DapsError
from daps.library.store import Store
from daps.library.view import Imported, View
from daps.rank.lifts import Lifts
from daps.rank.model import Model
from daps.rank.search import NO_SCORES
from daps.rank.warmup import smallest_view
from daps.server.contexts import Context
from daps.server.protocol import Fields
from daps.words import columns, lifting
from daps.words.meanings import Meanings
from daps.words.searcher import Searcher
from daps.words.sentences import SentenceEncoder

_MISSES = "the search misses some paraphrases"


class Words:
    """For one store. One thread calls it, with contexts whose imports are indexed."""

    def __init__(self, store: Store, model: Model, cache: Path) -> None:
        self.store, self._model, self._cache = store, model, cache
        self._searcher = Searcher(store, model)
        self._reading, self._encoding = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._compiled = self._reading.submit(self._warm_up)
        self._encoder: Future[None] | None = None
        # The hammer asks many times within one proof.
        self._lifts = lru_cache(16)(self._find_lifts)

    def _warm_up(self) -> None:
        """Compiles the loops on a store of their own, so that no query waits for the lock."""
        view = smallest_view()
        searcher = Searcher(view.store, self._model)
        searcher.needed(searcher.ask(view, "lemma", with_sentences=False))

    def _read(self, context: Context) -> None:
        self._compiled.result()
        self._searcher.load(context.progress.outlines, self._cache)
        self._searcher.sight(context.imported.result())

    def _load_encoder(self) -> None:
        searcher = self._searcher
        searcher.meanings = Meanings(searcher.lexicon, SentenceEncoder(), self._cache)

    def _encode(self, context: Context) -> None:
        if meanings := self._searcher.meanings:
            meanings.load([outline.key for outline in context.progress.outlines.values()])

    def progress(self, context: Context) -> str | None:
        """What the first words in a context still wait for."""
        context.read = context.read or self._reading.submit(self._read, context)
        if not context.read.done():
            return "reading names and docstrings"
        return context.read.result()

    def encoding_progress(self, context: Context) -> str | None:
        """What the best search in a context still waits for."""
        if context.encoded and context.encoded.done():
            return context.encoded.result()
        self._encoder = self._encoder or self._encoding.submit(self._load_encoder)
        context.encoded = context.encoded or self._encoding.submit(self._encode, context)
        if not (meanings := self._searcher.meanings):
            return None if self._encoder.done() else "fetching the sentence encoder"
        keys = {outline.key for outline in context.progress.outlines.values()}
        if (done := len(keys & meanings.loaded)) == len(keys):
            return None
        return f"encoding names and docstrings, {done} of {len(keys)} modules done"

    def _lack(self, context: Context) -> str | None:
        if progress := self.encoding_progress(context):
            return f"{progress}; until then, {_MISSES}"
        try:
            assert self._encoder
            return self._encoder.result()
        except DapsError as error:
            advice = "After `daps stop`, it is tried again"
            return f"without its sentence encoder, {_MISSES} ({error}). {advice}"

    def search(self, context: Context, view: View, text: str, count: int, needs: bool) -> Fields:
        searcher, lack = self._searcher, self._lack(context)
        asking = searcher.ask(view, text, with_sentences=not lack)
        if needs:
            ranked = searcher.needed(asking)
        elif lack and searcher.meanings:
            ranked = searcher.meant_meanwhile(asking, count)
        else:
            ranked = searcher.meant(asking)
        scores = ranked.chances if needs else np.exp(ranked.log_shares)
        return {
            "names": "\n".join(map(self.store.name, ranked.rows[:count].tolist())),
            "scores": scores[:count].tolist(),
            "reasons": "\n".join(columns.reason(row) for row in ranked.columns[:count]),
            "lack": lack,
        }

    def _find_lifts(
        self, view: View, place: tuple[Imported | None, int, bytes], hint: str, plan: Plan | None
    ) -> Lifts:
        searcher = self._searcher
        hinted = lifting.hinted(searcher, view, hint) if hint else NO_SCORES
        if not plan:
            return Lifts(hinted)
        described = lifting.described(searcher, view, plan.statement, plan.proof)
        return Lifts(hinted, lifting.planned(searcher, view, plan.uses), described)

    def lifts(self, view: View, hint: str, plan: Plan | None) -> Lifts:
        place = view.imported, len(self.store), view.declared.tobytes()
        return self._lifts(view, place, hint, plan)
