"""
Training goals that one lemma closes.

Users meet them at the end of most proofs, but a library has next to none, since it does not state
what it has already. Trained on a library alone, a model learns to pass over an exact match.
"""

import numpy as np

from daps.jit import Array
from daps.library import features, terms
from daps.library.terms import BINDER, END, SYMBOL, TYPE
from daps.library.view import View
from daps.rank.analogy import tree_of

_LARGEST_SUBSTITUTE = 8
_LEMMAS_FOR_TYPES = 24


class _Instance:
    """A premise's statement under a theorem's binders, with some of its variables filled in."""

    def __init__(
        self, view: View, context: Array, premise: Array, rng: np.random.Generator
    ) -> None:
        self.view, self.context, self.premise, self.rng = view, context, premise, rng
        self.target = terms.conclusion_of(context, 0)
        self.nodes: list[list[int]] = context[: self.target].tolist()
        self.substitutes: dict[int, int] = {}
        self.type_variables: set[int] = set()
        self.moved: dict[int, int] = {}
        self.type = self._choose_type() if rng.random() < 0.6 else 0

    def _has(self, symbol: int, on_type: int) -> bool:
        typed = features.feature_of(features.mix(symbol, on_type), features.TYPED)
        return bool(self.view.seen.frequency[typed >> features.SLOT_SHIFT])

    def _choose_type(self) -> int:
        """A type on which the library has most of the premise's generic operations, if any."""
        rows, visible = self.view.store.rows, np.flatnonzero(self.view.seen.state)
        # By name, so that the choice does not depend on the order of loading.
        keys = rows.name_hash[visible] ^ self.rng.integers(2**32, dtype=np.uint32)
        drawn = visible[keys < 2**32 * min(1, _LEMMAS_FOR_TYPES / len(keys))]
        trees = [tree_of(rows.statement, rows.statement_start, row) for row in drawn]
        types = np.unique(np.concatenate([tree[:, TYPE] for tree in (self.context, *trees)]))
        generic = self.premise[self.premise[:, TYPE] == 0, SYMBOL].tolist()
        counts = {
            on_type: sum(self._has(symbol, on_type) for symbol in generic)
            for on_type in self.rng.permutation(types[types > terms.TAG_MASK]).tolist()
        }
        return max(counts, key=counts.__getitem__, default=0)

    def _subterms(self) -> list[int]:
        """The small terms of the theorem's conclusion that mention only its own variables."""
        context = self.context
        return [
            node
            for node in range(self.target + 1, len(context))
            if context[node, END] - node <= _LARGEST_SUBSTITUTE
            and context[node : context[node, END], BINDER].max() < self.target
            and not terms.is_proposition(context, node)
        ]

    def _copy(self, node: int) -> None:
        symbol, on_type, end, binder = self.premise[node].tolist()
        if binder in self.substitutes:
            start = self.substitutes[binder]
            part = self.context[start : self.context[start, END]].copy()
            part[:, END] += len(self.nodes) - start
            self.nodes += part.tolist()
            return
        if binder in self.type_variables:
            self.nodes.append([self.type, 0, len(self.nodes) + 1, -1])
            return
        on_type = on_type or self.type * self._has(symbol, self.type)
        self.moved[node] = place = len(self.nodes)
        self.nodes.append([symbol, on_type, 0, self.moved.get(binder, -1)])
        child = node + 1
        while child < end:
            self._copy(child)
            child = self.premise[child, END]
        self.nodes[place][END] = len(self.nodes)

    def build(self) -> Array:
        premise, subterms, chance = self.premise, self._subterms(), self.rng.random
        node, root = 0, terms.conclusion_of(premise, 0)
        while node < root:
            uses = np.flatnonzero(premise[:, BINDER] == node)
            if premise[node, SYMBOL] == terms.INSTANCE_PI:
                kept = not self.type and chance() < 0.6
            elif premise[node + 1, SYMBOL] == terms.SORT and self.type:
                self.type_variables.add(node)
                kept = False
            elif terms.is_proposition(premise, node + 1):
                kept = chance() < 0.7
            else:
                is_plain = (
                    premise[node + 1, SYMBOL] != terms.SORT
                    and (premise[uses, END] == uses + 1).all()
                )
                kept = not (subterms and is_plain and chance() < 0.4)
                if not kept:
                    self.substitutes[node] = int(self.rng.choice(subterms))
            if kept:
                self.moved[node] = len(self.nodes)
                self.nodes.append([premise[node, SYMBOL], 0, 0, -1])
                self._copy(node + 1)
            node = premise[node + 1, END]
        conclusion = len(self.nodes)
        self._copy(root)
        tree = np.array(self.nodes, np.int64)
        node = 0
        while node < conclusion:
            tree[node, END] = len(tree)
            node = tree[node + 1, END]
        return tree


def instance_goal(view: View, theorem: int, premise: int, rng: np.random.Generator) -> Array:
    """The tree of a goal that `premise` closes, as it might come up in the proof of `theorem`."""
    rows = view.store.rows
    context, stated = (
        tree_of(rows.statement, rows.statement_start, row) for row in (theorem, premise)
    )
    if rng.random() < 0.5:
        context = np.array([[terms.UNKNOWN, 0, 1, -1]])
    return _Instance(view, context, stated, rng).build()
