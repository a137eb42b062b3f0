"""
Formulas as short runs of signs and variables, so that `(a+b)^2 = …` finds a lemma by its form.
Brackets and multiplication are left out, since people write those in so many ways.
"""

import re
import zlib

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas, terms
from daps.library.postings import Rows
from daps.library.terms import BINDER, END, SYMBOL
from daps.rank.analogy import tree_of
from daps.words.terms import pieces, stem, terms_of

# A run is one of the lexicon's first so many terms.
RUNS = 1 << 18
MAX_RUNS = 25
_MAX_SIGNS = 40
PREFIX, INFIX, POSTFIX, UNWRITTEN = range(4)
_BETWEEN = """eq ne le lt ge gt iff and or add sub div mod pow smul dvd mem subset union inter sdiff
sup inf comp append cons image preimage"""
_STYLES = {
    stem(word): style
    for style, words in (
        (INFIX, _BETWEEN),
        (POSTFIX, "inv compl factorial"),
        (UNWRITTEN, "mul coe cast val"),
    )
    for word in words.split()
}
_WRITTEN_AS = {"neg": "sub", "ge": "le", "gt": "lt"}
_FRACTION = re.compile(r"\\[dt]?frac(\{[^{}]*\})")
_INLINE = re.compile(r"\$[^$]+\$")
_LETTERS = re.compile(r"(?<![\\A-Za-z])(?!mod|gcd|sin|cos|log|max|min)[a-z]{2,3}(?![A-Za-z])")
_VARIABLE = re.compile(r"(?<![\\A-Za-z_.'])([A-Za-zα-ορτ-ψ](?:_\w|[₀-₉'])?)(?![A-Za-z])")
_RELATION = re.compile(r"[=<>≤≥≠∈⊆∣↔+^*]|\\(?:le|ge|ne|in|mid|subset|iff)")


def sign_of(term: str) -> int:
    return zlib.crc32(_WRITTEN_AS.get(term, term).encode()) + 1


def spelling_of(name: str) -> tuple[int, int]:
    """A constant's sign, and where that is written."""
    term = (pieces(name.rpartition(".")[2]) or ("",))[-1]
    return sign_of(term), _STYLES.get(term, PREFIX)


@jit
def _hash(first: int, second: int) -> int:
    return (first * 1_000_003 + second) % 2_147_483_629


@jit
def runs_of(signs: Array, out: Array) -> int:
    """Variables are negative. Writes the runs' terms to `out`, and returns their number."""
    shown = signs.copy()
    for at in np.flatnonzero(signs < 0):
        # A variable is known by how many variables ago it last stood.
        shown[at] = ago = 0
        for earlier in range(at - 1, -1, -1):
            ago += signs[earlier] < 0
            if signs[earlier] == signs[at]:
                shown[at] = ago
                break
    count = previous = before = everything = 0
    for at in np.flatnonzero(signs > 0)[: (len(out) - 1) // 2]:
        left, right = shown[at - 1] if at else 0, shown[at + 1] if at + 1 < len(signs) else 0
        out[count] = _hash(_hash(left, signs[at]), right) % RUNS
        out[count + 1] = _hash(_hash(before + 1, previous), signs[at]) % RUNS
        count, before, previous = count + 2, previous, signs[at]
    for sign in shown:
        everything = _hash(everything, sign + 1)
    out[count] = everything % RUNS
    return count + (count > 0)


@jit
def of_statements(rows: Rows, members: Array, symbols: Array, spellings: Array) -> Array:
    """The runs of each row's conclusion or body, and then -1. `symbols` is sorted."""
    found = np.full((len(members), MAX_RUNS), -1, np.int64)
    for place, row in enumerate(members):
        tree = tree_of(rows.statement, rows.statement_start, row)
        root = 0 if rows.flags[row] & lemmas.DEFINITION else terms.conclusion_of(tree, 0)
        # At each node: a sign that ends the term before it, one that joins the two, and its own.
        signs = np.zeros((len(tree) + 1, 3), np.int64)
        for node in range(root, min(len(tree), root + _MAX_SIGNS)):
            symbol, at = tree[node, SYMBOL], np.searchsorted(symbols, tree[node, SYMBOL])
            if symbol == terms.VAR:
                signs[node, 2] = -2 - tree[node, BINDER]
            elif at < len(symbols) and symbols[at] == symbol:
                sign, style = spellings[at]
                end = tree[node, END]
                if style == INFIX and node + 1 < end and tree[node + 1, END] < end:
                    signs[tree[node + 1, END], 1] = sign
                elif style == POSTFIX:
                    signs[end, 0] = sign
                elif style != UNWRITTEN:
                    signs[node, 2] = sign
        written = signs.ravel()
        found[place, runs_of(written[written != 0], found[place]) :] = -1
    return found


def of_text(text: str) -> Array:
    """The distinct runs of each formula in a text."""
    if not _RELATION.search(text):
        return np.zeros(0, np.int64)
    text = _FRACTION.sub(r"\1/", text)
    text = _INLINE.sub(lambda math: _LETTERS.sub(lambda run: " ".join(run[0]), math[0]), text)
    found, variables = [np.zeros(0, np.int64)], dict[str, int]()
    for part in filter(_RELATION.search, re.split(r"[$`]|→|\\Rightarrow|\\implies", text)[:24]):
        signs = []
        for place, piece in enumerate(_VARIABLE.split(part)):
            if place % 2:
                signs.append(variables.setdefault(piece, -1 - len(variables)))
            else:
                signs += [sign_of(t) for t in terms_of(piece) if _STYLES.get(t) != UNWRITTEN]
        out = np.empty(MAX_RUNS, np.int64)
        found.append(out[: runs_of(np.array(signs[: 2 * _MAX_SIGNS], np.int64), out)])
    return np.unique(np.concatenate(found))[: 4 * MAX_RUNS]
