"""Reads the terms that `Daps.Extract.Term` writes into trees."""

import numpy as np

from daps.jit import Array, jit

# Tags on the wire. Those without a payload also serve as the symbol of their node.
CLOSE, CONSTANT, PREDICATE, VAR, APPLIED_VAR, PI, INSTANCE_PI, LAMBDA = range(8)
LITERAL, SORT, PROP, UNKNOWN, ON_TYPE, EQUATION, CONNECTIVE, NUMERAL = range(8, 16)

# A tree has a row for each node, in prefix order. A constant's symbol is its hash above its tag.
# TYPE is the head of the type that the node works on, END the row after its subtree, and BINDER
# the row that binds a variable.
SYMBOL, TYPE, END, BINDER = range(4)
TAG_MASK = 15
# Lean's budgets let only a statement with tens of thousands of binders pass this.
MAX_TERM_BYTES = 128 << 10


@jit
def _read_symbol(term: Array, at: int) -> int:
    symbol = np.int64(1)
    for offset in range(1, 5):
        symbol = symbol << 8 | np.int64(term[at + offset])
    return symbol << 4 | np.int64(term[at])  # type: ignore[return-value]


@jit
def parse(term: Array) -> Array:
    """The tree of a term. It has no rows if the bytes are not exactly one term."""
    size = len(term)
    tree = np.empty((size, 4), np.int64)
    # The unfinished nodes, how many children each lacks (negative: until CLOSE), and the binders.
    pending = np.empty(size + 1, np.int64)
    lacking = np.empty(size + 1, np.int64)
    binders = np.empty(size + 1, np.int64)
    at = count = depth = bound = 0
    while at < size:
        tag = np.int64(term[at])
        if tag == CLOSE:
            if depth == 0 or lacking[depth - 1] > 0:
                break
            at += 1
            depth -= 1
            node = pending[depth]
            is_numeral = tree[node, SYMBOL] & TAG_MASK == NUMERAL and count == node + 2
            if is_numeral and tree[node + 1, SYMBOL] & TAG_MASK == LITERAL:
                # `OfNat.ofNat 2` is one symbol to a reader.
                tree[node, SYMBOL] = tree[node + 1, SYMBOL]
                count -= 1
        else:
            node = count
            count += 1
            tree[node, SYMBOL], tree[node, TYPE], tree[node, BINDER] = tag, 0, -1
            children = 0
            if tag in (CONSTANT, PREDICATE, EQUATION, CONNECTIVE, NUMERAL, LITERAL):
                if at + 5 > size:
                    break
                tree[node, SYMBOL] = _read_symbol(term, at)
                children = 0 if tag == LITERAL else -1
                at += 5
            elif tag in (VAR, APPLIED_VAR):
                if at + 3 > size:
                    break
                index = np.int64(term[at + 1]) << 8 | np.int64(term[at + 2])
                if index < bound:
                    tree[node, BINDER] = binders[bound - 1 - index]
                tree[node, SYMBOL] = VAR
                children = 0 if tag == VAR else -1
                at += 3
            elif tag in (PI, INSTANCE_PI, LAMBDA, SORT, PROP, UNKNOWN):
                children = 1 if tag == LAMBDA else 2 if tag <= INSTANCE_PI else 0
                at += 1
            else:
                break
            if at + 1 < size and term[at] == ON_TYPE:
                if term[at + 1] == PI:
                    tree[node, TYPE] = PI
                    at += 2
                elif at + 6 <= size:
                    tree[node, TYPE] = _read_symbol(term, at + 1)
                    at += 6
            if children != 0:
                pending[depth], lacking[depth] = node, children
                depth += 1
                if children == 1:
                    binders[bound] = node
                    bound += 1
                continue
        tree[node, END] = count
        while depth > 0 and lacking[depth - 1] == 1:
            depth -= 1
            bound -= 1
            tree[pending[depth], END] = count
        if depth == 0:
            return tree[: count if at == size else 0]
        if lacking[depth - 1] == 2:
            lacking[depth - 1] = 1
            binders[bound] = pending[depth - 1]
            bound += 1
    return tree[:0]


@jit
def is_constant(symbol: int) -> bool:
    return symbol > TAG_MASK


@jit
def is_pi(symbol: int) -> bool:
    return PI <= symbol <= INSTANCE_PI


@jit
def conclusion_of(tree: Array, node: int) -> int:
    """The node under the leading binders of `node`."""
    while is_pi(tree[node, SYMBOL]):
        node = tree[node + 1, END]
    return node


@jit
def is_proposition(tree: Array, node: int) -> bool:
    head = conclusion_of(tree, node)
    symbol, binder = tree[head, SYMBOL], tree[head, BINDER]
    if symbol == VAR and binder >= 0 and is_pi(tree[binder, SYMBOL]):
        return bool(tree[conclusion_of(tree, binder + 1), SYMBOL] == PROP)
    return is_constant(symbol) and symbol & TAG_MASK in (PREDICATE, EQUATION, CONNECTIVE)


@jit
def is_logic(tree: Array) -> bool:
    """Whether a statement has only connectives and equality."""
    for node in range(len(tree)):
        symbol = tree[node, SYMBOL]
        if is_constant(symbol) and symbol & TAG_MASK not in (EQUATION, CONNECTIVE):
            return False
    return True


@jit
def sides_of(tree: Array) -> tuple[int, int, int]:
    """The conclusion and its two sides. If it is no binary relation, both sides are all of it."""
    root = conclusion_of(tree, 0)
    end = tree[root, END]
    if root + 1 < end:
        second = tree[root + 1, END]
        if second < end and tree[second, END] == end:
            return root, root + 1, second
    return root, root, root
