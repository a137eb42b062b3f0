"""Lemmas and definitions as Lean describes them, and as columns of arrays."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from daps.errors import DapsError
from daps.jit import Array, jit
from daps.library import features, terms

# `Daps.Extract.Lemma` sets the first six flags.
SIMP, DEPRECATED, INSTANCE, PRIVATE, AXIOM, DEFINITION = (1 << bit for bit in range(6))
PLUMBING, LOGIC, WRITTEN, MALFORMED = (1 << bit for bit in range(6, 10))
# The bit above these marks an id as a definition's, where Lean knows that.
ID_BITS = np.uint64(2**63 - 1)


class Record(NamedTuple):
    name: str
    name_id: bytes
    flags: int
    # For a definition, the start of its body.
    statement: bytes
    uses: bytes
    docstring: str
    # All constants in the statement, if the theorem can be a benchmark's goal.
    stated: bytes = b""


Columns = dict[str, Array]

# One entry a lemma. `command` numbers the source commands; `size` counts a statement's features.
PER_LEMMA = {"id": "u8", "flags": "u2", "namespace": "u4", "command": "u4", "size": "u2"}
# A run of entries a lemma, with the run's length in the column `<name>_count`.
# `uses` has the lemmas in a proof or body, and `mentions` the definitions.
RAGGED = {"name": "u1", "statement": "u1", "features": "u4", "docstring": "u1"}
RAGGED |= {"uses": "u8", "mentions": "u8", "stated": "u8"}
DTYPES = PER_LEMMA | RAGGED | {f"{name}_count": "u4" for name in RAGGED}

_CORE = {"Init", "Std", "Lean", "Lake"}
_LIBRARIES = _CORE | {"Batteries", "Mathlib"}
_TACTIC_PACKAGES = {"Aesop", "Qq", "Plausible", "ProofWidgets", "ImportGraph", "Daps", "DapsTools"}
_TACTIC_PACKAGES |= {"Duper", "Auto", "Smt"}
_PLUMBING = {"Lean", "Lake", "Tactic", "Meta", "Omega", "Grind"}
# In Mathlib, `Linear` and `Internal` are mathematics.
_CORE_PLUMBING = _PLUMBING | {"Internal", "Linear", "ToInt", "SOM", "Simproc"}
_PRIVATE_PREFIX = re.compile(r"_private\..*?\.0\.")


def user_name(name: str) -> str:
    """A name as its author wrote it."""
    return _PRIVATE_PREFIX.sub("", name, 1) if name.startswith("_private.") else name


def is_plumbing(module: str, name: str = "") -> bool:
    """Whether a lemma only serves a tactic. Users' own modules and names never count as that."""
    root = module.partition(".")[0]
    if root not in _LIBRARIES:
        return root in _TACTIC_PACKAGES
    words = _CORE_PLUMBING if root in _CORE else _PLUMBING
    return not (words.isdisjoint(module.split(".")) and words.isdisjoint(name.split(".")))


