"""Writes a project as a LeanDojo Benchmark, split by module as DAPS's own benchmarks are."""

import graphlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from daps.check import git
from daps.client import Client
from daps.evaluate.corpus import Corpus, split_of
from daps.evaluate.leandojo import SPLIT_FILES
from daps.evaluate.steps import printed_steps
from daps.graph.tables import read_graph
from daps.library.lemmas import user_name
from daps.library.modules import components
from daps.progress import OnProgress

Node = Mapping[str, Any]


def _path(module: str) -> str:
    return "/".join(components(module)) + ".lean"


def _span(node: Node) -> tuple[list[int], list[int]]:
    """LeanDojo counts columns from 1."""
    return [node["line"], node["column"] + 1], [node["end_line"], node["end_column"] + 1]


def _premise(node: Node) -> dict[str, Any]:
    start, end = _span(node)
    keyword = "theorem" if node["isProp"] and node["category"] != "instance" else "def"
    return {
        "full_name": user_name(node["name"]),
        "code": f"{keyword} {user_name(node['name'])} : {node['signature']}",
        "start": start,
        "end": end,
        "kind": "lemma" if node["subcategory"] == "lemma" else "commanddeclaration",
    }


def _tactic(step: Mapping[str, Any], placed: Mapping[str, Node]) -> dict[str, Any]:
    text, marked, provenances, done = step["tactic"].encode(), b"", [], 0
    for (start, stop), name in sorted(zip(step["spans"], step["named"], strict=True)):
        if name in placed and start >= done:
            marked += text[done:start] + b"<a>" + text[start:stop] + b"</a>"
            places = dict(zip(("def_pos", "def_end_pos"), _span(placed[name]), strict=True))
            provenances.append(
                {"full_name": user_name(name), "def_path": _path(placed[name]["module"])} | places
            )
            done = stop
    return {
        "tactic": step["tactic"],
        "annotated_tactic": [(marked + text[done:]).decode(), provenances],
        "state_before": step["before"],
        "state_after": step["after"],
    }


def _in_import_order(corpus: Corpus) -> list[str]:
    below = {name: sorted(set(o.imported)) for name, o in sorted(corpus.outlines.items())}
    return list(graphlib.TopologicalSorter(below).static_order())


def write_benchmark(
    client: Client, corpus: Corpus, nodes: pa.Table, folder: Path, on_progress: OnProgress
) -> None:
    """`nodes` are those of the modules whose proofs are wanted. Their imports give premises."""
    own = set(nodes["module"].to_pylist())
    on_progress("reading the imports' declarations", 0, 0)
    imports = [outline for module, outline in corpus.outlines.items() if module not in own]
    # Lean's own code is half of all declarations, and no proof's premise.
    imports = [outline for outline in imports if components(outline.name)[0] != "Lean"]
    nodes = pa.concat_tables(
        [nodes, read_graph(client, imports, signatures=True, edges=False).nodes]
    )
    placed = {n["name"]: n for n in nodes.to_pylist() if n["line"] and not n["could_skip"]}
    premises: dict[str, list[dict[str, Any]]] = {module: [] for module in corpus.outlines}
    for node in sorted(placed.values(), key=_span):
        premises[node["module"]].append(_premise(node))
    with (folder / "corpus.jsonl").open("w", encoding="utf-8") as file:
        for module in _in_import_order(corpus):
            imported = list(dict.fromkeys(map(_path, corpus.outlines[module].imported)))
            line = {"path": _path(module), "imports": imported, "premises": premises[module]}
            file.write(json.dumps(line) + "\n")

    root = client.project.folder
    # A remote's address may hold a password, so the project goes by its folder's name.
    origin = {"url": root.name, "commit": git.revision(root) or ""}
    theorems: dict[str, list[dict[str, Any]]] = {split: [] for split in SPLIT_FILES}
    modules = [module for module in sorted(own) if len(corpus.written(module))]
    for module, traced in printed_steps(client, corpus, modules, on_progress).items():
        for theorem in (theorem for theorem in traced if theorem["name"] in placed):
            start, end = _span(placed[theorem["name"]])
            steps = [step for step in theorem["steps"] if not step["tactic"].startswith("·")]
            theorems[split_of(module)].append(
                origin
                | {
                    "file_path": _path(module),
                    "full_name": user_name(theorem["name"]),
                    "start": start,
                    "end": end,
                }
                | {"traced_tactics": [_tactic(step, placed) for step in steps]}
            )
    (folder / "by_module").mkdir()
    for split, file_name in SPLIT_FILES.items():
        (folder / "by_module" / file_name).write_text(json.dumps(theorems[split]))
    (folder / "metadata.json").write_text(
        json.dumps({"dataset_name": origin["url"], "from_repo": origin})
    )
