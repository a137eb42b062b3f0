"""What a similar theorem cited, with that theorem's symbols swapped for the goal's."""

import numpy as np

from daps.jit import Array, inner, jit
from daps.library import terms
from daps.library.postings import Postings, Rows
from daps.library.terms import END, SYMBOL, TYPE, is_constant
from daps.library.view import PREMISE, Seen
from daps.rank.bags import LEMMA_FEATURES, bag_of_statement
from daps.rank.overlaps import similarities
from daps.rank.search import Citations, Scores, scan, slots_of_bag, tally

_PROOFS = 12
_MAX_SEARCHES = 40
_MAX_PER_PROOF = 8
_POSTINGS_BUDGET = 1200
_SHORTLIST = 10


@jit
def tree_of(statement: Array, statement_start: Array, row: int) -> Array:
    return terms.parse(statement[statement_start[row] : statement_start[row + 1]])


@inner
def _note_swap(old: int, new: int, swaps: Array, count: int) -> int:
    if is_constant(old) and is_constant(new) and count < len(swaps):
        swaps[count, 0], swaps[count, 1] = old, new
        return count + 1
    return count


@inner
def _align(theirs: Array, node: int, goal: Array, other: int, swaps: Array, count: int) -> int:
    """Walks two terms in step, noting the symbols that face each other."""
    stack = [(node, other)]
    while stack:
        node, other = stack.pop()
        count = _note_swap(theirs[node, SYMBOL], goal[other, SYMBOL], swaps, count)
        count = _note_swap(theirs[node, TYPE], goal[other, TYPE], swaps, count)
        child, facing = node + 1, other + 1
        while child < theirs[node, END] and facing < goal[other, END]:
            stack.append((child, facing))
            child, facing = theirs[child, END], goal[facing, END]
    return count


@jit
def swaps_between(theirs: Array, goal: Array) -> Array:
    """Pairs of a symbol of `theirs` and the goal's symbol in its place. The first pair counts."""
    swaps = np.empty((96, 2), np.int64)
    ours, mine = terms.conclusion_of(theirs, 0), terms.conclusion_of(goal, 0)
    count = _align(theirs, ours, goal, mine, swaps, 0)
    node = other = 0
    while node < ours and other < mine:
        count = _align(theirs, node + 1, goal, other + 1, swaps, count)
        node, other = theirs[node + 1, END], goal[other + 1, END]
    return swaps[:count]


@jit
def swap_symbols(swaps: Array, tree: Array) -> bool:
    changed = False
    for node in range(len(tree)):
        for column in (SYMBOL, TYPE):
            for at in range(len(swaps)):
                if swaps[at, 0] == tree[node, column]:
                    changed |= swaps[at, 1] != swaps[at, 0]
                    tree[node, column] = swaps[at, 1]
                    break
    return changed


@inner
def _shortlist(rows: Rows, seen: Seen, found: Scores) -> Array:
    """The few premises that scored best for their size."""
    keys, kept = np.zeros(_SHORTLIST, np.int64), np.zeros(_SHORTLIST, np.int64)
    size, name_hash, state = rows.size, rows.name_hash, seen.state
    count = 0
    for at, row in enumerate(found.rows):
        key = np.int64(64 * found.values[at] / np.sqrt(size[row] + 4.0)) << 32 | name_hash[row]
        if key > keys[-1] and state[row] == PREMISE:
            place = _SHORTLIST - 1
            while place and keys[place - 1] < key:
                keys[place], kept[place] = keys[place - 1], kept[place - 1]
                place -= 1
            keys[place], kept[place] = key, row
            count += 1
    return kept[: min(count, _SHORTLIST)]


@jit
def analogues(
    rows: Rows,
    postings: Postings,
    seen: Seen,
    goal: Array,
    neighbours: Scores,
    cited: Citations,
    scratch: Array,
) -> Scores:
    """Premises that are to the goal what the first neighbours' premises are to them."""
    members = np.empty(_MAX_SEARCHES * _SHORTLIST, np.int64)
    amounts = np.empty(len(members), np.float32)
    count = searches = 0
    for index, neighbour in enumerate(neighbours.rows[:_PROOFS]):
        premises = cited.premises[cited.start[index] : cited.start[index + 1]]
        swaps = swaps_between(tree_of(rows.statement, rows.statement_start, neighbour), goal)
        limit = min(_MAX_SEARCHES, searches + _MAX_PER_PROOF)
        for premise in premises:
            if searches == limit:
                break
            tree = tree_of(rows.statement, rows.statement_start, premise)
            if not swap_symbols(swaps, tree):
                continue
            searches += 1
            bag = bag_of_statement(tree, LEMMA_FEATURES)
            slots, worth = slots_of_bag(bag, seen, 0.0)
            sharing = scan(postings, seen, slots, worth, _POSTINGS_BUDGET, scratch)
            near = _shortlist(rows, seen, sharing)
            for at, cosine in enumerate(similarities(rows, seen, bag, near)[0]):
                if near[at] != premise:
                    members[count], amounts[count] = near[at], neighbours.values[index] * cosine**6
                    count += 1
    return tally(members[:count], amounts[:count], scratch)
