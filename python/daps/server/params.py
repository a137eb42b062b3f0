"""What several methods read from a request's fields."""

import os
import time

from daps.asking.limits import MAX_QUERY
from daps.errors import DapsError
from daps.library.lemmas import PLUMBING, Record
from daps.library.modules import Import
from daps.library.view import Header
from daps.server.imports import Imports
from daps.server.protocol import Fields, field


def described_lemma(entry: object) -> tuple[bytes, Record]:
    match entry:
        case [
            bytes(key),
            [str(), bytes(name_id), int(flags), bytes(), bytes(uses), str()] as record,
        ]:
            if len(name_id) == 8 and len(uses) % 8 == 0 and 0 <= flags < PLUMBING:
                return key, Record._make([*record, b""])
    raise DapsError("the request has a malformed lemma", "bad_request")


def header_in(params: Fields) -> Header:
    imports = [
        Import(str(module), *map(bool, flags)) for module, *flags in field(params, "imports", list)
    ]
    return Header(
        field(params, "module", str, ""), field(params, "is_module", bool, False), imports
    )


def opening_in(params: Fields) -> tuple[tuple[str, ...], Header, bool, str]:
    """The arguments of `Handles.open`."""
    folders = tuple(os.path.normpath(folder) for folder in field(params, "search_path", list))
    is_built, root = field(params, "is_built", bool, False), field(params, "root", str, "")
    return folders, header_in(params), is_built, root


def place_in(params: Fields) -> tuple[bytes, bytes]:
    return field(params, "file", bytes, b""), field(params, "before", bytes, b"")


def text_in(params: Fields, name: str) -> str:
    if len(text := field(params, name, str, "")) > MAX_QUERY:
        raise DapsError(f"a hint or a search has at most {MAX_QUERY} characters", "bad_request")
    return text


def should_wait(imports: Imports, params: Fields, arrived: float, is_brief: bool = False) -> bool:
    """A caller who wants the whole index is patient at each request, the editor only once."""
    since = arrived if is_brief or field(params, "wait", bool, False) else imports.opened
    return time.monotonic() < since + field(params, "patience", int, 0) / 1000
