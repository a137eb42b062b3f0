"""A folder of Lean modules on a bare `LEAN_PATH`, and what real Lean says about files in it."""

import json
import os
import re
import subprocess
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import trainer
from daps import Client
from lsp import Editor

CHECKOUT = Path(__file__).resolve().parents[1]
# For a DAPS that is installed elsewhere.
BORROWED_LOOPS = {
    "PYTHONPATH": str(CHECKOUT / "tests/borrowing"),
    "NUMBA_CACHE_LOCATOR_CLASSES": "borrowed_loops.Locator",
}

# Reports what the registered selector says about the goal, as JSON.
ASK = """
open Lean Elab Tactic in
elab "ask" config:term : tactic => withMainContext do
  let type := mkConst ``LibrarySuggestions.Config
  let config ← unsafe Term.evalTerm LibrarySuggestions.Config type config
  let found ← LibrarySuggestions.select (← getMainGoal) config
  logInfo (toJson (found.map fun s => (s.name.toString, s.score))).compress
"""


class Message(NamedTuple):
    severity: str
    text: str


def shown_names(text):
    """The names in a message of `daps_select`, in order."""
    assert text.startswith("Premises, best first"), text
    return re.findall(r"^(\S+) :", text, re.MULTILINE)


def report(run):
    """What a `daps` command that must succeed printed with `--json`."""
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def problems(messages):
    return [m for m in messages if m.severity != "information" and "uses `sorry`" not in m.text]


@cache
def _lean():
    prefix = subprocess.check_output(["lean", "--print-prefix"], cwd=CHECKOUT, text=True)
    return str(Path(prefix.strip(), "bin", "lean"))


class Workspace:
    def __init__(self, folder, home):
        self.folder, self.home = folder, home
        self.client = Client(folder, home=home)
        search_path = os.pathsep.join([str(folder), str(CHECKOUT / ".lake/build/lib/lean")])
        self.environment = os.environ | {"LEAN_PATH": search_path, "DAPS_HOME": str(home)}

    def start(self, text, module="Main", *options, **environment):
        source = self.folder / f"{module.replace('.', '/')}.lean"
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text, encoding="utf-8")
        return subprocess.Popen(
            [self.lean, "--json", *options, source.relative_to(self.folder)],
            cwd=self.folder,
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    @property
    def lean(self):
        return _lean()

    @staticmethod
    def finish(process):
        lines = process.communicate(timeout=300)[0].splitlines()
        return [Message(m["severity"], m["data"]) for m in map(json.loads, lines)]

    def run(self, text, module="Main", *options, **environment):
        return self.finish(self.start(text, module, *options, **environment))

    def infos(self, text, module="Main", *options):
        """The information messages of a file that must have no errors or warnings."""
        messages = self.run(text, module, *options)
        assert not problems(messages), problems(messages)
        return [m.text for m in messages if m.severity == "information"]

    def build(self, module, text):
        target = module.replace(".", "/")
        return self.infos(text, module, "-o", f"{target}.olean", "-i", f"{target}.ilean")

    def select(self, above, statement, arguments=""):
        (text,) = self.infos(f"{above}\nexample : {statement} := by daps_select {arguments}; sorry")
        return shown_names(text)

    def ask(self, above, statement, *configs):
        """The selector's (name, score) pairs under each config."""
        asks = "".join(f"  ask {config}\n" for config in configs)
        text = f"import Lean\nimport Daps\n{ASK}{above}\nexample : {statement} := by\n{asks}  sorry"
        return [[tuple(pair) for pair in json.loads(info)] for info in self.infos(text)]

    def wait_for(self, name):
        deadline = time.monotonic() + 60
        while not (self.folder / name).exists():
            assert time.monotonic() < deadline, f"{name} did not appear"
            time.sleep(0.02)

    def editor(self):
        return Editor([self.lean, "--server"], self.folder, self.environment)

    def lake_project(self, files, *, requires_daps=False, targets=""):
        """Makes the folder a Lake project whose library `Lib` has these files."""
        required = f'[[require]]\nname = "daps"\npath = {json.dumps(str(CHECKOUT))}\n'
        lakefile = 'name = "lib"\ndefaultTargets = ["Lib"]\n[[lean_lib]]\nname = "Lib"\n'
        toolchain = (CHECKOUT / "lean-toolchain").read_text()
        lakefile += targets + required * requires_daps
        self.write({"lakefile.toml": lakefile, "lean-toolchain": toolchain} | files)
        del self.environment["LEAN_PATH"]

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text.encode())

    def command(self, *words):
        run = subprocess.run(words, cwd=self.folder, env=self.environment, capture_output=True)
        assert run.returncode == 0, run
        return run.stdout.decode()

    def lake_editor(self, **environment):
        return Editor(["lake", "serve"], self.folder, self.environment | environment)

    def daps(self, *arguments, program=("daps",), **environment):
        own_path = {"LEAN_PATH": str(self.folder)} if "LEAN_PATH" in self.environment else {}
        if arguments[:1] == ("train",) and program == ("daps",) and "PYTHONPATH" not in environment:
            return trainer.run(arguments, self.folder, self.environment | own_path | environment)
        return subprocess.run(
            [*program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment | own_path | environment,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
