"""The features that a lemma is found by: pieces of its statement and its name."""

import numpy as np

from daps.jit import Array, jit
from daps.library import terms
from daps.library.terms import BINDER, END, SYMBOL, TYPE, is_constant

# A feature is 32 bits: a hash (25), a kind (3) and the zones it occurs in (4).
# CONSTANT, TYPED and EDGE survive instantiating a lemma's variables; a SHAPE does not.
# DEFINES leads from a symbol to its definition's row.
CONSTANT, TYPED, EDGE, SHAPE, NAME, DEFINES = range(6)
LEFT, RIGHT, HYPOTHESIS, BINDING = 1, 2, 4, 8
ZONES = 15
# Postings and frequencies are kept per slot, the top of the hash, so no vocabulary is needed.
SLOT_SHIFT = 10
SLOTS = 1 << (32 - SLOT_SHIFT)
MAX_FEATURES = 1024


@jit
def _shifted(word: np.uint64, bits: int, is_signed: bool) -> np.uint64:
    return np.uint64(np.int64(word) >> bits) if is_signed else word >> np.uint64(bits)


@jit
def mix(first: int, second: int, is_signed: bool) -> int:
    """
    A hash of two numbers. It multiplies unsigned ones, as a compiler may assume that signed ones
    never overflow. Trained encoders depend on every bit, and so on each caller's kind of shift.
    """
    word = np.uint64(first)
    word = (word ^ (word >> np.uint64(29))) * np.uint64(0x2545F4914F6CDD1D) + np.uint64(second)
    word = (word ^ _shifted(word, 32, is_signed)) * np.uint64(0x1CE4E5B9BF58476D)
    return np.int64(word ^ _shifted(word, 29, is_signed))  # type: ignore[return-value]


@jit
def kind_of(feature: int) -> int:
    return feature >> 4 & 7


@jit
def feature_of(value: int, kind: int) -> int:
    return (mix(value, kind, kind == NAME) & 0xFFFFFF80) | kind << 4


@jit
def typed_feature(symbol: int, on_type: int) -> int:
    return feature_of(mix(symbol, on_type, True), TYPED)


@jit
def _add(out: Array, count: int, feature: int) -> int:
    for index in range(count):
        if (out[index] ^ feature) <= ZONES:
            out[index] |= feature
            return count
    if count < len(out):
        out[count] = feature
        count += 1
    return count


@jit
def _head(tree: Array, node: int) -> int:
    """A node's symbol. For a function, that of its body counts too."""
    symbol: int = tree[node, SYMBOL]
    return mix(symbol, tree[node + 1, SYMBOL], True) if symbol == terms.LAMBDA else symbol


@jit
def _add_subterm(tree: Array, start: int, stop: int, zone: int, out: Array, count: int) -> int:
    """Adds the features that are rooted at the nodes from `start` to `stop`."""
    for node in range(start, stop):
        symbol, end = tree[node, SYMBOL], tree[node, END]
        if is_constant(symbol):
            count = _add(out, count, feature_of(symbol, CONSTANT) | zone)
            if tree[node, TYPE]:
                count = _add(out, count, typed_feature(symbol, tree[node, TYPE]) | zone)
        elif symbol != terms.VAR:
            continue
        shape, position, child, previous, deep = symbol, 0, node + 1, -2, False
        while child < end:
            head = _head(tree, child)
            if head > terms.TAG_MASK or terms.is_pi(head):
                edge = mix(mix(symbol, position, True), head, False)
                count = _add(out, count, feature_of(edge, EDGE) | zone)
                deep |= tree[child, END] > child + 1
            binder = tree[child, BINDER]
            shape = mix(shape, head + (binder >= 0 and binder == previous), False)
            previous, position, child = binder, position + 1, tree[child, END]
        if position > 1 and is_constant(symbol):
            count = _add(out, count, feature_of(shape, SHAPE) | zone)
        if deep and end - node <= 24:
            for inner in range(node, end):
                shape = mix(shape, tree[inner, SYMBOL], False)
            count = _add(out, count, feature_of(shape, SHAPE) | zone)
    return count


@jit
def _outline(tree: Array, root: int, anonymous: bool) -> int:
    """A hash of a term up to the names of its variables and, if `anonymous`, of its constants."""
    value = 0
    for node in range(root, min(tree[root, END], root + 64)):
        first = root
        while (
            tree[first, SYMBOL] != tree[node, SYMBOL] or tree[first, BINDER] != tree[node, BINDER]
        ):
            first += 1
        symbol = tree[node, SYMBOL] & terms.TAG_MASK if anonymous else tree[node, SYMBOL]
        value = mix(mix(value, symbol, False), first - root, False)
        value = mix(value, tree[node, END] - node, False)
    return value


@jit
def statement_features(tree: Array, out: Array) -> int:
    """Writes a statement's features to `out`, the conclusion's first, and returns their number."""
    root, left, right = terms.sides_of(tree)
    both = LEFT | RIGHT
    count = _add(out, 0, feature_of(_outline(tree, root, False), SHAPE) | both)
    count = _add(out, count, feature_of(_outline(tree, root, True), SHAPE) | both)
    if left != root:
        # A rewrite needs one side to occur, not the equation itself.
        zone = 0 if tree[root, SYMBOL] & terms.TAG_MASK == terms.EQUATION else both
        count = _add_subterm(tree, root, root + 1, zone, out, count)
        count = _add_subterm(tree, left, right, LEFT, out, count)
        count = _add_subterm(tree, right, len(tree), RIGHT, out, count)
    else:
        count = _add_subterm(tree, root, len(tree), both, out, count)
    # Later hypotheses are more likely to matter, should `out` fill up.
    binders = np.empty(root, np.int64)
    found = node = 0
    while node < root:
        binders[found] = node
        found += 1
        node = tree[node + 1, END]
    for node in binders[:found][::-1]:
        assumed = tree[node, SYMBOL] == terms.PI and terms.is_proposition(tree, node + 1)
        zone = HYPOTHESIS if assumed else BINDING
        count = _add_subterm(tree, node + 1, tree[node + 1, END], zone, out, count)
    return count


@jit
def name_features(text: Array, out: Array, count: int) -> int:
    """Adds the words of a name in UTF-8, split at camel case too, and lower-cased."""
    word = 0
    after_lower = False
    for at in range(len(text) + 1):
        byte = np.int64(text[at]) if at < len(text) else np.int64(0)
        upper, lower = 65 <= byte <= 90, 97 <= byte <= 122
        inside = upper or lower or 48 <= byte <= 57 or byte >= 128
        if word and (not inside or (upper and after_lower)):
            count, word = _add(out, count, feature_of(word, NAME)), 0
        if inside:
            word = mix(word, int(byte + 32 * upper), False)
        after_lower = bool(lower)
    return count
