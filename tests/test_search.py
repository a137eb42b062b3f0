"""The search by words, through Lean, the editor, the shell and the client."""

import threading
import time
from unittest import mock

import numpy as np
import pytest
from daps import DapsError
from daps.evaluate.corpus import Corpus
from daps.library.modules import Import
from daps.library.view import Header, Imported
from daps.rank.model import Model
from daps.server.words import Words
from daps.words import formulas, sentences
from daps.words.meanings import Meanings
from daps.words.searcher import Searcher
from daps.words.terms import terms_of
from workspace import report

LIBRARY = """/-- A vehicle that carries ill people to the hospital. <b>[bold]</b> \x1b[2J -/
structure Amb where
  /-- How many stretchers fit. -/
  room : Nat
/-- **Quokka's lemma**. -/
theorem q_main (n : Nat) : n - n = 0 := by omega
opaque wombatWeight : Nat → Nat
axiom first (a b : Nat) : wombatWeight (a + b) = wombatWeight a + wombatWeight b
axiom second (a : Nat) : wombatWeight a ∣ wombatWeight a ^ 2 + a
@[deprecated first (since := "2020")] axiom wombatWeight_old : wombatWeight 0 = 0
private axiom wombatWeight_hidden : wombatWeight 1 = 0
"""


@pytest.fixture(scope="module")
def project(odd_workspace):
    odd_workspace.lake_project({"Lib.lean": LIBRARY})
    odd_workspace.command("lake", "build")
    return odd_workspace


def names(client, words, **options):
    return [hit.name for hit in client.search(words, **options).hits]


def shown(text):
    assert text.startswith("Found, best first:"), text
    return [
        line.split(" : ")[0]
        for line in text.split("\n")[1:]
        if " : " in line[:80] and line[0] != " "
    ]


def test_latex_notation_and_names_are_read_alike():
    assert terms_of(r"$a \le b \cup c$") == terms_of("`a ≤ b ∪ c`") == ["le", "union"]
    assert "gcd" in terms_of("the Greatest Common Divisor")
    assert terms_of("Hölder Čech") == terms_of("holder cech") and terms_of("кит")
    assert "le" not in terms_of("what most")
    assert {*formulas.of_text(r"$(a+b)^2 \le 2ab$")} == {
        *formulas.of_text("(x + y) ^ 2 ≤ 2 * x * y")
    }
    assert {*formulas.of_text("a + b = b + a")} != {*formulas.of_text("a + b = a + b")}


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("multiplication of natural numbers is commutative", "Nat.mul_comm"),
        ("reversing a list twice", "List.reverse_reverse"),
        (r"$\gcd(m, n) \mid m$ for $m, n \in \mathbb{N}$", "Nat.gcd_dvd_left"),
        ("greatest common divisor", "Nat.gcd"),
        ("Quokka's lemma", "q_main"),
        ("stretchers", "Amb"),
        ("wombat weight of a sum is the sum of the weights", "first"),
        ("wombat weight divides its square plus the number", "second"),
    ],
)
def test_each_kind_of_words_finds_its_declaration(project, words, wanted):
    assert wanted in names(project.client, words)


def test_a_misspelled_name_comes_first(project):
    assert names(project.client, "List.lenght_apend", count=1) == ["List.length_append"]


def test_the_encoder_finds_a_paraphrase(project, encoder):
    found = project.client.search("ambulance for transporting patients")
    assert found.lack is None and found.hits[0].name == "Amb"
    assert report(project.daps("search", "patients", "--no-wait", "--json"))["lack"] is None
    assert found.hits[0].module == "Lib" and found.hits[0].statement == "Type"


@pytest.fixture
def seen_from(workspace, monkeypatch):
    monkeypatch.setenv("LEAN_PATH", str(workspace.folder))

    def corpus_of(imported, *only_loaded):
        corpus = Corpus.of_project(workspace.client, [*only_loaded, imported])
        header = Header("", False, [Import(imported)])
        corpus.view.show(Imported(corpus.store, header, corpus.outlines), np.zeros(0, np.int64))
        return corpus

    return corpus_of


def test_the_best_hits_get_their_vectors_before_the_library_does(
    workspace, seen_from, encoder, tmp_path, monkeypatch
):
    carried = {"One": "logs to the sawmill", "Two": "ill people to the hospital", "Six": "sand"}
    text = "".join(f"/-- It carries {what}. -/ inductive {n}\n" for n, what in carried.items())
    workspace.build("Vehicles", f"prelude\n{text}")
    corpus, may_load, load = seen_from("Vehicles"), threading.Event(), Meanings.load
    monkeypatch.setattr(Meanings, "load", lambda *given: may_load.wait(60) and load(*given))
    words, context = Words(corpus.store, Model.load(), tmp_path), mock.Mock(read=None, encoded=None)
    context.progress.outlines = corpus.outlines
    context.imported.result.return_value = corpus.view.imported
    while words.progress(context) or words.encoding_progress(context).startswith("fetching"):
        time.sleep(0.01)
    early, nothing = (
        words.search(context, corpus.view, text, 3, False) for text in ("carries patients", "")
    )
    may_load.set()
    context.encoded.result()
    late = words.search(context, corpus.view, "carries patients", 3, False)
    assert "0 of 1 modules done" in early["lack"] and late["lack"] is None and not nothing["names"]
    assert early["names"] == late["names"] and early["names"].startswith("Two")
    assert early["scores"] == pytest.approx(late["scores"], abs=0.02)


