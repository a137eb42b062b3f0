"""Model folders, and the vectors' engines. Torch's engine runs here on the CPU."""

import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from daps import Client, DapsError
from daps.evaluate.corpus import Corpus
from daps.library.view import PREMISE
from daps.model.gpu import TorchEngine
from daps.rank import devices
from daps.rank.dense import DenseIndex
from daps.rank.engines import CpuEngine
from daps.rank.model import DEFAULT_MODEL, MODEL_FORMAT, Model
from daps.rank.text import Printer
from daps.server import contexts
from daps.server.service import Service

MODULE = "Init.Data.List.Lemmas"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(DEFAULT_MODEL, tmp_path / "model"))


def set_format(folder, number):
    manifest = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(manifest | {"format": number}))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "ranker.onnx").unlink(), "ranker.onnx: No such file"),
        (lambda folder: (folder / "model.json").unlink(), "model.json: No such file"),
        (lambda folder: (folder / "ranker.onnx").write_bytes(b"cut"), "ranker.onnx is damaged"),
        (lambda folder: (folder / "model.json").write_text("[{"), "model.json is damaged"),
        (lambda folder: set_format(folder, MODEL_FORMAT + 1), "Update DAPS"),
    ],
)
def test_a_bad_model_folder_is_named(folder, damage, cause):
    damage(folder)
    with pytest.raises(DapsError, match=cause):
        Model.load(str(folder))


def test_the_packaged_model_is_small_and_serves_without_torch(alone):
    assert sum(path.stat().st_size for path in Path(DEFAULT_MODEL).iterdir()) < 25e6
    (alone.folder / "torch.py").write_text("raise ImportError('the server wants torch')")
    assert not alone.daps("serve", "--detach", PYTHONPATH=str(alone.folder)).returncode
    assert "Nat.mul_comm" in alone.select("import Daps", "∀ a b : Nat, a * b = b * a")


