"""The parsers that run in Python against seeded noise. tests/stress has the long inputs."""

import random

import numpy as np
import pytest
from daps import DapsError
from daps.blueprint.mining import mine
from daps.check.baseline import read_baseline
from daps.evaluate.corpus import Corpus
from daps.evaluate.problems import read_problems
from daps.library import terms
from daps.library.indexer import Indexer, Progress
from daps.library.lemmas import to_columns
from daps.library.modules import Import
from daps.library.view import Header, Imported
from daps.prove.choice import read_toml
from daps.prove.records import read_attempts
from daps.rank.ranker import goal_tree
from daps.reading.declarations import Reader
from daps.reading.vocabulary import Vocabulary
from noise import PARSERS, STATE, jumbles, mutated, random_term, read_printed


@pytest.mark.parametrize("parser", PARSERS)
def test_a_text_parser_takes_any_jumble(parser, tmp_path):
    for text in jumbles(PARSERS[parser], 150):
        parser(text, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "Type " * 2000,
        "∑ a b c ∈ " * 60,
        "a" + ".a" * 30_000,
        "a " * 300 + ": " + "1 + " * 700 + "\n⊢ a",
    ],
    ids=["levels", "copied bounds", "fields", "copied types"],
)
def test_printed_text_gives_a_term_within_the_limit(text):
    read_printed(text, None)


def test_any_state_and_declaration_is_read_into_a_librarys_constants(workspace):
    indexer, module = Indexer(workspace.home), "Init.Data.List.Basic"
    indexer.refresh(workspace.client.project.search_path, [module], progress := Progress())
    store = Corpus(indexer.shards, outlines := progress.outlines).store
    imported = Imported(store, Header("", False, [Import(module)]), outlines)
    signatures = [indexer.shards.outline(m, o.key)[1] for m, o in outlines.items()]
    reader = Reader(Vocabulary(store, imported, outlines, signatures), imported)
    deep = ["{a,a,a,a,a,a,a,a," * 60 + "} = xs" * 60, "a" + ".a" * 90_000, "¬ ∀ a : Nat, a = a"]
    for text in [*jumbles(STATE, 200), *deep]:
        declared = {"own": "def own : Prop", "b": f"theorem b : {text}", text: "theorem a : own"}
        goal, records = reader.read(f"xs : List Nat\nf : Nat → Nat\n⊢ {text}", declared)
        assert len(goal_tree(goal)) > 4 and len(to_columns(records)["id"]) == len(records) > 0


def test_nesting_in_a_blueprint_has_a_limit(tmp_path):
    def problems(text):
        (tmp_path / "web.tex").write_text(text)
        return " ".join({problem.message for problem in mine(tmp_path).problems})

    assert "more than 16 other texts" in problems("\\begin{lemma}[{" * 350 + "}]" * 350)
    assert "more than 64 environments" in problems("\\begin{proof}" * 2000 + "\\end{proof}" * 2000)
    assert "rest of the file is not read" in problems("\\section[" * 500)
    tag = '@[blueprint "{}" (statement := /-- \\inputleannode{{{}}} -/)] def a := 1\n'
    (tmp_path / "A.lean").write_text("".join(tag.format(n, n + 1) for n in range(500)))
    assert "more than 16 other texts" in problems("\\inputleannode{0}")


@pytest.mark.parametrize(
    "read", [read_baseline, read_attempts, read_toml, lambda path: read_problems(path, "all")]
)
def test_a_file_that_is_nested_too_deeply_is_named(read, tmp_path):
    (path := tmp_path / "deep").write_text("a = " * (read is read_toml) + "[" * 1_000_000)
    with pytest.raises(DapsError, match="deep"):
        read(path)


def test_the_term_parser_stays_within_its_arrays():
    """NumPy checks each index of the uncompiled function, and numba checks none."""
    rng, accepted = random.Random(0), 0
    for _ in range(600):
        whole = random_term(rng, 3)
        for content in (whole, whole[:-1], whole + b"\x0a", mutated(rng, whole)):
            term = np.frombuffer(bytearray(content), np.uint8)
            tree = terms.parse(term)
            assert np.array_equal(tree, terms.parse.py_func(term))
            if content in (whole, whole[:-1], whole + b"\x0a"):
                assert bool(len(tree)) == (content == whole)
            accepted += len(tree) > 0
            ends, binders = tree[:, terms.END].tolist(), tree[:, terms.BINDER].tolist()
            for node, (end, binder) in enumerate(zip(ends, binders, strict=True)):
                assert node < end == max(ends[node:end]) <= len(tree)
                assert binder == -1 or 0 <= binder < node < ends[binder]
    assert accepted > 700
