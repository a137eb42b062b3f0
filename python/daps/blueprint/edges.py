"""A blueprint's edges, from each node to what it uses, and their transitive reduction."""

import networkx

from daps.blueprint.nodes import Blueprint

Edge = tuple[str, str]


def edges(blueprint: Blueprint) -> list[Edge]:
    """A node that both a statement and its proof use counts once."""
    return [(node.label, used) for node in blueprint.nodes for used in node.uses]


def reduced_edges(blueprint: Blueprint) -> list[Edge]:
    """Those that no longer path implies. A cycle keeps its edges, and is one node to the rest."""
    if not (written := edges(blueprint)):
        return []
    components = networkx.condensation(networkx.DiGraph(written))
    component = components.graph["mapping"]
    needed = set(networkx.transitive_reduction(components).edges)
    kept = []
    for user, used in written:
        pair = component[user], component[used]
        if pair[0] == pair[1] or pair in needed:
            needed.discard(pair)
            kept.append((user, used))
    return kept
