"""The index follows the files on disk, and heals."""

import json
import os
import shutil
import time
from unittest import mock

import numpy as np
import pytest
from daps import Client
from daps.evaluate.corpus import Corpus
from daps.library import store
from daps.library.indexer import Indexer
from daps.library.lemmas import is_plumbing
from daps.library.modules import Import
from daps.library.view import Header
from daps.rank.model import Model
from daps.rank.neighbourhoods import neighbourhoods
from daps.rank.ranker import Ranker
from daps.server.contexts import Contexts
from workspace import problems

TOP = "module\npublic opaque f : Nat → Nat\npublic opaque g : Nat → Nat\n"
GOAL = "∀ n, f (f n) = n"
HEADER = "import Daps\nimport Lib"


def library(about_f, about_g):
    return f"{TOP}public axiom {about_f} (n) : f n = n\npublic axiom {about_g} (n) : g n = 0\n"


def wait_for_snapshot(workspace):
    deadline = time.monotonic() + 60
    while not list(workspace.home.glob("index/*/*.snapshot")):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def extracted(workspace):
    return json.loads(workspace.daps("index", "--json").stdout)["extracted_modules"]


def test_a_rebuilt_module_is_picked_up(workspace):
    for about_f, about_g in (("one", "two"), ("two", "one"), ("three", "one")):
        workspace.build("Lib", library(about_f, about_g))
        assert workspace.select(HEADER, GOAL, "1") == [about_f]


def test_an_edit_to_a_proof_alone_is_picked_up(workspace):
    """Such an edit changes only the `.olean.private` file."""
    cited = {"Nat.gcd_comm", "Int.mul_ediv_add_emod"}
    for lemma in sorted(cited):
        proof = f"(fun _ => one n) ({lemma} 1 2)"
        workspace.build(
            "Lib", f"{library('one', 'two')}public theorem near (n) : f n = n := {proof}"
        )
        names = workspace.select(HEADER, GOAL)
        assert cited & set(names) == {lemma}


def test_projects_share_shards_by_content(workspace, tmp_path_factory):
    workspace.build("Lib", library("shared_one", "shared_two"))
    assert (extracted(workspace), extracted(workspace)) == (1, 0)
    copy = tmp_path_factory.mktemp("copy with spaces ∀") / "project"
    shutil.copytree(workspace.folder, copy, copy_function=shutil.copy)
    assert extracted(type(workspace)(copy, workspace.home)) == 0


def test_unrelated_modules_may_give_one_name_to_different_things(workspace):
    for module, binder, use in (("Shown", "(n : Nat)", "h 7"), ("Hidden", "{n : Nat}", "@h 7")):
        workspace.build(module, f"opaque h {binder} : Prop")
        workspace.build(f"Uses{module}", f"import {module}\naxiom fact{module} : {use}")
    assert extracted(workspace) == 4
    environment = {"LEAN_PATH": str(workspace.folder)}
    with mock.patch.dict(os.environ, environment):
        corpus = Corpus.of_project(Client(workspace.folder, home=workspace.home))
    sizes = np.diff(corpus.store.rows.statement_start)
    found = {corpus.store.name(row): size for row, size in enumerate(sizes)}
    assert found["factHidden"] == 6 < found["factShown"]


def test_an_indexed_file_does_not_wait_for_anothers_first_index(workspace):
    contexts = Contexts(Indexer(workspace.home), Model.load(), "cpu")
    folders = workspace.client.project.search_path
    header = Header("", False, [Import("Init")])
    contexts.get(contexts.open(folders, header)).imported.result(60)
    with contexts.workspaces[folders].reading:
        assert contexts.get(contexts.open(folders, header)).imported.result(60).modules > 100


