"""Words that the user gave, matched against names and docstrings."""

import re

import numpy as np

from daps.jit import Array
from daps.library import features
from daps.library.features import DOC, NAME, SLOT_SHIFT
from daps.rank import search
from daps.rank.search import Scores
from daps.rank.sources import Evidence

MAX_HINT_LENGTH = 2000
_MAX_WORDS = 24
_WORD = re.compile(r"[A-Z]+[a-z0-9]*|[^\W_A-Z]+")
_SHORTEST_ABBREVIATION = 3


def _slot(word: str, kind: int) -> int:
    found = np.zeros(1, np.uint32)
    features.word_features(np.frombuffer(bytearray(word.encode()), np.uint8), kind, found, 0)
    return int(found[0]) >> SLOT_SHIFT


def _spellings(word: str) -> dict[int, float]:
    """A word's slots, and how much each counts. Names shorten `commutative` to `comm`."""
    shortened = {_slot(word[:size], NAME): 0.9 for size in range(_SHORTEST_ABBREVIATION, len(word))}
    return {_slot(word, DOC): 0.95} | shortened | {_slot(word, NAME): 1.0}


def hinted(evidence: Evidence, hint: str) -> Scores:
    """For each lemma that has some of the hint's words, their share of the hint by rarity."""
    seen = evidence.view.seen
    members: list[Array] = [np.zeros(0, np.int64)]
    amounts: list[Array] = [np.zeros(0, np.float32)]
    total = 1e-9
    for word in list(dict.fromkeys(word.lower() for word in _WORD.findall(hint)))[:_MAX_WORDS]:
        spellings = _spellings(word)
        slots, worth = np.array(list(spellings)), np.array(list(spellings.values()), np.float32)
        found = evidence.scan(slots, worth, int(seen.frequency[slots].sum()))
        if len(found.rows):
            rarity = max(seen.log_total - float(np.log(len(found.rows) + 1)), 0.1)
            members.append(found.rows)
            amounts.append(rarity * (found.values / search.SCAN_UNIT).clip(max=1))
            total += rarity
    return search.tally(np.concatenate(members), np.concatenate(amounts) / total, evidence.scratch)
