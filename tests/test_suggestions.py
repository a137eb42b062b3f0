"""Hovers, code actions and the panel, over LSP against `lake serve`, on unsaved text."""

import json
import re
import time
from urllib.parse import unquote

import pytest
from fakes import SilentServer
from lsp import edit_applied
from workspace import report

FILES = {
    "Lib.lean": "import Lib.Late\nimport Lib.Twice\n",
    "Lib/Basic.lean": """def double (n : Nat) := n + n
def triple (n : Nat) := n + n + n
/-- Doubling is <img src=x> [monotone](http://example.invalid), so `a < b` helps.

More words. -/
theorem double_mono {a b : Nat} (h : a ≤ b) : double a ≤ double b := Nat.add_le_add h h
""",
    "Lib/Twice.lean": """import Lib.Basic
theorem double_double (n : Nat) (_ : n = n := rfl) :
    double (double n) = 4 * n := by unfold double; omega
""",
    "Lib/Middle.lean": "import Lib.Basic\n",
    "Lib/Late.lean": """import Lib.Middle
theorem triple_eq (n : Nat) : triple n = double n + n := rfl
""",
}
TOP = "import Lib.Basic\nimport Daps\n"
MONO = "theorem goal (a b : Nat) (h : a ≤ b) : double a ≤ double b :="


