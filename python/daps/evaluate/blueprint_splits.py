"""Which projects and nodes may be trained on."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace

from daps.blueprint.nodes import Blueprint, Node
from daps.evaluate.corpus import SPLITS, split_of


def project_split(name: str) -> str:
    """Twice the modules' shares are set aside: a tenth of all projects is too few to measure on."""
    return SPLITS[min(zlib.crc32(name.encode()) % 5, 2)]


def node_split(blueprint: Blueprint, node: Node) -> str:
    """That of its project, except that a training project sets some nodes aside too."""
    split = project_split(blueprint.name)
    return split_of(f"{blueprint.name}/{node.label}") if split == "train" else split


def restricted(blueprints: Sequence[Blueprint], splits: Collection[str]) -> list[Blueprint]:
    """The blueprints without the nodes of other splits, and without those nodes' edges."""
    found = []
    for blueprint in blueprints:
        kept = {n.label: n for n in blueprint.nodes if node_split(blueprint, n) in splits}
        nodes = tuple(
            replace(
                node,
                statement_uses=tuple(used for used in node.statement_uses if used in kept),
                proof_uses=tuple(used for used in node.proof_uses if used in kept),
            )
            for node in kept.values()
        )
        if nodes:
            found.append(replace(blueprint, nodes=nodes))
    return found
