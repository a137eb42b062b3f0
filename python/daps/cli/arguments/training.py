"""Options of `daps train`."""

from pathlib import Path

from daps.cli.arguments.common import (
    DEVICES,
    AddArgument,
    add_budget,
    add_count,
    add_leandojo,
    add_modules,
    at_least,
    model_name,
)
from daps.model.recipe import Recipe
from daps.prove.lessons import Lessons


def _prover(name: str) -> str:
    return str(Path(name).absolute()) if Path(name).is_dir() else name.removeprefix("hf:")


def add_train(add: AddArgument) -> None:
    add_modules(add, "train on these modules and their imports")
    add("--output", "-o", type=Path, required=True, metavar="DIR", help="the new model's folder")
    add(
        "--adapt",
        action="store_true",
        help="tune the current model on this project; keep it only if held-out recall rises",
    )
    add("--from", dest="start", type=model_name, metavar="MODEL", help="start from this model")
    add_count(add, "--goals", 1, Recipe.goals, "statements for the ranker, at 0.3 MB of disk each")
    add_count(
        add, "--step-modules", 0, Recipe.step_modules, "modules to replay for mid-proof goals"
    )
    purpose = f"passes over the data (default: {Recipe.epochs}; with --prover, {Lessons.epochs})"
    add("--epochs", type=at_least(1), metavar="N", help=purpose)
    add(
        "--encoder",
        metavar="NAME",
        help="`structure`, `none`, or a Hugging Face encoder's name or folder "
        "(default: keep that of --from, or else `structure`)",
    )
    add_count(add, "--encoder-epochs", 1, Recipe.encoder_epochs, "the encoder's passes")
    add(
        "--no-neighbourhood",
        dest="neighbourhood",
        action="store_false",
        help="leave out the neighbourhood encoder",
    )
    add("--loss", choices=["group", "pairwise"], default="group", help="the encoders' objective")
    add(
        "--blueprints",
        nargs="+",
        default=[],
        metavar="PATH",
        help="also train the search and the blueprint's suggestions, and adapt them to these",
    )
    add("--words-only", action="store_true", help="with --blueprints, keep the model's other parts")
    add_count(add, "--seed", 0, Recipe.seed, "for the sample and the weights")
    add("--device", choices=DEVICES, default="auto", help="(default: a GPU if there is one)")
    add_leandojo(add)
    purpose = "tune this Hugging Face language model to think before each tactic, as in Lean-STaR"
    add("--prover", type=_prover, metavar="MODEL", help=purpose)
    add_count(
        add, "--theorems", 1, Lessons.theorems, "with --prover, to explain, and to try in a round"
    )
    add_count(add, "--measured", 0, Lessons.measured, "validation theorems to measure it on")
    add_count(add, "--rounds", 0, Lessons.rounds, "rounds of expert iteration")
    add("--rate", type=float, help=f"its learning rate (default: {Lessons.rate})")
    add_budget(add, f"the limit of one of its attempts (default: {Lessons.seconds})")
