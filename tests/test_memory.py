"""What the server lets go of. `stress/test_long_session.py` measures the effect."""

import time
import weakref

import pytest
from daps import DapsError
from daps.library import terms
from daps.rank.model import Model
from daps.server import contexts
from daps.server.service import Service

GOAL = bytes([terms.PREDICATE, 0, 0, 0, 1, terms.CLOSE])


@pytest.fixture(scope="module")
def service(shared_home):
    return Service(shared_home, Model.load(), "cpu")


def opened(service, workspace, module):
    folders = [str(workspace.folder), *workspace.client.project.search_path]
    params = service.open({"search_path": folders, "imports": [[module]]}, 0)
    while service.is_busy():
        time.sleep(0.01)
    return params | {"goal": GOAL, "count": 100, "hint": "fact", "wait": True}


def selected(service, params):
    while (page := service.select(dict(params), 0))["progress"]:
        time.sleep(0.01)
    return page


def test_an_idle_file_frees_its_arrays_and_keeps_its_imports(service, workspace, monkeypatch):
    monkeypatch.setattr(contexts, "_AWAKE_CONTEXTS", 1)
    monkeypatch.setattr(contexts, "_AWAKE_SECONDS", 0)
    workspace.build("Lib", "prelude\naxiom P : Prop\naxiom old_fact : P")
    first = opened(service, workspace, "Lib")
    seen = weakref.ref(service.contexts.get(first["context"]).imported.result())
    workspace.build("Lib", "prelude\naxiom P : Prop\naxiom new_fact : P")
    second = opened(service, workspace, "Lib")
    service.tidy()
    assert seen() is None
    assert selected(service, first)["names"] == "old_fact"
    assert selected(service, second)["names"] == "new_fact"


def test_rows_that_edits_have_left_behind_are_freed(service, workspace, monkeypatch):
    monkeypatch.setattr(contexts, "_SPARE_ROWS", 100)
    monkeypatch.setattr(contexts, "_SPARE_SHARE", 0)
    workspace.build("Lib", "prelude\naxiom P : Prop\naxiom fact : P")
    params = opened(service, workspace, "Lib")
    before, store = selected(service, params), weakref.ref(service.contexts.store)
    service.tidy()
    assert store() is service.contexts.store
    edits = [[n.to_bytes(8), [f"edit{n}", n.to_bytes(8), 0, GOAL, b"", ""]] for n in range(200)]
    selected(service, params | {"lemmas": edits})
    service.tidy()
    assert store() is None
    workspace.build("Lib", "prelude\naxiom P : Prop\naxiom rebuilt : P")
    assert selected(service, params) == before
    with pytest.raises(DapsError, match="send all of the file's lemmas"):
        selected(service, params | {"file": edits[0][0]})
