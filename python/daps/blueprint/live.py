"""A project's own blueprint as it is on disk now, for the server."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from daps.blueprint.location import find_blueprint
from daps.errors import DapsError

_log = logging.getLogger(__name__)
_FRESH_SECONDS = 0.5


class Plan(NamedTuple):
    """What a blueprint has on one declaration."""

    # The Lean names of the nodes that its own node uses.
    uses: tuple[str, ...]
    statement: str
    proof: str


class _Mined(NamedTuple):
    plans: dict[str, Plan]
    sources: tuple[Path, ...]
    started: int


def _mine(root: Path) -> _Mined:
    from daps.blueprint.mining import mine

    started = time.time_ns()
    try:
        blueprint = mine(root)
    except (DapsError, OSError) as error:
        _log.warning("the blueprint of %s is not used: %s", root, error)
        return _Mined({}, tuple(filter(None, [find_blueprint(root)])), started)
    names = {node.label: node.lean for node in blueprint.nodes}
    plans: dict[str, Plan] = {}
    for node in blueprint.nodes:
        # The declarations of one node tend to build on each other.
        uses = (*node.lean, *(name for label in node.uses for name in names[label]))
        for name in node.lean:
            plan = plans.get(name, Plan((), node.claim, node.proof))
            plans[name] = plan._replace(uses=plan.uses + uses)
    return _Mined(plans, blueprint.sources, started)


def _changed(path: Path) -> int:
    """For a path that is gone, its folder tells."""
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return _changed(path.parent) if path.parent != path else 0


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
        if not mined or any(_changed(path) >= mined.started for path in mined.sources):
            self._mining = ThreadPoolExecutor(1).submit(_mine, self._root)

    def plans(self, since: float) -> dict[str, Plan] | None:
        """By Lean name, or None while it is being mined. All saves before `since` count."""
        if self._checked < max(since, time.monotonic() - _FRESH_SECONDS):
            self._checked = time.monotonic()
            self._refresh()
        if not self._mining:
            return {}
        return self._mining.result().plans if self._mining.done() else None
