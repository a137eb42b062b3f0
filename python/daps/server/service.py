"""What the server does with each request."""

import gc
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from daps.asking.limits import MAX_QUERY
from daps.blueprint.live import Plan
from daps.errors import DapsError
from daps.library.indexer import Indexer
from daps.library.lemmas import DEFINITION, PLUMBING, Record, name_ids
from daps.library.modules import Import, imports_version
from daps.library.nearest import nearest_names
from daps.library.sources import Declared, find_declaration
from daps.library.unimported import STRONG_MATCH, statement_in
from daps.library.users import users_of
from daps.library.view import HIDDEN, PREMISE, Header, View
from daps.rank.dependencies import DependencyRanking, rank_dependencies
from daps.rank.lifts import NO_LIFTS, Lifts
from daps.rank.model import Model
from daps.rank.ranker import Ranker, Ranking, goal_tree
from daps.rank.siblings import siblings, traits
from daps.rank.warmup import warm_up
from daps.release import VERSION
from daps.server.contexts import Context, Contexts
from daps.server.protocol import Fields, field

if TYPE_CHECKING:
    from daps.server.words import Words

MAX_PAGE = 20_000
_MAX_SIBLINGS = 32


def _described_lemma(entry: object) -> tuple[bytes, Record]:
    match entry:
        case [
            bytes(key),
            [str(), bytes(name_id), int(flags), bytes(), bytes(uses), str()] as record,
        ]:
            if len(name_id) == 8 and len(uses) % 8 == 0 and 0 <= flags < PLUMBING:
                return key, Record._make([*record, b""])
    raise DapsError("the request has a malformed lemma", "bad_request")


def _place(params: Fields) -> tuple[bytes, bytes]:
    return field(params, "file", bytes, b""), field(params, "before", bytes, b"")


def _text(params: Fields, name: str) -> str:
    if len(text := field(params, name, str, "")) > MAX_QUERY:
        raise DapsError(f"a hint or a search has at most {MAX_QUERY} characters", "bad_request")
    return text


