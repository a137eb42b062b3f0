"""Messages as bytes, within the limits that `docs/protocol.md` states."""

import io
from collections.abc import Sized
from contextlib import suppress
from typing import Any

import msgpack

from daps.errors import DapsError

MAX_MESSAGE_BYTES = 64 << 20
# From a peer that has not proved itself.
MAX_STRANGER_BYTES = 4096
# An empty array takes one byte on the wire, and 64 in memory.
MAX_ITEMS = 1 << 20
_MAX_ENVELOPE_FIELDS = 16
Fields = dict[str, Any]


def packed(message: Fields, what: str) -> bytes:
    # Python has half a surrogate pair for each byte of a path that is not UTF-8.
    content: bytes = msgpack.packb(message, unicode_errors="replace")
    if len(content) > MAX_MESSAGE_BYTES:
        sizes = f"{len(content)} bytes, and the limit is {MAX_MESSAGE_BYTES}"
        raise DapsError(f"the {what} has {sizes}", "bad_request")
    return content


def _unpacked_counting(content: bytes) -> object:
    items = 0

    def count(collection: Sized) -> Sized:
        nonlocal items
        if (items := items + len(collection)) > MAX_ITEMS:
            raise DapsError(f"a message has at most {MAX_ITEMS} items", "bad_request")
        return collection

    limits = {"max_array_len": MAX_ITEMS, "max_map_len": MAX_ITEMS}
    return msgpack.unpackb(content, list_hook=count, object_hook=count, **limits)


def unpacked(content: bytes) -> Fields:
    try:
        if len(content) > MAX_STRANGER_BYTES:
            # Memory for an array is taken on its header's word, so first see that all is there.
            _stream(content).skip()
        can_exceed = len(content) > MAX_ITEMS
        message = _unpacked_counting(content) if can_exceed else msgpack.unpackb(content)
    except msgpack.StackError:
        raise DapsError("the message is nested more than 1024 deep", "bad_request") from None
    except (ValueError, TypeError, msgpack.OutOfData) as error:
        raise DapsError(f"the message cannot be read ({error!r})", "bad_request") from None
    if not isinstance(message, dict):
        raise DapsError("a message is a msgpack map", "bad_request")
    return message


def _stream(content: bytes) -> Any:
    """It can pass over arrays and maps, and refuses to build them."""
    return msgpack.Unpacker(
        io.BytesIO(content), max_buffer_size=MAX_MESSAGE_BYTES, max_array_len=0, max_map_len=0
    )


def token_in(content: bytes) -> object:
    """A request's token, found without unpacking the rest."""
    stream = _stream(content)
    with suppress(ValueError, msgpack.UnpackException):
        for _ in range(min(stream.read_map_header(), _MAX_ENVELOPE_FIELDS)):
            if stream.unpack() == "token":
                return stream.unpack()
            stream.skip()
    return None
