"""LeanHammer's two ways to DAPS: the order of imports, and the HTTP API."""

import http.client
import json
import shutil
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from daps.evaluate.corpus import Corpus
from daps.library.indexer import Indexer, Progress
from daps.library.modules import Import
from daps.library.view import Header, Imported
from daps.project import Project
from daps.rank.analogy import tree_of
from daps.rank.ranker import goal_tree
from daps.reading.declarations import Reader
from daps.reading.vocabulary import Vocabulary
from daps.server.http.web import MAX_BODY_BYTES
from workspace import ASK, Workspace, report

MODULES = {
    "Inner": "module\npublic theorem inner_comm (a b : Nat) : a * b = b * a := Nat.mul_comm a b",
    "Base": """module
import Inner
@[expose] public section
def twice (n : Nat) := n + n
theorem twice_eq (n : Nat) : twice n = 2 * n := (Nat.two_mul n).symm
private theorem twice_hidden (n : Nat) : twice n = 2 * n := twice_eq n
@[deprecated twice_eq (since := "then")] theorem twice_old (n : Nat) : twice n = 2 * n := twice_eq n
theorem shapes (xs : List Nat) (f : Nat → Nat) (i : Fin 3) (h : ∀ x ∈ xs, x ≠ 0) :
    (xs.map f).length + ↑i ≤ twice 2 ∨ ∃ y, ¬y ∈ xs.reverse := sorry
""",
    "Upper": "import Base\ntheorem twice_upper (n : Nat) : twice n = n * 2 := by grind [twice]",
}
TWICE = "n : Nat\n⊢ Eq (twice n) (HMul.hMul 2 n)"


class Site:
    """A project with a server of its own, and a client written from what goes over the wire."""

    def __init__(self, workspace):
        self.workspace, self.port = workspace, 0

    def serve(self, *options):
        served = report(self.workspace.daps("serve", "--json", "--http", self.port, *options))
        self.port = int(served["url"].rpartition(":")[2])
        return served

    def send(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def ask(self, path, body=None):
        for _ in range(30):
            status, reply = self.send("POST" if body else "GET", path, body and json.dumps(body))
            if status != 503:
                break
        assert status == 200, reply
        return json.loads(reply)

    def names(self, state=TWICE, k=16, **fields):
        return [found["name"] for found in self.ask("/retrieve", {"state": state, "k": k} | fields)]

    def numbers(self, *modules):
        """As a Lean process with these and all of `Init` has them."""
        listed = self.ask("/indexed-modules")
        return [at for at, m in enumerate(listed) if m in modules or m.split(".")[0] == "Init"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, shared_home):
    home = tmp_path_factory.mktemp("http-home")
    for folder in ("index", "tools"):
        ignored = shutil.ignore_patterns("*.part")
        shutil.copytree(shared_home / folder, home / folder, ignore=ignored)
    site = Site(Workspace(tmp_path_factory.mktemp("http"), home))
    for module, text in MODULES.items():
        site.workspace.build(module, text)
    try:
        assert site.workspace.daps("serve", "--detach").returncode == 0
        site.before = site.workspace.client.status()
        site.served = site.serve()
        yield site
    finally:
        site.workspace.client.stop()


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("import Hammer\nimport Daps\n", "Nat.mul_comm"),
        ("import Daps\nimport Hammer\n", "True.intro"),
        ("import Early\nimport Hammer\nimport Daps\n", "True.intro"),
        ("import Daps\nimport Hammer\nset_library_suggestions Daps.selector\n", "Nat.mul_comm"),
    ],
)
def test_the_last_selector_to_be_loaded_wins(workspace, header, expected):
    # LeanHammer registers its selector by this command, and asks for whichever is registered.
    rival = "set_library_suggestions fun _ _ => pure #[{ name := ``True.intro, score := 1 }]"
    workspace.build("Hammer", f"import Lean\n{rival}")
    if "Early" in header:
        workspace.build("Early", "import Daps")
    ask = 'ask { maxSuggestions := 1, caller := "hammer" }; sorry'
    (found,) = workspace.infos(f"{header}{ASK}example (a b : Nat) : a * b = b * a := by {ask}")
    assert [name for name, _ in json.loads(found)] == [expected]


def test_a_running_server_opens_a_port_only_when_told(site):
    assert site.before["http"] == {}
    assert (site.served["started"], site.served["pid"]) == (False, site.before["pid"])
    assert site.workspace.client.status()["http"] == {
        site.served["url"]: str(site.workspace.folder)
    }


