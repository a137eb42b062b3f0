"""The model and the index in memory: whether they are ready for a goal, and its ranking."""

import ctypes
import gc
import os
import platform
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile
from typing import TYPE_CHECKING, NamedTuple

from daps.errors import DapsError
from daps.library.indexer import Indexer
from daps.library.lemmas import name_ids
from daps.library.view import Seen, View
from daps.rank.beside import work_alone
from daps.rank.dependencies import DependencyRanking, rank_dependencies
from daps.rank.lifts import NO_LIFTS, Lifts
from daps.rank.model import Model
from daps.rank.ranker import Ranker, Ranking, goal_tree
from daps.rank.warmup import warm_up
from daps.server.contexts import VIEWS, Context, Contexts
from daps.server.params import described_lemma, place_in, text_in
from daps.server.protocol import Fields, field

if TYPE_CHECKING:
    from daps.server.words import Words


class _Ranked(NamedTuple):
    ranking: Ranking
    seen: Seen

    @property
    def is_current(self) -> bool:
        """A ranking reads its view until it is sent, and another request may have moved that."""
        return self.ranking.evidence.view.seen is self.seen


def _trim_heap() -> None:
    """glibc keeps freed arrays of up to 32 MiB for itself."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Rankings:
    """A goal's `params` have its blueprint's `plan`, or `is_planning` while that is being read."""

    def __init__(self, indexer: Indexer, model: Model, device: str) -> None:
        self.model, self._device = model, device
        self._ranker = Ranker(model)
        self.contexts = Contexts(indexer, model, device)
        self.compiled = ThreadPoolExecutor(1).submit(warm_up, self._ranker)
        self._cores = ThreadPoolExecutor(os.cpu_count(), initializer=work_alone)
        self._foreseen: list[tuple[Context, Fields]] = []
        self.queries = 0

    @cached_property
    def words(self) -> Words:
        from daps.server.words import Words

        contexts = self.contexts
        return Words(contexts.store, self.model.for_words(), contexts.indexer.shards.folder)

    @property
    def device(self) -> str:
        return self.contexts.dense.engine.device if self.contexts.dense else "cpu"

    def is_busy(self) -> bool:
        return self.contexts.is_indexing() or not self.compiled.done()

    def tidy(self) -> None:
        """Frees memory. Handles stay good, and Lean sends its file's lemmas again."""
        self.contexts.put_idle_to_sleep()
        if self.contexts.is_wasteful():
            self.contexts = Contexts(self.contexts.indexer, self.model, self._device, self.contexts)
            vars(self).pop("words", None)
            # The words' caches refer to their owners, so counting references frees none of it.
            gc.collect()
            _trim_heap()

    def progress(self, context: Context) -> str | None:
        """What a context is still waiting for."""
        if not context.imported.done():
            return context.indexing_progress() or "loading the index"
        # Either raises its failure, if it had one.
        context.imported.result()
        if not self.compiled.done():
            return "compiling the search code, once per installation"
        self.compiled.result()
        return context.embedded.result() if context.embedded.done() else "embedding the lemmas"

    def goal_progress(self, context: Context, params: Fields) -> str | None:
        """What a goal is still waiting for."""
        hint = text_in(params, "hint")
        if progress := self.progress(context):
            return progress + ", so the hint does not count yet" * bool(hint)
        if (hint or params.get("plan")) and (progress := self.words.progress(context)):
            return progress
        return "reading the blueprint" if params.get("is_planning") else None

    def learn(self, context: Context, params: Fields) -> None:
        if self.compiled.done() and (described := params.get("lemmas")):
            self.contexts.learn([described_lemma(entry) for entry in described], context)
            del params["lemmas"]

    def foresee(self, selects: Sequence[Fields]) -> None:
        """
        Takes note of the `select` requests that are answered next, in this order, so as to rank
        several at once. A GPU encodes and scores all their goals in one batch.
        """
        self._foreseen, trees = [], []
        for params in selects if len(selects) > 1 else ():
            # A bad request gets its error in its turn.
            with suppress(Exception):
                context = self.contexts.get(field(params, "context", str))
                if not self.goal_progress(context, params):
                    self.learn(context, params)
                    trees.append(goal_tree(field(params, "goal", bytes)))
                    self._foreseen.append((context, params))
        if trees and (dense := self.contexts.dense) and dense.on_gpu:
            with suppress(RuntimeError), self.contexts.store.lock:
                dense.foresee(trees)

    def _rank_ahead(self, asked: Fields) -> None:
        """Ranks a foreseen goal and the next ones on all cores, as far as there are views."""
        upcoming = dropwhile(lambda foreseen: foreseen[1] is not asked, self._foreseen)
        views: dict[object, View] = {}
        jobs: dict[Future[Ranking], tuple[View, Fields]] = {}
        try:
            for context, params in upcoming:
                with suppress(DapsError):
                    if (place := (id(context), place_in(params))) not in views:
                        if len(views) == VIEWS:
                            break
                        views[place] = self.contexts.view(context, *place[1], views.values())
                    view, lifts = views[place], self._lifts(context, views[place], params)
                    job = self._cores.submit(self._rank_in, view, params, lifts, True)
                    jobs[job] = view, params
        finally:
            # None may outlast the lock.
            wait(jobs)
        for job, (view, params) in jobs.items():
            if not job.exception():
                params["ranked"] = _Ranked(job.result(), view.seen)

    def _lifts(self, context: Context, view: View, params: Fields) -> Lifts:
        hint, plan = text_in(params, "hint"), params.get("plan")
        if not (hint or plan) or context.is_wide or self.progress(context):
            return NO_LIFTS
        return NO_LIFTS if self.words.progress(context) else self.words.lifts(view, hint, plan)

    def _rank_in(self, view: View, params: Fields, lifts: Lifts, is_whole: bool) -> Ranking:
        tree, caller = goal_tree(field(params, "goal", bytes)), field(params, "caller", str, "")
        dense = self.contexts.dense if is_whole else None
        return self._ranker.rank(view, tree, dense, lifts, caller)

    def rank(
        self, context: Context, params: Fields, is_whole: bool = True
    ) -> Ranking | DependencyRanking:
        """Hold the store's lock."""
        if self._foreseen and "ranked" not in params:
            self._rank_ahead(params)
        if isinstance(ranked := params.get("ranked"), _Ranked) and ranked.is_current:
            ranking = ranked.ranking
        else:
            view = self.contexts.view(context, *place_in(params))
            ranking = self._rank_in(view, params, self._lifts(context, view, params), is_whole)
        if field(params, "definitions", bool, False):
            constants = name_ids(field(params, "constants", bytes, b""))
            stated = self.contexts.store.names.number(constants)
            return rank_dependencies(self._ranker, ranking, stated)
        return ranking
