"""Times the editor, `daps.Client` and `daps check` on a built project: interfaces.py PROJECT."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from daps import Client, DapsError
from daps.editor.plugin import build_plugin
from lsp import Editor
from speed import Bench, sample_theorems

PARTS = ("editor", "client", "audit")
AUDIT_MODULES, AUDIT_THEOREMS = 10, 100


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def spread(times: Iterable[float]) -> dict[str, float]:
    median, p90 = np.percentile(list(times), [50, 90]) * 1000
    return {"median_ms": round(median, 1), "p90_ms": round(p90, 1)}


def editor_times(bench: Bench, theorems: Sequence[str], plugin: bool) -> dict[str, object]:
    """Each hover is the first on a goal that has just been typed."""
    options = [f"--plugin={build_plugin(bench.toolchain)}"] if plugin else []
    command = [str(bench.toolchain.lean), "--server", *options]
    header = f"import Everything\n{'' if plugin else 'import Daps'}\n"
    place = {"line": 4, "character": 3}
    hovers, actions = [], []
    with Editor(command, bench.folder, bench.environment) as editor:
        document = {"textDocument": {"uri": editor.uri("Timed.lean")}}
        at_cursor = {"range": {"start": place, "end": place}, "context": {"diagnostics": []}}

        def hover() -> None:
            shown = editor.request("textDocument/hover", document | {"position": place})
            assert "Premises" in shown["contents"]["value"], shown

        def offer() -> None:
            assert editor.request("textDocument/codeAction", document | at_cursor)

        for index, name in enumerate(theorems):
            goal = f"example : type_of% @{name} := by\n  intros\n  sorry\n"
            editor.type("Timed.lean", header + goal)
            if any(d["severity"] == 1 for d in editor.diagnostics("Timed.lean")):
                continue
            hovers.append(seconds(hover))
            actions.append(seconds(offer))
            # Once the modules that are not imported are indexed, each hover ranks those too.
            while index == 0 and (bench.client.status() or {})["indexing"]:
                time.sleep(0.5)
    return {"goals": len(hovers) - 1, "hover": spread(hovers[1:]), "actions": spread(actions[1:])}


def readable_statements(client: Client, theorems: Sequence[str], imports: list[str]) -> list[str]:
    """The theorems' printed statements, where Lean can read them back."""
    statements = []
    for name in theorems:
        with suppress(DapsError):
            printed = client.declaration(name, imports=imports, users=0).statement
            text = re.sub(r"\b(Type|Sort) [uvw][\w']*", r"\1 _", printed)
            client.check_proof(text, "skip", imports=imports)
            statements.append(text)
    return statements


def client_times(client: Client, theorems: Sequence[str]) -> dict[str, object]:
    imports = client.project.libraries()
    statements = readable_statements(client, theorems, imports)
    client.close()
    first = seconds(lambda: client.select("True", imports=imports))
    figures: dict[str, object] = {"goals": len(statements), "first_answer_s": round(first, 1)}
    # No goal is asked twice, and no statement has been printed before.
    bare, printed, single = (statements[part::3] for part in range(3))
    small = [f"∀ a b : Nat, a * {n} + b = b + {n} * a" for n in range(len(bare))]
    batches = {"bare": (bare, False), "printed": (printed, True), "small": (small, False)}
    for name, (goals, prints) in batches.items():
        started = time.perf_counter()
        client.select_many(goals, imports=imports, printed=prints)
        figures[f"goals_a_second_{name}"] = round(len(goals) / (time.perf_counter() - started))
    times = []
    for goal in single[:100]:
        started = time.perf_counter()
        client.select(goal, imports=imports)
        times.append(time.perf_counter() - started)
    return figures | {"one_goal": spread(times)}


def audit_times(client: Client, folder: Path) -> dict[str, object]:
    """A new project above this one. Each theorem uses the last, and each module has one `sorry`."""
    libraries = "".join(f"import {module}\n" for module in client.project.libraries())
    package = json.loads((client.project.folder / "lake-manifest.json").read_bytes())["name"]
    required = f"name = {json.dumps(package)}\npath = {json.dumps(str(client.project.folder))}"
    lakefile = 'name = "audited"\ndefaultTargets = ["Audited"]\n[[lean_lib]]\nname = "Audited"\n'
    packages = f"packagesDir = {json.dumps(str(client.project.folder / '.lake' / 'packages'))}"
    (folder / "lakefile.toml").write_text(f"{packages}\n{lakefile}[[require]]\n{required}\n")
    shutil.copy(client.project.folder / "lean-toolchain", folder)
    (folder / "Audited").mkdir()
    names = []
    for module in range(AUDIT_MODULES):
        lines = [f"import Audited.M{module - 1}" if module else libraries]
        for number in range(AUDIT_THEOREMS):
            names.append(f"t{module}_{number}")
            proof = f"have := {names[-2]} b a; omega" if number else "omega"
            proof = "sorry" if number == AUDIT_THEOREMS - 10 else proof
            statement = f"(a b : Nat) : a + {len(names)} * b ≤ {len(names) + 1} * (a + b)"
            lines.append(f"theorem {names[-1]} {statement} := by {proof}")
        (folder / "Audited" / f"M{module}.lean").write_text("\n".join(lines), encoding="utf-8")
    (folder / "Audited.lean").write_text(f"import Audited.M{AUDIT_MODULES - 1}\n")
    asked = "".join(f"#print axioms {name}\n" for name in names)
    (folder / "Print.lean").write_text(f"import Audited\n{asked}")

    def timed(status: int, *command: str) -> float:
        def run() -> None:
            done = subprocess.run(command, cwd=folder, capture_output=True)
            assert done.returncode == status, done

        run()
        return round(min(seconds(run) for _ in range(2)), 1)

    check = (sys.executable, "-m", "daps", "check")
    return {
        "lake_build_s": timed(0, "lake", "build"),
        "check_audit_only_s": timed(1, *check, "-k", "0"),
        "check_with_premises_s": timed(1, *check),
        "print_axioms_s": timed(0, "lake", "lean", "Print.lean"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a built Lake project")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--goals", type=int, default=1500)
    arguments = parser.parse_args()
    with Client(arguments.project) as client, tempfile.TemporaryDirectory() as scratch:
        theorems, figures = sample_theorems(client, arguments.goals), {}
        if "editor" in arguments.parts:
            bench = Bench(client, Path(scratch))
            figures["import"] = editor_times(bench, theorems[:101], plugin=False)
            figures["plugin"] = editor_times(bench, theorems[101:202], plugin=True)
        if "client" in arguments.parts:
            figures["client"] = client_times(client, theorems)
        if "audit" in arguments.parts:
            (folder := Path(scratch, "audited")).mkdir()
            figures["audit"] = audit_times(client, folder)
        print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
