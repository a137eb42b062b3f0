"""`daps check`, beside `lake build` and a file of `#print axioms`."""

import json
import os
import shutil
import subprocess
import sys

from timing.bench import Bench, Figures, timed

_MODULES, _THEOREMS = 10, 100


def audit(bench: Bench) -> Figures:
    """A new project above this one. Each theorem uses the last, and each module has one `sorry`."""
    client, folder = bench.client, bench.folder / "audited"
    folder.mkdir()
    libraries = "".join(f"import {module}\n" for module in client.project.libraries())
    package = json.loads((client.project.folder / "lake-manifest.json").read_bytes())["name"]
    required = f"name = {json.dumps(package)}\npath = {json.dumps(str(client.project.folder))}"
    lakefile = 'name = "audited"\ndefaultTargets = ["Audited"]\n[[lean_lib]]\nname = "Audited"\n'
    packages = f"packagesDir = {json.dumps(str(client.project.folder / '.lake' / 'packages'))}"
    (folder / "lakefile.toml").write_text(f"{packages}\n{lakefile}[[require]]\n{required}\n")
    shutil.copy(client.project.folder / "lean-toolchain", folder)
    (folder / "Audited").mkdir()
    names = []
    for module in range(_MODULES):
        lines = [f"import Audited.M{module - 1}" if module else libraries]
        for number in range(_THEOREMS):
            names.append(f"t{module}_{number}")
            proof = f"have := {names[-2]} b a; omega" if number else "omega"
            proof = "sorry" if number == _THEOREMS - 10 else proof
            statement = f"(a b : Nat) : a + {len(names)} * b ≤ {len(names) + 1} * (a + b)"
            lines.append(f"theorem {names[-1]} {statement} := by {proof}")
        (folder / "Audited" / f"M{module}.lean").write_text("\n".join(lines), encoding="utf-8")
    (folder / "Audited.lean").write_text(f"import Audited.M{_MODULES - 1}\n")
    asked = "".join(f"#print axioms {name}\n" for name in names)
    (folder / "Print.lean").write_text(f"import Audited\n{asked}")

    # A new manifest would have Mathlib download over the build that is being measured.
    environment = os.environ | {"DAPS_HOME": str(client.home), "MATHLIB_NO_CACHE_ON_UPDATE": "1"}

    def seconds(status: int, *command: str) -> float:
        def run() -> None:
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
            assert done.returncode == status, done

        run()
        return round(min(timed(run) for _ in range(2)) / 1000, 1)

    check = (sys.executable, "-m", "daps", "check")
    return {
        "lake_build_s": seconds(0, "lake", "build"),
        "check_audit_only_s": seconds(1, *check, "-k", "0"),
        "check_with_premises_s": seconds(1, *check),
        "print_axioms_s": seconds(0, "lake", "lean", "Print.lean"),
    }
