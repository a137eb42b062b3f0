"""
An hour in the editor, with the server's memory sampled. `pytest -s` shows the samples.

`DAPS_SESSION_SECONDS` sets its length, and `DAPS_SESSION_CORES` how much of a core it may take.
"""

import os
import statistics
import time
from collections import Counter
from contextlib import suppress

import psutil
from workspace import shown_names

SECONDS = float(os.environ.get("DAPS_SESSION_SECONDS", 3600))
CORES = float(os.environ.get("DAPS_SESSION_CORES", 0.25))
FILES = ("A.lean", "B.lean", "C.lean")
EXTRA_IMPORTS = ("", "import Std.Data.HashMap\n", "import Std.Data.TreeMap\n", "import Std.Time\n")
EDITS_PER_IMPORT, EDITS_PER_REBUILD = 8, 32
# The first part fills caches of a fixed size. After it, memory and the number of lemmas may be
# higher by this share: they rise a little until the server loads its index anew.
PARTS, GROWTH = 6, 0.1


def library(build):
    fillers = (
        f"/-- Fact {n} of build {build}. -/ axiom filler{build}x{n} (n : Nat) : h n ≤ n + {n}\n"
        for n in range(100)
    )
    opaques = "".join(f"opaque {name} : Nat → Nat\n" for name in "fgh")
    return f"{opaques}axiom built{build} (n : Nat) : g n = 0\n{''.join(fillers)}"


def text(edit, extra_import):
    """Each edit renames and restates all lemmas, so that the server has seen none of them."""
    fillers = "".join(f"axiom own{edit}x{n} (n : Nat) : h (n + {edit}) ≠ {n}\n" for n in range(4))
    return f"""import Daps\nimport Lib\n{extra_import}{fillers}
/-- The wombat's law, in its form number {edit}. -/
axiom typed{edit} (n : Nat) (_ : {edit} ≤ {edit}) : f n = n
example (n : Nat) : f (f n) = n := by daps_select 8; sorry
example : g {edit} = 0 := by daps_select 16 "built {edit}"; sorry
#daps_search "the wombat's law"
"""


class Session:
    def __init__(self, workspace, editor):
        self.workspace, self.editor, self.counts = workspace, editor, Counter()
        self.imports = dict.fromkeys(FILES, 0)
        # The build of the library that each file's Lean process has.
        self.builds = {}

    def edit(self):
        edit, counts = self.counts["edits"], self.counts
        name = FILES[edit % len(FILES)]
        if edit % EDITS_PER_REBUILD == 0:
            counts["rebuilds"] += 1
            self.workspace.build("Lib", library(counts["rebuilds"]))
        if edit % EDITS_PER_IMPORT == 0 or name not in self.builds:
            counts["import changes"] += 1
            self.imports[name] = (self.imports[name] + 1) % len(EXTRA_IMPORTS)
            self.builds[name] = counts["rebuilds"]
        self.editor.type(name, text(edit, EXTRA_IMPORTS[self.imports[name]]))
        shown = [d["message"] for d in self.editor.diagnostics(name)]
        own, imported, found = (message for message in shown if "uses `sorry`" not in message)
        counts["edits"] += 1
        if not found.startswith("Found") or "what is ready" in own + imported:
            counts["partial answers"] += 1
            return
        assert f"typed{edit}" in shown_names(own) and f"\ntyped{edit} :" in found
        built = [name for name in shown_names(imported) if name.startswith("built")]
        assert built == [f"built{self.builds[name]}"]


def processor_seconds(*roots):
    total = 0
    for process in {p for root in roots for p in (root, *root.children(recursive=True))}:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def test_memory_stays_flat(alone):
    # A batch run waits for the index and the sentence encoder's vectors.
    alone.build("Lib", library(0))
    alone.infos(text(0, "".join(EXTRA_IMPORTS)))
    server = psutil.Process(alone.client.status()["pid"])
    roots, parts, lemmas = (psutil.Process(), server), [], []
    with alone.editor() as editor:
        session, started, spent = (
            Session(alone, editor),
            time.monotonic(),
            processor_seconds(*roots),
        )
        for part in range(1, PARTS + 1):
            samples = []
            while not samples or time.monotonic() < started + SECONDS * part / PARTS:
                session.edit()
                samples.append(server.memory_info().rss >> 20)
                due = started + (processor_seconds(*roots) - spent) / CORES
                time.sleep(max(0, due - time.monotonic()))
            parts.append(statistics.median(samples))
            status = alone.client.status()
            lemmas.append(status["lemmas"])
            print(
                f"{time.monotonic() - started:.0f} s: {parts[-1]} MiB (at most {max(samples)}),",
                f"{server.num_threads()} threads, {status['queries']} queries,",
                f"{status['lemmas']} lemmas, {dict(session.counts)}",
                flush=True,
            )
    assert status["pid"] == server.pid
    assert session.counts["partial answers"] <= session.counts["edits"] / 20
    assert max(parts[1:]) <= parts[1] * (1 + GROWTH)
    assert max(lemmas) <= lemmas[0] * (1 + GROWTH)
