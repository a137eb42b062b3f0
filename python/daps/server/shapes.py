"""What a request's fields must be like. It is checked once, before anything reads them."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from daps.errors import DapsError
from daps.library.terms import MAX_TERM_BYTES
from daps.server.messages import Fields

MAX_FILE_LEMMAS = 100_000


class _Shape(NamedTuple):
    wording: str
    holds: Callable[[Any], object]


def _of_type(kind: type, wording: str) -> _Shape:
    return _Shape(wording, lambda value: type(value) is kind)


def _number(highest: int) -> _Shape:
    wording = f"a whole number from 0 to {highest}"
    return _Shape(wording, lambda value: type(value) is int and 0 <= value <= highest)


def _list_of(item: _Shape) -> _Shape:
    wording = f"a list, each item {item.wording}"
    return _Shape(wording, lambda value: type(value) is list and all(map(item.holds, value)))


def _pair(first: _Shape, second: _Shape) -> _Shape:
    def holds(value: Any) -> object:
        is_pair = type(value) is list and len(value) == 2
        return is_pair and first.holds(value[0]) and second.holds(value[1])

    return _Shape(f"a pair of {first.wording} and {second.wording}", holds)


def _is_import(value: object) -> bool:
    match value:
        case [module, *flags] if len(flags) <= 3:
            return bool(module and _NAME.holds(module)) and all(map(_FLAG.holds, flags))
    return False


def _check(fields: Fields, shapes: Mapping[str, _Shape]) -> None:
    for name, value in fields.items():
        if value is not None and (shape := shapes.get(name)) and not shape.holds(value):
            raise DapsError(f"`{name}` must be {shape.wording}", "bad_request")


def _json_object(shapes: Mapping[str, _Shape], required: tuple[str, ...] = ()) -> _Shape:
    def holds(text: object) -> bool:
        try:
            fields = json.loads(text) if type(text) is str else None
        except ValueError, RecursionError:
            return False
        if type(fields) is not dict:
            return False
        _check(fields, shapes)
        return all(fields.get(name) is not None for name in required)

    wording = "the text of a JSON object" + f" with {', '.join(required)}" * bool(required)
    return _Shape(wording, holds)


def _each(names: str, shape: _Shape) -> dict[str, _Shape]:
    return dict.fromkeys(names.split(), shape)


_TEXT, _BYTES = _of_type(str, "a string"), _of_type(bytes, "bytes")
_FLAG, _NUMBER = _of_type(bool, "true or false"), _number(2**31 - 1)
# The system takes no path with a NUL.
_NAME = _Shape("a string with no NUL", lambda value: type(value) is str and "\0" not in value)
_IDS = _Shape("8 bytes for each", lambda value: type(value) is bytes and len(value) % 8 == 0)
_VARIABLES = _Shape(
    "an object of strings",
    lambda value: type(value) is dict and all(v is None or _NAME.holds(v) for v in value.values()),
)
_START = _each("theorem above toolchain", _TEXT)
_START |= {"approach": _of_type(dict, "an object"), "variables": _VARIABLES}
_ANSWER = (
    _each("error text proof signature naming", _TEXT)
    | _each("state line sketch left", _NUMBER)
    | _each("goals notes", _list_of(_TEXT))
    | {"parts": _list_of(_pair(_TEXT, _list_of(_TEXT))), "lemmas": _list_of(_pair(_TEXT, _TEXT))}
    | {"gaps": _list_of(_list_of(_NUMBER)), "rests_on_sorry": _FLAG}
)
# What an answer has, by its order's action, unless it is an error.
_ANSWERED: dict[str, tuple[str, ...]] = dict.fromkeys(
    ("focus", "step"), ("state", "goals", "parts")
)
_ANSWERED |= dict.fromkeys(("check", "confirm"), ("notes", "rests_on_sorry"))
_PARAMS = (
    _each("context hint caller theorem words job", _TEXT)
    | _each("module root folder", _NAME)
    | _each("search_path source_path", _list_of(_NAME))
    | _each("goal before id", _BYTES)
    | _each("file constants", _IDS)
    | _each("start count siblings patience", _NUMBER)
    | _each("is_module is_built definitions wait waits premises end has_lake", _FLAG)
    | {"imports": _list_of(_Shape("[module, is_public, is_all]", _is_import))}
    | {"lemmas": _list_of(_pair(_BYTES, _of_type(list, "a record")))}
)
_BY_METHOD = {
    "listen": _PARAMS | {"imports": _list_of(_NAME), "port": _number(65535)},
    "store": _PARAMS | {"shards": _list_of(_BYTES)},
    "prove": _PARAMS
    | {"start": _json_object(_START, tuple(_START)), "answer": _json_object(_ANSWER)},
}


def answer_to(action: str, text: str) -> Fields:
    """The `answer` of a checked `prove` request, without its nulls."""
    answer = {name: value for name, value in json.loads(text).items() if value is not None}
    needed = () if "error" in answer else _ANSWERED.get(action, ())
    # A sketch may come with an error.
    for name in ("text", "gaps") if "sketch" in answer else needed:
        if name not in answer:
            raise DapsError(f"the `answer` to `{action}` needs `{name}`", "bad_request")
    return answer


def check_params(method: str, params: Fields) -> None:
    """Which fields a method needs is left to that method."""
    _check(params, _BY_METHOD.get(method, _PARAMS))
    if (size := len(params.get("goal") or b"")) > MAX_TERM_BYTES:
        message = f"the goal has {size} bytes as a term, and the limit is {MAX_TERM_BYTES}"
        raise DapsError(f"{message}. Clear some hypotheses", "bad_request")
    if len(params.get("file") or b"") > 8 * MAX_FILE_LEMMAS:
        raise DapsError(f"a file has at most {MAX_FILE_LEMMAS} declarations", "bad_request")
