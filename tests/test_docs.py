"""The manual's examples, taken from its pages and run in a copy of the demo project."""

import ast
import inspect
import json
import re
import shutil
import sys
import tomllib
from annotationlib import Format
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from daps import Client
from daps.cli.arguments import parser
from daps.cli.main import main
from manual import PAGES, anchors, blocks, commands, daps_arguments, inline, links
from workspace import CHECKOUT, Workspace, problems, shown_names

# The others measure, train, need a blueprint, or change the server. They are only parsed.
RUN = {"check", "doctor", "graph", "index", "prove", "search", "select", "status"}
# So are those that need Mathlib, data, a model or a cluster, or that export all of Lean.
NEEDS_MORE = re.compile(r"(?i)mathlib|\.jsonl|--informal|--strategy (?!auto)|cluster|leandojo")
# It stands in for each file of the reader's. The examples point at line 12.
WORK = "\n" * 11 + "theorem work (a b : Nat) : a + b = b + a := by sorry\n"


def for_each(found_in):
    cases = [(page, found) for page in PAGES for found in found_in(page)]
    assert cases
    ids = [f"{page.stem}-{number}" for number, (page, _) in enumerate(cases)]
    return pytest.mark.parametrize("example", [found for _, found in cases], ids=ids)


def daps_examples(page):
    return [given for words in commands(page) if (given := daps_arguments(words))]


@pytest.fixture(scope="module")
def demo(tmp_path_factory, shared_home):
    demo = Workspace(tmp_path_factory.mktemp("demo"), shared_home)
    del demo.environment["LEAN_PATH"]
    for path in (CHECKOUT / "examples/demo").glob("[!.]*"):
        demo.write({path.name: path.read_text("utf-8").replace("../..", CHECKOUT.as_posix())})
    assert "Premises, best first" in demo.command("lake", "build", "--wfail")
    return demo


@pytest.fixture
def in_demo(demo, monkeypatch):
    """Gives an example the files that it names."""
    monkeypatch.chdir(demo.folder)
    monkeypatch.setenv("DAPS_HOME", str(demo.home))
    before = set(demo.folder.iterdir())

    def placed(text):
        named = re.findall(r"[\w/]+\.lean\b", text)
        demo.write({name: WORK for name in named if not (demo.folder / name).exists()})
        return re.sub(r"path/to/[\w/]+", ".", text)

    yield placed
    for path in set(demo.folder.iterdir()) - before:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def test_links_lead_somewhere():
    def is_broken(page, link):
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        is_heading = link.fragment and target in PAGES
        return not target.exists() or (is_heading and unquote(link.fragment) not in anchors(target))

    found = [(page, urlsplit(link)) for page in PAGES for link in links(page)]
    own = [(page, link) for page, link in found if not link.scheme]
    assert own and not [(page.name, link.geturl()) for page, link in own if is_broken(page, link)]


def test_files_of_settings_are_well_formed():
    readers = {"json": json.loads, "toml": tomllib.loads, "yaml": yaml.safe_load}
    for language, read in readers.items():
        assert [read(block) for page in PAGES for block in blocks(page, language)]


def test_commands_and_options_exist(capsys):
    def help_of(command):
        with pytest.raises(SystemExit, match="0"):
            parser().parse_args([*command, "--help"])
        return capsys.readouterr().out

    targets = re.findall(r"^(\w+):", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    for page in PAGES:
        for arguments in daps_examples(page):
            parser().parse_args(arguments)
        for program, *words in commands(page):
            if program == "make":
                assert set(words) <= set(targets), page
            elif program.endswith("python") and words[0].endswith(".py"):
                assert (CHECKOUT / words[0]).exists(), (page, words)
        # Running text has synopses, which cannot be parsed.
        for code in inline(page, "code_inline"):
            if named := re.match(r"daps ([a-z]+)\b", code.content):
                options = re.findall(r"(?<![\w-])--?[a-z][\w-]*", code.content)
                assert set(options) <= set(re.findall(r"-[\w-]+", help_of([named[1]]))), page


@for_each(
    lambda page: [
        arguments
        for arguments in daps_examples(page)
        if arguments[0] in RUN and not NEEDS_MORE.search(" ".join(arguments))
    ]
)
def test_a_command_runs(example, in_demo, monkeypatch, capsys):
    # The demo's calls of DAPS are findings, and a statement of the manual's may need a model.
    is_hard = example[0] == "prove" and ".lean" not in example[1]
    codes = (0, 1) if is_hard or example[0] == "check" else (0,)
    monkeypatch.setattr(sys, "argv", ["daps", *map(in_demo, example), *["--seconds=1"] * is_hard])
    with pytest.raises(SystemExit) as ending:
        main()
    printed = capsys.readouterr()
    assert ending.value.code in codes and printed.out, printed


@for_each(lambda page: blocks(page, "python"))
def test_python_runs(example, in_demo, capsys):
    """A fragment, which imports nothing, is held against the client's signatures."""
    for node in ast.walk(ast.parse(example)):
        match node:
            case ast.Call(ast.Attribute(ast.Name("client"), method), arguments, keywords):
                function = getattr(Client, method)
                signature = inspect.signature(function, annotation_format=Format.STRING)
                signature.bind("self", *arguments, **{k.arg: k for k in keywords})
    if example.startswith("import") and not NEEDS_MORE.search(example):
        exec(in_demo(example), {})
        assert "None" not in capsys.readouterr().out.split()


def is_lakefile(block):
    return block.startswith("require ")


@for_each(lambda page: filter(is_lakefile, blocks(page, "lean")))
def test_lake_takes_the_require(example, workspace):
    workspace.lake_project({"mine.lean": f"import Lake\nopen Lake DSL\npackage mine\n{example}"})
    workspace.command("lake", "--file=mine.lean", "translate-config", "toml", "read.toml")
    (required,) = tomllib.loads((workspace.folder / "read.toml").read_text())["require"]
    assert required["name"] == "daps"


@for_each(lambda page: [page] * bool(blocks(page, "lean")))
def test_lean_runs(example, workspace):
    """A page is one file. If it imports another package, only its syntax can be checked."""
    text = "".join(block for block in blocks(example, "lean") if not is_lakefile(block))
    imports = re.findall(r"^import (.*)", text, re.MULTILINE)
    text = re.sub(r"^import .*", "", text, flags=re.MULTILINE)
    text = text.replace("daps_prove", "daps_prove (seconds := 1)")
    # What a page says that a tactic offers must be a proof too.
    offers = re.findall(r"^(example .*\n  )\w+\s+-- Try this: (.*\n)", text, re.MULTILINE)
    messages = workspace.run(f"import Daps\n{text}{''.join(map(''.join, offers))}")
    errors = [m.text for m in problems(messages) if "with no language model" not in m.text]
    if any(not re.match(r"(Daps|Init|Std|Lean)\b", module) for module in imports):
        errors = [text for text in errors if "expected" in text]
    # Showing premises leaves the goal open.
    assert not [e for e in errors if not e.startswith("unsolved goals")]
    assert len(errors) <= text.count("daps_select")
    shown = [sorted(shown_names(m.text)) for m in messages if m.text.startswith("Premises")]
    for printed in blocks(example, ""):
        assert not printed.startswith("Premises") or sorted(shown_names(printed)) in shown
