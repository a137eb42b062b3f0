"""The body of `POST /retrieve`, checked."""

from typing import NamedTuple

from daps.errors import DapsError
from daps.server.protocol import Fields, field

MAX_NEW_PREMISES = 8192
_MAX_COUNT = 1024
_MAX_TEXT = 200_000
# Names, or numbers from the server's lists.
Entries = tuple[int | str, ...]


class Scope(NamedTuple):
    """What of the index a caller can use. With neither modules nor premises, it is all."""

    modules: Entries | None
    premises: Entries | None
    is_module: bool
    # Those of `import all`.
    opened: Entries


class Request(NamedTuple):
    state: str
    wanted: int
    scope: Scope
    # Printed declarations by name.
    declared: dict[str, str]


def _entries(body: Fields, name: str) -> Entries | None:
    if body.get(name) is None:
        return None
    entries = tuple(field(body, name, list))
    if not set(map(type, entries)) <= {int, str}:
        raise DapsError(f"`{name}` must hold names or whole numbers", "bad_request")
    return entries


def _text(fields: Fields, name: str) -> str:
    text = field(fields, name, str)
    if len(text) > _MAX_TEXT:
        raise DapsError(f"`{name}` has at most {_MAX_TEXT} characters", "bad_request")
    # JSON can hold half of a surrogate pair, and UTF-8 cannot.
    return text.encode(errors="replace").decode()


def read_request(body: Fields) -> Request:
    new = field(body, "new_premises", list, [])
    if len(new) > MAX_NEW_PREMISES or not all(isinstance(premise, dict) for premise in new):
        message = f"`new_premises` holds at most {MAX_NEW_PREMISES} objects with `name` and `decl`"
        raise DapsError(message, "bad_request")
    state = _text(body, "state")
    scope = Scope(
        _entries(body, "imported_modules"),
        _entries(body, "local_premises"),
        field(body, "caller_in_module_system", bool, False),
        _entries(body, "imported_all_modules") or (),
    )
    return Request(
        state if "⊢" in state else f"⊢ {state}",
        min(max(field(body, "k", int), 0), _MAX_COUNT),
        scope,
        {_text(premise, "name"): _text(premise, "decl") for premise in new},
    )
