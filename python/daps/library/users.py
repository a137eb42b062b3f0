"""The declarations that use a constant."""

import re

import numpy as np

from daps.jit import Array
from daps.library.lemmas import name_ids
from daps.library.store import Store
from daps.library.view import Imported

# The tags that a constant can have in a term of `docs/protocol.md`.
_CONSTANT_TAGS = (1, 2, 13, 14, 15)


def users_of(store: Store, imported: Imported, name_id: bytes) -> Array:
    """The visible rows that have it in their proof or body, or visibly in their statement."""
    rows, number = store.rows, store.names.number(name_ids(name_id))[0]
    hashes = re.finditer(re.escape(name_id[4:]), rows.statement.data)
    before = np.array([found.start() - 1 for found in hashes], np.int64)
    runs = (
        (rows.uses_start, np.flatnonzero(rows.uses == number)),
        (rows.mentions_start, np.flatnonzero(rows.mentions == number)),
        (rows.statement_start, before[np.isin(rows.statement[before], _CONSTANT_TAGS)]),
    )
    owners = [np.searchsorted(start, places, side="right") - 1 for start, places in runs]
    members = np.unique(np.concatenate(owners))
    members = members[members < len(imported.state)]
    is_user = imported.sees_shard[rows.shard[members]] & (rows.name_number[members] != number)
    users: Array = members[is_user]
    return users
