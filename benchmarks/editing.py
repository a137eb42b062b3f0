"""
Proves random theorems of some files again as a user would, over LSP, and saves nothing.

Each proof becomes `sorry`, with the text cut off after it. The user hovers that and takes the
hammer's code action. If it fails, the user reads `daps_select` and runs `daps_prove`. A proof
counts if Lean accepts it with no `import Daps`. A project that does not require DAPS gets the
plugin, which has only the hover and the code action.
"""

import argparse
import json
import os
import random
import re
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from daps import Client
from lsp import Editor, edit_applied
from timing.bench import timed

_TACTIC_PROOF = re.compile(
    r"^(?:theorem|lemma) (\S+)(?:(?!:=|\bwhere\b|\n\S).)*:= by\b", re.M | re.S
)
_FIRST_IMPORT = re.compile(r"^(?:public |meta )*import ", re.M)
_ERROR = 1
_FIRST_ANSWER_SECONDS = 900


class Goal(NamedTuple):
    file: str
    end: int
    """Where the theorem's `by` ends in the file."""
    theorem: str


def draw(sources: dict[str, str], count: int, seed: int) -> list[Goal]:
    """In the order of the files, so that Lean reads each once."""
    goals = [
        Goal(file, match.end(), match[1])
        for file, source in sorted(sources.items())
        for match in _TACTIC_PROOF.finditer(source)
    ]
    return sorted(random.Random(seed).sample(goals, min(count, len(goals))))


class Cursor:
    """A user who is at the proof of a file's last theorem."""

    def __init__(self, editor: Editor, file: str, above: str) -> None:
        self._editor, self._file, self._above, self._text = editor, file, above, above
        self._document = {"textDocument": {"uri": editor.uri(file)}}
        self._place = {"line": above.count("\n") + 1, "character": 3}

    def type(self, proof: str) -> list[dict[str, Any]]:
        self._text = self._above + proof
        self._editor.type(self._file, self._text)
        return self._editor.diagnostics(self._file)

    def complaints(self, proof: str) -> list[str]:
        shown = self.type(proof)
        return [d["message"] for d in shown if d["severity"] == _ERROR or "sorry" in d["message"]]

    def hover(self) -> str:
        at = self._document | {"position": self._place}
        return str(self._editor.request("textDocument/hover", at)["contents"]["value"])

    def take(self, title: str) -> str | None:
        """The proof after the code action that has these words, if there is one and it works."""
        here = {"start": self._place, "end": self._place}
        at = self._document | {"range": here, "context": {"diagnostics": []}}
        offered = self._editor.request("textDocument/codeAction", at)
        if not (action := next((one for one in offered if title in one["title"]), None)):
            return None
        try:
            edit = action.get("edit") or self._editor.request("codeAction/resolve", action)["edit"]
        except RuntimeError as error:
            if "found no proof" in error.args[0]["message"]:
                return None
            raise
        return edit_applied(self._text, edit).removeprefix(self._above)

    def wait_for_index(self) -> None:
        """The first hover installs and starts the server, if it must."""
        deadline = time.monotonic() + _FIRST_ANSWER_SECONDS
        while "**Premises, best first**\n" not in (shown := self.hover()):
            if time.monotonic() > deadline:
                raise RuntimeError(f"the hover has no premises: {shown}")
            time.sleep(1)


def attempt(cursor: Cursor, prove_seconds: int) -> dict[str, Any]:
    if len(found := cursor.complaints("\n  sorry\n")) != 1:
        raise RuntimeError(f"the text should have one `sorry` and no error: {found}")
    report: dict[str, Any] = {"premises_ms": round(timed(cursor.wait_for_index))}
    if proof := cursor.take("the hammer"):
        return report | {"found_by": "hammer", "proof": proof}
    if not prove_seconds:
        return report
    shown = cursor.type("\n  daps_select 8\n  sorry\n")
    (ranking,) = (one["message"] for one in shown if one["message"].startswith("Premises"))
    report["selected"] = re.findall(r"^(\S+) :", ranking, re.M)
    if errors := cursor.complaints(f"\n  daps_prove (seconds := {prove_seconds})\n"):
        return report | {"errors": errors}
    return report | {"found_by": "daps_prove", "proof": cursor.take("Try this")}


def attempts(
    editor: Editor, source: str, goals: Sequence[Goal], header: str, prove_seconds: int
) -> Iterator[dict[str, Any]]:
    """For the goals of one file, to whose imports `header` is added."""
    top = found.start() if (found := _FIRST_IMPORT.search(source)) else 0
    reports = []
    for file, end, _ in goals:
        above = source[:top] + header + source[top:end]
        reports.append(attempt(Cursor(editor, file, above), prove_seconds))
    # A change of imports makes Lean start again, so the checks come together.
    for (file, end, theorem), report in zip(goals, reports, strict=True):
        if proof := report.get("proof"):
            report["errors"] = Cursor(editor, file, source[:end]).complaints(proof)
        is_proved = bool(proof) and not report["errors"]
        yield {"file": file, "theorem": theorem, "is_proved": is_proved} | report
    editor.close(goals[0].file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a Lake project")
    parser.add_argument("files", nargs="+", help="from the project's root, with built imports")
    parser.add_argument("--goals", type=int, default=10, help="in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--prove-seconds", type=int, default=60, help="0 leaves out `daps_prove`")
    arguments = parser.parse_args()
    folder, environment = arguments.project.resolve(), dict(os.environ)
    packages = json.loads((folder / "lake-manifest.json").read_bytes())["packages"]
    if any(package["name"] == "daps" for package in packages):
        header, prove_seconds = "import Daps\n", arguments.prove_seconds
    else:
        header, prove_seconds = "", 0
        with Client(folder) as client:
            environment["LEAN_WORKER_PATH"] = str(client.prepare_editor())
    sources = {file: (folder / file).read_text(encoding="utf-8") for file in arguments.files}
    goals, proved = draw(sources, arguments.goals, arguments.seed), 0
    with Editor(["lake", "serve"], folder, environment) as editor:
        for file, own in groupby(goals, lambda goal: goal.file):
            for report in attempts(editor, sources[file], list(own), header, prove_seconds):
                print(json.dumps(report, ensure_ascii=False), flush=True)
                proved += report["is_proved"]
    print(json.dumps({"tried": len(goals), "proved": proved}))


if __name__ == "__main__":
    main()
