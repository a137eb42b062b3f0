"""Has Lean describe some modules, and makes a table of nodes and a table of edges."""

import math
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from daps.client import Client
from daps.library.modules import Import, Outline
from daps.project import in_importable_groups

FILE_PREFIX = "file_"
NODE_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("name", "category", "subcategory", "module")),
        *((name, pa.int32()) for name in ("line", "column", "end_line", "end_column")),
        *((name, pa.string()) for name in ("doc", "signature")),
        *((name, pa.bool_()) for name in ("isProp", "could_skip")),
    ]
)
EDGE_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("source_name", "target_name", "category")),
        *((name, pa.bool_()) for name in ("explicit", "direct", "could_skip")),
    ]
)
_PLACES = ("line", "column", "end_line", "end_column")
_LINE_SCHEMA = pa.schema(
    [
        *(field for field in NODE_SCHEMA if field.name not in _PLACES),
        ("places", pa.list_(pa.int32())),
        *((name, pa.list_(pa.string())) for name in ("targets", "kinds")),
        *((name, pa.list_(pa.bool_())) for name in ("skippable", "explicit", "direct")),
    ]
)
# Each process holds its modules' imports in memory.
_PROCESSES = min(4, os.process_cpu_count() or 1)
_LEMMA_KEYWORD = re.compile(r"\blemma\s*$")


class Graph(NamedTuple):
    nodes: pa.Table
    edges: pa.Table


def _describe(client: Client, modules: Sequence[str], task: Mapping[str, bool]) -> pa.Table:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "nodes")
        given = {**task, "modules": modules, "output": str(output)}
        client.project.run_tool("Graph", given, [*map(Import, modules)], client.home)
        if not output.stat().st_size:
            return _LINE_SCHEMA.empty_table()
        return pyarrow.json.read_json(
            output,
            pyarrow.json.ReadOptions(block_size=64 << 20),
            pyarrow.json.ParseOptions(explicit_schema=_LINE_SCHEMA),
        )


def _nodes(client: Client, described: pa.Table, modules: Sequence[str]) -> pa.Table:
    nodes = described.select([*(set(NODE_SCHEMA.names) - set(_PLACES)), "places"]).to_pylist()
    module, lines = "", list[str]()
    for node in nodes:
        places = node.pop("places")
        node.update(zip(_PLACES, places, strict=False))
        if node["subcategory"] == "theorem":
            if node["module"] != module:
                module, source = node["module"], client.project.source_of(node["module"])
                lines = source.read_text(encoding="utf-8").split("\n") if source else []
            # Only the source tells `lemma` from `theorem`.
            line, column = places[4:]
            if line <= len(lines) and _LEMMA_KEYWORD.search(lines[line - 1][:column]):
                node["subcategory"] = "lemma"
    file = {"category": "file", "subcategory": "file", "isProp": False, "could_skip": False}
    files = [file | {"name": FILE_PREFIX + module, "module": module} for module in modules]
    return pa.Table.from_pylist(files + nodes, NODE_SCHEMA)


def _dependency_edges(batch: pa.RecordBatch) -> pa.Table:
    kinds = pc.list_flatten(batch["kinds"])
    category = pc.if_else(
        pc.match_substring_regex(kinds, "^(theorem|axiom)"),
        "DEPENDS_ON",
        pc.binary_join_element_wise("USES", pc.utf8_upper(kinds), "_"),
    )
    sources = batch["name"].take(pc.list_parent_indices(batch["targets"]))
    targets, *flags = (
        pc.list_flatten(batch[name]) for name in ("targets", "explicit", "direct", "skippable")
    )
    return pa.table([sources, targets, category, *flags], schema=EDGE_SCHEMA)


def _file_edges(described: pa.Table, outlines: Sequence[Outline]) -> pa.Table:
    declared = (described[name].to_pylist() for name in ("module", "name", "could_skip"))
    edges = [
        (FILE_PREFIX + module, name, "CONTAINS", True, True, could_skip)
        for module, name, could_skip in zip(*declared, strict=True)
    ]
    edges += [
        (FILE_PREFIX + outline.name, FILE_PREFIX + module, "IMPORTS", True, True, False)
        for outline in outlines
        for module in dict.fromkeys(outline.imported)
    ]
    return pa.Table.from_pylist(
        [dict(zip(EDGE_SCHEMA.names, e, strict=True)) for e in edges], EDGE_SCHEMA
    )


def read_graph(
    client: Client, outlines: Sequence[Outline], signatures: bool, edges: bool = True
) -> Graph:
    """The graph of these modules. An edge may end in a module that they import."""
    modules = sorted(outline.name for outline in outlines)
    size = max(32, math.ceil(len(modules) / _PROCESSES))
    describe = partial(_describe, client, task={"signatures": signatures, "edges": edges})
    with ThreadPoolExecutor(_PROCESSES) as pool:
        shares = batched(modules, size, strict=False)
        parts = chain.from_iterable(pool.map(partial(in_importable_groups, describe), shares))
        described = pa.concat_tables([_LINE_SCHEMA.empty_table(), *parts])
    between = [_file_edges(described, outlines), *map(_dependency_edges, described.to_batches())]
    return Graph(_nodes(client, described, modules), pa.concat_tables(between))
