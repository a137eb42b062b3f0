"""Draws two hops around a declaration: its users on the left, its dependencies on the right."""

import difflib
import io
import warnings
from collections import Counter
from typing import Any

import matplotlib
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from daps.errors import DapsError
from daps.graph.tables import Graph
from daps.library.lemmas import user_name

_PER_COLUMN = 14
_LONGEST_LABEL = 38
_HEADINGS = {-2: "their users", -1: "used by", 0: "", 1: "depends on", 2: "which depend on"}
_COLOURS = {"DEPENDS_ON": "#1f6fb2", "USES_DEF": "#d9730d", "USES_INSTANCE": "#2e8b57"}
_OTHER_COLOUR = "#8e6bb0"


def _colour(category: str) -> str:
    return _COLOURS.get(category.removesuffix("_DERIVED"), _OTHER_COLOUR)


def _columns(edges: pa.Table, centre: str) -> tuple[dict[int, list[str]], dict[int, int]]:
    """The names at each signed distance, and how many there are before the cut."""
    uses = Counter(
        {c["values"]: c["counts"] for c in pc.value_counts(edges["target_name"]).to_pylist()}
    )
    columns, totals, placed = {0: [centre]}, {0: 1}, {centre}
    for place in (1, -1, 2, -2):
        near, far = ("source_name", "target_name")[:: 1 if place > 0 else -1]
        inner = columns[place // 2 if abs(place) == 2 else 0]
        found = edges.filter(pc.is_in(edges[near], pa.array(inner, pa.string()))).to_pylist()
        # Lemmas go first, then what the author wrote, then what few others use.
        found.sort(
            key=lambda e: (e["category"] != "DEPENDS_ON", not e["explicit"], uses[e[far]], e[far])
        )
        names = [name for name in dict.fromkeys(edge[far] for edge in found) if name not in placed]
        links = {edge[far]: inner.index(edge[near]) for edge in found}
        columns[place], totals[place] = (
            sorted(names[:_PER_COLUMN], key=links.__getitem__),
            len(names),
        )
        placed.update(columns[place])
    return columns, totals


def draw_neighbourhood(graph: Graph, name: str) -> bytes:
    """An SVG picture. Dashed edges are through implicit arguments only."""
    known = {user_name(full): full for full in graph.nodes["name"].to_pylist()}
    if user_name(name) not in known:
        close = "".join(f" Is it {guess}?" for guess in difflib.get_close_matches(name, known, 1))
        raise DapsError(f"these modules do not declare {name}.{close}")
    among_declarations = ~pc.field("category").isin(["CONTAINS", "IMPORTS"])
    edges = graph.edges.filter(among_declarations & ~pc.field("could_skip"))
    edges = edges.filter(
        ~pc.field("source_name").isin(graph.nodes.filter(pc.field("could_skip"))["name"])
    )
    columns, totals = _columns(edges, name if name.startswith("_private.") else known[name])
    columns = {place: names for place, names in sorted(columns.items()) if names}
    height = max(map(len, columns.values()))
    at = {
        shown: (place, (len(names) - 1) / 2 - index)
        for place, names in columns.items()
        for index, shown in enumerate(names)
    }
    figure = Figure(figsize=(3.6 * len(columns), 1.3 + 0.36 * height), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(min(columns) - 0.5, max(columns) + 0.5), ylim=(-height / 2, height / 2 + 1))
    axes.set_axis_off()
    drawn = pc.field("source_name").isin(list(at)) & pc.field("target_name").isin(list(at))
    for edge in edges.filter(drawn).to_pylist():
        (left, start), (right, stop) = at[edge["source_name"]], at[edge["target_name"]]
        if right == left + 1:
            style: dict[str, Any] = {
                "color": _colour(edge["category"]),
                "linestyle": "-" if edge["explicit"] else "--",
            }
            bends = [left, left + 0.36, right - 0.36, right], [start, start, stop, stop]
            axes.plot(*bends, linewidth=0.9, **style)
    text: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8, "parse_math": False}
    for shown, (place, level) in at.items():
        label = user_name(shown)
        label = label if len(label) <= _LONGEST_LABEL else f"…{label[1 - _LONGEST_LABEL :]}"
        box = {
            "boxstyle": "round",
            "facecolor": "#f2f2f2" if place else "#ffe9a8",
            "edgecolor": "#bbb",
        }
        axes.text(place, level, label, bbox=box, **text)
    for place, names in columns.items():
        count = f" ({len(names)} of {totals[place]})" * (totals[place] > len(names))
        axes.text(place, height / 2 + 0.4, _HEADINGS[place] + count, weight="bold", **text)
    legend = {
        "lemma": "DEPENDS_ON",
        "definition": "USES_DEF",
        "instance": "USES_INSTANCE",
        "type or field": "",
    }
    keys = [Line2D([], [], color=_colour(kind), label=label) for label, kind in legend.items()]
    keys.append(Line2D([], [], color="#777", linestyle="--", label="implicit"))
    figure.legend(
        handles=keys, loc="outside lower center", ncols=len(keys), frameon=False, fontsize=8
    )
    # Names stay text, which the viewer's fonts can show and search.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "daps"}),
        warnings.catch_warnings(action="ignore"),
    ):
        figure.savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None})
    return picture.getvalue()
