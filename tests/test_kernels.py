"""The ranking's compiled loops, against NumPy doing the same slowly."""

from types import SimpleNamespace

import numpy as np
import pytest
from daps.rank import search
from daps.rank.bags import rarity_of_count
from daps.rank.sorting import descending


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
