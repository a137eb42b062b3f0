"""The numbers that the network ranks by. None of them names a symbol."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array, inner, jit
from daps.library.view import Seen
from daps.rank import hubs, search
from daps.rank.bags import Bag, log1p
from daps.rank.beside import beside
from daps.rank.circumstances import CIRCUMSTANCE_COLUMNS, note_circumstances
from daps.rank.evidence import CANDIDATES, Evidence, Sources
from daps.rank.matching import MATCH_COLUMNS, note_matches
from daps.rank.overlaps import COVERAGE_COLUMNS, Profiles, coverage, profiles
from daps.rank.search import Citations, Scores

_SOURCES = len(Sources._fields)
_SCORES = _SOURCES + 4
_SIMILAR, _COVERED, _EXPECTED, _UNFOLDED = map(
    Sources._fields.index, ("similar", "covered", "expected", "unfolded")
)
# The last columns come from the encoders, and are zero where those have nothing to say.
HAS_COSINE, COSINE, HAS_NEIGHBOURHOOD, NEIGHBOURHOOD = range(-4, 0)
_FIRST_COVERAGE = 1 + MATCH_COLUMNS
_FIRST_SCORE = _FIRST_COVERAGE + 3 * COVERAGE_COLUMNS
_FIRST_CIRCUMSTANCE = _FIRST_SCORE + 2 * _SCORES
COLUMNS = _FIRST_CIRCUMSTANCE + CIRCUMSTANCE_COLUMNS - HAS_COSINE


class Inputs(NamedTuple):
    """Padded to `CANDIDATES` rows. The first column is 1 for a candidate and 0 for padding."""

    columns: Array
    links: Array
    hubs: Array

    @property
    def matches(self) -> Array:
        return self.columns[:, 1:_FIRST_COVERAGE]


@inner
def _note_score(values: Array, number: int, columns: Array) -> None:
    """Each score is given on a log scale, and relative to the best in the group."""
    highest, scaled = np.float32(1e-9), np.empty(len(values), np.float32)
    for value in values:
        highest = max(highest, value)
    for at in range(len(values)):
        scaled[at] = log1p(np.float32(300) * values[at])
    for at in range(len(values)):
        columns[at, _FIRST_SCORE + number] = scaled[at] * np.float32(1 / 3)
        columns[at, _FIRST_SCORE + _SCORES + number] = values[at] / highest


@jit
def _note_scores(
    profiled: Profiles,
    seen: Seen,
    bags: tuple[Bag, Bag, Bag],
    sources: Sources[Scores],
    neighbours: Scores,
    cited: Citations,
    candidates: Scores,
    scratch: Array,
    columns: Array,
) -> None:
    """The coverage by the goal's, the expected and the unfolded bag, and then the scores."""
    members, out = candidates.rows, columns[:, _FIRST_COVERAGE:]
    similar, covered = coverage(profiled, seen, bags[0], out)
    like_expected, expected = coverage(profiled, seen, bags[1], out[:, COVERAGE_COLUMNS:])
    like_unfolded, unfolded = coverage(profiled, seen, bags[2], out[:, 2 * COVERAGE_COLUMNS :])
    for number, source in enumerate(sources):
        # These sources scored only their own shortlists.
        if number not in (_SIMILAR, _COVERED, _EXPECTED, _UNFOLDED):
            _note_score(search.look_up(source, members, scratch), number, columns)
    nearest_user = np.empty(len(members), np.float32)
    for at, user in enumerate(search.first_users(cited, members, scratch)):
        nearest_user[at] = neighbours.values[user - 1] if user else 0
    for number, values in (
        (_SIMILAR, similar),
        (_COVERED, covered),
        (_EXPECTED, expected),
        (_UNFOLDED, unfolded),
        (_SOURCES, like_unfolded),
        (_SOURCES + 1, like_expected),
        (_SOURCES + 2, nearest_user),
        (_SOURCES + 3, candidates.values),
    ):
        _note_score(values, number, columns)


def note_neighbourhoods(columns: Array, scores: Array) -> None:
    """Enters the neighbourhood encoder's scores of the first candidates, for one goal or many."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    log_shares = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    first = columns[..., : scores.shape[-1], :]
    first[..., HAS_NEIGHBOURHOOD] = first[..., HAS_COSINE]
    first[..., NEIGHBOURHOOD] = (log_shares / 4 + 2).clip(min=-1) * first[..., HAS_COSINE]


def empty_inputs() -> Inputs:
    return Inputs(
        np.zeros((CANDIDATES, COLUMNS), np.float32),
        np.zeros((CANDIDATES, sum(hubs.LINK_COUNTS)), np.uint8),
        np.zeros((sum(hubs.HUB_COUNTS), hubs.HUB_COLUMNS), np.float32),
    )


def note_evidence(evidence: Evidence, candidates: Scores, inputs: Inputs) -> None:
    """Enters how the candidates fit the goal, what the sources said, and what joins them."""
    view, members, scratch = evidence.view, candidates.rows, evidence.scratch
    rows, seen, imported, columns = view.store.rows, view.seen, view.imported, inputs.columns
    assert imported
    imports = imported.distance, imported.kinship, imported.nearby_uses
    goal, neighbours, sources = evidence.tree, evidence.neighbours, evidence.sources
    near_votes = search.look_up(sources.votes_all, members, scratch)

    def note_without_scratch() -> None:
        note_matches(rows, goal, members, inputs.matches)
        out = columns[:, _FIRST_CIRCUMSTANCE:]
        note_circumstances(
            rows, seen, imports, view.file, goal, neighbours, candidates, near_votes, out
        )

    with beside(note_without_scratch) as noted:
        profiled = profiles(rows, seen, members, True)
        bags, cited = (evidence.bag, evidence.expected, evidence.unfolded), evidence.cited
        _note_scores(profiled, seen, bags, sources, neighbours, cited, candidates, scratch, columns)
        hubs.connect(evidence, candidates, profiled, inputs.links, inputs.hubs)
        columns[: len(members), 0] = 1
        noted()
