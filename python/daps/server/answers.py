"""
Answers from the index in memory. They read no file of a project, so a team's members get them too.
Each is a result, or None to be asked again while the index is not ready.
"""

import numpy as np

from daps.errors import DapsError
from daps.library.nearest import nearest_names
from daps.library.unimported import STRONG_MATCH
from daps.library.users import users_of
from daps.library.view import HIDDEN, PREMISE
from daps.rank.ranker import Ranking
from daps.rank.siblings import siblings, traits
from daps.server.contexts import Context
from daps.server.params import place_in, should_wait, text_in
from daps.server.protocol import Fields, field
from daps.server.rankings import Rankings

MAX_PAGE = 20_000
_MAX_SIBLINGS = 32


def _for_hammer(context: Context, params: Fields, ranking: Ranking) -> Fields:
    """A sibling has its module where Lean gets its text."""
    store = ranking.evidence.view.store
    wanted = min(field(params, "siblings", int, 0), _MAX_SIBLINGS)
    return {
        "traits": traits(ranking, field(params, "start", int, 0), params["count"]),
        "siblings": [
            [store.name(row), likeness, context.module_of(store, row), analogues]
            for row, likeness, analogues in (siblings(ranking, wanted) if wanted > 0 else ())
        ],
    }


def select(rankings: Rankings, context: Context, params: Fields, arrived: float) -> Fields | None:
    start, count = field(params, "start", int, 0), field(params, "count", int)
    if start < 0 or not 0 < count <= MAX_PAGE:
        raise DapsError(f"a page has from 1 to {MAX_PAGE} premises", "bad_request")
    rankings.learn(context, params)
    progress, is_whole = rankings.goal_progress(context, params), not rankings.progress(context)
    # Words and blueprints take seconds at most, which the editor too can wait for each time.
    if progress and should_wait(context, params, arrived, is_brief=is_whole):
        return None
    if progress and (field(params, "wait", bool, False) or not rankings.compiled.done()):
        return {"progress": progress}
    for_hammer = {}
    with rankings.contexts.store.lock:
        ranking = rankings.rank(context, params, is_whole)
        page, more = ranking.page(start, count)
        if params.get("caller") == "daps_hammer" and isinstance(ranking, Ranking):
            for_hammer = _for_hammer(context, params, ranking)
    rankings.queries += 1
    return for_hammer | {
        "names": "\n".join(suggestion.name for suggestion in page),
        "scores": [suggestion.score for suggestion in page],
        "reasons": "\n".join(suggestion.reason for suggestion in page),
        "witnesses": "\n".join(suggestion.witness for suggestion in page),
        "more": more,
        "progress": progress,
    }


def search(rankings: Rankings, context: Context, params: Fields, arrived: float) -> Fields | None:
    text = text_in(params, "words")
    rankings.learn(context, params)
    progress = rankings.progress(context) or rankings.words.progress(context)
    waits = should_wait(context, params, arrived, is_brief=True)
    if not progress:
        # Vectors that are on disk load in a moment, which a first search gives them.
        is_first = params.setdefault("is_first", not context.encoded)
        encoding = rankings.words.encoding_progress(context)
        progress = encoding if field(params, "wait", bool, False) or (is_first and waits) else None
    if progress:
        return None if waits else {"progress": progress}
    count, needs = field(params, "count", int), field(params, "premises", bool, False)
    rankings.queries += 1
    with rankings.contexts.store.lock:
        view = rankings.contexts.view(context, *place_in(params))
        return rankings.words.search(context, view, text, count, needs)


def unimported(
    rankings: Rankings, context: Context, wide: Context | None, params: Fields, arrived: float
) -> Fields | None:
    """All strong matches, as name, score and module. `wide` waits until `context` is ready."""
    rankings.learn(context, params)
    waiting = wide if wide and not rankings.progress(context) else context
    if (progress := rankings.progress(waiting)) or waiting is context:
        if field(params, "waits", bool, False) and should_wait(waiting, params, arrived):
            return None
        return {"premises": [], "progress": progress or "loading the index"}
    store = rankings.contexts.store
    with store.lock:
        ranking = rankings.rank(waiting, params)
        assert isinstance(ranking, Ranking)
        is_strong = ranking.probabilities >= STRONG_MATCH
        rows, scores = ranking.candidates[ranking.order][is_strong], ranking.probabilities
        seen = context.imported.result().state
        premises = [
            [store.name(row), score, waiting.module_of(store, row)]
            for row, score in zip(rows.tolist(), scores.tolist(), strict=False)
            if row >= len(seen) or seen[row] == HIDDEN
        ]
    return {"premises": premises}


def nearest(rankings: Rankings, context: Context, params: Fields, arrived: float) -> Fields:
    rankings.learn(context, params)
    if rankings.progress(context):
        return {"names": []}
    with rankings.contexts.store.lock:
        view = rankings.contexts.view(context, *place_in(params))
        return {"names": nearest_names(view, text_in(params, "words"), field(params, "count", int))}


def users(rankings: Rankings, context: Context, params: Fields, arrived: float) -> Fields | None:
    if len(used := field(params, "id", bytes)) != 8:
        raise DapsError("an `id` has 8 bytes", "bad_request")
    if progress := rankings.progress(context):
        return None if should_wait(context, params, arrived) else {"progress": progress}
    store = rankings.contexts.store
    with store.lock:
        rows = users_of(store, context.imported.result(), used)
        names = sorted(map(store.name, rows.tolist()))
    return {"total": len(names), "names": names[: field(params, "count", int)]}


def loaded(rankings: Rankings, context: Context, params: Fields, arrived: float) -> Fields | None:
    """How much of a context's imports is in memory."""
    progress = rankings.progress(context)
    if progress and should_wait(context, params, arrived):
        return None
    if progress and not rankings.compiled.done():
        # Counting would queue for the compiler, and every other request behind it.
        return {"progress": progress, "modules": 0, "premises": 0}
    with rankings.contexts.store.lock:
        imported = rankings.contexts.imported(context)
    premises = int(np.count_nonzero(imported.state == PREMISE))
    return {"progress": progress, "modules": imported.modules, "premises": premises}
