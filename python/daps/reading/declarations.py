"""A caller's printed goal and declarations, as the term and records that the tactic would send."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import count

from daps.leandojo import printed
from daps.library import lemmas, terms
from daps.library.lemmas import Record, user_name
from daps.library.view import Imported
from daps.rank.ranker import goal_tree
from daps.reading.elaboration import Elaboration
from daps.reading.names import Names
from daps.reading.vocabulary import Vocabulary

_START = re.compile(r"\s*(?:/--(?P<docstring>.*?)-/\s*)?(?P<kind>\w*)", re.DOTALL)
_LEMMA_KINDS = {"theorem": 0, "lemma": 0, "axiom": lemmas.AXIOM}
# Text does not tell Lean's by-products from a user's lemma of such a name.
_GENERATED = re.compile(
    r"\.(_\w+|(eq|match|proof|hcongr|congr_eq)_\d+|eq_def|eq_unfold|inj|injEq|sizeOf_spec|brecOn"
    r"|congr_simp|(mutual_)?induct(_unfolding)?|fun_cases(_unfolding)?|ofNat_ctorIdx)(\.|$)"
)
_MAX_REMEMBERED = 20_000


def _start(declaration: str) -> re.Match[str]:
    start = _START.match(declaration)
    assert start
    return start


@lru_cache(_MAX_REMEMBERED)
def _symbols(term: bytes) -> frozenset[int]:
    return frozenset(goal_tree(term)[:, terms.SYMBOL].tolist())


class Reader:
    """For callers who import the same modules."""

    def __init__(self, vocabulary: Vocabulary, imported: Imported) -> None:
        self._vocabulary, self.imported = vocabulary, imported
        self._definitions: dict[str, str] = {}
        self._names = Names(vocabulary, imported, {})
        self._records: dict[tuple[str, str], Record | None] = {}

    def _define(self, definitions: dict[str, str]) -> None:
        if definitions != self._definitions or len(self._records) > _MAX_REMEMBERED:
            vocabulary = self._vocabulary
            own = {
                user_name(name): vocabulary.constant(name)
                or vocabulary.new_constant(name, text.endswith(" Prop"))
                for name, text in definitions.items()
            }
            self._names = Names(vocabulary, self.imported, own)
            # A new definition can change what any text means.
            self._definitions, self._records = definitions, {}

    def _term(self, text: str, name: str | None) -> bytes:
        numbers: dict[str, int] = defaultdict(count().__next__)
        if name is None:
            term = printed.read_state(text, numbers.__getitem__)
        else:
            _, term = printed.read_declaration(text, numbers.__getitem__)
        space = user_name(name or "").rpartition(".")[0]
        return Elaboration(self._names, term, list(numbers), space).statement()

    def _record(self, name: str, text: str) -> Record | None:
        """No proof, body or attribute is sent. Where the name was built before, those stand in."""
        vocabulary, start = self._vocabulary, _start(text)
        rows, row = vocabulary.store.rows, vocabulary.rows.get(name)
        built = 0 if row is None else int(rows.flags[row])
        flags = built & (lemmas.SIMP | lemmas.INSTANCE) | lemmas.PRIVATE * (name != user_name(name))
        if start["kind"] in _LEMMA_KINDS:
            if row is None and _GENERATED.search(user_name(name)):
                return None
            flags, term = flags | _LEMMA_KINDS[start["kind"]], self._term(text, name)
        elif row is not None and built & lemmas.DEFINITION:
            flags |= lemmas.DEFINITION
            term = rows.statement[slice(*rows.statement_start[row : row + 2])].tobytes()
        else:
            return None
        uses = b"" if row is None else vocabulary.proof_of(row)
        name_id = vocabulary.id_of(name).to_bytes(8)
        return Record(name, name_id, flags, term, uses, start["docstring"] or "")

    def read(self, state: str, declared: Mapping[str, str]) -> tuple[bytes, list[Record]]:
        """
        Callers keep no order. The records have that of the last build, and then come the new ones,
        with the most like the goal last: the ranker expects most of the latest lemmas.
        """
        self._define({n: t for n, t in declared.items() if _start(t)["kind"] not in _LEMMA_KINDS})
        rows, records = self._vocabulary.rows, []
        for key in declared.items():
            if key not in self._records:
                self._records[key] = self._record(*key)
            if record := self._records[key]:
                records.append(record)
        goal = self._term(state, None)
        wanted = _symbols(goal)

        def place(record: Record) -> tuple[int, float, str]:
            if record.name in rows:
                return 0, rows[record.name], ""
            symbols = _symbols(record.statement)
            return 1, len(symbols & wanted) / len(symbols | wanted), record.name

        return goal, sorted(records, key=place)
