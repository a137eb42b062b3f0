"""
A laptop and a team's server in two homes. The modules here import nothing, which keeps it quick:
`stress/test_team_over_ssh.py` has Lean's library and the tactics.
"""

import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
from daps import DapsError
from daps.discovery import Address, ServerFiles
from daps.library import lemmas
from daps.library.indexer import Indexer, Progress
from daps.library.shards import Shards
from daps.library.snapshot import Snapshot
from daps.library.store import LOADED_COLUMNS, Store
from daps.server.protocol import Connection
from daps.server.team import host
from daps.server.team.link import RELEASE
from daps.server.team.parcels import digest_of, key_of, parcel_of, store_parcel
from hypothesis import given, settings
from hypothesis import strategies as st
from teams import TeamServer, Tunnel, join
from workspace import CHECKOUT, Workspace, report

MODULES = {
    "Base": """prelude
axiom Thing : Type
axiom grow : Thing → Thing
axiom Purple : Thing → Prop
axiom Quiet : Thing → Prop
/-- Every emu is violet. -/ axiom all_purple (x : Thing) : Purple x
axiom quiet_grow (x : Thing) (h : Purple x) : Quiet (grow x)
noncomputable def growTwice (x : Thing) : Thing := grow (grow x)
""",
    "Lib": """prelude
import Base
theorem quiet_twice (x : Thing) : Quiet (growTwice x) := quiet_grow _ (all_purple _)
theorem quiet_two (x : Thing) : Quiet (grow (grow x)) :=
  quiet_grow _ (all_purple _ /- in my own words -/)
""",
    "Far": """prelude
import Base
theorem far_away (x : Thing) : Quiet (grow x) := quiet_grow x (all_purple x)
""",
    # It hides the real one, which `unimported` would index.
    "Std": "prelude\n",
}
BLUEPRINT = r"""
\begin{lemma}\label{two}\lean{quiet_twice} Twice.\end{lemma}
\begin{lemma}\label{goal}\lean{planned} Hush.\end{lemma}\begin{proof}\uses{two}\end{proof}
"""


class Caller:
    """Asks as Lean does, about a file that imports `Lib`."""

    def __init__(self, workspace, search_path, **header):
        self.connection = Connection(ServerFiles(workspace.home).ensure_running(), 120)
        self._opening = {"search_path": search_path, "root": str(workspace.folder)}
        self._opening |= {"imports": [["Lib"]], "module": "Main"} | header
        self.open()

    def open(self):
        self.context = self.connection.request("open", **self._opening)["context"]

    def ask(self, method, **params):
        return answer(self.connection, method, context=self.context, **params)


def answer(connection, method, **params):
    params = {"count": 8, "wait": True, "waits": True, "patience": 1000} | params
    while (reply := connection.request(method, **params)).get("progress"):
        pass
    return reply


@pytest.fixture(scope="module")
def world(tmp_path_factory, shared_home):
    folder, home = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("laptop")
    shutil.copytree(shared_home / "tools", home / "tools")
    local, laptop = Workspace(folder, shared_home), Workspace(folder, home)
    for module, text in MODULES.items():
        local.build(module, text)
    local.write({"blueprint/src/web.tex": BLUEPRINT})
    toolchain = Path(local.lean).parents[1]
    search_path = [str(folder), str(toolchain / "lib" / "lean")]
    indexer = Indexer(home)
    indexer.refresh(search_path, MODULES, found := Progress())
    parcels = {name: parcel_of(indexer.shards, one) for name, one in found.outlines.items()}
    barred = [folder, home, shared_home, toolchain, CHECKOUT / ".lake"]
    server = TeamServer(tmp_path_factory.mktemp("team"), barred)
    tunnel = Tunnel(server.port)
    try:
        assert join(laptop, tunnel.port, server.secret).returncode == 0
        yield SimpleNamespace(
            server=server,
            tunnel=tunnel,
            laptop=laptop,
            local=local,
            search_path=search_path,
            parcels=parcels,
            goal=msgpack.unpackb(parcels["Far"])["statement"],
        )
        assert not server.trespasses.exists()
    finally:
        server.kill()
        laptop.client.stop()


@pytest.fixture
def member(world):
    """Straight to the team's port, as a program other than DAPS might be."""
    with Connection(Address(world.server.port, world.server.secret, 0), 120) as connection:
        yield lambda method, **params: answer(connection, method, **{"release": RELEASE} | params)


