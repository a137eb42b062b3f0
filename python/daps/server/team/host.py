"""All that a team's members can ask of its server. It reads no path that a member names."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from weakref import WeakKeyDictionary

import msgpack

from daps.blueprint.live import Plan
from daps.errors import DapsError
from daps.library.indexer import Progress
from daps.library.modules import Outline
from daps.library.packs import DamagedCache
from daps.library.store import Store
from daps.server import answers
from daps.server.contexts import Context
from daps.server.imports import unknown_context
from daps.server.params import header_in
from daps.server.protocol import Fields, field
from daps.server.rankings import Rankings
from daps.server.team.aside import aside
from daps.server.team.link import RELEASE
from daps.server.team.parcels import DIGEST_BYTES, key_of, store_parcel

# Several versions of Mathlib.
_OUTLINES = 1 << 15
# Members are not told apart, so this is for all of them. Ordinary use stays far below it.
MAX_LEMMA_BYTES = 1 << 30
_ANSWERS = {
    "select": answers.select,
    "search": answers.search,
    "nearest": answers.nearest,
    "users": answers.users,
}


def _plan_in(params: Fields) -> Plan | None:
    match params.get("plan"):
        case None:
            return None
        case [[*uses], str(statement), str(proof)] if all(type(name) is str for name in uses):
            return Plan(tuple(uses), statement, proof)
    raise DapsError("`plan` is a list of names, a statement and a proof", "bad_request")


class Host:
    def __init__(self, rankings: Rankings) -> None:
        self._rankings, self._shards = rankings, rankings.contexts.indexer.shards
        # Apart, so that one member's first upload keeps no other from opening a file.
        self._opening, self._storing = ThreadPoolExecutor(2), ThreadPoolExecutor(2)
        self._outline = lru_cache(_OUTLINES)(self._read_outline)
        self._upkeep = rankings.contexts.indexer.upkeep
        # A store that is replaced takes the open files' lemmas with it.
        self._lemma_bytes: WeakKeyDictionary[Store, int] = WeakKeyDictionary()

    def _read_outline(self, module: str, digest: bytes) -> Outline:
        return self._shards.outline(module, key_of(module, digest))[0]

    def _context(self, params: Fields, name: str = "context") -> Context:
        context = self._rankings.contexts.get(field(params, name, str))
        if context.member_rows is None:
            raise unknown_context()
        if context.imported.done() and context.imported.exception():
            # If a shard was damaged, the next `open` then finds it lacking.
            self._outline.cache_clear()
        return context

    def _look_for(self, digests: Fields) -> Fields:
        found, lacking = {}, []
        for module, digest in digests.items():
            if (type(module), type(digest)) != (str, bytes) or len(digest) != DIGEST_BYTES:
                message = f"`modules` maps names to digests of {DIGEST_BYTES} bytes"
                raise DapsError(message, "bad_request")
            try:
                found[module] = self._outline(module, digest)
            except DamagedCache:
                lacking.append(module)
        return {"found": found, "lacking": lacking}

    def _open(self, params: Fields) -> Fields | None:
        digests = field(params, "modules", dict)
        if not (looked := aside(params, self._opening, lambda: self._look_for(digests))):
            return None
        if looked["lacking"]:
            return {"lacking": looked["lacking"]}
        beside = self._context(params, "beside") if params.get("beside") else None
        header, found = header_in(params), Progress(looked["found"])
        self._upkeep.note_use(o.key for o in found.outlines.values())
        return {"context": self._rankings.contexts.open_for_member(header, found, beside)}

    def _store(self, parcels: Sequence[bytes]) -> Fields:
        if not self._upkeep.make_room(sum(map(len, parcels))):
            remedy = "Its owner can start it with a higher DAPS_CACHE_GB"
            raise DapsError(f"its cache is full of modules that are in use. {remedy}", "full")
        for parcel in parcels:
            store_parcel(self._shards, parcel)
        return {}

    def _status(self, params: Fields, arrived: float) -> Fields | None:
        rankings = self._rankings
        status = {"model": rankings.model.name, "device": rankings.device}
        if not params.get("context"):
            return status
        loaded = answers.loaded(rankings, self._context(params), params, arrived)
        return loaded and status | {"loaded": loaded}

    def _count_lemmas(self, params: Fields) -> None:
        """Once for a request, however long it waits."""
        if (lemmas := params.get("lemmas")) and params.get("counted") is not lemmas:
            store = self._rankings.contexts.store
            total = self._lemma_bytes.get(store, 0) + len(msgpack.packb(lemmas))
            if total > MAX_LEMMA_BYTES:
                held = f"it holds at most {MAX_LEMMA_BYTES:,} bytes of open files' lemmas"
                raise DapsError(f"{held}. Its owner can restart it", "full")
            self._lemma_bytes[store], params["counted"] = total, lemmas

    def _check(self, params: Fields) -> None:
        if (theirs := field(params, "release", str)) != RELEASE:
            message = f"it is {RELEASE}, and this machine has {theirs}"
            raise DapsError(f"{message}. Install the same release on both", "release")
        params["plan"] = _plan_in(params)
        self._count_lemmas(params)

    def prepare(self, selects: Sequence[Fields]) -> None:
        """Works on several members' goals at once."""
        sound = []
        for params in selects:
            # A bad request gets its error in its turn.
            with suppress(DapsError):
                self._check(params)
                self._context(params)
                sound.append(params)
        self._rankings.foresee(sound)

    def answer(self, method: str, params: Fields, arrived: float) -> Fields | None:
        """The result, or None to be asked again."""
        self._check(params)
        match method:
            case "open":
                return self._open(params)
            case "store":
                parcels = field(params, "shards", list)
                return aside(params, self._storing, lambda: self._store(parcels))
            case "status":
                return self._status(params, arrived)
            case "unimported":
                context, wide = self._context(params), self._context(params, "wide")
                return answers.unimported(self._rankings, context, wide, params, arrived)
            case _ if method in _ANSWERS:
                return _ANSWERS[method](self._rankings, self._context(params), params, arrived)
        raise DapsError(f"a team's member cannot ask for `{method}`", "bad_request")