def test_printed_goals_become_the_terms_that_lean_describes(site, monkeypatch):
    site.ask("/indexed-modules")
    monkeypatch.setenv("LEAN_PATH", str(site.workspace.folder))
    indexer, search_path = (
        Indexer(site.workspace.home),
        Project.find(site.workspace.folder).search_path,
    )
    indexer.refresh(search_path, ["Base"], progress := Progress())
    store = Corpus(indexer.shards, progress.outlines).store
    imported = Imported(store, Header("", False, [Import("Base")]), progress.outlines)
    signatures = [indexer.shards.outline(m, o.key)[1] for m, o in progress.outlines.items()]
    vocabulary = Vocabulary(store, imported, progress.outlines, signatures)
    reader, row = Reader(vocabulary, imported), vocabulary.rows["shapes"]
    described = tree_of(store.rows.statement, store.rows.statement_start, row)
    guard, target = (
        "∀ (x : Nat), Membership.mem xs x → Ne x 0",
        "Or (LE.le (HAdd.hAdd (List.map f xs).length ↑i) (twice 2))\n"
        "    (Exists fun y => Not (Membership.mem xs.reverse y))",
    )
    context = "xs : List Nat\nf : Nat → Nat\ni : Fin 3\nh :"
    shown = f"{context} ∀ x ∈ xs, x ≠ 0\n⊢ (xs.map f).length + ↑i ≤ twice 2 ∨ ∃ y, y ∉ xs.reverse"
    signature = f"(xs : List Nat) (f : Nat → Nat) (i : Fin 3) (h : {guard}) : {target}"
    plain, (record,) = reader.read(
        f"{context} {guard}\n⊢ {target}", {"new": f"/-- Why. -/\ntheorem new.{{u}} {signature}"}
    )
    assert (record.statement, record.docstring) == (plain, " Why. ")
    # Only the types under `∃` and of `List.map` are beyond a guess.
    wrong = np.argwhere(goal_tree(plain) != described)
    assert set(wrong[:, 1]) <= {1} and len(wrong) <= 3
    # `∀ x ∈ xs` does not show the type of `x`.
    assert np.count_nonzero(goal_tree(reader.read(shown, {})[0])[:, 0] != described[:, 0]) == 1


def test_a_bare_request_sees_the_project_and_only_usable_names(site):
    found = site.ask("/retrieve", {"state": "n : ℕ\n⊢ twice n = 2 * n", "new_premises": [], "k": 8})
    names, scores = [f["name"] for f in found], [f["score"] for f in found]
    assert {"twice_eq", "twice_upper"} <= set(names) and len(names) == 8
    assert scores == sorted(scores, reverse=True) and 0 < scores[-1] < scores[0] <= 1
    assert not [n for n in site.names(k=1000) if n.endswith(("twice_hidden", "twice_old"))]
    assert site.names(k=0) == []


def test_imported_modules_limit_the_answer(site):
    names = site.names(imported_modules=site.numbers("Inner", "Base"), local_premises=[], k=1000)
    assert "twice_eq" in names[:3] and "twice_upper" not in names
    assert site.names(imported_modules=["Upper", "Unheard"], k=1000) == ["twice_upper"]
    assert site.names(imported_modules=[], local_premises=[]) == []


def test_a_module_file_sees_by_the_rules_of_modules(site):
    base, comm = site.numbers("Inner", "Base"), "a b : Nat\n⊢ Eq (HMul.hMul a b) (HMul.hMul b a)"
    fields = {"imported_modules": base, "caller_in_module_system": True}
    assert "inner_comm" in site.names(comm, imported_modules=base)
    assert "inner_comm" not in site.names(comm, **fields)
    opened = [site.ask("/indexed-modules").index("Base")]
    assert "_private.Base.0.twice_hidden" in site.names(**fields, imported_all_modules=opened)


def test_premises_can_be_listed_one_by_one(site):
    listed = site.ask("/indexed-premises")
    chosen = [listed.index(name) for name in ("twice", "twice_upper", "twice_old", "Nat.two_mul")]
    names = site.names(imported_modules=[], local_premises=chosen)
    assert sorted(names) == ["Nat.two_mul", "twice_upper"]


