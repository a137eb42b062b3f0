"""The owner's requests: answers from the index, with what the project's files add."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from daps.library.indexer import Indexer
from daps.library.modules import imports_version
from daps.rank.dependencies import DependencyRanking
from daps.rank.model import Model
from daps.rank.ranker import Ranking
from daps.server import answers
from daps.server.contexts import Context, Contexts
from daps.server.params import opening_in
from daps.server.project_files import note_plan, with_sibling_texts, with_statements
from daps.server.protocol import Fields, field
from daps.server.rankings import Rankings
from daps.server.status import imports_status, server_status, with_summary


class Service:
    """Each method returns its result, or None to be asked again while the index is not ready."""

    def __init__(self, home: Path, model: Model, device: str) -> None:
        self.rankings = Rankings(Indexer(home), model, device)
        self.started = time.monotonic()
        # Where a team's members reach it, if they do.
        self.team_port: int | None = None

    @property
    def contexts(self) -> Contexts:
        return self.rankings.contexts

    def _context(self, params: Fields) -> Context:
        return self.contexts.get(field(params, "context", str))

    def rank(self, context: Context, params: Fields) -> Ranking | DependencyRanking:
        """For a caller with a context of its own making, whose index is ready. Hold the lock."""
        self.rankings.queries += 1
        return self.rankings.rank(context, params)

    def is_busy(self) -> bool:
        return self.rankings.is_busy()

    def tidy(self) -> None:
        self.rankings.tidy()

    def foresee(self, selects: Sequence[Fields]) -> None:
        for params in selects if len(selects) > 1 else ():
            # A bad request gets its error in its turn.
            with suppress(Exception):
                note_plan(self._context(params), params)
        self.rankings.foresee(selects)

    def open(self, params: Fields, arrived: float) -> Fields:
        return {"context": self.contexts.open(*opening_in(params))}

    def select(self, params: Fields, arrived: float) -> Fields | None:
        note_plan(context := self._context(params), params)
        page = answers.select(self.rankings, context, params, arrived)
        return page and with_sibling_texts(context, params, page)

    def search(self, params: Fields, arrived: float) -> Fields | None:
        return answers.search(self.rankings, self._context(params), params, arrived)

    def unimported(self, params: Fields, arrived: float) -> Fields | None:
        context = self._context(params)
        # The file's own index comes first.
        wide = None if self.rankings.progress(context) else self.contexts.widened(params["context"])
        found = answers.unimported(self.rankings, context, wide, params, arrived)
        return with_statements(wide, params, found) if wide and found else found

    def nearest(self, params: Fields, arrived: float) -> Fields:
        return answers.nearest(self.rankings, self._context(params), params, arrived)

    def users(self, params: Fields, arrived: float) -> Fields | None:
        return answers.users(self.rankings, self._context(params), params, arrived)

    def imports_version(self, params: Fields) -> str:
        return imports_version(list(self._context(params).progress.outlines.values()))

    def status(self, params: Fields, arrived: float) -> Fields | None:
        more: Fields = {"team_port": self.team_port} if self.team_port else {}
        if field(params, "context", str, ""):
            context = self._context(params)
            if not (loaded := answers.loaded(self.rankings, context, params, arrived)):
                return None
            more["imports"] = imports_status(context, loaded)
        return with_summary(server_status(self.rankings, self.started) | more)
