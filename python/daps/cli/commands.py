"""The commands that report: each calls `daps.Client` and shows the result."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from typing import Any, NamedTuple

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from daps.blueprint.nodes import printable
from daps.cli.options import client_for, options_as
from daps.cli.prove import formalised_goal, rates
from daps.client import Client
from daps.errors import DapsError
from daps.evaluate.contest import Contest
from daps.model.recipe import Recipe
from daps.prove.lessons import Lessons
from daps.system import how_to_set


class _Report(NamedTuple):
    data: Any
    shown: RenderableType
    exit_code: int = 0


def _status(client: Client, arguments: Namespace) -> _Report:
    if status := client.status():
        return _Report({"running": True} | status, status["summary"])
    return _Report({"running": False}, "The server is not running. The first query starts it.", 1)


def _stop(client: Client, arguments: Namespace) -> _Report:
    stopped = client.stop()
    return _Report({"stopped": stopped}, "Stopped." if stopped else "The server was not running.")


def _doctor(client: Client, arguments: Namespace) -> _Report:
    checks = client.doctor()
    lines = [f"{'ok  ' if c.passed else 'FAIL'} {c.name}: {c.detail}" for c in checks]
    failed = not all(check.passed for check in checks)
    return _Report([check._asdict() for check in checks], "\n".join(lines), int(failed))


def _index(client: Client, arguments: Namespace) -> _Report:
    report = client.index(arguments.modules)
    return _Report(
        asdict(report),
        f"{report.premises} premises in {report.modules} modules. Read {report.extracted_lemmas} "
        f"lemmas of {report.extracted_modules} new or changed modules in {report.seconds:.1f} s.",
    )


def _select(client: Client, arguments: Namespace) -> _Report:
    options = {
        name: getattr(arguments, name) for name in ("imports", "count", "hint", "definitions")
    }
    (goal,), marks = formalised_goal(client, [arguments.statement], arguments)
    premises = client.select(goal, **options)
    lines = [
        Text.assemble(
            (p.name, "bold"), f" : {p.statement}\n", (f"    {p.score:.0%}, {p.reason}", "dim")
        )
        for p in premises
    ]
    listed = [asdict(premise) for premise in premises]
    return _Report(marks | {"premises": listed} if marks else listed, Text("\n").join(lines))


def _search(client: Client, arguments: Namespace) -> _Report:
    options = {name: getattr(arguments, name) for name in ("imports", "count", "premises", "wait")}
    found = client.search(" ".join(arguments.words), **options)
    if found.lack:
        print(f"daps: {found.lack}.", file=sys.stderr)
    lines = []
    for hit in found.hits:
        lead = " ".join(hit.docstring.partition("\n\n")[0].split())
        about = f"    {hit.score:.0%}, {hit.reason}; in {hit.module}"
        said = (
            f" : {printable(' '.join(hit.statement.split()))}\n"
            + f"    {printable(lead)}\n" * bool(lead)
        )
        lines.append(Text.assemble((printable(hit.name), "bold"), said, (about, "dim")))
    return _Report(asdict(found), Text("\n").join(lines or [Text("Nothing was found.")]))


def _editor(client: Client, arguments: Namespace) -> _Report:
    worker = client.prepare_editor()
    advice, line = how_to_set("LEAN_WORKER_PATH", str(worker))
    return _Report(
        {"LEAN_WORKER_PATH": str(worker)},
        f"The plugin is built. {advice}, and restart your editor:\n\n{line}",
    )


def _graph(client: Client, arguments: Namespace) -> _Report:
    options = {name: getattr(arguments, name) for name in ("output", "format", "draw")}
    report = client.graph(arguments.modules, **options)
    measures = [(side, how) for side in ("in", "out") for how in ("mean", "max", "total")]
    nodes = Table(
        "Nodes", "count", *(f"{how} {side}" for side, how in measures), box=box.SIMPLE_HEAD
    )
    for kind, figures in report["nodes"].items():
        degrees = (figures[f"{side}_degree"][how] for side, how in measures)
        nodes.add_row(kind, *(f"{number:,}" for number in (figures["count"], *degrees)))
    edges = Table("Edges", "count", box=box.SIMPLE_HEAD)
    for category, count in report["edges"].items():
        edges.add_row(category, f"{count:,}")
    for table in (nodes, edges):
        table.pad_edge, table.collapse_padding, table.columns[0].no_wrap = False, True, True
        for column in table.columns[1:]:
            column.justify = "right"
    heading = "{nodes:,} nodes and {edges:,} edges.".format(**report["counts"])
    written = [
        f"Wrote {path}."
        for path in (arguments.output, arguments.draw and arguments.draw[1])
        if path
    ]
    return _Report(report, Group(heading, nodes, edges, *written))


def _eval_approach(client: Client, arguments: Namespace) -> _Report:
    report = client.evaluate_provers(options_as(Contest, arguments))
    columns = ("proved", "calls", "tokens", "seconds", "void")
    table = Table(
        "Premises", "File", "", *map(str.title, columns), box=box.SIMPLE_HEAD, pad_edge=False
    )
    for one in report["conditions"]:
        switches = ("on" if one["approach"][name] else "off" for name in ("premises", "context"))
        table.add_row(*switches, rates(one), *(f"{one[column]:,}" for column in columns))
    heading = (
        f"`{arguments.strategy}` with {one['model'] or 'no model'} on {one['goals']} goals. "
        f"Left out, as they cannot be stated: {len(one['left_out'])}. Record: {one['record']}"
    )
    return _Report(report, Group(heading, table))


def _eval_provers(client: Client, arguments: Namespace) -> _Report:
    report = client.evaluate_provers(options_as(Contest, arguments))
    columns = {
        "goals": "Goals",
        "rate": "Proved %",
        "interval": "95% interval",
        "daps_ratio": "DAPS proves ×",
        "daps_covers": "and % of these",
        "median_ms": "Median ms",
        "longest_ms": "Longest ms",
        "bad_suggestions": "Bad pastes",
    }
    table = Table("", *columns.values(), box=box.SIMPLE_HEAD, pad_edge=False)
    for prover, figures in report["provers"].items():
        cells = (figures.get(key) for key in columns)
        table.add_row(prover, *(Text("" if cell is None else str(cell)) for cell in cells))
    heading = "{goals} goals, {seconds} s each. Left out, as they cannot be stated: {left_out}."
    return _Report(report, Group(heading.format(**report), table))


def _eval(client: Client, arguments: Namespace) -> _Report:
    from daps.evaluate.benchmark import Plan

    if arguments.strategy:
        return _eval_approach(client, arguments)
    if arguments.newest or arguments.samples > 1:
        raise DapsError("--newest and --samples need a --strategy")
    if arguments.prove:
        return _eval_provers(client, arguments)
    options = {name: getattr(arguments, name) for name in Plan.__dataclass_fields__}
    report = client.evaluate(Plan(**options))
    selectors = report["selectors"].values()
    table = Table("", *report["selectors"])
    rows = {
        "goals": "Goals",
        "failures": "No answer",
        "recall@10": "Recall@10",
        "recall@16": "Recall@16",
        "recall@32": "Recall@32",
        "interval": "  95% interval",
        "same_file": "  same-file premises",
        "written": "  premises written out",
        "daps_lead": "DAPS's lead on these goals",
        "daps_lead_interval": "  95% interval",
        "median_ms": "Median ms",
        "p99_ms": "99th percentile ms",
    }

    def add_row(title: str, values: list[object]) -> None:
        if any(value is not None for value in values):
            table.add_row(title, *(Text("" if value is None else str(value)) for value in values))

    for key, title in rows.items():
        add_row(title, [figures.get(key) for figures in selectors])
    for size in report["selectors"]["daps"]["by_labels"]:
        add_row(f"Recall@32, {size} labels", [figures["by_labels"][size] for figures in selectors])
    for uses in report["selectors"]["daps"]["by_uses"] if report["task"] != "dependencies" else ():
        add_row(
            f"Recall@32, used {uses} times before",
            [figures["by_uses"][uses] for figures in selectors],
        )
    heading = (
        "{goals} goals of {modules} modules ({task}; {split}; {path}). "
        "Corpus: {corpus_theorems} theorems in {corpus_modules} modules. Model: {model}"
    )
    return _Report(report, Group(heading.format(**report), table))


def _train_prover(client: Client, arguments: Namespace) -> _Report:
    card = client.train_prover(arguments.output, options_as(Lessons, arguments))
    stages = [card["before"], *(stage["measured"] for stage in card["rounds"])]
    return _Report(
        card,
        f"Of {stages[0]['goals']} validation theorems, it proved {stages[0]['proved']} at first, "
        f"and then {', '.join(str(stage['proved']) for stage in stages[1:])} after each tuning. To "
        f"use it, set DAPS_LLM_MODEL to hf:{arguments.output.absolute()} and the strategy to "
        "`thoughts`.",
    )


def _train(client: Client, arguments: Namespace) -> _Report:
    if arguments.prover:
        return _train_prover(client, arguments)
    recipe = options_as(Recipe, arguments)
    card = client.train(arguments.output, recipe, device=arguments.device)
    if not card:
        # Of several processes, the first reports.
        sys.exit(0)
    advice = "To use it, set DAPS_MODEL to its absolute path and run `daps stop`."
    if recipe.words_only:
        return _Report(card, f"Wrote {arguments.output}, whose card has the figures. {advice}")
    ranker = card["stages"]["ranker"]
    before = f"from {ranker['before']['recall@32']:.1f} to " if ranker["before"] else ""
    figure = f"Recall@32 on modules not trained on: {before}{ranker['curve'][-1]['recall@32']:.1f}."
    if not card["kept"]:
        return _Report(card, f"{figure} That is no gain, so no model was written.", 1)
    return _Report(
        card,
        f"{figure} Wrote {arguments.output}, trained on {ranker['goals']} goals. {advice}",
    )


_COMMANDS = {
    "status": _status,
    "stop": _stop,
    "doctor": _doctor,
    "index": _index,
    "select": _select,
    "search": _search,
    "editor": _editor,
    "graph": _graph,
    "eval": _eval,
    "train": _train,
}


def run(arguments: Namespace) -> int:
    with client_for(arguments) as client:
        report = _COMMANDS[arguments.command](client, arguments)
    if arguments.json:
        print(json.dumps(report.data, indent=2, ensure_ascii=False))
    else:
        # Lean is full of brackets and colons, which are text here and no markup.
        Console(markup=False, emoji=False, highlight=False, soft_wrap=True).print(report.shown)
    return report.exit_code
