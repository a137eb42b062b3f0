"""From a goal to the final network's inputs."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array
from daps.library.view import LOGIC, View
from daps.rank import hints, search
from daps.rank.dense import DenseIndex
from daps.rank.inputs import (
    COSINE,
    HAS_COSINE,
    Inputs,
    empty_inputs,
    note_evidence,
    note_neighbourhoods,
)
from daps.rank.model import Network
from daps.rank.neighbourhoods import CENTRES, neighbourhoods
from daps.rank.search import NO_SCORES, Scores
from daps.rank.sources import CANDIDATES, Evidence, gather

_HINT_CANDIDATES = 96


class Prepared(NamedTuple):
    evidence: Evidence
    candidates: Array
    inputs: Inputs
    # The goal's vector, if there is an encoder.
    vector: Array | None


def _with_hinted(evidence: Evidence, candidates: Scores, hinted: Scores) -> Scores:
    # Many lemmas may have the words; those like the goal go first. Pure logic is welcome.
    members, shares = (part[evidence.view.seen.state[hinted.rows] >= LOGIC] for part in hinted)
    likeness = search.look_up(evidence.sources["similar"], members, evidence.scratch)
    wanted = evidence.best(Scores(members, shares + likeness / 4), _HINT_CANDIDATES)
    kept = candidates.rows[: CANDIDATES - _HINT_CANDIDATES]
    members = np.concatenate([kept, np.setdiff1d(wanted.rows, kept, assume_unique=True)])
    return Scores(members, search.look_up(candidates, members, evidence.scratch))


def neighbourhood_scores(
    network: Network, evidence: Evidence, centres: Array, dense: DenseIndex, vector: Array
) -> Array:
    nodes, columns = neighbourhoods(evidence, centres)
    return network(np.tile(vector, (CENTRES, 1)), dense.vectors(nodes), columns)


def prepare(
    view: View,
    tree: Array,
    dense: DenseIndex | None,
    neighbourhood: Network | None = None,
    hint: str = "",
) -> Prepared:
    """The columns of an encoder that is not given stay zero."""
    vector, hits = dense.search(view, tree) if dense else (None, NO_SCORES)
    evidence = gather(view, tree, hits)
    candidates = evidence.fuse(CANDIDATES)
    evidence.sources["hint"] = hinted = hints.hinted(evidence, hint)
    if len(hinted.rows):
        candidates = _with_hinted(evidence, candidates, hinted)
    members, inputs = candidates.rows, empty_inputs()
    note_evidence(evidence, candidates, inputs)
    if dense and vector is not None and len(members):
        columns = inputs.columns[: len(members)]
        columns[:, HAS_COSINE], columns[:, COSINE] = 1, 3 * dense.vectors(members) @ vector
        if neighbourhood:
            scores = neighbourhood_scores(neighbourhood, evidence, members, dense, vector)
            note_neighbourhoods(inputs.columns, scores)
    return Prepared(evidence, members, inputs, vector)
