"""`daps blueprint`: counts the blueprints, and writes whatever else is asked for."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from daps.blueprint.corpus import load, write_corpus
from daps.blueprint.edges import edges, reduced_edges
from daps.blueprint.nodes import Blueprint
from daps.errors import DapsError, missing_extra


def counts(blueprint: Blueprint) -> dict[str, int]:
    nodes = blueprint.nodes
    formal = sum(node.is_formal for node in nodes)
    return {
        "nodes": len(nodes),
        "edges": len(edges(blueprint)),
        "reduced_edges": len(reduced_edges(blueprint)),
        "statement_edges": sum(len(node.statement_uses) for node in nodes),
        "proof_edges": sum(len(node.proof_uses) for node in nodes),
        "formal": formal,
        "informal": len(nodes) - formal,
    }


def statistics(blueprints: list[Blueprint]) -> dict[str, Any]:
    """The paper's table. `counts` has the three totals that compare with the paper's."""
    rows = [counts(blueprint) for blueprint in blueprints]
    totals = {key: sum(row[key] for row in rows) for key in rows[0]}
    return {
        "counts": {key: totals[key] for key in ("nodes", "edges", "reduced_edges")},
        "totals": totals,
        "projects": [
            {"name": blueprint.name, "root": str(blueprint.root), **row}
            | {"problems": [asdict(problem) for problem in blueprint.problems]}
            for blueprint, row in zip(blueprints, rows, strict=True)
        ],
    }


def report(
    paths: Iterable[str | os.PathLike[str]], output: Path | None, draw: Path | None
) -> dict[str, Any]:
    if output and os.path.lexists(output):
        raise DapsError(f"{output} exists already. Name a new file for the export")
    if draw and draw.suffix != ".svg":
        raise DapsError(f"a drawing's name must end in .svg, and {draw} does not")
    blueprints = load(paths)
    if draw:
        if len(blueprints) > 1:
            raise DapsError(f"a drawing shows one project, and these paths hold {len(blueprints)}")
        with missing_extra("graph", "drawing"):
            from daps.blueprint.drawing import draw_blueprint
        draw.write_bytes(draw_blueprint(blueprints[0]))
    if output:
        write_corpus(blueprints, output)
    return statistics(blueprints)