def test_a_model_loads_by_hub_name(alone):
    """From the hub client's own cache, so that no network is needed."""
    repository = alone.folder / "hub" / "models--someone--daps"
    shutil.copytree(DEFAULT_MODEL, repository / "snapshots" / ("0" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("0" * 40)
    offline = {"HF_HUB_CACHE": str(repository.parent), "HF_HUB_OFFLINE": "1"}
    absent = alone.daps("serve", "--detach", "--model", "hf:someone/other", **offline)
    assert absent.returncode == 2 and "cannot load the model hf:someone/other" in absent.stderr
    assert not alone.daps("serve", "--detach", "--model", "hf:someone/daps", **offline).returncode
    assert alone.client.status()["model"] == "hf:someone/daps"


@pytest.fixture(scope="module")
def corpus(shared_home):
    return Corpus.of_project(Client(shared_home, home=shared_home), [MODULE])


def index_on(engine_type, corpus, *arguments, cache=None):
    model = Model.load()
    dense = DenseIndex(model, corpus.store, cache, engine_type(model, *arguments))
    dense.load(list(corpus.store.shard_rows))
    return dense


def some_goals(corpus):
    return corpus.goals(MODULE, corpus.written(MODULE)[5::60])


def test_the_cpu_finds_exactly_the_best_visible_premises(corpus):
    dense = index_on(CpuEngine, corpus)
    for goal in some_goals(corpus):
        vector, hits = dense.search(corpus.view, goal.tree)
        visible = np.flatnonzero(corpus.view.seen.state == PREMISE)
        cosines = dense.vectors(visible).astype(float) @ vector
        best = visible[cosines >= np.sort(cosines)[-len(hits.rows)] - 1e-6]
        assert len(hits.rows) > 150 and set(hits.rows) == set(best) and goal.row not in best


def test_torch_agrees_with_the_cpu_alone_and_in_a_batch(corpus):
    ours, theirs = index_on(TorchEngine, corpus, "cpu"), index_on(CpuEngine, corpus)
    for in_batch in (False, True):
        if in_batch:
            ours.foresee([goal.tree for goal in some_goals(corpus)])
            ours.engine.encode = None
        for goal in some_goals(corpus):
            found = [set(d.search(corpus.view, goal.tree)[1].rows) for d in (ours, theirs)]
            assert len(found[0] & found[1]) >= 195


def test_a_gpu_out_of_memory_falls_back_and_says_so(corpus, monkeypatch):
    def no_room(*_):
        raise torch.OutOfMemoryError

    dense, goal = index_on(TorchEngine, corpus, "cpu"), next(some_goals(corpus))
    before = dense.search(corpus.view, goal.tree)[1].rows
    monkeypatch.setattr(TorchEngine, "_put", no_room)
    after = dense.search(corpus.view, goal.tree)[1].rows
    assert len(set(before) & set(after)) >= 195
    assert dense.engine.device == "cpu (the GPU ran out of memory)"


def test_asking_for_a_gpu_that_is_not_there_says_so(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert devices.engine_for(Model.load(), "cuda").device == "cpu (torch finds no CUDA device)"


def test_vectors_come_back_from_their_cache_unless_it_is_damaged(corpus, tmp_path, monkeypatch):
    every = np.arange(len(corpus.store))
    made = index_on(CpuEngine, corpus, cache=tmp_path).vectors(every)
    with monkeypatch.context() as patch:
        patch.setattr(CpuEngine, "encode", None)
        assert np.array_equal(index_on(CpuEngine, corpus, cache=tmp_path).vectors(every), made)
    (cache,) = tmp_path.iterdir()
    cache.write_bytes(cache.read_bytes()[:-9])
    assert np.array_equal(index_on(CpuEngine, corpus, cache=tmp_path).vectors(every), made)


def test_concurrent_requests_reach_a_gpu_in_one_batch(corpus, shared_home, monkeypatch):
    monkeypatch.setattr(contexts, "engine_for", lambda model, _: TorchEngine(model, "cpu"))
    service, folders = Service(shared_home, Model.load(), "cuda"), Client(shared_home).project
    opened = service.open({"search_path": [*folders.search_path], "imports": [[MODULE]]}, 0)
    rows = corpus.store.rows
    asked = [
        opened | {"goal": rows.statement[slice(*rows.statement_start[row : row + 2])].tobytes()}
        for row in corpus.written(MODULE)[:4]
    ]
    while service.is_busy():
        time.sleep(0.05)
    alone = [service.select(params | {"count": 5}, 0)["names"] for params in asked]
    service.foresee([*asked, {"goal": 7}])
    monkeypatch.setattr(TorchEngine, "encode", None)
    assert [service.select(params | {"count": 5}, 0)["names"] for params in asked] == alone
    assert "on torch" in service.status({}, 0)["summary"]


def test_goals_of_several_places_are_ranked_together_as_they_are_alone(corpus, shared_home):
    service, folders = Service(shared_home, Model.load(), "cpu"), Client(shared_home).project
    opened = service.open({"search_path": [*folders.search_path], "imports": [[MODULE]]}, 0)
    rows, asked = corpus.store.rows, []
    for row in corpus.written(MODULE)[:7].tolist():
        goal = rows.statement[slice(*rows.statement_start[row : row + 2])].tobytes()
        own = [key := row.to_bytes(8), [f"own_{row}", key, 0, goal, b"", ""]]
        asked.append(opened | {"goal": goal, "file": key, "lemmas": [own], "count": 32})
    while service.is_busy():
        time.sleep(0.05)
    alone = [service.select(dict(params), 0) for params in asked]
    assert all("earlier in this file" in page["reasons"] for page in alone)
    service.foresee(asked)
    together = [service.select(asked[0], 0)]
    assert ("ranked" in asked[1]) == (os.cpu_count() > 1)
    # A request from elsewhere may move the view of one that is ranked already.
    if ranked := asked[1].get("ranked"):
        view = ranked.ranking.evidence.view
        view.show(view.imported, view.declared[:0])
    assert together + [service.select(params, 0) for params in asked[1:]] == alone


def test_text_encoders_read_names_and_signs(corpus):
    row = next(r for r in range(len(corpus.store)) if corpus.store.name(r) == "List.length_append")
    text = Printer(corpus.store).lemma(row)
    assert text.startswith(
        "List.length_append : (List.length (a ++ b)) = ((List.length a) + (List.length b))"
    )
