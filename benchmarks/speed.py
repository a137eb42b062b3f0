"""Times DAPS on a built Lake project, in a file that imports all of it: speed.py PROJECT."""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from daps import Client
from daps.evaluate.corpus import Corpus
from daps.library.lemmas import PRIVATE
from daps.library.toolchain import Toolchain
from lsp import Editor

PROBE = (Path(__file__).parent / "Probe.lean").read_text(encoding="utf-8")
WARNING = 2


class Bench:
    """A scratch folder, whose files import the whole project and `Daps`."""

    def __init__(self, client: Client, folder: Path) -> None:
        self.client, self.folder = client, folder
        self.toolchain = Toolchain(client.project.search_path, client.home)
        self.toolchain.compile_tools(["Daps"])
        self.toolchain.compile_tools(["DapsTools.Extractor"])
        search_path = [str(folder), *client.project.search_path]
        self.environment = self.toolchain.environment(search_path) | {"DAPS_HOME": str(client.home)}
        self.build("Everything", "".join(f"import {m}\n" for m in client.project.libraries()))

    def _lean(self, module: str, text: str, *options: str) -> str:
        (self.folder / f"{module}.lean").write_text(text, encoding="utf-8")
        command = [str(self.toolchain.lean), *options, f"{module}.lean"]
        run = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, encoding="utf-8"
        )
        if run.returncode:
            raise RuntimeError(run.stdout[:2000] + run.stderr)
        return run.stdout

    def build(self, module: str, text: str) -> None:
        self._lean(module, text, "-o", f"{module}.olean", "-i", f"{module}.ilean")

    @staticmethod
    def source(goals: Sequence[str], lemmas: Sequence[str] = (), top: str = "Everything") -> str:
        def quoted(name: str) -> str:
            return json.dumps(name, ensure_ascii=False)

        copies = f"#copy_theorems {' '.join(map(quoted, lemmas))}\n"
        asks = "".join(f"example : True := by time_select {quoted(g)}; trivial\n" for g in goals)
        return f"import {top}\nimport Lean\nimport Daps\n{PROBE}\n{copies}{asks}"

    def batch(self, source: str) -> list[dict[str, Any]]:
        messages = map(json.loads, self._lean("Timed", source, "--json").splitlines())
        return [json.loads(m["data"]) for m in messages if m["severity"] == "information"]

    def editor(self, versions: Sequence[str]) -> list[dict[str, Any]]:
        """Opens a file, and types each later version of it once Lean is done with the last."""
        texts = []
        with Editor(
            [str(self.toolchain.lean), "--server"], self.folder, self.environment
        ) as editor:
            for source in versions:
                editor.type("Timed.lean", source)
                texts += [
                    d["message"]
                    for d in editor.diagnostics("Timed.lean")
                    if d["severity"] != WARNING
                ]
        if failures := [text for text in texts if not text.startswith("{")]:
            raise RuntimeError(failures[0])
        return [json.loads(text) for text in texts]

    def typing(self, goals: Sequence[str], lemmas: Sequence[str] = ()) -> list[dict[str, Any]]:
        """One goal after another, typed at the end of a file that has loaded."""
        return self.editor(
            [self.source(some, lemmas) for some in ([], *([goal] for goal in goals))]
        )


def spread(answers: Sequence[dict[str, Any]]) -> dict[str, float]:
    times = [answer["milliseconds"] for answer in answers]
    return {
        "median_ms": round(float(np.median(times)), 1),
        "p99_ms": round(float(np.percentile(times, 99)), 1),
    }


def first_index(client: Client) -> dict[str, float]:
    # The first request of an installation compiles its search code; that is not indexing.
    client.index(["Init.Prelude"])
    report = client.index()
    rate = round(report.extracted_lemmas / report.seconds)
    return {
        "modules": report.modules,
        "theorems": report.extracted_lemmas,
        "seconds": round(report.seconds, 1),
        "theorems_a_second": rate,
    }


def sample_theorems(client: Client, count: int) -> list[str]:
    corpus = Corpus.of_project(client)
    rows = np.concatenate([corpus.written(module) for module in client.project.modules()])
    rows = rows[corpus.store.rows.flags[rows] & PRIVATE == 0]
    return random.Random(0).sample(sorted(map(corpus.store.name, rows)), count)


def rebuilt_module(bench: Bench, theorems: Sequence[str], round_: int) -> float:
    """The first query after a 100-lemma module of the user's was rebuilt with a new lemma."""
    fresh = f"fresh_{round_}"
    own = f"def marker := {round_}\ntheorem {fresh} : marker = {round_} := rfl\n"
    bench.build("Mine", bench.source([], theorems[:100]) + own)
    asking = f'import Mine\nexample : True := by time_select "{fresh}"; trivial\n'
    (answer,) = bench.batch(asking)
    assert fresh in answer["names"], "the rebuilt module was not picked up"
    return round(float(answer["milliseconds"]))


def measure(client: Client, folder: Path, queries: int) -> dict[str, object]:
    bench = Bench(client, folder)
    figures: dict[str, object] = {"first_index": first_index(client)}
    theorems = sample_theorems(client, queries + 3000)
    goals, lemmas = theorems[:queries], theorems[queries:]
    bench.batch(bench.source(goals[:1]))
    status = client.status()
    assert status
    figures["server_mb_after_indexing"] = psutil.Process(status["pid"]).memory_info().rss >> 20
    starts = []
    for _ in range(3):
        client.stop()
        starts.append(round(bench.batch(bench.source(goals[:1]))[0]["milliseconds"]))
    figures["server_start_to_answer_ms"] = starts
    figures["warm_query_batch"] = spread(bench.batch(bench.source(goals))[1:])
    figures["warm_query_editor"] = spread(bench.typing(goals[:100])[1:])
    # The server has seen none of these files' lemmas.
    files = [lemmas[n::6] for n in range(6)]
    typed = [bench.typing(goals[:20], own) for own in files[:3]]
    loading = [bench.editor([bench.source(goals[:1], own)]) for own in files[3:]]
    for name, runs in (("typed", typed), ("while_loading", loading)):
        figures[f"first_query_500_lemmas_{name}_ms"] = [
            round(run[0]["milliseconds"]) for run in runs
        ]
    figures["warm_query_500_lemmas"] = spread([answer for run in typed for answer in run[1:]])
    figures["rebuilt_module_ms"] = [rebuilt_module(bench, lemmas, n) for n in range(3)]
    status = client.status()
    assert status
    return figures | {"server_mb": psutil.Process(status["pid"]).memory_info().rss >> 20}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a built Lake project")
    parser.add_argument("--queries", type=int, default=500)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        client = Client(arguments.project, home=home)
        try:
            print(json.dumps(measure(client, Path(folder), arguments.queries), indent=2))
        finally:
            client.stop()


if __name__ == "__main__":
    main()
