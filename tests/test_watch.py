"""Noticing a rebuilt module among many."""

import os
import time

import pytest
from daps.asking import watch
from daps.asking.watch import Watch

FOLDERS, EACH = 10, 100


@pytest.fixture
def files(tmp_path, monkeypatch):
    """They seem to be a minute old when a watch is made and looks."""
    paths = [tmp_path / "lib" / str(f) / f"{n}.olean" for f in range(FOLDERS) for n in range(EACH)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")
    now = time.time_ns
    for folder in {path.parent for path in paths}:
        os.utime(folder, (1, 1))
    monkeypatch.setattr(watch.time, "time_ns", lambda: now() + 60 * 10**9)
    return paths


def settled(paths):
    made = Watch()
    made.add(map(str, paths))
    assert not made.changed()
    return made


def replace(path):
    path.with_suffix(".new").write_text("new")
    path.with_suffix(".new").replace(path)


@pytest.mark.parametrize("change", [replace, os.unlink])
def test_a_file_that_is_replaced_or_removed_counts_at_once(files, change):
    watching = settled(files)
    change(files[250])
    assert watching.changed() == str(files[250])


def test_a_look_is_at_few_files_and_a_new_neighbour_is_no_change(files, monkeypatch):
    watching, looked, stamp = settled(files), [], watch._stamp
    files[0].with_name("other.olean").touch()
    assert not watching.changed()
    monkeypatch.setattr(watch, "_stamp", lambda path: looked.append(path) or stamp(path))
    assert not watching.changed() and len(looked) < len(files) / 5
    files[0].parents[1].rename(files[0].parents[2] / "moved")
    assert watching.changed()


def test_a_file_that_is_written_into_counts_at_once_if_near_and_else_soon(files):
    near, far, thorough = settled(files), settled(files[:-1]), settled(files[:-1])
    files[-1].write_text("longer")
    assert near.changed() == str(files[-1])
    files[250].write_text("longer")
    assert thorough.changed(is_thorough=True) == str(files[250])
    assert any(far.changed() for _ in range(len(files) // 64))


def test_a_change_while_lean_loads_counts(tmp_path):
    watching = Watch()
    (path := tmp_path / "A.olean").touch()
    # A file's own times come from a coarser clock.
    os.utime(path, ns=(time.time_ns(),) * 2)
    watching.add([str(path)])
    assert watching.changed() == str(path)
