"""`daps graph`: its fields, exports and drawing."""

import json
from xml.etree import ElementTree

import pyarrow.parquet
import pytest
from workspace import Workspace, report

BASE = """/-- Has a size. -/
class Sized (α : Type) where
  size : α → Nat
instance natSized : Sized Nat := ⟨id⟩
macro "lemma" name:declId signature:declSig value:declVal : command =>
  `(theorem $name $signature $value)
"""
TOP = """import Base
lemma size_nat (n : Nat) : Sized.size n = n := rfl
def first (n : Nat) : Fin (Sized.size n + 1) := ⟨0, by rw [size_nat]; exact Nat.succ_pos n⟩
  theorem «$a<b>» : 0 < Sized.size 1 := size_nat 1 ▸ Nat.one_pos
def main : IO Unit := pure ()
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, shared_home):
    workspace = Workspace(tmp_path_factory.mktemp("graph"), shared_home)
    workspace.build("Base", BASE)
    workspace.build("Top", TOP)
    workspace.build("Rival", "def main : IO Unit := IO.println 1")
    return workspace


def test_nodes_and_edges_have_the_papers_fields_in_both_formats(project):
    figures = report(project.daps("graph", "-o", "parquet", "--json"))
    assert "DEPENDS_ON" in project.daps("graph", "-o", "lines", "--format", "jsonl").stdout
    tables = {}
    for name in ("nodes", "edges"):
        tables[name] = pyarrow.parquet.read_table(
            project.folder / f"parquet/{name}.parquet"
        ).to_pylist()
        lines = (project.folder / f"lines/{name}.jsonl").read_text().splitlines()
        assert tables[name] == [*map(json.loads, lines)] and len(lines) == figures["counts"][name]
    nodes = {node["name"]: node for node in tables["nodes"]}
    kinds = {name: (node["category"], node["subcategory"]) for name, node in nodes.items()}
    assert kinds["Sized"] == ("class", "class") and kinds["natSized"] == ("instance", "instance")
    assert kinds["Sized.mk"] == ("constructor", "class_derived")
    assert kinds["size_nat"] == ("theorem", "lemma") and kinds["file_Top"] == ("file", "file")
    assert nodes["Sized"]["doc"].strip() == "Has a size." and nodes["size_nat"]["doc"] is None
    assert nodes["size_nat"]["signature"] == "∀ (n : Nat), Sized.size n = n"
    odd = nodes["«$a<b>»"]
    assert (odd["line"], odd["column"], odd["isProp"], nodes["first"]["isProp"]) == (
        4,
        2,
        True,
        False,
    )
    edges = {
        (e["source_name"], e["target_name"]): (
            e["category"],
            e["explicit"],
            e["direct"],
            e["could_skip"],
        )
        for e in tables["edges"]
    }
    assert (
        edges["file_Top", "file_Base"][0] == "IMPORTS"
        and edges["file_Top", "first"][0] == "CONTAINS"
    )
    assert edges["size_nat", "natSized"] == ("USES_INSTANCE", False, True, False)
    assert edges["size_nat", "Sized.size"] == ("USES_CLASS_DERIVED", True, True, False)
    assert edges["first", "first._proof_1"] == ("DEPENDS_ON", True, True, True)
    assert edges["first", "size_nat"] == ("DEPENDS_ON", True, False, False)
    users = sum(target == "natSized" for _, target in edges)
    assert figures["nodes"]["instance"]["in_degree"] == {
        "mean": users,
        "max": users,
        "total": users,
    }


def test_a_drawing_has_users_and_dependencies_and_names_stay_text(project):
    assert not project.daps("graph", "--draw", "size_nat", "picture.svg").returncode
    picture = ElementTree.parse(project.folder / "picture.svg")
    shown = {element.text for element in picture.iterfind(".//{*}text")}
    assert {"size_nat", "«$a<b>»", "first", "natSized", "Sized.mk"} <= shown
    wrong = project.daps("graph", "--draw", "size_nut", "other.svg")
    assert wrong.returncode == 2 and "Is it size_nat?" in wrong.stderr
    source = project.daps("graph", "--draw", "size_nat", "Top.lean")
    assert source.returncode == 2 and (project.folder / "Top.lean").read_text() == TOP
