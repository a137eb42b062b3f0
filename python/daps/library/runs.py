"""Reads ragged columns without a loop."""

import numpy as np

from daps.jit import Array
from daps.library.lemmas import starts_of


def joined_runs(values: Array, starts: Array, stops: Array) -> Array:
    """The runs from each start to its stop, one after another."""
    counts = stops - starts
    offsets = np.repeat(starts - starts_of(counts)[:-1], counts)
    return values[offsets + np.arange(len(offsets))]  # type: ignore[no-any-return]


def runs_of_rows(values: Array, start: Array, members: Array) -> Array:
    """Likewise for some rows of a store's column."""
    return joined_runs(values, start[members], start[members + 1])
