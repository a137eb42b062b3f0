"""From a goal to the final network's inputs."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array
from daps.library.view import View
from daps.rank.dense import DenseIndex
from daps.rank.evidence import CANDIDATES, Evidence
from daps.rank.inputs import (
    COSINE,
    HAS_COSINE,
    Inputs,
    empty_inputs,
    note_evidence,
    note_neighbourhoods,
)
from daps.rank.lifts import NO_LIFTS, Lifts, with_lifted
from daps.rank.model import Network
from daps.rank.neighbourhoods import CENTRES, neighbourhoods
from daps.rank.sources import gather


class Prepared(NamedTuple):
    evidence: Evidence
    candidates: Array
    inputs: Inputs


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
    lifts: Lifts = NO_LIFTS,
) -> Prepared:
    """The columns of an encoder that is not given stay zero."""
    evidence = gather(view, tree, dense)
    candidates, vector = evidence.fuse(CANDIDATES), evidence.vector
    if lifts is not NO_LIFTS and len((lifted := lifts.total(evidence.scratch)).rows):
        candidates = with_lifted(evidence, candidates, lifted)
    members, inputs = candidates.rows, empty_inputs()
    note_evidence(evidence, candidates, inputs)
    if dense and vector is not None and len(members):
        columns = inputs.columns[: len(members)]
        columns[:, HAS_COSINE], columns[:, COSINE] = 1, 3 * dense.vectors(members) @ vector
        if neighbourhood:
            scores = neighbourhood_scores(neighbourhood, evidence, members, dense, vector)
            note_neighbourhoods(inputs.columns, scores)
    return Prepared(evidence, members, inputs)
