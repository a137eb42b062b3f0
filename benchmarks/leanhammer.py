"""
Recall and time through the HTTP API, beside the tactic's ranking of the same goals.

Start `daps serve --detach --http PORT -p PROJECT` first.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from daps import Client
from daps.evaluate.answers import COUNT, Answer, Offline
from daps.evaluate.corpus import shuffled
from daps.evaluate.datasets import ProjectDataset
from daps.evaluate.metrics import recall
from daps.library.modules import visible_modules
from daps.library.toolchain import Toolchain
from daps.rank.model import DEFAULT_MODEL, Model

Case = dict[str, Any]


def _cases(client: Client, split: str, modules: int, per_module: int) -> Iterator[Case]:
    dataset = ProjectDataset(client)
    corpus, name = dataset.corpus, dataset.corpus.store.name
    offline = Offline(Model.load(DEFAULT_MODEL), corpus)
    for module, rows in list(dataset.theorems(split).items())[:modules]:
        outline = corpus.outlines[module]
        chosen = np.array(sorted(rows.tolist(), key=lambda row: shuffled(name(row))))
        for goal in corpus.goals(module, chosen[:per_module]):
            yield {
                "module": module,
                "is_module": outline.is_module,
                "name": name(goal.row),
                "labels": [name(row) for row in goal.labels],
                "imports": list(
                    visible_modules(outline.imports, outline.is_module, corpus.outlines)
                ),
                # The client sends them in the order of a hash table.
                "earlier": sorted(map(name, corpus.view.declared.tolist()), key=shuffled),
                "tactic": offline.answer(goal).names,
            }


def _printed(client: Client, cases: list[Case]) -> Any:
    search_path = client.project.search_path
    toolchain = Toolchain(search_path, client.home)
    with tempfile.TemporaryDirectory() as scratch:
        source, task = Path(scratch, "Print.lean"), Path(scratch, "task.json")
        earlier = sorted({name for case in cases for name in case["earlier"]})
        task.write_text(json.dumps({"goals": [c["name"] for c in cases], "declarations": earlier}))
        imports = "".join(f"import {module}\n" for module in {c["module"] for c in cases})
        printer = Path(__file__).with_name("Printed.lean").read_text(encoding="utf-8")
        source.write_text(f"{imports}{printer}#print_all {json.dumps(str(task))}", encoding="utf-8")
        subprocess.run([toolchain.lean, source], env=toolchain.environment(search_path), check=True)
        return json.loads(task.read_bytes())


def _ask(port: int, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)


def _recall(case: Case, names: list[str]) -> float:
    return recall(Answer(names), case["labels"])


def _measure(port: int, cases: list[Case], printed: Any) -> None:
    number = {module: at for at, module in enumerate(_ask(port, "/indexed-modules"))}
    print(f"{len(cases)} goals of {len({case['module'] for case in cases})} modules")
    print(f"tactic: Recall@{COUNT} {statistics.mean(_recall(c, c['tactic']) for c in cases):.1f}")
    for style, is_built in (("plain", True), ("plain", False), ("shown", True)):
        figures = defaultdict(list)
        for case in cases:
            # Under another name, a lemma is one that the index has never seen.
            sent = {
                n if is_built or not printed["declarations"][n].count("theorem ") else f"{n}_0": n
                for n in case["earlier"]
            }
            body = {
                "state": printed["goals"][case["name"]][style],
                "imported_modules": [number[module] for module in case["imports"]],
                "new_premises": [
                    {"name": alias, "decl": printed["declarations"][name]}
                    for alias, name in sent.items()
                ],
                "caller_in_module_system": case["is_module"],
                "k": COUNT,
            }
            started = time.perf_counter()
            found = _ask(port, "/retrieve", body)
            figures["ms"].append(1000 * (time.perf_counter() - started))
            figures["recall"].append(_recall(case, [sent.get(p["name"], p["name"]) for p in found]))
        print(
            f"{style}, file {'built' if is_built else 'never built'}: "
            f"Recall@{COUNT} {statistics.mean(figures['recall']):.1f}, "
            f"median {statistics.median(figures['ms']):.0f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project")
    parser.add_argument("port", type=int)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--modules", type=int, default=40)
    parser.add_argument("--per-module", type=int, default=8)
    parser.add_argument("--keep", type=Path, help="keep the printed goals here, or reuse them")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        cases, printed = json.loads(arguments.keep.read_bytes())
    else:
        client = Client(arguments.project)
        cases = list(_cases(client, arguments.split, arguments.modules, arguments.per_module))
        printed = _printed(client, cases)
        if arguments.keep:
            arguments.keep.write_text(json.dumps([cases, printed]))
    _measure(arguments.port, cases, printed)


if __name__ == "__main__":
    main()
