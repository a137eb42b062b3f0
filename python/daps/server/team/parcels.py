"""
A shard as it travels: only what Lean said of its module. The host works out the rest again, as it
does for an open file's lemmas, so that no compiled loop reads a number that a member chose.
"""

import hashlib
from itertools import pairwise

import numpy as np

from daps.errors import DapsError
from daps.library import lemmas
from daps.library.lemmas import DTYPES, Columns, Record
from daps.library.modules import Import, Outline
from daps.library.shards import Shards
from daps.server.messages import Fields, packed, unpacked
from daps.server.protocol import field

_PER_LEMMA = ("id", "flags", "command")
_RAGGED = ("name", "statement", "docstring", "uses", "mentions")
_COLUMNS = (*_PER_LEMMA, *_RAGGED, *(f"{name}_count" for name in _RAGGED))
_LITTLE_ENDIAN = {name: f"<{DTYPES[name]}" for name in _COLUMNS}
DIGEST_BYTES = 16


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:DIGEST_BYTES]


def key_of(module: str, digest: bytes) -> str:
    """
    The host's key for a parcel. It hashes it itself, so a member can neither put other content
    under a key, nor name a path or a shard of the host's owner.
    """
    return digest_of(digest + module.encode()).hex()


def parcel_of(shards: Shards, outline: Outline) -> bytes:
    columns, _ = shards.columns([outline.key], _COLUMNS)
    head = {"module": outline.name, "is_module": outline.is_module, "imports": outline.imports}
    body = {name: columns[name].astype(kind).tobytes() for name, kind in _LITTLE_ENDIAN.items()}
    return packed(head | body, f"shard of {outline.name}")


def _import(entry: object) -> Import:
    match entry:
        case [str(module), bool(is_public), bool(is_all), bool(is_meta)] if module:
            return Import(module, is_public, is_all, is_meta)
    raise ValueError("an import is malformed")


def _runs(columns: Columns, name: str, content: bytes) -> list[bytes]:
    starts = lemmas.starts_of(columns[f"{name}_count"]) * columns[name].itemsize
    if starts[-1] != len(content):
        raise ValueError(f"the counts of `{name}` do not add up")
    return [content[start:stop] for start, stop in pairwise(starts.tolist())]


def _columns(fields: Fields) -> Columns:
    sent = {name: np.frombuffer(fields[name], kind) for name, kind in _LITTLE_ENDIAN.items()}
    if len({len(column) for name, column in sent.items() if name not in _RAGGED}) > 1:
        raise ValueError("its columns differ in length")
    if (sent["flags"] >= lemmas.MALFORMED).any():
        raise ValueError("it has unknown flags")
    content = {name: sent[name].tobytes() for name in _RAGGED}
    # As Lean writes them.
    content["uses"] = sent["uses"].astype(">u8").tobytes()
    content["mentions"] = (sent["mentions"] | ~lemmas.ID_BITS).astype(">u8").tobytes()
    runs = [_runs(sent, name, content[name]) for name in _RAGGED]
    records = [
        Record(name.decode(), name_id.to_bytes(8), flags, term, uses + mentions, doc.decode())
        for name_id, flags, name, term, doc, uses, mentions in zip(
            sent["id"].tolist(), sent["flags"].tolist(), *runs, strict=True
        )
    ]
    return lemmas.to_columns(records) | {"command": sent["command"]}


def store_parcel(shards: Shards, parcel: bytes) -> None:
    fields = unpacked(parcel)
    module, is_module = field(fields, "module", str), field(fields, "is_module", bool)
    try:
        imports, columns = tuple(map(_import, fields["imports"])), _columns(fields)
    except (ValueError, TypeError, KeyError) as error:
        raise DapsError(f"the shard of {module} is malformed ({error!r})", "bad_request") from None
    outline = Outline(module, key_of(module, digest_of(parcel)), is_module, imports)
    # Signatures serve only to read the modules that import this one.
    shards.write(outline, np.zeros(0, np.uint64), columns)
