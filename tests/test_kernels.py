"""The ranking's compiled loops, against NumPy doing the same slowly."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from daps.evaluate.corpus import Corpus
from daps.library.view import Header, Imported, View
from daps.rank import search
from daps.rank.bags import rarity_of_count
from daps.rank.codes import Codes, to_bytes
from daps.rank.model import Model
from daps.rank.ranker import Ranker
from daps.rank.sorting import descending
from daps.rank.warmup import warm_up
from numba.core.dispatcher import Dispatcher


@pytest.mark.parametrize("bits", [1, 6, 40, 63])
def test_keys_are_sorted_however_they_are_spread(bits):
    rng = np.random.default_rng(bits)
    for size in (0, 1, 12, 13, 100, 5000):
        keys = rng.integers(0, (1 << bits) - 1, size, endpoint=True) >> rng.integers(0, bits, size)
        for count in (0, 1, size // 3, size, size + 1):
            order = descending(keys, count)
            assert len(set(order)) == len(order)
            assert keys[order].tolist() == sorted(keys, reverse=True)[:count]


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).exponential(size=5000),
        np.random.default_rng(0).integers(0, 4, 5000),
        np.zeros(5000),
        # A sample of every eighth sees only the high ones.
        np.arange(5000) * np.where(np.arange(5000) % 8, 1e-6, 1),
    ],
)
def test_the_best_scores_are_found_and_ties_go_by_name(values):
    rng, values = np.random.default_rng(1), values.astype(np.float32)
    members, name_hash = rng.permutation(5000), rng.permutation(5000).astype(np.uint32)
    order = np.lexsort((name_hash[members], values))[::-1]
    for count in (0, 8, 768, 6000):
        rows = SimpleNamespace(name_hash=name_hash)
        best = search.best(search.Scores(members, values), count, rows)
        assert np.array_equal(best.rows, members[order[:count]])
        assert np.array_equal(best.values, values[order[:count]])


def test_rarity_is_as_exact_as_a_single_float():
    counts = np.concatenate([np.arange(3000), np.geomspace(3000, 1e7, 500).round()])
    found = [rarity_of_count(np.float32(count), 17.0) for count in counts]
    assert np.allclose(found, 17 - np.log1p(counts), rtol=0, atol=3e-6)


def test_a_view_that_moves_equals_a_new_one(workspace):
    corpus = Corpus.of_project(workspace.client, ["Init.Data.List.Lemmas"])
    store, rng = corpus.store, np.random.default_rng(0)
    outlines = list(corpus.outlines.values())
    sights = [
        Imported(store, Header(o.name, o.is_module, o.imports), corpus.outlines)
        for o in outlines[:: len(outlines) // 5]
    ]
    moving, file = View(store), np.zeros(0, np.int64)
    for _ in range(30):
        # Rows of any module, so that some are imported as well.
        more = np.setdiff1d(rng.integers(len(store), size=rng.integers(200)), file)
        file = np.concatenate([file[: rng.integers(len(file) + 1)], more])
        imported, new = sights[rng.integers(len(sights))], View(store)
        for view in (moving, new):
            view.show(imported, file)
        assert all(map(np.array_equal, moving.seen, new.seen, strict=True))


def test_no_query_waits_for_the_compiler_after_the_warm_up(workspace):
    def compiled():
        modules = [m for name, m in sys.modules.items() if name.startswith("daps.rank.")]
        kernels = [one for m in modules for one in vars(m).values() if isinstance(one, Dispatcher)]
        return {(kernel, signature) for kernel in kernels for signature in kernel.signatures}

    corpus = Corpus.of_project(workspace.client, [module := "Init.Data.List.Lemmas"])
    ranker = Ranker(model := Model.load())
    dense = corpus.dense_index(model, "cpu")
    warm_up(ranker)
    before = compiled()
    for goal in corpus.goals(module, corpus.written(module)[:40]):
        assert len(ranker.rank(corpus.view, goal.tree, dense).page(0, 1000)[0]) == 1000
    assert before and compiled() == before


@pytest.mark.parametrize("width", [16, 64, 384])
def test_the_nearest_codes_are_those_with_the_greatest_products(width):
    rng, codes = np.random.default_rng(width), Codes(width)
    vectors, rows = rng.integers(-127, 128, (5000, width), np.int8), rng.permutation(5000)
    codes.add(rows, vectors[rows])
    wanted, products = rng.random(4900) < 0.5, vectors.astype(int) @ vectors[0]
    found, values = codes.nearest(vectors[0], wanted, 200)
    assert wanted[found].all() and np.array_equal(values, products[found])
    assert np.array_equal(values, np.sort(products[:4900][wanted])[::-1][:200])


def test_a_search_of_many_codes_misses_few_whatever_else_is_held():
    rng, wanted = np.random.default_rng(0), np.arange(90_000) % 3 > 0
    topics = rng.normal(size=(300, 64))
    vectors = topics[rng.integers(300, size=len(wanted))] + rng.normal(size=(len(wanted), 64))
    vectors = to_bytes(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    some, shuffled, rows = Codes(64), Codes(64), rng.permutation(len(wanted))
    some.add(np.flatnonzero(wanted), vectors[wanted])
    shuffled.add(rows, vectors[rows])
    for code in vectors[:10]:
        found, values = some.nearest(code, wanted, 200)
        assert np.array_equal(found, shuffled.nearest(code, wanted, 200)[0])
        products = vectors.astype(int) @ code
        assert np.array_equal(values, products[found])
        assert (values >= np.sort(products[wanted])[-200]).mean() > 0.97
