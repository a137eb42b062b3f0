"""`daps train`: the stages in order. Each leaves files, from which a second run goes on."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from daps.blueprint.corpus import load
from daps.errors import DapsError
from daps.evaluate.datasets import Dataset
from daps.model import cards
from daps.model.checkpoints import checkpoints_in
from daps.model.export import write_model
from daps.model.fitting import Fitter, joined_team
from daps.model.formal import FormalTraining
from daps.model.gpu import gpu_memory
from daps.model.informal import WORD_FILES, InformalTraining
from daps.model.parts import Parts
from daps.model.recipe import Recipe
from daps.progress import OnProgress
from daps.rank.model import Model, users_model


def _checked(recipe: Recipe) -> Recipe:
    if recipe.adapt and (recipe.encoder or not recipe.neighbourhood):
        raise DapsError("--adapt tunes the ranker alone. To change an encoder, use --from")
    if recipe.words_only and (recipe.adapt or not recipe.blueprints):
        raise DapsError("--words-only needs --blueprints, and does not go with --adapt")
    if recipe.blueprints and recipe.leandojo:
        raise DapsError("--blueprints needs a built project, for its docstrings")
    if (recipe.adapt or recipe.words_only) and not recipe.start:
        return replace(recipe, start=users_model())
    return recipe


def _taken_over(start: Model, recipe: Recipe, parts: Parts) -> dict[str, bytes]:
    """The files of the stages that this run has left out."""
    kept = start.files if recipe.words_only else WORD_FILES
    return {n: file for n, file in start.files.items() if n in kept and n not in parts.files}


def _card(
    dataset: Dataset, recipe: Recipe, blueprints: int, parts: Parts, earlier: dict[str, Any]
) -> dict[str, Any]:
    team, reports = parts.fitter.team, parts.reports
    hardware = torch.cuda.get_device_name() if team.device.type == "cuda" else "CPU"
    run = {
        "recipe": cards.without_paths(recipe),
        "data": dataset.name,
        "modules": len(dataset.corpus.outlines),
        "hardware": f"{hardware}, {os.cpu_count()} cores, {team.size} training process(es)",
    }
    words = run | {"blueprints": blueprints} if blueprints else earlier.get("words")
    if recipe.words_only:
        return earlier | {"stages": earlier["stages"] | reports, "words": words}
    before, after = reports["ranker"]["before"], reports["ranker"]["curve"][-1]
    kept = not recipe.adapt or after["recall@32"] > before["recall@32"]
    return run | {"stages": reports, "kept": kept, "words": words}


def train(
    dataset: Dataset, output: Path, recipe: Recipe, device: str, on_progress: OnProgress
) -> dict[str, Any]:
    """Writes a model to `output`, unless adapting gained nothing. Returns its card."""
    recipe, folder = _checked(recipe), output.with_name(f"{output.name}.training")
    blueprints = load(recipe.blueprints)
    start = Model.load(recipe.start) if recipe.start else None
    torch.set_float32_matmul_precision("high")
    with joined_team(device) as team:
        # Several threads would otherwise add up an indexed weight's gradient in any order.
        torch.use_deterministic_algorithms(team.device.type == "cpu")
        parts = Parts(Fitter(folder, team, recipe.seed, on_progress))
        formal = None if recipe.words_only else FormalTraining(dataset, recipe, parts, start)
        with checkpoints_in(folder, dataset.corpus, recipe) if parts.is_first else nullcontext():
            team.wait()
            try:
                with gpu_memory():
                    shape = formal.run() if formal else start.encoder_shape if start else None
                    if blueprints:
                        InformalTraining(dataset.corpus, dataset.source_of, blueprints, parts).run()
            except MemoryError as error:
                raise DapsError(
                    f"training ran out of memory. The checkpoints in {folder} are kept: run the "
                    "same command again when the GPU has room, or with --device cpu"
                ) from error
            # No process reads the folder after this.
            team.wait()
            if not parts.is_first:
                return {}
            card = _card(dataset, recipe, len(blueprints), parts, start.card if start else {})
            if card["kept"]:
                files = parts.files | _taken_over(start, recipe, parts) if start else parts.files
                cards.plot_curves(card["stages"], folder / "curves.svg")
                curves = (folder / "curves.svg").read_bytes()
                documents = {"README.md": cards.readme(card), "curves.svg": curves}
                write_model(Model(str(output), shape, card, files), documents)
            return card
