"""Where a blueprint and the project's compiled proofs disagree."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import networkx
import numpy as np

from daps.blueprint.edges import edges
from daps.blueprint.nodes import Blueprint, Node
from daps.jit import Array
from daps.library import lemmas
from daps.library.runs import runs_of_rows
from daps.library.store import Store


class Disagreement(NamedTuple):
    label: str
    # `missing`, `unused`, `unknown` or `unfinished`.
    kind: str
    # Another node's label, or a Lean name.
    subject: str

    def __str__(self) -> str:
        return _MESSAGES[self.kind].format(self.subject)


_MESSAGES = {
    "missing": "Lean uses {}, which no chain of \\uses leads to",
    "unused": "it \\uses {}, which Lean does without",
    "unknown": "the built project has no declaration {}",
    "unfinished": "its proof has \\leanok, but {} has a sorry outside other nodes",
}


def rows_by_name(store: Store) -> dict[str, int]:
    """A public declaration wins over a private one of its name."""
    order = np.argsort(store.rows.flags & lemmas.PRIVATE == 0, kind="stable").tolist()
    return {lemmas.user_name(store.name(row)): row for row in order}


class _Dependencies:
    """What proofs and bodies rest on."""

    def __init__(self, store: Store) -> None:
        self._rows = store.rows
        self._named = np.full(store.names.count + 1, -1)
        self._named[store.rows.name_number] = np.arange(len(store))

    def reached(self, members: Sequence[int], is_passed: Array) -> Array:
        """By row, whether a path leads there whose inner rows are all passed."""
        rows, frontier = self._rows, np.array(members, np.int64)
        reached = np.zeros(len(is_passed), bool)
        while len(frontier):
            columns = (rows.uses, rows.uses_start), (rows.mentions, rows.mentions_start)
            used = self._named[
                np.concatenate([runs_of_rows(*column, frontier) for column in columns])
            ]
            used = np.unique(used[(used >= 0) & ~reached[used]])
            reached[used] = True
            frontier = used[is_passed[used]]
        return reached


def disagreements(
    blueprint: Blueprint, nodes: Sequence[Node], store: Store, named: Mapping[str, int], own: Array
) -> Iterator[Disagreement]:
    """
    Those of some nodes. `own` has the project's rows. Authors leave out edges that others imply,
    and add them too, so neither counts.
    """
    declared = {n.label: [named[x] for x in n.lean if x in named] for n in blueprint.nodes}
    planned = networkx.DiGraph(edges(blueprint))
    planned.add_nodes_from(declared)
    dependencies, everything = _Dependencies(store), np.ones(len(store), bool)
    is_helper = np.zeros(len(store), bool)
    is_helper[own] = True
    is_helper[[row for rows in declared.values() for row in rows]] = False
    is_lemma = store.rows.flags & lemmas.DEFINITION == 0
    sorry = [named["sorryAx"]] if "sorryAx" in named else []
    for node in nodes:
        yield from (Disagreement(node.label, "unknown", x) for x in node.lean if x not in named)
        # The project does not decide how a library proves things.
        if not (members := [row for row in declared[node.label] if row in own]):
            continue
        direct = dependencies.reached(members, is_helper)
        implied = networkx.descendants(planned, node.label)
        explained = {row for label in (node.label, *implied) for row in declared[label]}
        for label, rows in declared.items():
            if any(direct[row] and row not in explained for row in rows):
                yield Disagreement(node.label, "missing", label)
        if direct[sorry].any():
            if node.status.proof_formalised:
                yield Disagreement(node.label, "unfinished", store.name(members[0]))
            continue
        # A proof can unfold a definition and leave no trace of it.
        cited = (u for u in node.proof_uses if declared[u] and is_lemma[declared[u]].all())
        absent = [label for label in cited if not direct[declared[label]].any()]
        if absent and len(declared[node.label]) == len(node.lean):
            deep = dependencies.reached(members, everything)
            deep[members] = True
            # An unfinished lemma on the way may yet come to use it.
            for label in absent if not deep[sorry].any() else ():
                if not deep[declared[label]].any():
                    yield Disagreement(node.label, "unused", label)
