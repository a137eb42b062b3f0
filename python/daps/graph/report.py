"""`daps graph`: counts the graph, and writes whatever else is asked for."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from daps.client import Client
from daps.errors import DapsError
from daps.evaluate.corpus import Corpus
from daps.graph.drawing import draw_neighbourhood
from daps.graph.leandojo import write_benchmark
from daps.graph.tables import Graph, read_graph
from daps.progress import OnProgress
from daps.storage import new_folder

FORMATS = ("parquet", "jsonl", "leandojo")


def _degrees(graph: Graph, end: str) -> dict[str, dict[str, float]]:
    counts = graph.edges.group_by(end).aggregate([([], "count_all")])
    nodes = graph.nodes.select(["name", "subcategory"]).join(counts, "name", end)
    degrees = pa.table({"kind": nodes["subcategory"], "n": pc.fill_null(nodes["count_all"], 0)})
    groups = degrees.group_by("kind").aggregate([("n", how) for how in ("mean", "max", "sum")])
    return {
        group["kind"]: {
            "mean": round(group["n_mean"], 2),
            "max": group["n_max"],
            "total": group["n_sum"],
        }
        for group in groups.to_pylist()
    }


def _tally(column: pa.ChunkedArray) -> dict[str, int]:
    counts = pc.value_counts(column).to_pylist()
    return {
        c["values"]: c["counts"] for c in sorted(counts, key=lambda c: (-c["counts"], c["values"]))
    }


def statistics(graph: Graph) -> dict[str, Any]:
    """The paper's tables: for each kind of node, its number and its degrees."""
    inward, outward = _degrees(graph, "target_name"), _degrees(graph, "source_name")
    return {
        "counts": {"nodes": len(graph.nodes), "edges": len(graph.edges)},
        "nodes": {
            kind: {"count": count, "in_degree": inward[kind], "out_degree": outward[kind]}
            for kind, count in _tally(graph.nodes["subcategory"]).items()
        },
        "edges": _tally(graph.edges["category"]),
    }


def _write_lines(table: pa.Table, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for batch in table.to_batches(1 << 16):
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in batch.to_pylist())


def report(
    client: Client,
    prefixes: Sequence[str],
    output: Path | None,
    format: str,
    draw: tuple[str, Path] | None,
    on_progress: OnProgress,
) -> dict[str, Any]:
    if format not in FORMATS:
        raise DapsError(f"the format must be one of {', '.join(FORMATS)}, not {format}")
    if format != FORMATS[0] and not output:
        raise DapsError(f"name a folder for the {format} export with --output")
    if draw and draw[1].suffix != ".svg":
        raise DapsError(f"a drawing's name must end in .svg, and {draw[1]} does not")
    if not (modules := client.project.modules(prefixes)):
        raise DapsError("there are no built modules here. Name a project with -p, or some modules")
    corpus = Corpus.of_modules(client, modules)
    on_progress("reading declarations", 0, 0)
    graph = read_graph(client, [corpus.outlines[m] for m in modules], signatures=bool(output))
    if draw:
        draw[1].write_bytes(draw_neighbourhood(graph, draw[0]))
    if output:
        with new_folder(output) as folder:
            if format == "leandojo":
                write_benchmark(client, corpus, graph.nodes, folder, on_progress)
            else:
                write = pyarrow.parquet.write_table if format == "parquet" else _write_lines
                for name, table in graph._asdict().items():
                    write(table, folder / f"{name}.{format}")
    return statistics(graph)
