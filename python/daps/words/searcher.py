"""The one path from words to a ranking, for the command, the hint, training and the benchmarks."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from daps.jit import Array
from daps.library.modules import Outline
from daps.library.store import Store
from daps.library.view import LOGIC, Imported, View
from daps.rank import search
from daps.rank.codes import Codes, to_bytes
from daps.rank.model import Model
from daps.rank.search import Scores
from daps.words import columns, matching, tokens
from daps.words.asking import Asking, in_turn
from daps.words.columns import CANDIDATES, Found
from daps.words.lexicon import Lexicon
from daps.words.matching import ANYWHERE
from daps.words.meanings import Meanings
from daps.words.query import Query
from daps.words.ranked import Ranked
from daps.words.saved import SavedLexicon
from daps.words.sight import Sight

WORD_WIDTH = 64
NEED_COLUMNS = columns.COLUMNS + 11
_BATCH = 2048
# Each takes milliseconds, and four times as many find hardly more.
_ENCODED_MEANWHILE = 64
# Fewer rows than this are quicker to read again than the cache is to write.
_WORTH_SAVING = 10_000


class Searcher:
    """It reads a module when that is first searched."""

    def __init__(
        self, store: Store, model: Model, rewritten: Mapping[int, str] | None = None
    ) -> None:
        self.store, self.lexicon = store, Lexicon(store, rewritten)
        self.read_rows = tokens.RowReader(self.lexicon)
        self.meanings: Meanings | None = None
        self._sights: WeakKeyDictionary[Imported, Sight] = WeakKeyDictionary()
        self._loaded: set[str] = set()
        self.use(model)

    def use(self, model: Model) -> None:
        self._networks = {part: model.network(part) for part in ("words", "search", "needs")}
        self._vectors = Codes(WORD_WIDTH)
        self._embed(np.arange(len(self.lexicon.runs.start)))

    def _embed(self, members: Array) -> None:
        members = members[self.lexicon.runs.stop[members] > self.lexicon.runs.start[members]]
        for start in range(0, len(members) if self._networks["words"] else 0, _BATCH):
            some = members[start : start + _BATCH]
            self._vectors.add(some, to_bytes(self._encode(self.read_rows(some))))

    def _encode(self, read: Array) -> Array:
        network = self._networks["words"]
        assert network
        return network.encode(read)

    def load(self, outlines: Mapping[str, Outline], cache: Path | None = None) -> None:
        """Reads these modules, which the store has, through the cache in that folder."""
        store, lexicon = self.store, self.lexicon
        new = {o.key: module for module, o in outlines.items() if o.key not in self._loaded}
        saved = SavedLexicon(cache) if cache and len(store.rows_of(new)) > _WORTH_SAVING else None
        if saved:
            self._embed(store.rows_of(saved.restore(lexicon, new)))
        spans = ((store.shard_rows[key], module) for key, module in new.items())
        modules = {int(store.rows.shard[span.start]): module for span, module in spans if span}
        self._embed(read := lexicon.add(store.rows_of(new), modules))
        self._loaded |= new.keys()
        if saved and len(read) > _WORTH_SAVING:
            saved.save(lexicon, self._loaded)

    def declare(self, view: View) -> None:
        """Reads what the open file has declared."""
        self._embed(self.lexicon.add(view.declared, {}))

    def sight(self, imported: Imported) -> Sight:
        if imported not in self._sights:
            self._sights[imported] = Sight(self.lexicon, imported)
        return self._sights[imported]

    def ask(self, view: View, text: str, with_sentences: bool) -> Asking:
        """The view's imports must be loaded, and `with_sentences` their meanings too."""
        assert view.imported
        lexicon, sight = self.lexicon, self.sight(view.imported)
        self.declare(view)
        runs, findable = lexicon.runs, np.zeros(len(self.store), bool)
        findable[: len(sight.findable)] = sight.findable
        own = view.declared[view.declared < len(runs.start)]
        findable[own] = runs.stop[own] > runs.start[own]
        query = Query(text, lexicon, sight, lexicon.terms_in(own))

        def scan() -> Array:
            return matching.scan(lexicon.tables, query.spellings, query.rarities, len(findable))

        vector = self._encode(tokens.of_queries([query.terms]))[0]
        word_cosines, sentence_cosines = self._vectors.cosines(vector, findable), None
        if with_sentences and self.meanings:
            self.meanings.declare(own)
            vector = self.meanings.encoder.encode([text])[0]
            sentence_cosines = self.meanings.vectors.cosines(vector, findable)
        rarities = sight.rarity[query.formula.term].clip(max=9)
        formula = matching.scan(lexicon.tables, query.formula, rarities, len(findable))[:, ANYWHERE]
        feedback = np.zeros(len(findable), np.float32)
        found = Found(scan(), formula.copy(), feedback, word_cosines, sentence_cosines)
        asking = Asking(view, sight, query, lexicon, findable, found)
        asking.gloss()
        asking.found = found._replace(shares=scan())
        asking.feed_back()
        return asking

    def _ranked(self, part: str, members: Array, described: Array) -> Ranked:
        network = self._networks[part]
        assert network
        return Ranked.by(network, members, columns.padded(described))

    def meant(self, asking: Asking, lemmas_only: bool = False) -> Ranked:
        """The declarations that the words describe."""
        among = asking.findable & (asking.view.seen.state >= LOGIC if lemmas_only else True)
        members = asking.candidates(among & bool(asking.query.terms))
        return self._ranked("search", members, asking.describe(members))

    def meant_meanwhile(self, asking: Asking, count: int) -> Ranked:
        """Like `meant`, while the library lacks its sentence vectors: the best hits get theirs."""
        assert self.meanings
        without = self.meant(asking)
        if count > _ENCODED_MEANWHILE:
            return without
        best = without.rows[:_ENCODED_MEANWHILE]
        cosines = self.meanings.cosines_of(best, asking.query.text)
        asking = replace(asking, found=asking.found._replace(sentence_cosines=cosines))
        return self._ranked("search", best, asking.describe(best))

    def describe_needs(self, asking: Asking) -> tuple[Array, Array]:
        """Lemmas like the words, and what their proofs use, with the inputs for `needed`."""
        rows, seen = self.store.rows, asking.view.seen
        like, scratch = self.meant(asking, lemmas_only=True), np.zeros(len(rows.flags), np.float32)
        cited = search.citations(rows, seen, like.rows)
        lead = (like.log_odds - like.log_odds[:1]).astype(np.float32)
        votes = [
            search.votes(cited, np.exp(lead / warmth), scratch, damping)
            for warmth, damping in ((1, 0.0), (3, 0.0), (3, 0.7), (100, 0.0))
        ]
        voted = [search.best(scores, CANDIDATES, rows).rows for scores in votes]
        members = in_turn([like.rows, *voted], CANDIDATES)
        odds = Scores(like.rows, np.exp(lead))
        more = [search.look_up(scores, members, scratch) for scores in (odds, *votes)]
        # How much of all a lemma's use is in these proofs.
        focus = np.log1p(more[-1] * len(lead) / (1 + asking.sight.users(members)))
        more = [*more, *(np.log1p(1000 * values) / 3 for values in more), focus]
        return members, np.column_stack([asking.describe(members), *more]).astype(np.float32)

    def needed(self, asking: Asking) -> Ranked:
        """The lemmas that a proof of what the words state will need."""
        return self._ranked("needs", *self.describe_needs(asking))
