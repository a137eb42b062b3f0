"""What a model's folder tells people: its card and its training curves."""

import io
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from daps.model.recipe import Recipe
from daps.storage import write_atomically


def without_paths(recipe: Recipe) -> dict[str, Any]:
    """Models get shared, and their makers' folders are nobody's business."""
    fields = asdict(recipe)
    for name in ("leandojo", "encoder", "start"):
        if fields[name] and Path(fields[name]).exists():
            fields[name] = Path(fields[name]).resolve().name
    fields["blueprints"] = [Path(path).resolve().name for path in recipe.blueprints]
    return fields


def plot_curves(reports: Mapping[str, Any], path: Path) -> None:
    figure = Figure(figsize=(3 * len(reports), 4), layout="constrained")
    panels = figure.subplots(2, len(reports), squeeze=False, sharex="col").T
    for (stage, report), (above, below) in zip(reports.items(), panels, strict=True):
        epochs = range(1, len(report["curve"]) + 1)
        above.plot(epochs, [point["loss"] for point in report["curve"]], "o-")
        below.plot(epochs, [point["recall@32"] for point in report["curve"]], "o-")
        above.set(title=stage, ylabel="training loss")
        below.set(xlabel="epoch", ylabel="validation Recall@32", xticks=epochs)
    figure.savefig(drawn := io.BytesIO(), format="svg", metadata={"Date": None})
    write_atomically(path, drawn.getvalue())


def readme(card: Mapping[str, Any]) -> bytes:
    stages = "".join(
        f"| {stage} | {report['goals']} | {len(report['curve'])} | {report['seconds']} s "
        f"| {report['curve'][-1]['recall@32']:.1f} |\n"
        for stage, report in card["stages"].items()
    )
    given = {
        k: v for k, v in card["recipe"].items() if v not in (None, [], ()) and k != "words_only"
    }
    recipe = ", ".join(f"{name} `{value}`" for name, value in given.items())
    words = (
        (
            "- **Words**: {data}; {modules} modules with their imports, and then {blueprints} "
            "blueprints, split by project. {hardware}.\n"
        ).format(**card["words"])
        if card.get("words")
        else ""
    )
    return (
        "# A DAPS model\n\n"
        "It ranks premises for Lean 4 goals: `daps serve --model FOLDER`. It holds no names, "
        "statements or proofs.\n\n"
        f"- **Data**: {card['data']}; {card['modules']} modules with their imports.\n"
        "- **Split**: no validation or held-out theorem gave a training goal, and a goal saw only "
        "its past.\n"
        f"- **Recipe**: {recipe}.\n"
        f"- **Hardware**: {card['hardware']}.\n{words}\n"
        "| Stage | Goals | Epochs | Fitting time | Validation Recall@32 |\n|---|---|---|---|---|\n"
        f"{stages}\n"
        "The ranker's figure is the model's. An encoder's is within a sampled pool, a "
        "neighbourhood's within the first candidates, and `dependencies` has the paper's labels. "
        "Any later stages read words.\n\n"
        "![Training curves](curves.svg)\n"
    ).encode()
