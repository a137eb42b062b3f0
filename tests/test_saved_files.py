"""Files give the same result however an editor or a spreadsheet saved them."""

import json

import pytest
from daps import Approach, DapsError, Position
from daps.blueprint.corpus import read_corpus, write_corpus
from daps.blueprint.mining import mine
from daps.check.baseline import read_baseline
from daps.evaluate.problems import read_problems
from daps.prove.choice import Choice, chosen_model
from daps.prove.prompts import Format
from daps.prove.records import Attempt, read_attempts

THEOREM = "theorem one :\n    True := by sorry"
PROBLEM = json.dumps({"name": "one", "formal_statement": THEOREM, "header": "open Nat"})
RECORD = Attempt("one", "⊢ True", "", "", Approach(), proof="trivial").to_json()
KNOWN = '{"declaration": "é", "kind": "sorry", "subject": "", "sorries": 2}'
TAGGED = '@[blueprint "a"\n  (statement := /-- One,\n  two. -/)]\ntheorem a : True := sorry\n'


def nodes(path):
    return [(node.label, node.statement, node.status) for node in mine(path.parent).nodes]


def problems(path):
    return read_problems(path, "all")


# A file's name, its parts between which blank lines may stand, and how it is read.
FILES = {
    "config.toml": (
        ["[llm]", 'model = "é"', "timeout = 5"],
        lambda path: chosen_model({"DAPS_CONFIG": str(path)}),
    ),
    "format.toml": (
        ['system = """One,\ntwo."""', "reply_tokens = 9"],
        lambda path: Format(Choice("a", format=str(path))).settings,
    ),
    "set.jsonl": ([PROBLEM, PROBLEM], problems),
    "set.csv": (["Lean Statement,ID", f'"import A\n{THEOREM}",1', f'"{THEOREM}",2'], problems),
    "record.jsonl": ([RECORD, RECORD], read_attempts),
    "baseline.json": (['{"format": 1, "known": [', KNOWN, "]}"], read_baseline),
    "web.tex": (["\\begin{lemma}\\label{a} % why\nOne,\ntwo.\\end{lemma}", "The end."], nodes),
    "Tagged.lean": (["import Architect", TAGGED], nodes),
}


def saved_forms(parts):
    plain, spaced = "\n".join(parts), "\n \n" + "\n\n\t\n".join(parts) + "\n\n"
    for text in (plain, f"{plain}\n", spaced):
        for mark in ("", "\ufeff"):
            for ending in ("\n", "\r\n"):
                yield (mark + text.replace("\n", ending)).encode()


@pytest.mark.parametrize("name", FILES)
def test_a_mark_line_ends_and_blank_lines_change_nothing(name, tmp_path):
    (parts, read), results = FILES[name], []
    for content in saved_forms(parts):
        (tmp_path / name).write_bytes(content)
        results.append(read(tmp_path / name))
    assert results[0] and results == [results[0]] * 12


def test_nor_in_an_exported_blueprint(tmp_path):
    (tmp_path / "Tagged.lean").write_text(TAGGED)
    write_corpus([blueprint := mine(tmp_path)], path := tmp_path / "corpus.jsonl")
    for content in saved_forms(path.read_text(encoding="utf-8").splitlines()):
        path.write_bytes(content)
        assert read_corpus(path)[0].nodes == blueprint.nodes


def test_a_spreadsheets_title_and_empty_rows_change_nothing(tmp_path):
    (path := tmp_path / "SET.CSV").write_text(
        f'Title,\n,\nID, lean statement \n,\n1,"{THEOREM}"\n,\n'
    )
    assert problems(path) == [("one", f"{THEOREM}\n")]
    path.write_text(f'ID;Lean Statement\n1;"{THEOREM}"')
    with pytest.raises(DapsError, match="Commas must separate"):
        problems(path)


def test_a_record_that_was_cut_is_passed_over_and_one_that_was_mistyped_is_named(tmp_path):
    whole = Attempt("\0é", "", "", "", Approach(), seconds=1.5e-9).to_json().encode()
    (path := tmp_path / "record.jsonl").write_bytes(
        b"\n".join(whole[:n] for n in range(len(whole)))
    )
    assert read_attempts(path) == []
    for slip in (f"{RECORD},", f"{RECORD[:-1]},}}", RECORD.replace('"trivial"', "trivial")):
        path.write_text(slip, encoding="utf-8")
        with pytest.raises(DapsError, match="line 1"):
            read_attempts(path)


@pytest.mark.parametrize("is_saved", [True, False])
def test_a_mark_is_no_column_of_a_source(is_saved, tmp_path):
    (tmp_path / "A.lean").write_bytes(f"\ufeff{THEOREM}".encode())
    place = Position("A.lean", 1, 3, None if is_saved else f"\ufeff{THEOREM}").described(tmp_path)
    assert (place["text"], place["column"]) == (THEOREM, 2)


def test_a_formats_base_is_found_beside_it(tmp_path):
    (tmp_path / "base.toml").write_text("reply_tokens = 9")
    (path := tmp_path / "own.toml").write_text('base = "base.toml"')
    assert Format(Choice("a", format=str(path))).reply_tokens == 9
