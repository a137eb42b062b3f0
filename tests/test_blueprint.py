"""Mining blueprints. Nothing here needs Lean."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from daps import Client, DapsError
from daps.blueprint.corpus import load
from daps.blueprint.edges import edges, reduced_edges
from daps.blueprint.location import find_blueprint
from daps.blueprint.mining import mine
from daps.blueprint.nodes import Node, Status

REAL = Path(__file__).parents[2] / "shared" / "data" / "blueprints"
CONTENT = "blueprint/src/content.tex"
ARCHITECT = '[[require]]\nname = "LeanArchitect"\n'


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def lemma(label, more=""):
    return f"\\begin{{lemma}}\\label{{{label}}}{more}\\end{{lemma}}\n"


@pytest.fixture
def project(tmp_path):
    def make(content, preamble="", **sources):
        web = f"{preamble}\n\\begin{{document}}\n\\input{{content}}\n\\end{{document}}\n"
        files = {f"blueprint/src/{name}.tex": text for name, text in sources.items()}
        return write(tmp_path / "demo", {"blueprint/src/web.tex": web, CONTENT: content} | files)

    return make


def graph(root):
    blueprint = mine(root)
    assert not blueprint.problems
    return {node.label: node.uses for node in blueprint.nodes}


def daps(*arguments, folder=None):
    command = [sys.executable, "-m", "daps", "blueprint", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


WHOLE = r"""\chapter{Groups}\label{groups}
\section[short]{Of order $2^{n}$}
\begin{definition}\label{order}\mathlibok The order. \end{definition}
\begin{lemma}[A {[nice]} one\label{nice}]
  \label{also}
  \lean{Group.nice,
        Group.nice\_too}\leanok
  \uses{order}\discussion{12}
  By \ref{order}, 50\% hold. % \uses{hidden}
  \begin{equation}\label{eq} x \end{equation}
\end{lemma}
\begin{proof}\leanok \uses{order, later}\lean{Group.helper}
  Clear.
