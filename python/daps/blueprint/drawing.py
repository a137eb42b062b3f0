"""Draws a blueprint with Graphviz: a box for each chapter, and arrows from premise to user."""

import html
import re
import textwrap
import warnings
from contextlib import suppress

import pygraphviz
from pylatexenc.latex2text import LatexNodes2Text

from daps.blueprint.drafts import one_line
from daps.blueprint.edges import reduced_edges
from daps.blueprint.nodes import Blueprint, Node, printable

_COLOURS = {
    "in Mathlib": "#7cc49a",
    "formalised": "#cdeccf",
    "only stated in Lean": "#cfe3f7",
    "informal": "#ffffff",
    "not ready": "#ffd9a8",
}
_FONT = "Helvetica"
# Keeping chapters apart is the slow part of a layout, so a larger graph goes without.
_MAX_CLUSTERED = 700


def _text(text: str, width: int = 0) -> str:
    """Graphviz gives a meaning to backslashes, entities and angle brackets."""
    lines = textwrap.wrap(text, width, max_lines=4, placeholder="…") if width else [text]
    escaped = (html.escape(printable(line)).replace("\\", "\\\\") for line in lines)
    return r"\n".join(escaped)


def _progress(node: Node) -> str:
    if node.status.in_mathlib:
        return "in Mathlib"
    if node.status.not_ready:
        return "not ready"
    if not node.status.statement_formalised:
        return "informal"
    is_done = node.status.proof_formalised or node.is_definition
    return "formalised" if is_done else "only stated in Lean"


def _heading(title: str, blueprint: Blueprint) -> str:
    title = re.sub(r"\\texorpdfstring\{.*?\}\{([^{}]*)\}", r"\1", title)
    title = re.sub(r"\\([a-zA-Z]+)", lambda name: blueprint.macros.get(name[1], name[0]), title)
    # pylatexenc fails in these ways on a macro that lacks an argument. The LaTeX then stands.
    with suppress(LookupError, TypeError, AttributeError):
        title = LatexNodes2Text().latex_to_text(title)
    return one_line(title)


def _legend() -> str:
    cells = "".join(f'<td bgcolor="{fill}">{state}</td>' for state, fill in _COLOURS.items())
    notes = "square: definition · dashed: used by the statement · solid: by the proof alone"
    table = '<table border="0" cellborder="1" cellspacing="6" cellpadding="5" color="#999999">'
    return f'<{table}<tr>{cells}<td border="0">{notes}</td></tr></table>>'


def draw_blueprint(blueprint: Blueprint) -> bytes:
    """An SVG picture of the reduced graph."""
    graph = pygraphviz.AGraph(
        name="blueprint", directed=True, rankdir="LR", nodesep=0.12, ranksep=0.35, newrank=True
    )
    graph.graph_attr.update(fontname=_FONT, fontsize=11, labelloc="t", labeljust="l", nslimit=4)
    graph.graph_attr.update(label=_legend(), outputorder="edgesfirst")
    graph.node_attr.update(fontname=_FONT, fontsize=10, shape="box", height=0.25, color="#777777")
    graph.edge_attr.update(arrowsize=0.6)
    numbers = {node.label: number for number, node in enumerate(blueprint.nodes)}
    chapters: dict[str, list[int]] = {}
    chapter_of: dict[str, str] = {}
    # With a single chapter, the sections are the parts worth showing.
    depth = len({node.sections[:1] for node in blueprint.nodes}) == 1
    for number, node in enumerate(blueprint.nodes):
        graph.add_node(
            number,
            label=_text(node.label.rpartition("/")[2] if node.is_unlabelled else node.label, 24),
            tooltip=_text(" · ".join(filter(None, (node.kind, node.title, *node.lean)))),
            style="filled" if node.is_definition else "filled,rounded",
            fillcolor=_COLOURS[_progress(node)],
        )
        for title in node.sections[depth : depth + 1]:
            chapters.setdefault(title, []).append(number)
            chapter_of[node.label] = title
    if len(numbers) <= _MAX_CLUSTERED:
        for index, (title, members) in enumerate(chapters.items()):
            style = {"style": "filled", "fillcolor": "#f6f6f6", "color": "#cccccc", "fontsize": 15}
            label = _text(_heading(title, blueprint), 40)
            graph.add_subgraph(members, f"cluster_{index}", label=label, **style)
    for user, used in reduced_edges(blueprint):
        is_stated = used in blueprint.nodes[numbers[user]].statement_uses
        # Arrows between chapters are pale, so that each chapter's own argument stands out.
        colour = "#444444" if chapter_of.get(user) == chapter_of.get(used) else "#6f8fb866"
        line = "dashed" if is_stated else "solid"
        graph.add_edge(numbers[used], numbers[user], style=line, color=colour)
    with warnings.catch_warnings(action="ignore"):
        return bytes(graph.draw(format="svg", prog="dot"))