class OpenFile:
    def __init__(self, editor, name):
        self.editor, self.name = editor, name
        self.document = {"textDocument": {"uri": editor.uri(name)}}

    def type(self, text):
        """Returns the errors."""
        self.text = text
        self.editor.type(self.name, text)
        return [d["message"] for d in self.editor.diagnostics(self.name) if d["severity"] == 1]

    def place(self, word):
        *above, left = self.text[: self.text.rindex(word)].split("\n")
        return {"line": len(above), "character": len(left.encode("utf-16-le")) // 2 + 1}

    def hover(self, word="sorry"):
        params = self.document | {"position": self.place(word)}
        return self.editor.request("textDocument/hover", params)["contents"]["value"]

    def actions(self, word="sorry"):
        place = {"range": {"start": self.place(word), "end": self.place(word)}}
        params = self.document | place | {"context": {"diagnostics": []}}
        found = self.editor.request("textDocument/codeAction", params)
        return {a["title"].removeprefix("DAPS: "): a for a in found if "DAPS" in a["title"]}

    def after(self, action):
        resolved = self.editor.request("codeAction/resolve", action)
        return edit_applied(self.text, resolved["edit"])

    def hammered(self):
        return self.after(self.actions()["close this goal with the hammer"])

    def soon(self, find):
        """The index of what is not imported is built in the background."""
        deadline = time.monotonic() + 120
        while not (found := find()):
            assert time.monotonic() < deadline
            time.sleep(0.2)
        return found


def names_in(hover):
    return re.findall(r"^\[`(\S+)`\]", hover.partition("Premises, best first")[2], re.MULTILINE)


@pytest.fixture(scope="module")
def editor(odd_workspace):
    odd_workspace.lake_project(FILES, requires_daps=True)
    odd_workspace.command("lake", "build")
    odd_workspace.client.index(["Lib", "Std"])
    with odd_workspace.lake_editor() as editor:
        yield editor


@pytest.fixture(scope="module")
def file(editor):
    return OpenFile(editor, "Scratch.lean")


@pytest.mark.parametrize("proof", ["sorry", "by\n  have 𝔸𝔸 := 1; sorry"])
def test_a_hover_adds_premises_to_leans_own_text(file, odd_workspace, proof):
    above = "theorem unsaved (n : Nat) : double n ≤ double (n + 1) := by admit"
    text = f"{TOP}{above}\n@[simp] {MONO} {proof}"
    assert not file.type(text.replace("\n", "\r\n"))
    own, _, added = file.hover().partition("\n\n---\n\n**")
    assert "temporary placeholder" in own
    assert names_in(added)[0] == "double_mono" and "unsaved" in names_in(added)
    assert "goal" not in names_in(added)
    assert f"(<file://{odd_workspace.folder}/Lib/Basic.lean#L6>)" in unquote(added)
    assert "```lean\n∀ {a b : Nat}, a ≤ b → double a ≤ double b\n```" in added
    assert r"is \<img src=x\> \[monotone\](http://example.invalid), so `a < b` helps." in added
    assert "More words" not in added


def test_hovering_the_tactic_shows_its_own_ranking(file, workspace):
    # A server's first hint takes longer than the editor waits.
    workspace.select("import Daps", "True", '1 "gcd"')
    file.type(f'{TOP}{MONO} by\n  daps_select 2 "gcd"\n  sorry')
    hover = file.hover("daps_select")
    assert "shows the lemmas" in hover
    assert len(names_in(hover)) == 2 and any("gcd" in name for name in names_in(hover))


def test_nothing_is_asked_until_a_hover_and_options_turn_it_off(file, odd_workspace):
    def queries():
        return odd_workspace.client.status()["queries"]

    before = queries()
    file.type(f"{TOP}{MONO} sorry\ndef data : Nat := by admit")
    assert "Premises" not in file.hover("double b") + file.hover("admit")
    assert not file.actions("admit")
    file.type(f"{TOP}set_option daps.hover false\nset_option daps.actions false\n{MONO} sorry")
    assert "Premises" not in file.hover() and not file.actions()
    assert queries() == before


def test_with_no_answer_the_hover_is_leans_own(alone):
    with SilentServer(alone.home) as server, alone.editor() as editor:
        file = OpenFile(editor, "A.lean")
        file.type("import Daps\nset_option daps.timeout 200\nexample : 1 = 1 := sorry")
        hover = file.hover()
        assert server.asked.wait(30) and "temporary placeholder" in hover and "---" not in hover


def test_the_hammers_failure_says_that_the_server_is_missing(alone):
    with SilentServer(alone.home), alone.editor() as editor:
        file = OpenFile(editor, "A.lean")
        options = "set_option daps.timeout 200\nset_option daps.hammer.seconds 1\n"
        file.type(f"import Daps\n{options}example : 1 = 2 := sorry")
        with pytest.raises(RuntimeError, match="own selector, since the server did not answer"):
            file.hammered()


def test_every_offered_step_works(file):
    file.type(f"{TOP}{MONO} by\n  sorry")
    assert "exact double_mono h (closes the goal)" in file.actions()
    file.type(f"{TOP}example (a b : Nat) : double (a * b) ≤ double (b * a + 1) :=\n  sorry")
    actions = file.actions()
    assert "apply double_mono (applies, leaving 1 goal)" in actions
    assert any(title.startswith("rw [Nat.mul_comm]") for title in actions)
    steps = [file.after(action) for title, action in actions.items() if "hammer" not in title]
    for text in steps:
        assert not file.type(text), text


@pytest.mark.parametrize(
    "command",
    [
        f"@[simp] {MONO} sorry",
        "example (a b : Nat) (h : a ≤ b) : '𝔸' = '𝔸' ∧ double a ≤ double b := And.intro rfl sorry",
        "theorem matched (n : Nat) : (match n with | 0 => 0 | k + 1 => k) ≤ n := sorry",
        "example (a b : Nat) (h : a ≤ b) : double a ≤ double b ∧ a.gcd b = b.gcd a := by\n"
        "  constructor <;> sorry",
    ],
)
def test_the_hammer_action_leaves_a_finished_proof(file, command):
    file.type(TOP + command)
    text = file.hammered()
    assert "sorry" not in text and not file.type(text), text
    assert "sorry" not in str(file.editor.diagnostics(file.name))


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("sorry", "double_mono h"),
        ("id sorry", "id (by exact double_mono h)"),
        ("@id (double a ≤ double b) sorry", "@id (double a ≤ double b) (double_mono h)"),
        ("by\n  exact sorry", "by\n  exact double_mono h"),
    ],
)
def test_a_term_goes_in_as_a_person_would_write_it(file, written, filled):
    file.type(f"{TOP}example (a b : Nat) (h : a ≤ b) : double a ≤ double b := {written}")
    text = file.after(file.actions()["exact double_mono h (closes the goal)"])
    assert text.endswith(f":= {filled}") and not file.type(text)


def test_an_editor_that_saves_gets_no_quick_fixes(file):
    file.type(f"{TOP}{MONO} sorry")
    place = {"range": {"start": file.place("sorry"), "end": file.place("sorry")}}
    params = file.document | place | {"context": {"diagnostics": [], "only": ["source.fixAll"]}}
    assert "DAPS" not in str(file.editor.request("textDocument/codeAction", params))