def starts_of(counts: Array) -> Array:
    """Where each run of a ragged column starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def _ragged(name: str, runs: Sequence[bytes]) -> Columns:
    counts = np.array([len(run) for run in runs], np.uint32)
    return {name: np.frombuffer(bytearray().join(runs), np.uint8), f"{name}_count": counts}


@jit
def _analyse(
    text: Array, starts: Array, ids: Array, flags: Array, sizes: Array, counts: Array, out: Array
) -> int:
    """Finds the features of lemmas whose statements and names alternate in `text`."""
    total = 0
    for row in range(len(flags)):
        statement, name, end = starts[2 * row : 2 * row + 3]
        tree = terms.parse(text[statement:name])
        if len(tree) == 0:
            flags[row] |= MALFORMED
            continue
        if flags[row] & (PLUMBING | DEFINITION) != PLUMBING and terms.is_logic(tree):
            flags[row] |= LOGIC
        if flags[row] & AXIOM and not terms.is_proposition(tree, 0):
            flags[row] |= PLUMBING
        count = features.statement_features(tree, out[total : total + features.MAX_FEATURES])
        sizes[row] = count
        room = out[total : total + count + 64]
        if flags[row] & DEFINITION:
            room[count] = features.feature_of(int(ids[row] & 0xFFFFFFFF), features.DEFINES)
            count += 1
        counts[row] = features.name_features(text[name:end], room, count)
        total += counts[row]
    return total


def _within_limit(statement: bytes) -> bytes:
    """One huge lemma must not cost its module or file the others."""
    return statement if len(statement) <= terms.MAX_TERM_BYTES else bytes([terms.UNKNOWN])


def to_columns(
    records: Sequence[Record], module: str = "", definitions: Array | None = None
) -> Columns:
    """The columns of these records. The sorted `definitions` has ids that Lean did not mark."""
    ids = name_ids(b"".join(record.name_id for record in records)).reshape(len(records))
    names = [user_name(record.name) for record in records]
    flags = np.array(
        [r.flags | PLUMBING * is_plumbing(module, n) for r, n in zip(records, names, strict=True)],
        np.uint16,
    )
    runs = [
        run
        for record, name in zip(records, names, strict=True)
        for run in (_within_limit(record.statement), name.encode())
    ]
    text = _ragged("text", runs)
    sizes, counts = np.zeros(len(records), np.uint16), np.zeros(len(records), np.uint32)
    found = np.empty(len(text["text"]) + 64 * len(records) + features.MAX_FEATURES, np.uint32)
    starts = starts_of(text["text_count"])
    total = _analyse(text["text"], starts, ids.view(np.int64), flags, sizes, counts, found)
    if (malformed := np.flatnonzero(flags & MALFORMED)).size:
        raise DapsError(f"the statement of {names[malformed[0]]} is not a term", "bad_request")
    return {
        "id": ids,
        "flags": flags,
        "namespace": np.array([zlib.crc32(n.rpartition(".")[0].encode()) for n in names], "u4"),
        "command": np.zeros(len(records), np.uint32),
        "size": sizes,
        "features": found[:total].copy(),
        "features_count": counts,
        **_ragged("name", [record.name.encode() for record in records]),
        **_ragged("statement", runs[0::2]),
        **_ragged("docstring", [record.docstring.encode() for record in records]),
        **_dependency_columns(records, definitions),
    }


def name_ids(packed: bytes) -> Array:
    """The name ids that Lean wrote one after another."""
    ids: Array = np.frombuffer(packed, ">u8") & ID_BITS
    return ids


def _id_sets(name: str, ids: Array, owners: Array, count: int) -> Columns:
    order = np.lexsort((ids, owners))
    ids, owners = ids[order], owners[order]
    first = np.ones(len(ids), bool)
    first[1:] = (ids[1:] != ids[:-1]) | (owners[1:] != owners[:-1])
    counts = np.bincount(owners[first], minlength=count).astype(np.uint32)
    return {name: ids[first], f"{name}_count": counts}


def _dependency_columns(records: Sequence[Record], definitions: Array | None) -> Columns:
    def joined(runs: Sequence[bytes]) -> tuple[Array, Array]:
        owners = np.repeat(np.arange(len(runs)), [len(run) // 8 for run in runs])
        return np.frombuffer(b"".join(runs), ">u8"), owners

    marked, owners = joined([record.uses for record in records])
    ids, defined = marked & ID_BITS, marked > ID_BITS
    if definitions is not None and len(definitions):
        defined |= definitions.take(np.searchsorted(definitions, ids), mode="clip") == ids
    stated, staters = joined([record.stated for record in records])
    return (
        _id_sets("uses", ids[~defined], owners[~defined], len(records))
        | _id_sets("mentions", ids[defined], owners[defined], len(records))
        | _id_sets("stated", stated & ID_BITS, staters, len(records))
    )
