"""Kills, bad disks, damaged files and rivals. `tests/stress/test_many_faults.py` has more."""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
from unittest import mock

import kills
import numpy as np
import pytest
import victims
from daps import Client, DapsError, storage
from daps.check import fixes, journal
from daps.check.journal import Journal
from daps.discovery import Address, ServerFiles
from daps.library import indexer as indexing
from daps.library.extractor import Extractor
from daps.library.indexer import Indexer, Progress
from daps.library.packs import DamagedCache, read_pack, write_pack
from daps.library.toolchain import Toolchain
from daps.server import control
from generated import Library, home_beside, indexed

# Root writes anywhere unless it gives up the right to.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


@pytest.fixture(scope="module")
def built(tmp_path_factory, shared_home):
    """A library, and a home that has its index."""
    folder = tmp_path_factory.mktemp("built")
    library, home = (
        Library(folder / "library", seed=1, size=3),
        home_beside(shared_home, folder / "home"),
    )
    return library, home, indexed(library.build(), Indexer(home))


@pytest.fixture
def home(tmp_path, shared_home):
    return home_beside(shared_home, tmp_path / "home")


def test_kills_while_indexing(tmp_path, shared_home):
    kills.while_indexing(tmp_path, shared_home, seed=0, kills=2)


def test_kills_while_serving(tmp_path, shared_home):
    kills.while_serving(tmp_path, shared_home, seed=0, kills=2)


def test_a_fix_that_was_cut_short_is_put_back_if_it_broke_the_build(workspace):
    project, targets, planned = kills.planned_fixes(workspace)
    with mock.patch.object(fixes, "build", side_effect=SystemExit), pytest.raises(SystemExit):
        fixes.write(project, targets, planned)
    assert b"import Daps" not in (workspace.folder / "Lib/Top.lean").read_bytes()
    (mine := workspace.folder / "Lib.lean").write_text(f"{mine.read_text()}-- typed since\n")
    fixed = (workspace.folder / "Lib/Top.lean").read_bytes()
    # The second build is the trial without the proofs.
    failure = Journal(project)._failure(targets.names)
    with (
        mock.patch.object(journal, "build", side_effect=[failure, KeyboardInterrupt]),
        pytest.raises(KeyboardInterrupt),
    ):
        Journal(project).recover()
    assert (workspace.folder / "Lib/Top.lean").read_bytes() == fixed
    assert len(Journal(project).recover()) == 2 and not Journal(project).recover()
    assert (workspace.folder / "Lib/Top.lean").read_bytes() == kills.FIXABLE[
        "Lib/Top.lean"
    ].encode()
    assert mine.read_text().endswith("proof\n-- typed since\n")


@pytest.mark.parametrize("is_windows", [False, True])
def test_every_cut_and_every_flipped_byte_of_a_pack_is_noticed(tmp_path, monkeypatch, is_windows):
    monkeypatch.setattr(storage, "IS_WINDOWS", is_windows)
    write_pack(path := tmp_path / "pack", "header", {"part": np.arange(3)})
    whole = path.read_bytes()
    assert bytes(read_pack(path).parts["part"]) == np.arange(3).tobytes()
    for at, byte in enumerate(whole):
        for damaged in (whole[:at], whole[:at] + bytes([byte ^ 1 << at % 8]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(DamagedCache):
                read_pack(path)
            assert not path.exists()


def test_on_windows_a_writer_waits_for_a_reader_and_no_pack_stays_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "IS_WINDOWS", True)
    refusals, replace = [PermissionError()], os.replace

    def replace_unless_open(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", replace_unless_open)
    write_pack(tmp_path / "pack", None, {"part": np.arange(3)})
    assert not refusals and isinstance(read_pack(tmp_path / "pack").parts["part"].obj, bytearray)


def test_a_damaged_tool_is_compiled_again(built, tmp_path):
    toolchain = Toolchain(built[0].search_path, tmp_path)
    toolchain.compile_tools(["Daps.Version"])
    code = toolchain.tools / "Daps" / "Version.ir"
    code.write_bytes((whole := code.read_bytes())[:-8])
    toolchain.compile_tools(["Daps.Version"])
    assert code.read_bytes() == whole


def test_two_indexers_at_once(built, home):
    library, _, expected = built
    rivals = [victims.start(None, kills.index, library, home) for _ in range(2)]
    assert not any([victims.was_killed(rival) for rival in rivals])
    with mock.patch.object(Extractor, "__init__", side_effect=AssertionError):
        assert indexed(library, Indexer(home)) == expected


def _index_without_room_and_with(library, home, expected):
    indexer = Indexer(home)
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, most))
    with pytest.raises(DapsError, match=r"cannot write to .*index.*too large.*DAPS_HOME"):
        indexed(library, indexer)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
    assert [path.name for path in home.glob("index/*/*")] in ([], ["catalog"])
    assert indexed(library, indexer) == expected


