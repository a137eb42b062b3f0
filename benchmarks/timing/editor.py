"""Hovers and code actions over LSP. Each is the first on a goal that has just been typed."""

import time

from daps.editor.plugin import build_plugin

from timing.bench import Bench, Figures, spread, timed

_ERROR = 1


def _times(bench: Bench, header: str, *options: str) -> Figures:
    place = {"line": 4, "character": 3}
    hovers, actions = [], []
    with bench.editor(*options) as editor:
        document = {"textDocument": {"uri": editor.uri("Timed.lean")}}
        at_cursor = {"range": {"start": place, "end": place}, "context": {"diagnostics": []}}

        def hover() -> None:
            shown = editor.request("textDocument/hover", document | {"position": place})
            assert "Premises" in shown["contents"]["value"], shown

        def offer() -> None:
            assert editor.request("textDocument/codeAction", document | at_cursor)

        for name in bench.theorems(bench.goals // 5 + 1):
            goal = f"example : type_of% @{name} := by\n  intros\n  sorry\n"
            editor.type("Timed.lean", header + goal)
            if any(one["severity"] == _ERROR for one in editor.diagnostics("Timed.lean")):
                continue
            hovers.append(timed(hover))
            actions.append(timed(offer))
            # Once the modules that are not imported are indexed, each hover ranks those too.
            while len(hovers) == 1 and (bench.client.status() or {})["indexing"]:
                time.sleep(0.5)
    return {"hover": spread(hovers[1:]), "actions": spread(actions[1:])}


def editor(bench: Bench) -> Figures:
    plugin = f"--plugin={build_plugin(bench.toolchain)}"
    return {
        "import": _times(bench, "import Everything\nimport Daps\n"),
        "plugin": _times(bench, "import Everything\n\n", plugin),
    }