def opened(member, parcels):
    """A context that imports all of these."""
    member("store", shards=list(parcels.values()))
    digests = {name: digest_of(parcel) for name, parcel in parcels.items()}
    return member("open", imports=[[name] for name in parcels], modules=digests)["context"]


def own_lemma(name, statement, key=b"12345678"):
    record = [name, (len(name) << 32).to_bytes(8), 0, statement, b"", ""]
    return {"file": key, "lemmas": [[key, record]]}


def names(page):
    return page["names"].split("\n")


def test_the_answers_are_those_of_a_local_server(world):
    goal = {"goal": world.goal}
    first_id = np.frombuffer(msgpack.unpackb(world.parcels["Base"])["id"], "<u8").astype(">u8")
    sources = {"source_path": [str(world.laptop.folder)]}
    questions = {
        "plain": ("select", goal),
        "own": ("select", goal | own_lemma("unsaved", world.goal)),
        "hint": ("select", goal | {"hint": "violet emu"}),
        "plan": ("select", goal | {"theorem": "planned"}),
        "definitions": ("select", goal | {"definitions": True, "constants": first_id.tobytes()}),
        "hammer": ("select", goal | sources | {"caller": "daps_hammer", "siblings": 4}),
        "search": ("search", {"words": "violet emu"}),
        "nearest": ("nearest", {"words": "purple_all"}),
        "users": ("users", {"id": first_id.tobytes()[:8]}),
    }
    callers = (Caller(workspace, world.search_path) for workspace in (world.local, world.laptop))
    local, relayed = (
        {name: caller.ask(method, **params) for name, (method, params) in questions.items()}
        for caller in callers
    )
    assert relayed == local
    assert "unsaved" in names(local["own"]) and names(local["search"])[0] == "all_purple"
    assert local["plain"] not in (local["hint"], local["plan"], local["definitions"])
    assert any("in my own words" in text for _, _, text, _ in local["hammer"]["siblings"])
    assert local["nearest"]["names"][0] == "all_purple" and local["users"]["total"] > 0
    assert world.laptop.client.status()["modules"] == 0 < world.server.client.status()["modules"]
    assert b"violet emu" in world.tunnel.sent
    for kept in (world.laptop.folder, world.search_path[1], "my own words", world.server.secret):
        assert str(kept).encode() not in world.tunnel.sent


def test_lemmas_that_are_not_imported_come_with_their_source(world):
    asked = {"goal": world.goal, "source_path": [str(world.laptop.folder)]}
    local, relayed = (
        Caller(workspace, world.search_path, imports=[["Std"]]).ask("unimported", **asked)
        for workspace in (world.local, world.laptop)
    )
    assert relayed == local
    name, _, module, line, statement = local["premises"][0]
    assert (name, module, line) == ("quiet_grow", "Base", 7)
    assert statement == "(x : Thing) (h : Purple x) : Quiet (grow x)"


def test_a_compiled_declaration_sees_only_what_stands_above_it(world):
    last_id = np.frombuffer(msgpack.unpackb(world.parcels["Lib"])["id"], "<u8").astype(">u8")[1:2]
    caller = Caller(
        world.laptop, world.search_path, imports=[["Base"]], module="Lib", is_built=True
    )
    found = names(caller.ask("select", goal=world.goal, before=last_id.tobytes()))
    assert "quiet_twice" in found and "quiet_two" not in found


def test_only_what_the_server_lacks_is_sent(world):
    world.local.build("Mine", "prelude\nimport Lib\naxiom old (x : Thing) : Quiet (grow x)")
    caller = Caller(world.laptop, world.search_path, imports=[["Mine"]])
    assert "old" in names(caller.ask("select", goal=world.goal))
    world.local.build("Mine", "prelude\nimport Lib\naxiom rebuilt (x : Thing) : Quiet (grow x)")
    world.tunnel.sent.clear()
    caller.open()
    found = names(caller.ask("select", goal=world.goal))
    assert "rebuilt" in found and "old" not in found and "all_purple" in found
    assert b"rebuilt" in world.tunnel.sent and b"all_purple" not in world.tunnel.sent


