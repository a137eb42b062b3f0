"""A project's own blueprint as it is on disk now, for the server."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from daps.blueprint.location import find_blueprint
from daps.blueprint.nodes import Blueprint

_log = logging.getLogger(__name__)
_FRESH_SECONDS = 0.5
# Some file systems keep times to two seconds.
_STAMP_ERROR = 2 * 10**9


class Plan(NamedTuple):
    """What a blueprint has on one declaration."""

    # The Lean names of the nodes that its own node uses.
    uses: tuple[str, ...]
    statement: str
    proof: str


class _Mined(NamedTuple):
    plans: dict[str, Plan]
    # Each source's `_stamp`, or -1 where it may have changed since it was read.
    stamps: dict[Path, int | None]


def _stamp(path: Path) -> int | None:
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return None


def _plans_of(blueprint: Blueprint) -> dict[str, Plan]:
    names = {node.label: node.lean for node in blueprint.nodes}
    plans: dict[str, Plan] = {}
    for node in blueprint.nodes:
        # The declarations of one node tend to build on each other.
        uses = (*node.lean, *(name for label in node.uses for name in names[label]))
        for name in node.lean:
            plan = plans.get(name, Plan((), node.claim, node.proof))
            plans[name] = plan._replace(uses=plan.uses + uses)
    return plans


def _mine(root: Path) -> _Mined:
    from daps.blueprint.mining import mine

    started = time.time_ns()
    # No blueprint, however broken, may cost a goal its ranking.
    try:
        blueprint = mine(root)
        plans, sources = _plans_of(blueprint), blueprint.sources
    except Exception as error:
        _log.warning("the blueprint of %s is not used: %r", root, error)
        plans, sources = {}, tuple(filter(None, [find_blueprint(root)]))
    stamps = {path: _stamp(path) for path in sources}
    unsure = range(started - _STAMP_ERROR, time.time_ns() + _STAMP_ERROR)
    return _Mined(plans, {p: -1 if (at or 0) in unsure else at for p, at in stamps.items()})


class LiveBlueprint:
    def __init__(self, root: Path) -> None:
        self._root, self._checked = root, -_FRESH_SECONDS
        self._mining: Future[_Mined] | None = None

    def _refresh(self) -> None:
        if self._mining and not self._mining.done():
            return
        if not find_blueprint(self._root):
            self._mining = None
            return
        mined = self._mining and self._mining.result()
        if not mined or any(_stamp(path) != stamp for path, stamp in mined.stamps.items()):
            self._mining = ThreadPoolExecutor(1).submit(_mine, self._root)

    def plans(self, since: float) -> dict[str, Plan] | None:
        """By Lean name, or None while it is being mined. All saves before `since` count."""
        if self._checked < max(since, time.monotonic() - _FRESH_SECONDS):
            self._checked = time.monotonic()
            self._refresh()
        if not self._mining:
            return {}
        return self._mining.result().plans if self._mining.done() else None
