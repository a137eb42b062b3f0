"""
Proves a file's theorems again as a user would, over LSP: editing.py PROJECT FILE [--goals N].

Each proof becomes `sorry`, with the text cut off after it. The user hovers that, takes the hammer's
code action, and looks at the diagnostics. The project needs no `require`, and nothing is saved.
"""

import argparse
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from daps import Client
from lsp import Editor, edit_applied
from timing.bench import timed

_TACTIC_PROOF = re.compile(
    r"^(?:theorem|lemma) (\S+)(?:(?!:=|\bwhere\b|\n\S).)*:= by\b", re.M | re.S
)
_ERROR = 1


def cuts(source: str, count: int) -> Iterator[tuple[str, str]]:
    """Evenly spaced theorems' names, each with the text up to its `by`."""
    found = list(_TACTIC_PROOF.finditer(source))
    for match in found[:: max(1, len(found) // count)][:count]:
        yield match[1], source[: match.end()]


def attempt(editor: Editor, file: str, above: str) -> dict[str, Any]:
    text, place = f"{above}\n  sorry\n", {"line": above.count("\n") + 1, "character": 3}
    document = {"textDocument": {"uri": editor.uri(file)}}
    report: dict[str, Any] = {}

    def complaints(version: str) -> list[str]:
        editor.type(file, version)
        shown = editor.diagnostics(file)
        return [d["message"] for d in shown if d["severity"] == _ERROR or "sorry" in d["message"]]

    def hover() -> None:
        shown = editor.request("textDocument/hover", document | {"position": place})
        report["has_premises"] = "Premises" in shown["contents"]["value"]

    def hammer() -> None:
        at = {"range": {"start": place, "end": place}, "context": {"diagnostics": []}}
        offered = editor.request("textDocument/codeAction", document | at)
        (action,) = (one for one in offered if "the hammer" in one["title"])
        try:
            edit = editor.request("codeAction/resolve", action)["edit"]
        except RuntimeError as error:
            report["error"] = error.args[0]["message"]
        else:
            report["proof"] = edit_applied(text, edit).removeprefix(above)

    if len(found := complaints(text)) != 1:
        raise RuntimeError(f"the text should have one `sorry` and no error: {found}")
    report |= {"hover_ms": round(timed(hover)), "hammer_ms": round(timed(hammer))}
    return report | {"is_proved": "proof" in report and not complaints(above + report["proof"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a built Lake project")
    parser.add_argument("file", help="from the project's root")
    parser.add_argument("--goals", type=int, default=10)
    arguments = parser.parse_args()
    with Client(arguments.project) as client:
        environment = os.environ | {"LEAN_WORKER_PATH": str(client.prepare_editor())}
        folder: Path = client.project.folder
        client.index([".".join(Path(arguments.file).with_suffix("").parts)])
    source = (folder / arguments.file).read_text(encoding="utf-8")
    with Editor(["lake", "serve"], folder, environment) as editor:
        for name, above in cuts(source, arguments.goals):
            report = {"theorem": name} | attempt(editor, arguments.file, above)
            print(json.dumps(report, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
