"""The lemmas in memory: rows that are only ever added, shared by all projects and files."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from daps.jit import Array, jit
from daps.library import lemmas
from daps.library.lemmas import Columns
from daps.library.postings import Rows, chain_rows, entries_of, sort_postings
from daps.library.shards import Shards

LOADED_COLUMNS = [name for name in lemmas.DTYPES if not name.startswith("stated")]
NO_SHARD = 0
# Chains are quick to extend and slow to walk. They are sorted into the table once they have more
# links than this, and more than this share of the table's.
_MAX_LINKS, _MAX_CHAINED_SHARE = 50_000, 0.02
_SHARDS_PER_STEP = 128
State = tuple[dict[str, Any], Columns]


class Column:
    """An array that grows at its end. Views of it stay valid."""

    def __init__(self, buffer: Array, size: int) -> None:
        self._buffer = buffer
        self.values = buffer[:size]

    def extend(self, more: Array) -> None:
        size, needed = len(self.values), len(self.values) + len(more)
        if needed > len(self._buffer):
            self._buffer = np.empty(2 * needed, self._buffer.dtype)
            self._buffer[:size] = self.values
        self._buffer[size:needed] = more
        self.values = self._buffer[:needed]


@jit
def _number_names(ids: Array, table: Array, numbered: int, out: Array) -> int:
    """Numbers `ids` from 1 through an open-addressing table of (id, number)."""
    mask = len(table) - 1
    for at in range(len(ids)):
        place = ids[at] & mask
        while table[place, 1] and table[place, 0] != ids[at]:
            place = (place + 1) & mask
        if not table[place, 1]:
            if 2 * numbered > mask:
                return -numbered
            numbered += 1
            table[place, 0], table[place, 1] = ids[at], numbered
        out[at] = table[place, 1]
    return numbered


class _NameNumbers:
    """Small numbers for 64-bit name ids."""

    def __init__(self) -> None:
        self.table = np.zeros((1 << 16, 2), np.int64)
        self.count = 0

    def number(self, ids: Array) -> Array:
        out = np.empty(len(ids), np.int32)
        while (count := _number_names(ids.view(np.int64), self.table, self.count, out)) < 0:
            known = self.table[self.table[:, 1] > 0]
            in_order = known[np.argsort(known[:, 1]), 0]
            self.table = np.zeros((4 * len(self.table), 2), np.int64)
            self.count = _number_names(in_order, self.table, 0, np.empty(len(known), np.int32))
        self.count = count
        return out


class Store:
    """Hold `lock` to read it. Loading takes the lock only for short steps."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.names = _NameNumbers()
        self._loading = threading.Lock()
        dtypes = lemmas.DTYPES | {
            "name_number": "i4",
            "name_hash": "u4",
            "shard": "i4",
            "uses": "i4",
            "mentions": "i4",
        }
        self._columns = {
            name: Column(np.zeros(1, dtypes.get(name, "i8")), int(name.endswith("_start")))
            for name in (
                *Rows._fields,
                "name",
                "name_start",
                "docstring",
                "docstring_start",
                "command",
            )
        }
        self._take_rows()
        self.postings = sort_postings(self.rows, 0, 1)
        self._links = 0
        # The rows of each shard that can be searched.
        self.shard_rows: dict[str, range] = {}
        self.shard_count = 0
        self._sorted_state: State | None = None

    def take_sorted_state(self) -> State | None:
        """All that `from_sorted_state` needs, as of the last sort. It is handed out once."""
        with self.lock:
            state, self._sorted_state = self._sorted_state, None
        return state

    @classmethod
    def from_sorted_state(cls, header: dict[str, Any], arrays: Columns) -> Store:
        store = cls()
        store._columns = {
            name: Column(arrays[name], size) for name, size in header["sizes"].items()
        }
        store._take_rows()
        store.names.table, store.names.count = arrays["name_table"], header["names"]
        store.postings = store.postings._replace(
            start=arrays["postings_start"], rows=arrays["postings"]
        )
        store.shard_rows = {key: range(*span) for key, span in header["shard_rows"].items()}
        store.shard_count = header["shards"]
        return store

    def __len__(self) -> int:
        return len(self.rows.flags)

    def _take_rows(self) -> None:
        self.rows = Rows(*(self._columns[name].values for name in Rows._fields))

    def _text(self, column: str, row: int) -> str:
        start = self._columns[f"{column}_start"].values
        return self._columns[column].values[start[row] : start[row + 1]].tobytes().decode()

    def name(self, row: int) -> str:
        return self._text("name", row)

    def names_of(self, members: Array) -> list[str]:
        """For many rows, this is several times quicker than `name`."""
        text, start = self._columns["name"].values.data, self._columns["name_start"].values
        spans = zip(start[members].tolist(), start[members + 1].tolist(), strict=True)
        return [str(text[first:stop], "utf-8") for first, stop in spans]

    def docstring(self, row: int) -> str:
        return self._text("docstring", row)

    def sizes(self, column: str, members: Array) -> Array:
        """How many bytes each of these rows has in `name` or `docstring`."""
        start = self._columns[f"{column}_start"].values
        return start[members + 1] - start[members]  # type: ignore[no-any-return]

    def rows_of(self, keys: Iterable[str]) -> Array:
        """The rows of these loaded shards."""
        spans = (self.shard_rows[key] for key in keys)
        return np.concatenate([np.zeros(0, np.int64), *(np.arange(s.start, s.stop) for s in spans)])

    @property
    def commands(self) -> Array:
        """For each row, the number of its source command within its module."""
        return self._columns["command"].values

    def above(self, span: range, row: int) -> Array:
        """The rows of a shard whose commands stand above that of one of them."""
        return span.start + np.flatnonzero(
            self.commands[span.start : span.stop] < self.commands[row]
        )

    def _append(self, columns: Columns, shard: Array) -> range:
        first = len(self)
        derived = {
            "name_number": self.names.number(columns["id"]),
            "name_hash": columns["id"].astype(np.uint32),
            "uses": self.names.number(columns["uses"]),
            "mentions": self.names.number(columns["mentions"]),
            "shard": shard,
        }
        for name, column in self._columns.items():
            if name.endswith("_start"):
                counts = columns[name.replace("_start", "_count")]
                column.extend(column.values[-1] + np.cumsum(counts, dtype=np.int64))
            else:
                column.extend(derived[name] if name in derived else columns[name])
        self._take_rows()
        return range(first, len(self))

    def _chain(self, added: range) -> None:
        needed = self._links + entries_of(self.rows, added.start, added.stop) + 1
        if needed > len(self.postings.chain):
            chain = np.empty((2 * needed, 2), np.int32)
            chain[: self._links + 1] = self.postings.chain[: self._links + 1]
            self.postings = self.postings._replace(chain=chain)
        self._links = chain_rows(self.rows, added.start, added.stop, self.postings, self._links)

    def add_lemmas(self, columns: Columns) -> range:
        """Adds lemmas of an open file."""
        with self.lock:
            added = self._append(columns, np.full(len(columns["id"]), NO_SHARD))
            self._chain(added)
        return added

    def load(self, shards: Shards, keys: Sequence[str]) -> None:
        """Adds those of these shards that are not here yet."""
        if all(key in self.shard_rows for key in keys):
            return
        with self._loading:
            new = [key for key in dict.fromkeys(keys) if key not in self.shard_rows]
            loaded: dict[str, range] = {}
            unsorted = False
            for step in range(0, len(new), _SHARDS_PER_STEP):
                some = new[step : step + _SHARDS_PER_STEP]
                columns, counts = shards.columns(some, LOADED_COLUMNS)
                with self.lock:
                    numbers = np.arange(len(some)) + self.shard_count + 1
                    self.shard_count += len(some)
                    added = self._append(columns, np.repeat(numbers, counts))
                    links = self._links + entries_of(self.rows, added.start, added.stop)
                    unsorted |= links > max(
                        _MAX_LINKS, _MAX_CHAINED_SHARE * len(self.postings.rows)
                    )
                    if not unsorted:
                        self._chain(added)
                starts = (added.start + lemmas.starts_of(np.array(counts))).tolist()
                loaded.update(zip(some, map(range, starts, starts[1:], strict=False), strict=False))
            if unsorted:
                self._sort(self.shard_rows | loaded)
            self.shard_rows = self.shard_rows | loaded

    def _sort(self, shard_rows: dict[str, range]) -> None:
        with self.lock:
            rows, count = self.rows, len(self)
            header = {
                "sizes": {name: len(column.values) for name, column in self._columns.items()},
                "names": self.names.count,
                "shards": self.shard_count,
                "shard_rows": {key: (span.start, span.stop) for key, span in shard_rows.items()},
            }
            arrays = {name: column.values for name, column in self._columns.items()}
            arrays["name_table"] = self.names.table.copy()
        postings = sort_postings(rows, count, 1)
        arrays |= {"postings_start": postings.start, "postings": postings.rows}
        with self.lock:
            self.postings, self._links, self._sorted_state = postings, 0, (header, arrays)
            self._chain(range(count, len(self)))