def test_a_write_that_fails_is_named_and_leaves_nothing(built, home):
    assert not victims.was_killed(
        victims.start(None, _index_without_room_and_with, built[0], home, built[2])
    )


def test_a_read_only_home_is_named(tmp_path):
    files = ServerFiles(tmp_path / "home")
    files.is_running()
    for path in (*files.home.rglob("*"), files.home):
        path.chmod(0o500)
    command = [
        *UNPRIVILEGED * (os.geteuid() == 0),
        sys.executable,
        "-m",
        "daps",
        "serve",
        "--detach",
    ]
    environment = os.environ | {"DAPS_HOME": str(files.home)}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 2 and "(Permission denied)" in run.stderr and "DAPS_HOME" in run.stderr


def test_modules_rewritten_in_mid_read(built, home, tmp_path, monkeypatch):
    """First by Lean, which renames a new file into place, and then as `cp` does, in place."""
    library, _, expected = built
    final, library = library.folder, Library(tmp_path / "library", seed=1, size=3)
    shutil.copytree(final, library.folder, dirs_exist_ok=True)
    *_, top = library.modules
    library.lean(top, library.sources()[top].replace("R ", "R x x → R "), "-o", f"{top}.olean")
    describe, crashes = Extractor.describe, []

    def rebuild(extractor, module, parts, *more):
        library.lean(top, library.sources()[top], "-o", f"{top}.olean")
        return describe(extractor, module, parts, *more)

    def overwrite(extractor, module, parts, *more):
        extractor.outline(module, "", parts)
        for part in parts:
            os.truncate(part, 0)
        try:
            return describe(extractor, module, parts, *more)
        finally:
            crashes.append(extractor._process.returncode)
            for part in parts:
                shutil.copyfile(final / os.path.basename(part), part)  # noqa: PTH119

    upsets = [overwrite, rebuild]

    def upset(extractor, module, *more):
        return (upsets.pop() if module == top and upsets else describe)(extractor, module, *more)

    monkeypatch.setattr(Extractor, "describe", upset)
    assert indexed(library, Indexer(home)) == expected
    assert crashes == [-signal.SIGBUS]


def test_half_of_a_module_is_not_taken_for_the_whole(built, home, tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "_PAUSES", ())
    shutil.copy(built[0].folder / "Base.olean", tmp_path)
    with pytest.raises(DapsError, match="Base is being rebuilt"):
        Indexer(home).refresh([str(tmp_path), built[0].search_path[1]], ["Base"], Progress())


def test_a_stale_connection_file_harms_no_stranger(tmp_path, monkeypatch):
    """Another process has the dead server's id, and another its port."""
    files, client = ServerFiles(tmp_path), Client(home=tmp_path)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger,
    ):
        files.publish(Address(listener.getsockname()[1], "old", stranger.pid))
        assert client.status() is None and not client.stop()
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

        # A new server has just taken the lock when `stop` reads the file.
        def replaced(*_):
            files.publish(Address(1, "new", 0))
            raise DapsError("the server does not answer")

        monkeypatch.setattr(control, "Connection", replaced)
        with files.lock():
            client.stop()
    assert stranger.returncode == 0
