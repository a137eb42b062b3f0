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


class _Instance:
    """A premise's statement under a theorem's binders, with some of its variables filled in."""

    def __init__(
        self, view: View, context: Array, premise: Array, rng: np.random.Generator
    ) -> None:
        self.view, self.context, self.premise, self.rng = view, context, premise, rng
        self.target = terms.conclusion_of(context, 0)
        self.nodes: list[list[int]] = context[: self.target].tolist()
        self.substitutes: dict[int, int] = {}
        self.moved: dict[int, int] = {}
        types = context[context[:, TYPE] > terms.TAG_MASK, TYPE]
        self.type = int(rng.choice(types)) if len(types) and rng.random() < 0.6 else 0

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

    def _type_of(self, symbol: int) -> int:
        """The chosen type, if the library knows this symbol on it."""
        typed = features.typed_feature(symbol, self.type)
        return self.type if self.view.seen.frequency[typed >> features.SLOT_SHIFT] else 0

    def _copy(self, node: int) -> None:
        symbol, on_type, end, binder = self.premise[node].tolist()
        if binder in self.substitutes:
            start = self.substitutes[binder]
            part = self.context[start : self.context[start, END]].copy()
            part[:, END] += len(self.nodes) - start
            self.nodes += part.tolist()
            return
        self.moved[node] = place = len(self.nodes)
        self.nodes.append([symbol, on_type or self._type_of(symbol), 0, self.moved.get(binder, -1)])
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
                kept = chance() < 0.2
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
    return _Instance(view, context, stated, rng).build()
