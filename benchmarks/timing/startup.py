"""What is paid once: the first index, a server's start, a rebuilt module and `import Daps`."""

import numpy as np

from timing.bench import Bench, Figures, asking, copies, timed

_IMPORT_PAIRS = 21


def first_index(bench: Bench) -> Figures:
    # The first request of an installation compiles its search code; that is not indexing.
    bench.client.index(["Init.Prelude"])
    server = bench.server()
    before = sum(server.cpu_times()[:4])
    report = bench.client.index()
    return {
        "modules": report.modules,
        "usable_theorems": report.premises,
        "theorems_read": report.extracted_lemmas,
        "seconds": round(report.seconds, 1),
        "processor_seconds": round(sum(server.cpu_times()[:4]) - before, 1),
        "server_mb": server.memory_info().rss >> 20,
    }


def server_start(bench: Bench) -> Figures:
    starts = []
    for goal in bench.theorems(3):
        bench.client.stop()
        starts.append(round(bench.batch([asking(goal)])[0]["milliseconds"]))
    return {"to_first_answer_ms": starts, "server_mb": bench.server().memory_info().rss >> 20}


def rebuilt_module(bench: Bench) -> Figures:
    """The first query after a module of 100 lemmas was rebuilt with a new one."""
    times, above = [], bench.header + copies(bench.theorems(100))
    for number in range(3):
        own = f"def marker := {number}\ntheorem fresh_{number} : marker = {number} := rfl\n"
        bench.build("Mine", above + own)
        (answer,) = bench.batch(["import Mine\n", asking(f"fresh_{number}")])
        assert f"fresh_{number}" in answer["names"], "the rebuilt module was not picked up"
        times.append(round(answer["milliseconds"]))
    return {"first_query_ms": times}


def importing(bench: Bench) -> Figures:
    """Files with and without `import Daps` take turns."""

    def run(text: str) -> None:
        bench.finish(bench.start("Timed", text))

    files = ("import Lean\n", "import Lean\nimport Daps\n")
    times = np.array([[timed(run, text) for text in files] for _ in range(_IMPORT_PAIRS)])
    return {
        "import_lean_ms": round(np.median(times[:, 0])),
        "daps_adds_ms": round(np.median(times[:, 1] - times[:, 0])),
    }
