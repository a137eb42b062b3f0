"""Which language model the user has chosen. Nothing here is read from a project."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import platformdirs

from daps.errors import DapsError
from daps.prove.approach import Approach

VARIABLES = ("DAPS_LLM_URL", "DAPS_LLM_MODEL", "DAPS_LLM_KEY", "DAPS_CONFIG")
Variables = Mapping[str, str | None]
_LOCAL = "hf:"
# Anything shorter is a word of the API, or a stand-in for a key.
SECRET_LENGTH = 8


def user_variables(model: str | None = None) -> dict[str, str | None]:
    variables = {name: os.environ.get(name) for name in VARIABLES}
    return variables | {"DAPS_LLM_MODEL": model} if model else variables


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise DapsError(f"cannot read {path}: {error}") from None


@dataclass(frozen=True)
class Choice:
    """The `[llm]` table. With no `url`, the server runs the model itself."""

    model: str
    url: str = field(default="", repr=False)
    key: str = field(default="", repr=False)
    # A shipped format's name, or a file. By default it follows from the model's name.
    format: str = ""
    prompt_tokens: int = 6000
    # 0: the format's own.
    reply_tokens: int = 0
    temperature: float | None = None
    # Seconds for one request.
    timeout: float = 600

    @property
    def title(self) -> str:
        """For records and messages. A URL may have a secret in its user, path or query."""
        return (
            f"{self.model} at {urlsplit(self.url).netloc.rpartition('@')[2]}"
            if self.url
            else self.model
        )

    def redacted(self, text: str) -> str:
        """Endpoints quote the key and the URL in their errors."""
        parts = urlsplit(self.url)
        pieces = [*parts.path.split("/"), *dict(parse_qsl(parts.query)).values()]
        secrets = [self.key, parts.username, parts.password, parts.query]
        for secret in filter(None, secrets + [p for p in pieces if len(p) >= SECRET_LENGTH]):
            text = text.replace(secret, "…")
        return text


def _table(path: Path) -> dict[str, Any]:
    table = read_toml(path).get("llm", {})
    kinds = {part.name: part.type for part in fields(Choice)}
    for name, value in table.items() if isinstance(table, dict) else [("llm", table)]:
        if name not in kinds:
            raise DapsError(f"{path}: `[llm]` has no `{name}`. Choose from {', '.join(kinds)}")
        if kinds[name] is str:
            if not isinstance(value, str):
                raise DapsError(f"{path}: `{name}` must be a string")
        elif type(value) not in (int, int if kinds[name] is int else float) or not value >= 0:
            raise DapsError(f"{path}: `{name}` must be a number that is not negative")
    if str(table.get("format")).endswith(".toml"):
        table["format"] = str(path.parent / Path(table["format"]).expanduser())
    return dict(table)


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise DapsError("the model's URL must be like http://localhost:8080/v1")


def _configured(variables: Variables) -> Choice | None:
    """The variables go before the config file."""
    url, model, key, named = ((variables.get(name) or "").strip() for name in VARIABLES)
    path = Path(named) if named else platformdirs.user_config_path("daps", False) / "config.toml"
    if not path.is_absolute():
        raise DapsError("DAPS_CONFIG must be an absolute path")
    table = _table(path) if named or path.exists() else {}
    if url and url != table.get("url"):
        # The file's key is for the file's endpoint.
        table.pop("key", None)
    table |= {
        name: value for name, value in (("url", url), ("model", model), ("key", key)) if value
    }
    if table.get("model") == "none" or not (table.get("model") or table.get("url")):
        return None
    if not table.get("model"):
        raise DapsError("the endpoint needs a model's name: set DAPS_LLM_MODEL")
    if table["model"].startswith(_LOCAL):
        table |= {"model": table["model"].removeprefix(_LOCAL), "url": ""}
    if table.get("url"):
        _check_url(table["url"])
    if not (table.get("key", "").isascii() and table.get("key", "").isprintable()):
        raise DapsError("the model's key has a character that no HTTP header can carry")
    return Choice(**table)


def chosen_model(variables: Variables, strategy: str = "auto") -> Choice | None:
    """The model that this strategy is to use."""
    choice = None if strategy == "recall" else _configured(variables)
    if not choice and strategy not in ("auto", "recall"):
        raise DapsError(
            f"`{strategy}` needs a language model: set DAPS_LLM_MODEL, and DAPS_LLM_URL for one "
            "behind an API"
        )
    return choice


def wishes_for(approach: Approach, model: str | None = None) -> dict[str, Any]:
    """What one of Lean's tools passes on to the server. A bad choice is refused here."""
    chosen_model(variables := user_variables(model), approach.strategy)
    return {"approach": asdict(approach), "variables": variables}
