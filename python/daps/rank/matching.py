"""How a lemma's sides, conclusion and hypotheses match the goal, as patterns would."""

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import terms
from daps.library.postings import Rows
from daps.library.terms import BINDER, END, SYMBOL, TYPE, is_constant
from daps.rank.intrinsics import prefetch

# For the left side, the right side and the conclusion: the size of an exact match, the best
# near match, whether the exact match is in the goal's target, and the pattern's size.
LEFT_MATCH, RIGHT_MATCH, CONCLUSION_MATCH = 0, 4, 8
CLOSES_GOAL, HYPOTHESES, HYPOTHESES_MET, BEST_HYPOTHESIS, INSTANCES = range(12, 17)
IS_EQUATION, LEFT_IS_VARIABLE, SIDES_ARE_ALIKE = range(17, 20)
MATCH_COLUMNS = 20
# Huge goals are matched on their last nodes, which hold the target and the latest hypotheses.
_MAX_GOAL_NODES = 1500
_MAX_ATTEMPTS = 24
_PARSED_TOGETHER = 32


@inner
def subterm_hashes(tree: Array) -> Array:
    hashes = np.empty(len(tree), np.int64)
    for node in range(len(tree) - 1, -1, -1):
        value = tree[node, SYMBOL] * 31 + tree[node, BINDER]
        child = node + 1
        while child < tree[node, END]:
            value = value * 1000003 + hashes[child]
            child = tree[child, END]
        hashes[node] = value
    return hashes


@inner
def _match(
    pattern: Array, root: int, goal: Array, at: int, hashes: Array, work: Array
) -> tuple[int, int]:
    """How many of the pattern's symbols agree with the goal's at `at`, and how many clash."""
    agree = clash = depth = assigned = 0
    node, other = root, at
    while True:
        symbol, binder = pattern[node, SYMBOL], pattern[node, BINDER]
        if symbol == terms.VAR and binder < root:
            if pattern[node, END] == node + 1:
                seen = 0
                while seen < assigned and work[seen, 2] != binder:
                    seen += 1
                if seen == assigned:
                    work[seen, 2], work[seen, 3] = binder, hashes[other]
                    assigned += 1
                elif work[seen, 3] != hashes[other]:
                    clash += 1
        elif symbol == goal[other, SYMBOL]:
            agree += 1
            clash += pattern[node, TYPE] != 0 and pattern[node, TYPE] != goal[other, TYPE]
            child, facing = node + 1, other + 1
            while child < pattern[node, END] and facing < goal[other, END]:
                work[depth, 0], work[depth, 1] = child, facing
                depth += 1
                child, facing = pattern[child, END], goal[facing, END]
        elif symbol != terms.UNKNOWN:
            for part in range(node, pattern[node, END]):
                clash += part == node or is_constant(pattern[part, SYMBOL])
        if depth == 0:
            return agree, clash
        depth -= 1
        node, other = work[depth, 0], work[depth, 1]


@inner
def _find(
    pattern: Array, root: int, goal: Array, symbols: Array, hashes: Array, work: Array
) -> tuple[int, float, int]:
    """The size of an exact match in the goal, the best near match, and where the former is."""
    nearest, attempts, head = 0.0, 0, pattern[root, SYMBOL]
    if is_constant(head):
        for at in range(len(goal) - 1, max(-1, len(goal) - _MAX_GOAL_NODES), -1):
            if symbols[at] == head:
                agree, clash = _match(pattern, root, goal, at, hashes, work)
                if clash == 0:
                    return agree, 1.0, at
                nearest = max(nearest, agree / (agree + clash))
                attempts += 1
                if attempts == _MAX_ATTEMPTS:
                    break
    return 0, nearest, -1


@inner
def _forest(statement: Array, statement_start: Array, members: Array) -> Array:
    """The statements as the arguments of one constant. A parse of each would mostly allocate."""
    count, size = 5, 6
    for row in members:
        size += statement_start[row + 1] - statement_start[row]
    term = np.zeros(size, np.uint8)
    term[0], term[-1] = terms.CONSTANT, terms.CLOSE
    for row in members:
        source, target = statement[statement_start[row] : statement_start[row + 1]], term[count:]
        for at in range(len(source)):
            target[at] = source[at]
        count += len(source)
    return terms.parse(term)


@inner
def _take_tree(forest: Array, first: int) -> Array:
    """The subterm at `first`, renumbered in place to be a tree of its own."""
    tree = forest[first : forest[first, END]]
    for node in range(len(tree)):
        tree[node, END] -= first
        tree[node, BINDER] = max(tree[node, BINDER] - first, -1)
    return tree


@jit
def note_matches(rows: Rows, goal: Array, members: Array, out: Array) -> None:
    """Writes the `MATCH_COLUMNS` of each member over zeros."""
    hashes, symbols, target = (
        subterm_hashes(goal),
        goal[:, SYMBOL].copy(),
        terms.conclusion_of(goal, 0),
    )
    statement, statement_start = rows.statement, rows.statement_start
    longest = 0
    for row in members:
        for ahead in (0, 64, 128):
            prefetch(statement, statement_start[row] + ahead)
        longest = max(longest, statement_start[row + 1] - statement_start[row])
    work = np.empty((longest + 1, 4), np.int64)
    forest, first = goal, 0
    for index in range(len(members)):
        if index % _PARSED_TOGETHER == 0:
            some = members[index : index + _PARSED_TOGETHER]
            forest, first = _forest(statement, statement_start, some), 1
        tree = _take_tree(forest, first)
        first += len(tree)
        root, left, right = terms.sides_of(tree)
        for column, part in ((LEFT_MATCH, left), (RIGHT_MATCH, right), (CONCLUSION_MATCH, root)):
            size, nearest, at = _find(tree, part, goal, symbols, hashes, work)
            out[index, column] = np.sqrt(size)
            out[index, column + 1] = nearest
            out[index, column + 2] = at >= target
            out[index, column + 3] = np.sqrt(tree[part, END] - part) / 3
        agree, clash = _match(tree, root, goal, target, hashes, work)
        out[index, CLOSES_GOAL] = agree / (agree + clash + 1e-6) + (clash == 0)
        node = hypotheses = met = instances = 0
        while node < root:
            if tree[node, SYMBOL] == terms.INSTANCE_PI:
                instances += 1
            elif terms.is_proposition(tree, node + 1):
                size, nearest, _ = _find(tree, node + 1, goal, symbols, hashes, work)
                hypotheses += 1
                met += size > 0
                out[index, BEST_HYPOTHESIS] = max(out[index, BEST_HYPOTHESIS], nearest + size / 4)
            node = tree[node + 1, END]
        out[index, HYPOTHESES] = np.sqrt(hypotheses)
        out[index, HYPOTHESES_MET] = met / max(hypotheses, 1)
        out[index, INSTANCES] = np.sqrt(instances) / 2
        if left != root and tree[root, SYMBOL] & terms.TAG_MASK == terms.EQUATION:
            out[index, IS_EQUATION] = 1
            out[index, LEFT_IS_VARIABLE] = tree[left, SYMBOL] == terms.VAR
            out[index, SIDES_ARE_ALIKE] = tree[left, SYMBOL] == tree[right, SYMBOL]
