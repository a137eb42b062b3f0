"""The cache drops what is unused, and nothing else."""

import os
import time
from unittest import mock

import pytest
from daps import DapsError, storage
from daps.discovery import ServerFiles
from daps.library import upkeep
from daps.library.indexer import Indexer, Progress
from daps.library.packs import read_pack, write_pack
from daps.library.pruning import prune
from generated import Library, home_beside, indexed

OWN, OLD = f"index/{'a' * 16}", f"index/{'b' * 16}"
OURS = [
    *(f"{OLD}/{name}" for name in ("catalog", f"{'1' * 32}.shard", f"{'2' * 24}/{'1' * 32}")),
    *(f"{OWN}/{'3' * 16}{kind}" for kind in (".snapshot", "-gpu.vectors", ".lexicon")),
    f"steps/{'4' * 16}/{'1' * 32}",
    f"tools/{'5' * 16}/Daps/Version.olean",
]
OTHERS = [
    "records/lib.jsonl",
    "http/8080/premises",
    "servers/0.1.0/server.log",
    "venv/bin/python",
    "index/notes/catalog",
    f"{OWN}/notes.txt",
    f"{OWN}/film.part",
    f"tools/{'6' * 16}/mine",
]


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2, follow_symlinks=False)


def put(home, names, days):
    for name in names:
        (path := home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(100))
        for made in (name, *path.relative_to(home).parents):
            age(home / made, days)


def left(home):
    return {path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file()}


def test_what_is_long_unused_goes_and_what_is_not_ours_stays(tmp_path):
    home, elsewhere = tmp_path / "home", tmp_path / "elsewhere"
    put(home, OURS + OTHERS, days=29)
    put(elsewhere, ["catalog", "Daps/mine"], days=99)
    for parent in ("index", "tools"):
        (home / parent / ("c" * 16)).symlink_to(elsewhere)
    prune(home, 1e9, home / OWN)
    assert left(home) == {*OURS, *OTHERS}
    put(home, OURS + OTHERS, days=31)
    prune(home, 1e9, home / OWN)
    assert left(home) == set(OTHERS) and not (home / OLD).exists() and len(left(elsewhere)) == 2


def test_past_the_limit_the_least_recently_used_goes_but_nothing_in_use(tmp_path):
    for days, name in enumerate(OURS):
        put(tmp_path, [name], days)
    put(tmp_path, [f"{OWN}/.catalog.daps-abcdefgh.part"], days=1)
    put(tmp_path, [being_written := f"{OWN}/.catalog.daps-12345678.part"], days=0)
    # Reading is a use.
    write_pack(read := tmp_path / OURS[-2], None, {})
    age(read, 20)
    read_pack(read)
    prune(tmp_path, 450, tmp_path / OWN)
    assert left(tmp_path) == {*OURS[:3], OURS[-2], being_written}
    prune(tmp_path, 0, tmp_path / OWN)
    assert left(tmp_path) == {OURS[0], OURS[-2], being_written}


def test_another_versions_running_server_keeps_its_files(tmp_path):
    put(tmp_path, OURS, days=99)
    with ServerFiles(tmp_path, "0.0.1").lock():
        prune(tmp_path, 0, tmp_path / OWN)
    assert left(tmp_path) & {*OURS} == {name for name in OURS if not name.startswith(OWN)}
    prune(tmp_path, 0, tmp_path / OWN)
    assert not left(tmp_path) & {*OURS}


def test_every_file_of_a_real_index_is_known(shared_home, tmp_path):
    names = [str(path.relative_to(shared_home)) for path in shared_home.glob("index/**/*")]
    put(tmp_path, files := [name for name in names if (shared_home / name).is_file()], days=99)
    prune(tmp_path, 1e9, tmp_path / OWN)
    assert files and not left(tmp_path)


def test_an_indexer_keeps_what_it_uses_and_forgets_what_has_vanished(shared_home, tmp_path):
    library = Library(tmp_path / "library", seed=0, size=2).build()
    home = home_beside(shared_home, tmp_path / "home")
    with mock.patch.object(upkeep.threading, "Timer") as timer:
        indexed(library, Indexer(home))
        (home / "tools").unlink()
        (library.folder / f"{library.modules.popitem()[0]}.olean").unlink()
        for path in home.rglob("*"):
            age(path, 99)
        indexer = Indexer(home)
        indexer.refresh(library.search_path, library.modules, Progress())
    timer.call_args.args[1]()
    keys = {entry.outline.key for entry in Indexer(home).catalog.values()}
    assert len(keys) == 2 and keys == {path.stem for path in home.rglob("*.shard")}


def test_a_bad_limit_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DAPS_CACHE_GB", "5 GB")
    with pytest.raises(DapsError, match="DAPS_CACHE_GB is `5 GB`"):
        Indexer(tmp_path)


def test_the_next_writer_removes_a_killed_ones_draft(tmp_path):
    source, model = (storage._draft_prefix(tmp_path / name) for name in ("A.lean", "model"))
    drafts = [f"{source}abcdefgh.part", f"{model}abcdefgh.part/draft/ranker.onnx"]
    put(tmp_path, [*drafts, "A.lean.part"], days=1)
    storage.write_atomically(tmp_path / "A.lean", b"")
    with storage.new_folder(tmp_path / "model"):
        pass
    assert left(tmp_path) == {"A.lean", "A.lean.part"}