def test_new_premises_count_for_their_own_request(site):
    def ranked(*declarations):
        new = [{"name": text.split()[1], "decl": text} for text in declarations]
        state = "n : Nat\n⊢ LE.le n n.thrice"
        return site.names(state, imported_modules=site.numbers("Base"), new_premises=new, k=500)

    defined = "def Nat.thrice (n : Nat) : Nat"
    useful, useless = "(k : Nat) : LE.le k k.thrice", "(b : Bool) : Eq b.not.not b"
    generated = f"theorem Nat.thrice.eq_1 {useful}"
    names = ranked(defined, f"theorem one {useful}", f"theorem two {useless}", generated)
    assert names[0] == "one" and not {"Nat.thrice", "Nat.thrice.eq_1"} & set(names)
    assert ranked(defined, f"theorem one {useless}", f"theorem two {useful}")[0] == "two"
    names = ranked(defined, f"theorem twice_eq {useful}")
    assert names[0] == "twice_eq" and "one" not in names


def test_a_reply_fits_the_pipe_that_the_lean_client_reads_late(site):
    text = "theorem t (n : Nat) : Eq (twice n) n"
    new = [{"name": f"{'long' * 50}{number}", "decl": text} for number in range(400)]
    body = json.dumps({"state": TWICE, "k": 5000, "imported_modules": [], "new_premises": new})
    status, reply = site.send("POST", "/retrieve", body)
    assert status == 200 and 60_000 < len(reply) < 65_536
    assert site.ask("/max-new-premises") >= 2048


@pytest.mark.parametrize(
    "state", ["", "⊢ " + "(" * 5000, "⊢ " + "1 + " * 5000, "⊢ " + "∀ a, " * 900, "⊢ \ud800 x.1.2 ↑"]
)
def test_any_text_is_answered(site, state):
    assert len(site.names(state, new_premises=[{"name": "a", "decl": f"theorem a {state}"}])) == 16


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status", "words"),
    [
        ("GET", "/indexed-modules", None, {"Host": "pages.example"}, 403, "Host"),
        ("POST", "/retrieve", "{}", {"Origin": "http://pages.example"}, 403, "web pages"),
        ("GET", "/indexed-modules", None, {"Sec-Fetch-Site": "cross-site"}, 403, "web pages"),
        ("POST", "/retrieve", None, {"Content-Length": str(MAX_BODY_BYTES + 1)}, 413, "16 MiB"),
        ("POST", "/retrieve", None, {"Content-Length": "-1"}, 411, "Content-Length"),
        ("POST", "/retrieve", "{", None, 400, "not JSON"),
        ("POST", "/retrieve", "[]", None, 400, "object"),
        ("POST", "/retrieve", '{"k": 1}', None, 400, "`state`"),
        ("POST", "/retrieve", '{"state":"","k":1,"new_premises":[1]}', None, 400, "`decl`"),
        ("POST", "/retrieve", '{"state":"","k":1,"local_premises":[[]]}', None, 400, "names"),
        ("POST", "/retrieve", '{"state":"","k":1,"imported_modules":[-1]}', None, 400, "Restart"),
        ("GET", "/retrieve", None, None, 405, "POST"),
        ("GET", "/", None, None, 404, "/retrieve"),
    ],
)
def test_bad_requests_are_refused_with_a_reason(site, method, path, body, headers, status, words):
    given, reply = site.send(method, path, body, headers)
    assert given == status and words in json.loads(reply)["detail"]


def test_the_command_explains_what_it_cannot_do(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, words in [
            (("--http", taken.getsockname()[1]), "Choose another"),
            (("--http", 0, "-i", "Unheard"), "not built"),
            (("-p", "."), "only with --http"),
        ]:
            run = site.workspace.daps("serve", *options)
            assert run.returncode == 2 and words in run.stderr


def test_numbers_outlive_a_rebuild_and_a_server_that_is_never_idle(site):
    workspace, before = site.workspace, site.numbers("Inner", "Base")
    expected = site.names(imported_modules=before)
    workspace.build("Added", "import Base\ntheorem added (n : Nat) : twice n = 2 * n := twice_eq n")
    assert "added" in site.names(imported_modules=site.numbers("Base", "Added"))
    workspace.client.stop()
    server = subprocess.Popen(
        [sys.executable, "-m", "daps", "serve", "--http", str(site.port), "--idle", "1"],
        cwd=workspace.folder,
        env=workspace.environment | {"LEAN_PATH": str(workspace.folder)},
    )
    while not workspace.client.status():
        assert server.poll() is None
        time.sleep(0.1)
    assert site.names(imported_modules=before) == expected
    with pytest.raises(subprocess.TimeoutExpired):
        server.wait(2)