def test_a_theorem_does_not_prove_itself(file):
    file.type(f"{TOP}set_option daps.hammer.seconds 1\n@[simp] theorem no : double 1 = 3 := sorry")
    with pytest.raises(RuntimeError, match="found no proof"):
        file.hammered()


def test_a_match_that_is_not_imported_is_shown_apart_and_can_be_imported(editor):
    file = OpenFile(editor, "Other.lean")
    goal = "example (n : Nat) : double (double n) = 4 * n := "
    file.type(f"import Daps\nimport Lib.Basic -- the basics\n\n{goal}sorry")
    file.soon(lambda: "Not imported" in file.hover())
    apart, _, rest = file.hover().partition("Premises, best first")
    assert "needs `import Lib.Twice`" in apart and "Twice.lean#L2" in apart
    assert "(n : Nat) (_ : n = n := rfl) :\n    double (double n) = 4 * n\n```" in apart
    assert "double_double" not in rest
    text = file.after(file.actions()["import Lib.Twice, for double_double"])
    assert text.startswith("import Daps\nimport Lib.Basic -- the basics\nimport Lib.Twice\n\n")


def test_no_import_makes_a_cycle(editor, odd_workspace):
    file = OpenFile(editor, "Lib/Middle.lean")
    goals = "example (n : Nat) : triple n = double n + n := by admit\n"
    file.type(f"{TOP}{goals}example (n : Nat) : double (double n) = 4 * n := sorry")
    file.soon(lambda: any("import Lib.Twice" in title for title in file.actions()))
    assert "Lib.Late" not in file.hover("admit") + str(file.actions("admit"))
    # The build does not know of this one yet.
    odd_workspace.write({"Lib/Twice.lean": "import Lib.Middle\n" + FILES["Lib/Twice.lean"]})
    try:
        assert not any("import" in title for title in file.actions())
        odd_workspace.write({"Lib/Twice.lean": "import /- half written"})
        assert "close this goal with the hammer" in file.actions()
    finally:
        odd_workspace.write({"Lib/Twice.lean": FILES["Lib/Twice.lean"]})


def test_the_panel_has_rows_and_working_buttons(file):
    file.type(f"{TOP}{MONO} by\n  daps_select 3")
    session = file.editor.request("$/lean/rpc/connect", {"uri": file.editor.uri(file.name)})
    position = file.place("daps_select")

    def call(method, params):
        place = file.document | {"position": position, "method": method, "params": params}
        return file.editor.request("$/lean/rpc/call", session | place)

    (widget,) = call("Lean.Widget.getWidgets", position)["widgets"]
    source = call(
        "Lean.Widget.getWidgetSource", {"hash": widget["javascriptHash"], "pos": position}
    )
    methods = re.findall(r"useAnswer\('(\w+)'", source["sourcetext"])
    rows, steps, _ = (call(f"Daps.Editor.{method}", widget["props"]) for method in methods)
    assert len(rows) == len(steps) == 3 and "double_mono" in json.dumps(rows[0]["name"])
    assert rows[0]["why"] and rows[0]["confidence"].endswith("%")
    assert [(b["label"], b["effect"]) for b in steps[0]] == [
        ("exact double_mono h", "closes the goal")
    ]
    text = file.text
    assert not file.type(edit_applied(text, steps[0][0]["edit"]))
    for button in steps[1] + steps[2]:
        assert not file.type(edit_applied(text, button["edit"]) + "\n  all_goals sorry")


def test_the_plugin_helps_in_a_project_without_daps_and_changes_nothing_else(workspace):
    workspace.lake_project(FILES)
    workspace.command("lake", "build")
    workspace.client.index(["Lib"])
    before = sorted(workspace.folder.rglob("*"))
    with workspace.lake_editor(**report(workspace.daps("editor", "--json"))) as editor:
        file = OpenFile(editor, "Scratch.lean")
        errors = file.type(f"import Lib.Basic\n#check Lean.Expr\n{MONO} by sorry")
        assert len(errors) == 1 and "Lean.Expr" in errors[0]
        assert (
            names_in(file.soon(lambda: "Premises" in file.hover() and file.hover()))[0]
            == "double_mono"
        )
        assert file.hammered().endswith(":= by exact double_mono h")
    assert sorted(workspace.folder.rglob("*")) == before