class Service:
    """Each method returns its result, or None to be asked again while the index is not ready."""

    def __init__(self, home: Path, model: Model, device: str) -> None:
        self._model, self._home, self._device = model, home, device
        self._ranker = Ranker(model)
        self._contexts = Contexts(Indexer(home), model, device)
        self._compiled = ThreadPoolExecutor(1).submit(warm_up, self._ranker)
        self._cores = ThreadPoolExecutor(os.cpu_count())
        self._started = time.monotonic()
        self._queries = 0

    @cached_property
    def _words(self) -> Words:
        from daps.server.words import Words

        contexts = self._contexts
        return Words(contexts.store, self._model.for_words(), contexts.indexer.shards.folder)

    @property
    def contexts(self) -> Contexts:
        return self._contexts

    def rank(self, context: Context, params: Fields) -> Ranking | DependencyRanking:
        """For a caller with a context of its own making, whose index is ready. Hold the lock."""
        self._queries += 1
        return self._rank(context, params, True)

    def is_busy(self) -> bool:
        return self._contexts.is_indexing() or not self._compiled.done()

    def tidy(self) -> None:
        """Frees memory. Clients open their imports again, as they do after a restart."""
        self._contexts.put_idle_to_sleep()
        if self._contexts.is_mostly_unused():
            self._contexts = Contexts(self._contexts.indexer, self._model, self._device)
            vars(self).pop("_words", None)
            # The words' caches refer to their owners, so counting references frees none of it.
            gc.collect()

    def open(self, params: Fields, arrived: float) -> Fields:
        folders = tuple(os.path.normpath(folder) for folder in field(params, "search_path", list))
        imports = [
            Import(str(module), *map(bool, flags))
            for module, *flags in field(params, "imports", list)
        ]
        header = Header(
            field(params, "module", str, ""), field(params, "is_module", bool, False), imports
        )
        is_built, root = field(params, "is_built", bool, False), field(params, "root", str, "")
        return {"context": self._contexts.open(folders, header, is_built, root)}

    def _progress(self, context: Context) -> str | None:
        """What a context is still waiting for."""
        if context.imported.done():
            # Either raises its failure, if it had one.
            context.imported.result()
            if not self._compiled.done():
                return "compiling the search code, once per installation"
            self._compiled.result()
            return context.embedded.result() if context.embedded.done() else "embedding the lemmas"
        progress = context.workspace.progress
        if not progress.missing:
            return "loading the index"
        total = len(progress.outlines)
        return f"indexing, {max(0, total - len(progress.missing))} of {total} modules done"

    def _should_wait(
        self, context: Context, params: Fields, arrived: float, is_brief: bool = False
    ) -> bool:
        """A caller who wants the whole index is patient at each request, the editor only once."""
        since = arrived if is_brief or field(params, "wait", bool, False) else context.opened
        return time.monotonic() < since + field(params, "patience", int, 0) / 1000

    def _learn(self, params: Fields) -> None:
        if self._compiled.done() and (described := params.get("lemmas")):
            self._contexts.learn([_described_lemma(entry) for entry in described])
            del params["lemmas"]

    def foresee(self, selects: Sequence[Fields]) -> None:
        """Has a GPU encode and score the goals of these `select` requests in one batch."""
        dense = self._contexts.dense
        if len(selects) < 2 or not (dense and dense.on_gpu):
            return
        trees = []
        for params in selects:
            # A bad request gets its error in its turn.
            with suppress(Exception):
                if not self._progress(self._contexts.get(field(params, "context", str))):
                    self._learn(params)
                    trees.append(goal_tree(field(params, "goal", bytes)))
        with suppress(RuntimeError), self._contexts.store.lock:
            if trees:
                dense.foresee(trees)

    def rank_together(self, selects: Sequence[Fields]) -> None:
        """Ranks on all cores for `select` requests from one place, which then find that done."""
        places = {str([one.get(name) for name in ("context", "file", "before")]) for one in selects}
        if len(selects) < 2 or len(places) > 1:
            return
        # A bad request gets its error in its turn.
        with suppress(Exception), self._contexts.store.lock:
            context = self._contexts.get(field(selects[0], "context", str))
            if not any(self._progress_for(context, one) for one in selects):
                view = self._contexts.view(context, *_place(selects[0]))
                lifts = [self._lifts(context, view, one) for one in selects]
                jobs = [
                    self._cores.submit(self._rank_in, view, one, lifted, True)
                    for one, lifted in zip(selects, lifts, strict=True)
                ]
                # None may outlast the lock.
                wait(jobs)
                for params, job in zip(selects, jobs, strict=True):
                    params["ranking"] = job.result()

    def _plans(self, context: Context, params: Fields) -> dict[str, Plan] | None:
        if not (context.blueprint and field(params, "theorem", str, "")):
            return {}
        return context.blueprint.plans(since=context.opened)

    def _progress_for(self, context: Context, params: Fields) -> str | None:
        """What a goal is still waiting for. It notes the goal's plan in `params`."""
        plans = self._plans(context, params)
        params["plan"] = (plans or {}).get(field(params, "theorem", str, ""))
        if progress := self._progress(context):
            return progress + ", so the hint does not count yet" * bool(_text(params, "hint"))
        if (_text(params, "hint") or params["plan"]) and (
            progress := self._words.progress(context)
        ):
            return progress
        return "reading the blueprint" if plans is None else None

    def _lifts(self, context: Context, view: View, params: Fields) -> Lifts:
        hint, plan = _text(params, "hint"), params.get("plan")
        if not (hint or plan) or context.is_wide or self._progress(context):
            return NO_LIFTS
        return NO_LIFTS if self._words.progress(context) else self._words.lifts(view, hint, plan)

    def _rank_in(self, view: View, params: Fields, lifts: Lifts, is_whole: bool) -> Ranking:
        tree, caller = goal_tree(field(params, "goal", bytes)), field(params, "caller", str, "")
        dense = self._contexts.dense if is_whole else None
        return self._ranker.rank(view, tree, dense, lifts, caller)

    def _rank(
        self, context: Context, params: Fields, is_whole: bool
    ) -> Ranking | DependencyRanking:
        contexts = self._contexts
        constants = field(params, "constants", bytes, b"")
        if len(constants) % 8:
            raise DapsError("`constants` has 8 bytes for each", "bad_request")
        stated = contexts.store.names.number(name_ids(constants))
        view = contexts.view(context, *_place(params))
        if not isinstance(ranking := params.get("ranking"), Ranking):
            ranking = self._rank_in(view, params, self._lifts(context, view, params), is_whole)
        if field(params, "definitions", bool, False):
            return rank_dependencies(self._ranker, ranking, stated)
        return ranking

    def _declared(self, context: Context, params: Fields, row: int) -> tuple[str, Declared | None]:
        """An imported row's module and source."""
        store, folders = self._contexts.store, context.workspace.folders
        source_path = [str(folder) for folder in field(params, "source_path", list, [])]
        if not (module := context.module_of(store, row)):
            return "", None
        return module, find_declaration(module, store.name(row), folders, source_path)

    def _for_hammer(
        self, context: Context, params: Fields, ranking: Ranking | DependencyRanking
    ) -> Fields:
        if params.get("caller") != "daps_hammer" or not isinstance(ranking, Ranking):
            return {}
        store = self._contexts.store

        def text_of(row: int) -> str:
            return (self._declared(context, params, row)[1] or Declared()).text

        wanted = min(field(params, "siblings", int, 0), _MAX_SIBLINGS)
        return {
            "traits": traits(ranking, field(params, "start", int, 0), params["count"]),
            "siblings": [
                [store.name(row), likeness, text_of(row), analogues]
                for row, likeness, analogues in (siblings(ranking, wanted) if wanted > 0 else ())
            ],
        }

    def select(self, params: Fields, arrived: float) -> Fields | None:
        context = self._contexts.get(field(params, "context", str))
        start, count = field(params, "start", int, 0), field(params, "count", int)
        if start < 0 or not 0 < count <= MAX_PAGE:
            raise DapsError(f"a page has from 1 to {MAX_PAGE} premises", "bad_request")
        self._learn(params)
        progress, is_whole = self._progress_for(context, params), not self._progress(context)
        # Words and blueprints take seconds at most, which the editor too can wait for each time.
        if progress and self._should_wait(context, params, arrived, is_brief=is_whole):
            return None
        if progress and (field(params, "wait", bool, False) or not self._compiled.done()):
            return {"progress": progress}
        with self._contexts.store.lock:
            ranking = self._rank(context, params, is_whole)
            page, more = ranking.page(start, count)
            for_hammer = self._for_hammer(context, params, ranking)
        self._queries += 1
        return for_hammer | {
            "names": "\n".join(suggestion.name for suggestion in page),
            "scores": [suggestion.score for suggestion in page],
            "reasons": "\n".join(suggestion.reason for suggestion in page),
            "witnesses": "\n".join(suggestion.witness for suggestion in page),
            "more": more,
            "progress": progress,
        }

    def search(self, params: Fields, arrived: float) -> Fields | None:
        context, text = self._contexts.get(field(params, "context", str)), _text(params, "words")
        self._learn(params)
        progress = self._progress(context) or self._words.progress(context)
        waits = self._should_wait(context, params, arrived, is_brief=True)
        if not progress:
            # Vectors that are on disk load in a moment, which a first search gives them.
            is_first = params.setdefault("is_first", not context.encoded)
            encoding = self._words.encoding_progress(context)
            progress = (
                encoding if field(params, "wait", bool, False) or (is_first and waits) else None
            )
        if progress:
            return None if waits else {"progress": progress}
        count, needs = field(params, "count", int), field(params, "premises", bool, False)
        self._queries += 1
        with self._contexts.store.lock:
            view = self._contexts.view(context, *_place(params))
            return self._words.search(context, view, text, count, needs)

    def unimported(self, params: Fields, arrived: float) -> Fields | None:
        contexts, handle = self._contexts, field(params, "context", str)
        self._learn(params)
        context = contexts.get(handle)
        # The file's own index comes first.
        waiting = context if self._progress(context) else contexts.widened(handle)
        if progress := self._progress(waiting):
            waits = field(params, "waits", bool, False)
            if waits and self._should_wait(waiting, params, arrived):
                return None
            return {"premises": [], "progress": progress}
        with contexts.store.lock:
            ranking = self._rank(waiting, params, True)
            assert isinstance(ranking, Ranking)
            is_strong = ranking.probabilities >= STRONG_MATCH
            rows, scores = ranking.candidates[ranking.order][is_strong], ranking.probabilities
            seen, premises = context.imported.result().state, []
            for row, score in zip(rows.tolist(), scores.tolist(), strict=False):
                if row >= len(seen) or seen[row] == HIDDEN:
                    module, declared = self._declared(waiting, params, row)
                    if declared:
                        name, statement = contexts.store.name(row), statement_in(declared)
                        premises.append([name, score, module, max(1, declared.line), statement])
        return {"premises": premises[: field(params, "count", int)]}

    def nearest(self, params: Fields, arrived: float) -> Fields:
        context = self._contexts.get(field(params, "context", str))
        self._learn(params)
        if self._progress(context):
            return {"names": []}
        with self._contexts.store.lock:
            view = self._contexts.view(context, *_place(params))
            return {
                "names": nearest_names(view, _text(params, "words"), field(params, "count", int))
            }

    def imports_version(self, params: Fields) -> str:
        context = self._contexts.get(field(params, "context", str))
        return imports_version(list(context.progress.outlines.values()))

    def users(self, params: Fields, arrived: float) -> Fields | None:
        context, used = (
            self._contexts.get(field(params, "context", str)),
            field(params, "id", bytes),
        )
        if len(used) != 8:
            raise DapsError("an `id` has 8 bytes", "bad_request")
        if progress := self._progress(context):
            return None if self._should_wait(context, params, arrived) else {"progress": progress}
        store = self._contexts.store
        with store.lock:
            rows = users_of(store, context.imported.result(), used)
            names = sorted(map(store.name, rows.tolist()))
        return {"total": len(names), "names": names[: field(params, "count", int)]}

    def status(self, params: Fields, arrived: float) -> Fields | None:
        contexts = self._contexts
        status: Fields = {
            "version": VERSION,
            "pid": os.getpid(),
            "home": str(self._home),
            "model": self._model.name,
            "device": contexts.dense.engine.device if contexts.dense else "cpu",
            "uptime_seconds": round(time.monotonic() - self._started, 1),
            "queries": self._queries,
            "projects": len(contexts.workspaces),
            "modules": len(contexts.store.shard_rows),
            "lemmas": int(np.count_nonzero(contexts.store.rows.flags & DEFINITION == 0)),
            "indexing": contexts.is_indexing(),
        }
        lines = [
            f"DAPS {VERSION} is running (process {os.getpid()}). Queries so far: {self._queries}.",
            f"Loaded: {status['lemmas']} lemmas of {status['modules']} modules and the open files.",
            f"Model: {status['model']}, on {status['device']}.",
        ]
        if handle := field(params, "context", str, ""):
            context = contexts.get(handle)
            progress = self._progress(context)
            if progress and self._should_wait(context, params, arrived):
                return None
            with contexts.store.lock:
                imported = contexts.imported(context)
            found = context.workspace.progress
            premises = int(np.count_nonzero(imported.state == PREMISE))
            status["imports"] = {
                "progress": progress,
                "modules": imported.modules,
                "premises": premises,
                "found_modules": len(found.outlines),
                "missing_modules": len(found.missing),
                "extracted_modules": context.progress.extracted_modules,
                "extracted_lemmas": context.progress.extracted_lemmas,
            }
            lines.append(
                f"This file's imports: {premises} premises in {imported.modules} modules "
                f"({progress or 'the index is ready'})."
            )
        elif status["indexing"]:
            lines.append("An index is being built.")
        return status | {"summary": "\n".join([*lines, f"Index and logs: {self._home}"])}
