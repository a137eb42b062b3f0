"""
Which equations `simp` can be given together without rewriting for ever.

They must all decrease in one order: the lexicographic path order (Kamin and Lévy) in which a rarer
symbol is the greater, so that special notions unfold into common ones.
"""

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import features, terms
from daps.library.postings import Rows
from daps.library.terms import BINDER, END, SYMBOL
from daps.rank.analogy import tree_of
from daps.rank.matching import subterm_hashes

_MAX_PAIRS = 10_000


@inner
def _precedence(symbol: int, frequency: Array) -> int:
    if not terms.is_constant(symbol) or symbol & terms.TAG_MASK == terms.LITERAL:
        return 0
    count = frequency[features.feature_of(symbol, features.CONSTANT) >> features.SLOT_SHIFT]
    return int((1 << 24) - count) << 37 | symbol


@inner
def _decreases(tree: Array, root: int, left: int, right: int, frequency: Array) -> bool:
    hashes = subterm_hashes(tree)
    greater = np.zeros((right - left, len(tree) - right), np.bool_)
    for ours in range(right - 1, left - 1, -1):
        for theirs in range(len(tree) - 1, right - 1, -1):
            found, child = False, ours + 1
            while child < tree[ours, END]:
                found |= hashes[child] == hashes[theirs] or greater[child - left, theirs - right]
                child = tree[child, END]
            is_variable = tree[theirs, SYMBOL] == terms.VAR and tree[theirs, BINDER] < root
            if is_variable:
                for part in range(ours + 1, tree[ours, END]):
                    found |= tree[part, BINDER] == tree[theirs, BINDER]
            elif not found:
                child, facing = ours + 1, theirs + 1
                if tree[ours, SYMBOL] == tree[theirs, SYMBOL]:
                    while child < tree[ours, END] and facing < tree[theirs, END]:
                        if hashes[child] != hashes[facing]:
                            found = greater[child - left, facing - right]
                            break
                        child, facing = tree[child, END], tree[facing, END]
                else:
                    found = _precedence(tree[ours, SYMBOL], frequency) > _precedence(
                        tree[theirs, SYMBOL], frequency
                    )
                facing = theirs + 1
                while facing < tree[theirs, END]:
                    found &= greater[ours - left, facing - right]
                    facing = tree[facing, END]
            greater[ours - left, theirs - right] = found
    return bool(greater[0, 0])


@jit
def terminating(rows: Rows, frequency: Array, members: Array) -> Array:
    """Which members are no equations, decrease, or only permute, which `simp` orders itself."""
    safe = np.ones(len(members), np.bool_)
    for index, row in enumerate(members):
        tree = tree_of(rows.statement, rows.statement_start, row)
        root, left, right = terms.sides_of(tree)
        if left == root or tree[root, SYMBOL] & terms.TAG_MASK != terms.EQUATION:
            continue
        permutes = right - left == len(tree) - right > 1
        for offset in range(right - left if permutes else 0):
            permutes &= tree[left + offset, SYMBOL] == tree[right + offset, SYMBOL]
        is_small = (right - left) * (len(tree) - right) <= _MAX_PAIRS
        safe[index] = permutes or (is_small and _decreases(tree, root, left, right, frequency))
    return safe