def test_a_damaged_index_is_rebuilt(alone):
    alone.build("Lib", library("one", "two"))
    before = alone.select(HEADER, GOAL, "100")
    alone.client.stop()
    shards = sorted(alone.home.glob("index/*/*.shard"), key=lambda path: -path.stat().st_size)
    content = bytearray(shards[0].read_bytes())
    content[len(content) // 2] ^= 1
    shards[0].write_bytes(content)
    shards[1].write_bytes(shards[1].read_bytes()[:100])
    shards[2].write_bytes(b"")
    shards[3].unlink()
    for damaged in ("*.snapshot", "catalog"):
        (path,) = alone.home.glob(f"index/*/{damaged}")
        path.write_bytes(path.read_bytes()[:-9] + b"some junk")
        assert alone.select(HEADER, GOAL, "100") == before
        alone.client.stop()


def test_a_new_server_answers_from_the_snapshot_alone(alone):
    above = "import Daps\ntheorem mine (a b : Nat) : a * b + 0 = b * a := Nat.mul_comm a b"
    next(alone.home.glob("index/*/*.snapshot")).unlink()
    before = alone.select(above, "∀ a b : Nat, a * b = b * a", "100")
    wait_for_snapshot(alone)
    alone.client.stop()
    for shard in alone.home.glob("index/*/*.shard"):
        shard.unlink()
    assert alone.select(above, "∀ a b : Nat, a * b = b * a", "100") == before
    assert not list(alone.home.glob("index/*/*.shard"))


def test_an_unbuilt_module_names_the_remedy(workspace):
    workspace.build("Lib", library("one", "two"))
    removal = 'run_meta IO.FS.removeFile "Lib.olean"'
    (warning,) = problems(
        workspace.run(
            f"import Lean\n{HEADER}\n{removal}\nexample : True := by daps_select; trivial"
        )
    )
    assert warning.text.startswith("daps: module Lib is not built") and "lake build" in warning.text


def test_an_unbuilt_lake_project_names_the_remedy(workspace):
    (workspace.folder / "lakefile.toml").write_text('name = "mine"\n[[lean_lib]]\nname = "Mine"\n')
    (workspace.folder / "Mine.lean").touch()
    run = workspace.daps("index")
    assert run.returncode == 2 and "is not built. Run `lake build`" in run.stderr


def test_another_toolchains_module_names_the_remedy(workspace):
    workspace.build("Lib", library("one", "two"))
    olean = workspace.folder / "Lib.olean"
    olean.write_bytes(olean.read_bytes().replace(b"4.33.0", b"4.21.0", 1))
    run = workspace.daps("index")
    assert (
        run.returncode == 2 and "built by Lean 4.21.0" in run.stderr and "lake build" in run.stderr
    )


def test_an_unsupported_toolchain_names_the_remedy(workspace):
    (workspace.folder / "Init.olean").write_bytes(b"olean\2\1" + b"4.21.0".ljust(73, b"\0"))
    run = workspace.daps("index", "Init")
    assert (
        run.returncode == 2 and "uses Lean 4.21.0" in run.stderr and "lean-toolchain" in run.stderr
    )


def test_rankings_do_not_depend_on_how_the_store_was_filled(workspace, monkeypatch):
    """Sorted postings of a large store, against chained ones of a small store loaded backwards."""
    module, ranker = "Init.Data.List.Nat.TakeDrop", Ranker(Model.load())
    monkeypatch.setattr(store, "_MAX_LINKS", 0)
    large = Corpus.of_project(workspace.client, ["Init"])
    monkeypatch.setattr(store, "_MAX_LINKS", 10**9)
    outlines = Corpus.of_project(workspace.client, [module]).outlines
    small = Corpus(large.shards, dict(reversed(outlines.items())))
    assert len(small.store) < len(large.store) and not len(small.store.postings.rows)
    # The large corpus's view comes from elsewhere, so that it has counts to take back.
    next(large.goals("Init.Data.Vector.Lemmas", large.written("Init.Data.Vector.Lemmas")))

    def answers(corpus):
        """Only the large store has the later users of each candidate."""
        dense = corpus.dense_index(ranker.model)
        for goal in corpus.goals(module, corpus.written(module)):
            ranking = ranker.rank(corpus.view, goal.tree, dense)
            nodes, columns = neighbourhoods(ranking.evidence, ranking.candidates)
            around = corpus.store.rows.name_hash[nodes] * columns[..., 0].astype(bool)
            yield ranking.page(0, 100), around.tobytes(), columns.tobytes()

    first, second = list(answers(large)), list(answers(small))
    assert len(first) > 30 and first == second


def test_name_numbers_survive_the_tables_growth():
    numbers, ids = (
        store.Store().names,
        np.random.default_rng(0).integers(2**63, size=200_000).astype(np.uint64),
    )
    early = numbers.number(ids[:1000])
    assert np.array_equal(numbers.number(ids), np.arange(1, len(ids) + 1))
    assert np.array_equal(early, np.arange(1, 1001))


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [
        ("Mathlib.Tactic.Ring.Basic", "Mathlib.Tactic.Ring.add_pf_zero_add", True),
        ("Init.Data.Int.OfNat", "Nat.ToInt.of_eq", True),
        ("Init.Data.Nat.Linear", "Nat.Linear.ExprCnstr.denote_toPoly", True),
        ("Mathlib.CategoryTheory.Linear.Basic", "CategoryTheory.Linear.smul_comp", False),
        ("MyProj.Tactic", "Internal.fact", False),
    ],
)
def test_plumbing(module, name, expected):
    assert is_plumbing(module, name) == expected