def test_a_dropped_tunnel_is_named_and_its_return_is_enough(world):
    caller = Caller(world.laptop, world.search_path)
    before = caller.ask("select", goal=world.goal)
    world.tunnel.is_stalled = True
    with pytest.raises(DapsError, match="SSH tunnel"):
        caller.ask("select", goal=world.goal, wait=False, patience=0)
    world.tunnel.drop()
    with pytest.raises(DapsError, match=f"port {world.tunnel.port}.*SSH tunnel"):
        caller.ask("select", goal=world.goal)
    with pytest.raises(DapsError, match="SSH tunnel"):
        Caller(world.laptop, world.search_path).ask("select", goal=world.goal)
    assert "SSH tunnel" in world.laptop.client.status()["summary"]
    world.tunnel.restore()
    assert caller.ask("select", goal=world.goal) == before
    # Unnoticed, between two queries.
    world.tunnel.drop()
    world.tunnel.restore()
    assert caller.ask("select", goal=world.goal) == before


def test_a_killed_server_keeps_its_secret_and_gets_damaged_shards_again(world):
    caller = Caller(world.laptop, world.search_path)
    before = caller.ask("select", goal=world.goal)
    world.server.kill()
    for shard in world.server.home.glob("index/*/*.shard"):
        if b"all_purple" in (content := shard.read_bytes()):
            shard.write_bytes(content[:-8])
    world.server.start()
    with pytest.raises(DapsError) as refusal:
        caller.ask("select", goal=world.goal)
    assert refusal.value.code == "unknown_context"
    world.tunnel.sent.clear()
    caller.open()
    assert caller.ask("select", goal=world.goal) == before
    assert b"all_purple" in world.tunnel.sent and b"quiet_twice" not in world.tunnel.sent


def test_a_member_has_none_of_the_owners_rights(world, member):
    for method in ("stop", "listen", "prove"):
        with pytest.raises(DapsError, match=f"cannot ask for `{method}`"):
            member(method)
    with pytest.raises(DapsError, match="needs `modules`"):
        member("open", search_path=world.search_path, imports=[["Lib"]])
    with pytest.raises(DapsError, match="digests of 16 bytes"):
        member("open", imports=[["Lib"]], modules={"Lib": "../../catalog"})
    assert member("status").keys() == {"model", "device"}
    owners = ServerFiles(world.server.home).address()
    with pytest.raises(DapsError, match="not the DAPS server"):
        Connection(owners._replace(secret=world.server.secret), 120)
    with Connection(owners, 120) as owner:
        handle = owner.request("open", search_path=[], imports=[])["context"]
    with pytest.raises(DapsError, match="open the imports again"):
        member("status", context=handle)
    # Paths are passed over: a sibling has its module's name, and no text.
    context = opened(member, {name: world.parcels[name] for name in ("Base", "Lib")})
    paths = {"source_path": [str(world.laptop.folder)], "caller": "daps_hammer", "siblings": 4}
    siblings = member("select", context=context, goal=world.goal, **paths)["siblings"]
    assert {module for _, _, module, _ in siblings} == {"Lib"}


def test_members_see_nothing_of_each_other(world, member):
    first = opened(member, world.parcels)
    asked = {"goal": world.goal, "count": 100}
    found = names(member("select", context=first, **asked, **own_lemma("hers", world.goal)))
    assert {"hers", "far_away"} <= {*found}
    # He names her module, and the key of her lemma.
    base = {"Base": digest_of(world.parcels["Base"])}
    second = member("open", imports=[["Base"], ["Far"]], modules=base)["context"]
    with pytest.raises(DapsError, match="send all of the file's lemmas"):
        member("select", context=second, file=b"12345678", **asked)
    found = names(member("select", context=second, **asked, **own_lemma("his", world.goal)))
    assert "his" in found and not {"hers", "far_away"} & {*found}
    assert "far_away" not in names(member("search", context=second, words="far away"))
    assert member("open", imports=[["Far"]], modules={"Far": bytes(16)}) == {"lacking": ["Far"]}


def test_another_release_is_refused(member):
    with pytest.raises(DapsError, match=f"it is {RELEASE}, and this machine has DAPS 0.0"):
        member("status", release="DAPS 0.0")


