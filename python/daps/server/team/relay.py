"""A member's server: it indexes and reads the project's files, and the team's server ranks."""

import time
from concurrent.futures import ThreadPoolExecutor

from daps.discovery import Address
from daps.errors import DapsError
from daps.library.modules import imports_version
from daps.server.params import opening_in, should_wait
from daps.server.project_files import note_plan, with_sibling_texts, with_statements
from daps.server.protocol import Fields, field
from daps.server.service import Service
from daps.server.status import imports_status, server_status, with_summary
from daps.server.team.aside import aside
from daps.server.team.link import Link
from daps.server.team.sending import Sender, Sent

# No other field of a request leaves this machine. `docs/team.md` lists them.
_RELAYED = (
    *("goal", "constants", "file", "before", "lemmas", "hint", "plan", "is_planning", "words"),
    *("id", "start", "count", "caller", "definitions", "siblings", "premises", "wait", "waits"),
)
_AT_ONCE = 32
# After a request's patience. With that, it is just less than Lean waits by default.
_EDITOR_SECONDS, _BATCH_SECONDS = 2, 15


class Relay:
    """It has the service's methods. The local service still answers HTTP ports."""

    def __init__(self, local: Service, address: Address) -> None:
        self._local, self._link = local, Link(address)
        self._sender = Sender(local.contexts.indexer, self._link)
        self._threads = ThreadPoolExecutor(_AT_ONCE)

    def is_busy(self) -> bool:
        return self._sender.is_busy() or self._local.is_busy()

    def _sent(self, params: Fields) -> Sent:
        return self._sender.get(field(params, "context", str))

    def _relayed(self, method: str, params: Fields, arrived: float, **on: Sent) -> Fields | None:
        """The reply of the team's server, once it has come."""
        patient_until = arrived + field(params, "patience", int, 0) / 1000

        def ask() -> Fields:
            asked = {name: params[name] for name in _RELAYED if name in params}
            asked["patience"] = max(0, round(1000 * (patient_until - time.monotonic())))
            handles = {name: sent.handle.result() for name, sent in on.items()}
            return self._link.request(method, asked | handles)

        reply = aside(params, self._threads, ask)
        # A tunnel whose line has gone takes minutes to notice.
        is_slow = field(params, "wait", bool, False) or params.get("lemmas")
        grace = _BATCH_SECONDS if is_slow else _EDITOR_SECONDS
        if reply is None and time.monotonic() > patient_until + grace:
            raise self._link.silence()
        return reply

    def _when_sent(self, method: str, params: Fields, arrived: float) -> Fields | None:
        if progress := (sent := self._sent(params)).lack():
            is_waiting = should_wait(sent, params, arrived, is_brief=method == "search")
            return None if is_waiting else {"progress": progress}
        reply = self._relayed(method, params, arrived, context=sent)
        self._local.rankings.queries += bool(reply and not reply.get("progress"))
        return reply

    def open(self, params: Fields, arrived: float) -> Fields:
        return {"context": self._sender.open(*opening_in(params))}

    def select(self, params: Fields, arrived: float) -> Fields | None:
        sent = self._sent(params)
        if "aside" not in params:
            note_plan(sent, params)
            if params["is_planning"] and should_wait(sent, params, arrived, is_brief=True):
                return None
        page = self._when_sent("select", params, arrived)
        return page and with_sibling_texts(sent, params, page)

    def search(self, params: Fields, arrived: float) -> Fields | None:
        return self._when_sent("search", params, arrived)

    def users(self, params: Fields, arrived: float) -> Fields | None:
        return self._when_sent("users", params, arrived)

    def nearest(self, params: Fields, arrived: float) -> Fields | None:
        sent = self._sent(params)
        return (
            {"names": []}
            if sent.lack()
            else self._relayed("nearest", params, arrived, context=sent)
        )

    def unimported(self, params: Fields, arrived: float) -> Fields | None:
        sent = self._sent(params)
        # The file's own index comes first.
        wide = sent if sent.lack() else self._sender.widened(params["context"])
        if (progress := wide.lack()) or wide is sent:
            if field(params, "waits", bool, False) and should_wait(wide, params, arrived):
                return None
            return {"premises": [], "progress": progress or sent.stage}
        found = self._relayed("unimported", params, arrived, context=sent, wide=wide)
        return found and with_statements(wide, params, found)

    def imports_version(self, params: Fields) -> str:
        return imports_version(list(self._sent(params).progress.outlines.values()))

    def _team_status(self, params: Fields, arrived: float) -> Fields | None:
        if not field(params, "context", str, ""):
            try:
                return self._relayed("status", params, arrived)
            except DapsError as error:
                return {"failure": str(error)}
        if not (progress := (sent := self._sent(params)).lack()):
            return self._relayed("status", params, arrived, context=sent)
        loaded = {"progress": progress, "modules": 0, "premises": 0}
        return None if should_wait(sent, params, arrived) else {"loaded": loaded}

    def status(self, params: Fields, arrived: float) -> Fields | None:
        if not (team := self._team_status(params, arrived)):
            return None
        status = server_status(self._local.rankings, self._local.started)
        status["indexing"] |= self._sender.is_busy()
        if loaded := team.pop("loaded", None):
            status["imports"] = imports_status(self._sent(params), loaded)
        return with_summary(status | {"team": team | {"port": self._link.port}})
