"""A real server on a full or read-only disk, with damaged files, and beside a running build."""

import os
import random
import shutil
import socket
import subprocess
import threading
from collections import Counter
from contextlib import suppress

import kills
import properties
import pytest
from daps import Client, DapsError
from daps.discovery import Address, ServerFiles
from daps.library.indexer import Indexer
from daps.library.toolchain import Toolchain
from daps.server.protocol import Connection
from generated import Library, home_beside, indexed, local_server, opened, records


@pytest.mark.parametrize("seed", range(1, 5))
def test_an_updated_index_equals_a_fresh_one(tmp_path, shared_home, seed):
    properties.check_updates_equal_a_fresh_index(tmp_path, shared_home, seed, steps=5)


@pytest.mark.parametrize("seed", range(1, 9))
def test_the_server_sees_what_lean_sees(tmp_path, shared_home, seed):
    properties.check_the_server_sees_what_lean_sees(tmp_path, shared_home, seed)


@pytest.mark.parametrize("seed", range(1, 5))
def test_the_tactic_shows_what_lean_accepts(workspace, seed):
    properties.check_the_tactic_shows_what_lean_accepts(workspace, seed)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]).returncode:
        pytest.skip("a tmpfs cannot be mounted")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(9 << 20))


def answer(home, library, goal):
    with Connection(ServerFiles(home).ensure_running(), 120) as connection:
        return opened(connection.request, library)(goal)


@pytest.fixture
def asked(tmp_path, shared_home):
    """A library, a goal and the right answer."""
    library, home = (
        Library(tmp_path / "library", 1).build(),
        home_beside(shared_home, tmp_path / "calm"),
    )
    goal = records(library, home)["root"][3]
    return library, goal, opened(local_server(home), library)(goal)


def test_a_full_disk(small_disk, shared_home, asked):
    home, (library, goal, expected) = home_beside(shared_home, small_disk / "home"), asked
    try:
        fill(small_disk)
        with pytest.raises(DapsError, match=r"No space left.*DAPS_HOME"):
            answer(home, library, goal)
        (small_disk / "filler").unlink()
        server = ServerFiles(home).ensure_running()
        fill(small_disk)
        with pytest.raises(DapsError, match=r"No space left.*DAPS_HOME"):
            answer(home, library, goal)
        (small_disk / "filler").unlink()
        assert answer(home, library, goal) == expected
        # What is indexed needs no room, even when the catalog is out of date.
        fill(small_disk)
        (library.folder / "Base.olean").touch()
        assert answer(home, library, goal) == expected and ServerFiles(home).address() == server
    finally:
        Client(home=home).stop()


def test_a_full_disk_while_compiling(small_disk, asked):
    toolchain = Toolchain(asked[0].search_path, small_disk)
    fill(small_disk)
    with pytest.raises(DapsError, match=r"No space left.*DAPS_HOME"):
        toolchain.compile_tools(["Daps.Version"])
    (small_disk / "filler").unlink()
    toolchain.compile_tools(["Daps.Version"])


def test_a_read_only_disk(small_disk, shared_home, tmp_path, asked):
    home, (library, goal, expected) = home_beside(shared_home, tmp_path / "home"), asked
    (home / "index").symlink_to(small_disk)
    indexed(library, Indexer(home))
    (next(small_disk.glob("*/catalog"))).write_bytes(b"damaged")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    try:
        assert answer(home, library, goal) == expected
        library.add_module()
        with pytest.raises(DapsError, match=r"Read-only file system.*DAPS_HOME"):
            answer(home, library.build(), goal)
    finally:
        Client(home=home).stop()
    with pytest.raises(DapsError, match=r"Read-only file system.*DAPS_HOME"):
        answer(small_disk / "home", library, goal)


def damage(path, chance):
    """As a new file, since servers of this process may have the old one mapped."""
    content = bytearray(path.read_bytes())
    place = chance.randrange(len(content))
    if chance.random() < 0.5:
        del content[place:]
    else:
        content[place] ^= 1 << chance.randrange(8)
    path.unlink()
    path.write_bytes(content)


