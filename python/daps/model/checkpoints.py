"""The folder in which a training run keeps all that it needs to go on after a kill."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import xxhash
from filelock import FileLock, Timeout

from daps.errors import DapsError
from daps.evaluate.corpus import Corpus
from daps.model.recipe import Recipe
from daps.rank.model import MODEL_FORMAT
from daps.storage import remove, write_atomically

# Tells the folder from one of the user's own.
_MARK = "made-by-daps"
_RECIPE = "recipe.json"


def _drop_examples(folder: Path) -> None:
    """What vouches for them goes first, so that a kill leaves no half that passes for whole."""
    (folder / "entered").unlink(missing_ok=True)
    for examples in list(folder.glob("*/")):
        (examples / "complete").unlink(missing_ok=True)
        remove(examples)


def _claim(folder: Path, corpus: Corpus, recipe: Recipe) -> None:
    keys = "".join(sorted(outline.key for outline in corpus.outlines.values()))
    made_from = {"corpus": xxhash.xxh3_64_hexdigest(keys.encode()), "format": MODEL_FORMAT}
    claim, path = json.dumps(asdict(recipe) | made_from), folder / _RECIPE
    earlier = json.loads(path.read_bytes()) if path.exists() else {}
    if differing := [key for key, was in earlier.items() if json.loads(claim).get(key) != was]:
        if any(folder.glob("*.safetensors")):
            raise DapsError(
                f"{folder} has checkpoints of a run with another {' and '.join(differing)}. "
                "Repeat that run's command to go on with it, or choose another output"
            )
        _drop_examples(folder)
    write_atomically(path, claim.encode())


@contextmanager
def checkpoints_in(folder: Path, corpus: Corpus, recipe: Recipe) -> Iterator[None]:
    """Checkpoints go on only with what they were made from, and go only when the run succeeds."""
    if any(folder.glob("*")) and not (folder / _MARK).exists():
        raise DapsError(f"{folder} is in the way of the checkpoints. Choose another output")
    folder.mkdir(exist_ok=True)
    (folder / _MARK).touch()
    try:
        # The workers of a run that was just killed take a moment to notice.
        running = FileLock(folder / "running.lock").acquire(timeout=3)
    except Timeout:
        raise DapsError(f"another run is training in {folder}") from None
    with running:
        _claim(folder, corpus, recipe)
        yield
        _drop_examples(folder)
    # Whatever a kill leaves, the next run must know whose it is and what it was made from.
    last = [folder / _RECIPE, folder / _MARK]
    for path in (*set(folder.iterdir()).difference(last), *last):
        remove(path)
    remove(folder)
