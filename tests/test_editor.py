"""Unsaved text, over the real language server protocol."""

import json
import shutil
import time

from fakes import SilentServer
from workspace import shown_names

TOP = "import Daps\nopaque f : Nat → Nat\nopaque g : Nat → Nat\n"
ASK_ABOUT_F = "theorem goal (n : Nat) : f (f n) = n := by daps_select 1; sorry\n"


def selection(editor, name, text):
    editor.type(name, text)
    shown = [d["message"] for d in editor.diagnostics(name) if "uses `sorry`" not in d["message"]]
    assert len(shown) == 1, shown
    return shown[0]


def facts(about_f, about_g):
    return (
        f"theorem {about_f} (n : Nat) : f n = n := sorry\n"
        f"theorem {about_g} (n : Nat) : g n = 0 := sorry\n"
    )


def test_added_restated_and_deleted_lemmas_count_at_once(workspace):
    with workspace.editor() as editor:

        def best(lemmas):
            return shown_names(selection(editor, "A.lean", TOP + lemmas + ASK_ABOUT_F))

        assert best(facts("one", "two")) == ["one"]
        assert best(facts("two", "one")) == ["two"]
        assert best(facts("one", "two")) == ["one"]
        assert best("") not in (["one"], ["two"])
    assert not list(workspace.folder.glob("*.lean"))


def test_two_open_files_define_the_same_names_differently(workspace):
    with workspace.editor() as editor:
        for edit in ("", "-- an edit\n"):
            first = selection(editor, "A.lean", TOP + facts("one", "two") + edit + ASK_ABOUT_F)
            second = selection(
                editor, "B.lean", "module\n" + TOP + facts("two", "one") + edit + ASK_ABOUT_F
            )
            assert (shown_names(first), shown_names(second)) == (["one"], ["two"])


def test_names_are_hoverable(workspace):
    with workspace.editor() as editor:
        selection(
            editor, "A.lean", TOP + "/-- Its own words. -/\n" + facts("one", "two") + ASK_ABOUT_F
        )
        uri = editor.uri("A.lean")
        session = editor.request("$/lean/rpc/connect", {"uri": uri})

        def call(method, params):
            place = {"textDocument": {"uri": uri}, "position": {"line": 6, "character": 0}}
            return editor.request(
                "$/lean/rpc/call", session | place | {"method": method, "params": params}
            )

        def first_info(node):
            if isinstance(node, dict) and "subexprPos" in node:
                return node["info"]
            children = (
                node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
            )
            return next(filter(None, map(first_info, children)), None)

        shown = call("Lean.Widget.getInteractiveDiagnostics", {})
        (message,) = (d["message"] for d in shown if "Premises" in json.dumps(d))
        popup = call("Lean.Widget.InteractiveDiagnostics.infoToInteractive", first_info(message))
        assert "Its own words." in popup["doc"]


def test_a_running_proof_does_not_hold_up_a_query(workspace):
    marker = workspace.folder / "asked"
    text = f"""import Lean\n{TOP}
theorem slow (n : Nat) : f n = n := by
  run_tac
    for _ in [:600] do unless ← System.FilePath.pathExists "{marker}" do IO.sleep 50
    unless ← System.FilePath.pathExists "{marker}" do throwError "the query waited for this proof"
  sorry
theorem goal (n : Nat) : f (f n) = n := by
  daps_select 1
  run_tac IO.FS.writeFile "{marker}" ""
  sorry
"""
    with workspace.editor() as editor:
        assert shown_names(selection(editor, "A.lean", text)) == ["slow"]


def test_first_index_shows_progress_and_then_the_full_answer(alone):
    shutil.rmtree(alone.home / "index")
    with alone.editor() as editor:
        texts = []
        while not texts or "what is ready" in texts[-1] or texts[-1].startswith("daps:"):
            editor.type("A.lean", f"{TOP}{facts('one', 'two')}-- {len(texts)}\n{ASK_ABOUT_F}")
            texts += [d["message"] for d in editor.diagnostics("A.lean") if d["severity"] == 3]
            time.sleep(0.3)
            assert len(texts) < 1000
    partial = [text for text in texts if "modules done" in text]
    assert any(shown_names(text) == ["one"] and "earlier in this file" in text for text in partial)
    assert shown_names(texts[-1]) == ["one"]


def test_an_edit_cancels_a_pending_query(alone):
    patient = TOP + "set_option daps.timeout 600000\n"
    with SilentServer(alone.home) as server, alone.editor() as editor:
        editor.type("A.lean", patient + ASK_ABOUT_F)
        assert server.asked.wait(60)
        editor.type("A.lean", patient + "example : True := trivial")
        assert editor.diagnostics("A.lean") == []
        assert server.hung_up.wait(30)
