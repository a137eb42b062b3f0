"""Turns a hint, or a blueprint's node, into gains for the ranking of a goal's premises."""

from collections.abc import Sequence

import numpy as np

from daps.jit import Array
from daps.library.view import View
from daps.rank.lifts import FULL_LIFT
from daps.rank.search import NO_SCORES, Scores
from daps.words.searcher import Searcher

# A name that shortens a word has this share of it, and is as good as the word itself.
_FULL_SHARE = 0.7
_TELLING_SHARE = 0.25
_LEAST_GAIN = 0.5
# For the one lemma that a hint describes; a blueprint's proof describes several, less surely.
_MEANT_GAIN, _TOLD_GAIN = 12.0, 3.0
_NEEDED_WEIGHT = 0.5


def _above_least(members: Array, gains: Array) -> Scores:
    return Scores(members[gains > _LEAST_GAIN], gains[gains > _LEAST_GAIN].astype(np.float32))


def hinted(searcher: Searcher, view: View, hint: str) -> Scores:
    """A few words lift all lemmas that have them. A description lifts what a search finds."""
    asking = searcher.ask(view, hint, with_sentences=False)
    if not len(asking.query.rarities):
        return NO_SCORES
    shares = asking.found.shares.max(1) * asking.findable
    gains = FULL_LIFT * (shares / _FULL_SHARE).clip(max=1) ** 2
    meant = searcher.meant(asking, lemmas_only=True)
    # The best of poor matches is still a poor match.
    sure = (shares[meant.rows] / _TELLING_SHARE).clip(max=1)
    gains[meant.rows] = np.maximum(gains[meant.rows], sure * (_MEANT_GAIN + meant.log_shares))
    return _above_least(np.arange(len(gains)), gains)


def planned(searcher: Searcher, view: View, names: Sequence[str]) -> Scores:
    searcher.declare(view)
    members = np.unique([row for name in names for row in searcher.lexicon.rows_named(name)])
    return _above_least(members.astype(np.int64), np.full(len(members), FULL_LIFT))


def described(searcher: Searcher, view: View, statement: str, proof: str) -> Scores:
    """What such a statement needs, and what its informal proof speaks of."""
    gains = np.zeros(len(view.store))
    if statement:
        needed = searcher.needed(searcher.ask(view, statement, with_sentences=False))
        gains[needed.rows] = _NEEDED_WEIGHT * np.logaddexp(0, needed.log_odds + 5)
    if proof:
        told = searcher.meant(searcher.ask(view, proof, with_sentences=False), lemmas_only=True)
        gains[told.rows] = np.maximum(gains[told.rows], _TOLD_GAIN + told.log_shares)
    return _above_least(np.arange(len(gains)), gains)