\end{proof}
\chapter{Rings}
\begin{theorem}\label{later}\notready Later. \end{theorem}
"""


def test_a_node_has_all_its_fields(project):
    order, nice, later = mine(project(WHOLE)).nodes
    assert nice == Node(
        label="nice",
        aliases=("also",),
        kind="lemma",
        title="A {[nice]} one",
        statement="By \\ref{order}, 50\\% hold. \\begin{equation} x \\end{equation}",
        proof="Clear.",
        lean=("Group.nice", "Group.nice_too", "Group.helper"),
        status=Status(statement_formalised=True, proof_formalised=True),
        statement_uses=("order",),
        proof_uses=("order", "later"),
        sections=("Groups", "Of order $2^{n}$"),
        file=CONTENT,
        line=4,
    )
    assert order.status.in_mathlib
    assert (later.status, later.sections) == (Status(not_ready=True), ("Rings",))


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_byte_order_mark_and_other_line_ends_change_nothing(project, ending):
    expected = mine(project(WHOLE))
    assert mine(project("\ufeff" + WHOLE.replace("\n", ending))) == expected


@pytest.mark.parametrize("part", ["", "blueprint", "blueprint/src", "blueprint/src/web.tex"])
def test_any_part_of_the_blueprint_names_the_project(project, part):
    root = project(WHOLE)
    assert load([root / part, root]) == [mine(root)]


@pytest.mark.parametrize(
    "hidden",
    [
        "% \\uses{a}\n",
        "\\\\% \\uses{a}\n",
        r"\iffalse \ifx ab \else \fi $\iff$ \uses{a} \fi",
        r"\if0 \uses{a} \fi",
        r"\ifplastex \else \uses{a} \fi",
        r"\newif\ifdraft \ifdraft \uses{a} \fi",
        r"\begin{comment} \uses{a} { \end{comment}",
        r"\begin{verbatim} \uses{a} % \end{verbatim}",
        r"\verb|\uses{a}|",
        r"\newcommand{\need}{\uses{a}}",
        r"\usesomething{a}",
    ],
)
def test_hidden_uses_make_no_edge(project, hidden):
    content = lemma("a") + lemma("b") + lemma("c", hidden + r"\uses{b}")
    assert graph(project(content))["c"] == ("b",)


@pytest.mark.parametrize(
    "written",
    [
        r"\uses{}\uses{a,a,}\uses{b}\uses{a}",
        "\\uses {\n a, % not c\n b\n}",
        r"\iffalse\uses{c}\else\uses{a}\fi\uses{b}",
        r"\newif\ifdraft\drafttrue\ifdraft\uses{a,b}\fi",
        r"\url{http://x/a%20b} \uses{a, b, user}",
        r"\begin{itemize}\item\uses{a}\end{itemize}\uses{b}",
    ],
)
def test_ways_to_write_uses(project, written):
    content = lemma("a") + lemma("b") + lemma("c") + lemma("user", written)
    assert graph(project(content))["user"] == ("a", "b")


def test_labels_of_every_shape(project):
    labels = ["two words", "x, y", "Hölder₂", "x"]
    equation = r"\label{second}\begin{align}\label{eq}\end{align}"
    content = "".join(map(lemma, labels)) + lemma("first", equation)
    content += lemma("u", "\\uses{two\n words,x,y,Hölder₂,x,second}") + lemma("v", r"\uses{eq}")
    found = graph(project(content))
    assert (found["u"], found["v"]) == ((*labels, "first"), ("first",))


def test_which_environments_are_nodes(project):
    preamble = r"""\usepackage[showmore, thms=satz+lemma]{blueprint}
        \newtheorem{note}{Note} \newenvironment{boxed}{\begin{lemma}}{\end{lemma}}"""
    content = r"""\begin{satz}\label{s}\uses{needed}\end{satz}
        \begin{lemma} No label. \end{lemma}
        \begin{note}\label{needed}\end{note} \begin{note}\label{aside}\end{note}
        \begin{boxed}\label{wrapped}\end{boxed}
        \begin{undeclared}\label{own}\lean{x}\end{undeclared}"""
    assert [*graph(project(content, preamble))] == ["s", f"{CONTENT}:2", "needed", "wrapped", "own"]


def test_each_proof_finds_its_statement(project):
    content = "".join(map(lemma, "abc")) + (
        r"""\begin{remark}Aside.\end{remark}
        \begin{proof}C\begin{lemma}\label{d}\end{lemma}\begin{proof}D\end{proof}\end{proof}
        \begin{proof}\proves{a}A\end{proof}
        \begin{proof}[Proof of Lemma~\ref{b}]B\end{proof}
        \begin{lemma}\label{e}\begin{proof}E\end{proof}\end{lemma} \begin{proof}F\end{proof}"""
    )
    proofs = {node.label: node.proof for node in mine(project(content)).nodes}
    assert proofs == {"a": "A", "b": "B", "c": "C", "d": "D", "e": "E\n\nF"}


def test_a_statement_may_stand_in_another(project):
    root = project(lemma("outer", lemma("inner") + r"\uses{inner}"))
    assert graph(root) == {"outer": ("inner",), "inner": ()}


def test_only_files_that_are_reached_count(project):
    content = "\\include{one}\\input two\n\\input{sub/three.tex}\\input{one}\n% \\input{dead}\n"
    files = {"one": lemma("1") + "\\endinput" + lemma("0"), "two": lemma("2"), "dead": lemma("0")}
    files |= {"sub/three": lemma("3") + r"\input{four}", "sub/four": lemma("4")}
    assert [*graph(project(content, **files))] == ["1", "2", "3", "4"]


def test_macros_without_arguments(project):
    preamble = r"""\newcommand{\R}{\mathbb{R}} \newcommand\be{\begin{equation}} \def\eps{\epsilon}
        \DeclareMathOperator*{\rk}{rank} \newcommand{\abs}[1]{|#1|} \def\pair#1#2{(#1,#2)}
        \providecommand{\R}{R} \newcommand{\leanok}{}"""
    assert mine(project("", preamble)).macros == {
        "R": r"\mathbb{R}",
        "be": r"\begin{equation}",
        "eps": r"\epsilon",
        "rk": r"\operatorname{rank}",
        "leanok": "",
    }


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (r"\input{absent}", "names no file"),
        (rf"\input{{{'x' * 5000}}}", "names no file"),
        (r"\input{content}", "is cyclic"),
        (r"\input{../../../outside}", "outside the project"),
        (r"\input{link}", "outside the project"),
        (lemma("x", r"\emph{open "), "{ is never closed"),
        (lemma("x", r"\uses{a "), "{ is never closed"),
        (lemma("x", "shut} "), "} closes nothing"),
        (lemma("x", r"\uses{a, nowhere}"), "'nowhere', which is no node"),
        (r"\begin{proof}\proves{nowhere}\end{proof}", "'nowhere', which is no node"),
        (lemma("a"), f"taken already, at {CONTENT}:1"),
        (r"\begin{lemma}\label{x}", "never ended"),
        (r"\end{lemma}", "ends nothing"),
        (r"\uses{a}", "in no statement"),
        (r"\inputleannode{absent}", "no Lean file"),
        ("caf\udce9", "not UTF-8"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_bad_input_is_named_and_the_rest_is_mined(project, tmp_path, bad, message):
    content = f"{lemma('a')}{bad}\n" + lemma("b", r"\uses{a}")
    root = project(content.encode(errors="surrogateescape"))
    write(tmp_path, {"outside.tex": lemma("outside")})
    (root / "blueprint/src/link.tex").symlink_to(tmp_path / "outside.tex")
    blueprint = mine(root)
    [problem] = blueprint.problems
    assert (problem.file, problem.line) == (CONTENT, 2) and message in problem.message
    assert ("b", "a") in edges(blueprint)
    assert "outside" not in [node.label for node in blueprint.nodes]


def test_sources_hold_what_is_read_and_what_is_missing(project):
    root = project(r"\input{absent}")
    expected = {CONTENT, "blueprint/src/web.tex", "blueprint/src/absent.tex", "lakefile.toml"}
    assert {root / name for name in expected} <= set(mine(root).sources)


def test_reduction_keeps_cycles(project):
    uses = {"a": "b", "b": "a,c", "c": "", "d": "a,b,c"}
    root = project("".join(lemma(label, rf"\uses{{{used}}}") for label, used in uses.items()))
    assert reduced_edges(mine(root)) == [("a", "b"), ("b", "a"), ("b", "c"), ("d", "a")]


LEAN = r"""import Architect
blueprint_comment /-- \section{Sums} -/
namespace Demo.Sums
section Inner
/-- Twice $n$. -/
@[simp, blueprint] noncomputable def twice (n : Nat) := n + n
end Inner
-- @[blueprint] theorem commented : True := trivial
/- /- nested -/ @[blueprint] theorem nested : True := trivial -/
def quoted := "@[blueprint] theorem quoted"
@[blueprint "thm:even" (title := /-- Even (always) -/) (latexEnv := "lemma")
  (statement := /-- It is even: $[0, 1)$. \uses{thm:tex} -/) (uses := [twice, Nat.add])]
theorem even (n : Nat) : 2 ∣ twice n := by
  /-- Unfold. -/
  unfold twice
  /-- Count. -/
  omega

/-- Not a part of that proof. -/
theorem plain : True := sorry
end Demo.Sums
@[blueprint "thm:even"] theorem Demo.even' : True := trivial
@[blueprint (notReady := true) (proof := /-- Hard. -/) (proofUses := ["thm:tex", -"thm:tex"])]
theorem goal : False := by sorry_using [Demo.Sums.even]
attribute [blueprint "comm" (statement := /-- It commutes. -/)] Nat.add_comm
"""


def test_lean_architect(project):
    root = project(r"\chapter{One}\inputleannode{comm}" + lemma("thm:tex") + r"\inputleanmodule{A}")
    dependency = "@[blueprint] def foreign := 1"
    write(root, {"lakefile.toml": ARCHITECT, "A.lean": LEAN, ".lake/packages/B.lean": dependency})
    assert [*graph(root)] == ["comm", "thm:tex", "Demo.Sums.twice", "thm:even", "goal"]
    comm, _, twice, even, goal = mine(root).nodes
    assert (comm.lean, comm.statement) == (("Nat.add_comm",), "It commutes.")
    assert (twice.kind, twice.statement) == ("definition", "Twice $n$.")
    assert even == Node(
        label="thm:even",
        kind="lemma",
        title="Even (always)",
        statement="It is even: $[0, 1)$.",
        proof="Unfold.\n\nCount.",
        lean=("Demo.Sums.even", "Demo.even'"),
        status=Status(statement_formalised=True, proof_formalised=True),
        statement_uses=("Demo.Sums.twice", "thm:tex"),
        sections=("One", "Sums"),
        file="A.lean",
        line=11,
    )
    assert (goal.proof, goal.proof_uses) == ("Hard.", ("thm:even",))
    assert goal.status == Status(statement_formalised=True, not_ready=True)


@pytest.mark.parametrize(
    "bad", ['@[blueprint (uses := ["x"])] def b := 1', "@[blueprint", "@[blueprint]", "/- open"]
)
def test_bad_lean_is_named(tmp_path, bad):
    blueprint = mine(write(tmp_path, {"A.lean": f"@[blueprint] def a := 1\n{bad}"}))
    assert [(problem.file, problem.line) for problem in blueprint.problems] == [("A.lean", 2)]
    assert blueprint.nodes[0].label == "a"


def test_finding_a_blueprint(project, tmp_path):
    root = project("")
    assert find_blueprint(root) == root / "blueprint/src/web.tex"
    other = write(tmp_path / "other", {"lakefile.toml": "# Not with LeanArchitect.\n"})
    assert find_blueprint(other) is None
    with pytest.raises(DapsError, match="has no blueprint"):
        mine(other)
    assert find_blueprint(write(other, {"lakefile.toml": ARCHITECT})) == other / "lakefile.toml"


def test_an_export_reads_back_and_replaces_nothing(project, tmp_path):
    root, export = project(WHOLE + r"\input{absent}", r"\def\R{R}"), tmp_path / "corpus.jsonl"
    Client(root).blueprint(output=export)
    assert load([export]) == [replace(mine(root), root=tmp_path, sources=(export,))]
    with pytest.raises(DapsError, match="exists already"):
        Client(root).blueprint(output=export)
    export.write_bytes(export.read_bytes()[:-20])
    with pytest.raises(DapsError, match=r"corpus\.jsonl:4"):
        load([export])


def test_the_command(project, tmp_path):
    root = project(WHOLE + "\\uses{x}" + lemma("z", "\\uses{[red]\x1b[2J}"))
    shown = daps(folder=root / "blueprint")
    assert shown.stdout.split()[-6:] == ["demo", "4", "2", "2", "1", "3"]
    assert "src/content.tex:17: \\uses names '[red]\ufffd[2J'" in shown.stderr
    write(tmp_path / "second", {"blueprint/src/web.tex": lemma("a")})
    counts = json.loads(daps(tmp_path, "--json").stdout)["counts"]
    assert counts == {"nodes": 5, "edges": 2, "reduced_edges": 2}
    assert daps(tmp_path / "absent").returncode == 2


def test_labels_stay_text_in_a_drawing(project, tmp_path):
    labels = ["<b>x</b>", 'a"&amp;', r"back\N", "<script>"]
    content = r"\chapter{A <i> $\alpha$}" + "".join(map(lemma, labels))
    root = project(content + r"\chapter{B \frac}" + lemma("z", r"\uses{<script>}\lean{<a>&\G}"))
    Client(root).blueprint(draw=tmp_path / "graph.svg")
    picture = ElementTree.parse(tmp_path / "graph.svg")
    assert {*labels, "A <i> α"} <= {text.text for text in picture.iterfind(".//{*}text")}


@pytest.mark.skipif(not REAL.is_dir(), reason="../shared/data/blueprints is absent")
def test_real_projects():
    projects = {row["name"]: row for row in Client().blueprint([REAL])["projects"]}
    assert len(projects) >= 32 and all(row["nodes"] for row in projects.values())
    pfr = projects["teorth__pfr"]
    assert (pfr["nodes"], pfr["edges"], pfr["reduced_edges"]) == (218, 497, 403)
    assert not pfr["problems"]