@pytest.mark.parametrize(
    "change",
    [
        {"name_count": np.array([1 << 31], "<u4").tobytes()},
        {"flags": np.array([lemmas.MALFORMED << 3], "<u2").tobytes()},
        {"id": bytes(16)},
        {"uses": b"odd"},
        {"name": b"\xff" * len("far_away")},
        {"statement": b"\x05\x05", "statement_count": np.array([2], "<u4").tobytes()},
        {"imports": [["Base"]]},
        {"docstring": None},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_malformed_shard_is_refused(world, member, change):
    parcel = msgpack.packb(msgpack.unpackb(world.parcels["Far"]) | change)
    with pytest.raises(DapsError) as refusal:
        member("store", shards=[parcel])
    assert refusal.value.code == "bad_request"
    assert member("open", imports=[], modules={"Far": digest_of(parcel)}) == {"lacking": ["Far"]}


def test_a_shard_with_any_bytes_changed_is_refused_or_ranked(world, member):
    outcomes = set()

    @settings(max_examples=40, deadline=None, derandomize=True, database=None)
    @given(st.lists(st.tuples(st.integers(0), st.integers(0, 255)), min_size=1, max_size=3))
    def check(changes):
        fields = msgpack.unpackb(world.parcels["Base"])
        columns = [name for name, value in fields.items() if type(value) is bytes and value]
        for place, byte in changes:
            column = bytearray(fields[name := columns[place % len(columns)]])
            column[place // len(columns) % len(column)] = byte
            fields[name] = bytes(column)
        try:
            context = opened(member, {"Base": msgpack.packb(fields)})
        except DapsError as refusal:
            outcomes.add(refusal.code)
            return
        asked = {"goal": world.goal, "hint": "emu", "caller": "daps_hammer", "siblings": 2}
        assert "names" in member("select", context=context, **asked)
        outcomes.add("ranked")

    check()
    assert outcomes == {"bad_request", "ranked"}


def host_in(home):
    """One in this process, with no model."""
    contexts = SimpleNamespace(indexer=Indexer(home), store=Store())
    rankings = SimpleNamespace(contexts=contexts, model=SimpleNamespace(name=""), device="cpu")
    made = host.Host(rankings)

    def ask(method, **params):
        params |= {"release": RELEASE}
        while (reply := made.answer(method, params, 0)) is None:
            time.sleep(0.001)
        return reply

    return ask, contexts


def test_a_full_cache_drops_what_is_unused_and_then_refuses(world, tmp_path, monkeypatch):
    monkeypatch.setenv("DAPS_CACHE_GB", "0.0001")
    ask, contexts = host_in(tmp_path)
    ask("store", shards=[world.parcels["Base"]])
    (other := contexts.indexer.shards.folder / f"{'0' * 32}.shard").write_bytes(bytes(100_000))
    with pytest.raises(DapsError, match="DAPS_CACHE_GB") as refusal:
        ask("store", shards=[world.parcels["Lib"]])
    assert refusal.value.code == "full" and len([*tmp_path.rglob("*.shard")]) == 2
    os.utime(other, (time.time() - 3 * 3600,) * 2)
    ask("store", shards=[world.parcels["Lib"]])
    assert not other.exists() and len([*tmp_path.rglob("*.shard")]) == 2


def test_open_files_lemmas_are_limited_until_they_are_freed(world, tmp_path, monkeypatch):
    monkeypatch.setattr(host, "MAX_LEMMA_BYTES", 1500)
    (ask, contexts), lemma = host_in(tmp_path), own_lemma("x" * 1000, world.goal)
    ask("status", **lemma)
    with pytest.raises(DapsError, match="at most 1,500 bytes"):
        ask("status", **lemma)
    assert ask("status")
    contexts.store = Store()
    assert ask("status", **lemma)


def test_a_snapshot_that_is_mostly_of_edits_is_not_restored(world, tmp_path, monkeypatch):
    monkeypatch.setattr("daps.library.store._MAX_LINKS", 0)
    store_parcel(shards := Shards(tmp_path), parcel := world.parcels["Base"])
    key, snapshot = key_of("Base", digest_of(parcel)), Snapshot(tmp_path)
    for edits, restored in ((0, {key}), (3, set())):
        store = Store()
        for _ in range(edits):
            store.add_lemmas(shards.columns([key], LOADED_COLUMNS)[0])
        store.load(shards, [key])
        snapshot.save(store)
        assert snapshot.restore({key}).shard_rows.keys() == restored
        assert not snapshot.restore({"another"}).shard_rows


def test_joining_is_checked_and_leaving_ends_it(world, tmp_path):
    other = Workspace(tmp_path, tmp_path / "home")
    for port, secret, cause in (
        (world.tunnel.port, "0" * 64, "no team's server with this secret"),
        (world.tunnel.port, "", "not a team's secret"),
    ):
        run = join(other, port, secret)
        assert run.returncode == 2 and cause in run.stderr and not other.home.exists()
    assert join(other, world.tunnel.port, world.server.secret).returncode == 0
    assert (other.home / "team.json").stat().st_mode & 0o077 == 0
    assert report(other.daps("team", "leave", "--json")) == {"left": True}
    assert not (other.home / "team.json").exists()
