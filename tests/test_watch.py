"""Noticing a changed file among many."""

import os
import time

import pytest
from daps.asking import watch
from daps.asking.watch import Watch


def replace(path):
    path.with_suffix(".new").write_text("new")
    path.with_suffix(".new").replace(path)


def write_into(path):
    path.write_text("longer")


@pytest.mark.parametrize("change", [replace, write_into, os.unlink])
def test_any_change_counts_at_once_and_a_new_neighbour_does_not(tmp_path, monkeypatch, change):
    files = [tmp_path / f"{number}.olean" for number in range(300)]
    for path in files:
        path.write_text("old")
    now = time.time_ns
    monkeypatch.setattr(watch.time, "time_ns", lambda: now() + 60 * 10**9)
    (watching := Watch()).add(map(str, files))
    (tmp_path / "other.olean").touch()
    assert not watching.changed()
    change(files[150])
    assert watching.changed() == str(files[150])


def test_a_change_while_lean_loads_counts(tmp_path):
    watching = Watch()
    (path := tmp_path / "A.olean").touch()
    # A file's own times come from a coarser clock.
    os.utime(path, ns=(time.time_ns(),) * 2)
    watching.add([str(path)])
    assert watching.changed() == str(path)