def test_another_projects_definition_of_a_name_changes_no_score(workspace, seen_from):
    workspace.build("Theirs", "prelude\ninductive Emu")
    lemma = "axiom Purple : Emu → Prop\naxiom all_purple (x : Emu) : Purple x"
    workspace.build("Ours", f"prelude\naxiom Emu : Type\n{lemma}")

    def scores(*modules):
        corpus = seen_from(*modules)
        searcher = corpus.searcher(Model.load())
        return searcher.meant(searcher.ask(corpus.view, "purple emu", False)).log_odds.tolist()

    assert scores("Ours") == scores("Ours", "Theirs") != []


def test_only_usable_names_are_found(project):
    found = names(project.client, "wombatWeight old hidden", count=200)
    assert "wombatWeight" in found and not {"wombatWeight_old", "wombatWeight_hidden"} & {*found}
    assert not {"Amb.rec", "Amb.casesOn"} & {*names(project.client, "Amb.rec casesOn", count=200)}
    assert "q_main" not in names(project.client, "Quokka's lemma", imports=["Init"], count=200)


def test_a_problem_gets_the_lemmas_that_a_proof_needs(project):
    problem = "Show that the length of the reverse of two appended lists is the sum of the lengths."
    hits = project.client.search(problem, premises=True, count=32).hits
    assert {"List.length_append", "List.length_reverse"} & {hit.name for hit in hits}
    assert "List.reverse" not in {hit.name for hit in hits}
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_the_shell_shows_a_docstring_as_text(project):
    text = project.daps("search", "vehicle", "hospital", "-k", 1, "--wait").stdout
    assert text.startswith("Amb : Type\n") and "<b>[bold]</b>" in text and "\x1b" not in text
    assert report(project.daps("search", "q_main", "--json"))["hits"][0]["name"] == "q_main"


def test_odd_words_get_an_answer_or_a_clear_refusal(project):
    for words in ("", "   ", "$$$ \\", "\ufeff𝔸\r\n", "((((" * 900, "a = " * 900):
        assert len(names(project.client, words)) <= 10
    assert not names(project.client, "")
    with pytest.raises(DapsError, match="at most 4000 characters"):
        project.client.search("word " * 1000)
    with pytest.raises(DapsError, match="from 1 to 200"):
        project.client.search("word", count=0)


def test_the_command_sees_unsaved_text_above_it_and_nothing_below(workspace):
    def found(above, below=""):
        # On a busy machine, the editor gives up before the library's names are read.
        for count in range(3, 60):
            command = f'#daps_search {count} "pelican beak"'
            editor.type("A.lean", f"import Daps\n{above}\n{command}\n{below}")
            (message,) = (one["message"] for one in editor.diagnostics("A.lean"))
            if "Search again" not in message:
                return [] if message.startswith("Nothing") else shown(message)
        pytest.fail("the library's names were never read")

    lemma = "/-- A pelican's beak. -/\ntheorem {} : 1 < 2 := by decide\n"
    with workspace.editor() as editor:
        assert found(lemma.format("one"))[0] == "one"
        assert found(lemma.format("two"))[0] == "two"
        assert not {"one", "two"} & {*found("", lemma.format("two"))}


def test_a_file_gets_the_same_answer_on_its_second_run(workspace):
    lemmas = "".join(
        f"/-- On size {n}. -/ theorem zq{n} : {n} < 99 := by decide\n" for n in range(40)
    )
    text = f'import Daps\n{lemmas}#daps_search 200 "a bound on the size of a list"'
    assert workspace.infos(text) == workspace.infos(text)


def test_a_download_that_stalls_is_given_up(monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: time.sleep(5))
    monkeypatch.setattr(sentences, "_DOWNLOAD_SECONDS", 0.05)
    with pytest.raises(DapsError, match="its download takes more than"):
        sentences.SentenceEncoder()


def test_without_the_encoder_it_still_finds_and_says_what_it_lacks(alone, tmp_path):
    alone.daps("serve", "--detach", DAPS_SENTENCES=str(tmp_path / "absent"))
    found = alone.client.search("addition of natural numbers is associative", imports=["Init"])
    assert "Nat.add_assoc" in [hit.name for hit in found.hits]
    assert "without its sentence encoder" in found.lack and "absent" in found.lack


def test_a_hint_may_be_a_sentence(workspace):
    goal, hint = (
        "∀ f : Nat → Nat, f 1 = f 2",
        "the greatest common divisor divides its left argument",
    )
    assert "Nat.gcd_dvd_left" in workspace.select("import Daps", goal, f'3 "{hint}"')


def test_a_restored_lexicon_searches_as_a_fresh_one(workspace, tmp_path):
    corpus = Corpus.of_project(workspace.client, ["Init"])

    def ranking(cache, first=()):
        searcher = Searcher(corpus.store, Model.load())
        searcher.load({module: corpus.outlines[module] for module in first})
        searcher.load(corpus.outlines, cache)
        found = searcher.meant(
            searcher.ask(corpus.view_of_all(), "a + b = b + a, sorted list", False)
        )
        return found.rows.tolist(), found.log_odds.tolist()

    fresh = ranking(tmp_path)
    (saved,) = tmp_path.glob("*.lexicon")
    written = saved.stat().st_mtime_ns
    assert ranking(tmp_path, ["Init.Data.List.Lemmas"]) == fresh
    assert saved.stat().st_mtime_ns == written
    saved.write_bytes(saved.read_bytes()[:-9])
    assert ranking(tmp_path) == fresh


def test_a_search_does_not_depend_on_what_else_is_loaded(seen_from):
    def ranking(*modules):
        corpus = seen_from("Init.Data.List.Lemmas", *modules)
        searcher = corpus.searcher(Model.load())
        asking = searcher.ask(corpus.view, "the length of a mapped list, `a + b`", False)
        both = searcher.meant(asking), searcher.needed(asking)
        return [([*map(corpus.store.name, one.rows)], one.log_odds.tolist()) for one in both]

    assert ranking() == ranking("Init")
