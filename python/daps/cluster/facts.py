"""What a node must have in common with the driver, for its results to be the driver's."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import xxhash

from daps.blueprint.location import find_blueprint, lakefiles
from daps.blueprint.mining import mine
from daps.client import Client
from daps.cluster.pool import Facts
from daps.errors import DapsError
from daps.library.indexer import Indexer, Progress
from daps.library.modules import SearchPath, olean_parts
from daps.library.toolchain import Toolchain
from daps.prove.choice import chosen_model, user_variables
from daps.prove.prompts import Format
from daps.rank.model import DEFAULT_MODEL, Model
from daps.release import LEAN_SOURCES, PACKAGE, VERSION

_SHOWN_DIGITS = 12


def _digest(contents: Iterable[bytes]) -> str:
    digest = xxhash.xxh3_128()
    for content in contents:
        digest.update(xxhash.xxh3_128_digest(content))
    return digest.hexdigest()[:_SHOWN_DIGITS]


def _text_digest(paths: Iterable[Path]) -> str:
    """A checkout's line ends make no difference to Lean or to Python."""
    return _digest(path.read_bytes().replace(b"\r\n", b"\n") for path in paths)


def _model_digest(name: str) -> str:
    return _digest(content for _, content in sorted(Model.load(name).files.items()))


def _blueprint_digest(folder: Path) -> str:
    # The server, too, goes on without one that it cannot read.
    with suppress(DapsError):
        if find_blueprint(folder):
            plans = ((n.label, n.lean, n.uses, n.claim, n.proof) for n in mine(folder).nodes)
            return _digest(repr(plan).encode() for plan in plans)
    return "none"


def installation(client: Client) -> Facts:
    project = client.project
    # Between two releases, every commit has the same version.
    code = sorted(PACKAGE.rglob("*.py")) + sorted(LEAN_SOURCES.rglob("*.lean"))
    values = {
        "DAPS": f"{VERSION} ({_text_digest(code)})",
        "Lean": Toolchain(project.search_path, client.home).version,
        "the lakefile": _text_digest(filter(Path.exists, lakefiles(project.folder))),
        "the blueprint": _blueprint_digest(project.folder),
    }
    return Facts(values, "Install the same DAPS, and check out the same project, on every node")


def served_modules(client: Client, roots: Sequence[str]) -> Facts:
    """These modules and all that they import, and how the server ranks their lemmas."""
    project, search_path = client.project, SearchPath(client.project.search_path)
    client.index(roots)
    Indexer(client.home).refresh(project.search_path, roots, progress := Progress())
    values, files = {}, []
    for module, outline in progress.outlines.items():
        values[f"the built module {module}"] = outline.key[:_SHOWN_DIGITS]
        files += olean_parts(search_path.olean(module))
        # A replay reads it, and the hammer adapts the proofs in it.
        if source := project.source_of(module):
            values[f"the source of {module}"] = _text_digest([source])
            files.append(str(source))
    if not (status := client.status()):
        raise DapsError("the server has stopped. Run the command again")
    values["the server's model"] = _model_digest(status["model"])
    values["the server's device"] = status["device"]
    if team := status.get("team"):
        values["the team's server"] = f"{team.get('model')} on {team.get('device')}"
    remedy = (
        "Every node needs the driver's sources, built with `lake build`, and a server with the "
        "same DAPS_MODEL and device (`daps stop` ends the old one)"
    )
    return Facts(values, remedy, files)


def ranking_model(client: Client, name: str | None) -> Facts:
    """One that is loaded without a server. None is the packaged one."""
    values = {"the model": _model_digest(str(name or DEFAULT_MODEL))}
    return Facts(values, "Every node needs the same model, at the same path")


def language_model(client: Client, strategy: str, model: str | None) -> Facts:
    """All that a record says of it, which is neither its key nor its whole URL."""
    choice = chosen_model(user_variables(model), strategy)
    values = {"the language model": choice.title if choice else "none"}
    for name, value in Format(choice).settings.items() if choice else ():
        values[f"the language model's `{name}`"] = str(value)
    remedy = "A node uses its own config file, or the DAPS_LLM_* variables that `ray start` had"
    return Facts(values, remedy)