def test_each_kind_of_file_damaged(tmp_path, shared_home, asked, encoder):
    (library, goal, _), chance = asked, random.Random(0)
    tools = Toolchain(library.search_path, home := tmp_path / "home").tools
    shutil.copytree(shared_home / "tools" / tools.name, tools)

    def answers():
        server, imports = local_server(home), [[name, True, False] for name in library.modules]
        context = server("open", search_path=list(library.search_path), imports=imports)["context"]
        words = {"words": "the root", "count": 20, "wait": True, "patience": 600_000}
        return server("search", context=context, **words), opened(server, library)(goal)

    with kills.saving_everything():
        expected = answers()
        assert expected[0]["names"] and not expected[0]["lack"]
        for pattern in ("*.shard", "catalog", "*.snapshot", "*.vectors", "*.lexicon", "*/*") * 2:
            paths = list(home.glob(f"index/*/{pattern}"))
            assert paths, pattern
            for path in paths:
                damage(path, chance)
            if pattern == "*.shard":
                next(home.glob("index/*/*.snapshot")).unlink()
            assert answers() == expected, pattern
        for path in tools.glob("DapsTools/Extractor.[io]*"):
            damage(path, chance)
        shutil.rmtree(home / "index")
        assert answers() == expected


def test_a_snapshot_cut_short_under_a_running_server(alone):
    """It is mapped, so the server may die of SIGBUS. Lean starts another."""
    goal = "∀ a b : Nat, a * b = b * a"
    expected = alone.select("import Lean\nimport Daps", goal)
    alone.client.stop()
    assert alone.select("import Lean\nimport Daps", goal) == expected
    os.truncate(next(alone.home.glob("index/*/*.snapshot")), 100)
    alone.run(f"import Daps\nexample : {goal} := by daps_select; sorry")
    assert alone.select("import Lean\nimport Daps", goal) == expected


@pytest.mark.parametrize("greeting", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
def test_another_kind_of_server_on_the_old_port(alone, greeting):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ServerFiles(alone.home).publish(Address(listener.getsockname()[1], "old", 0))
        lean = alone.start(
            "import Daps\nexample (a b : Nat) : a * b = b * a := by daps_select 1; sorry"
        )
        listener.settimeout(120)
        with listener.accept()[0] as peer:
            peer.sendall(greeting)
            shown, _ = sorted(alone.finish(lean))
    assert "Nat.mul_comm" in shown.text and "Lean's own" not in shown.text


def test_lake_rebuilds_while_the_index_is_refreshed(workspace, shared_home, tmp_path):
    """Each refresh gives only shards of the one state or the other, or says to wait for Lake."""
    library = Library(tmp_path / ".lake/build/lib/lean", seed=2, size=6)
    roots = ", ".join(f'"{name}"' for name in library.sources())
    workspace.lake_project(
        {"Lib.lean": "prelude\n"}, targets=f'[[lean_lib]]\nname = "All"\nroots = [{roots}]\n'
    )
    sources = library.sources()

    def build(state):
        workspace.write(
            {
                f"{m}.lean": text.replace("(x y :", "(y x :" if state else "(x y :")
                for m, text in sources.items()
            }
        )
        workspace.command("lake", "build", "All")

    states = []
    for state in (0, 1):
        build(state)
        states.append(indexed(library, Indexer(home_beside(shared_home, tmp_path / f"{state}"))))
    indexer, outcomes = Indexer(home_beside(shared_home, tmp_path / "home")), []
    builds = threading.Thread(target=lambda: [build(state) for state in (0, 1) * 4])
    builds.start()
    while builds.is_alive():
        shutil.rmtree(indexer.shards.folder, ignore_errors=True)
        try:
            for module, shard in indexed(library, indexer).items():
                assert shard in (states[0][module], states[1][module])
            outcomes.append("right")
        except DapsError as error:
            assert "lake build" in str(error)
            outcomes.append(error.code)
            builds.join(0.1)
    print(Counter(outcomes))
    assert states[0] != states[1] == indexed(library, indexer)
