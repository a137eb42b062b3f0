"""Which constant a spelling means: the one that the library most often uses in such a place."""

from collections.abc import Mapping, Sequence
from math import log1p

from daps.library import terms
from daps.library.view import Imported
from daps.reading.expression import Expression
from daps.reading.notation import MEANINGS, TYPED_BY
from daps.reading.vocabulary import Constant, Vocabulary

# Only so many candidates have their statements read.
_FINALISTS = 6
_MAX_REMEMBERED = 50_000
_COERCIONS = (".val", ".cast")


class Names:
    """The constants that one file has: those that it imports, and its `own`."""

    def __init__(self, vocabulary: Vocabulary, imported: Imported, own: Mapping[str, Constant]):
        self.vocabulary, self._state, self._own = vocabulary, imported.state, own
        self._own_names = {constant.symbol: name for name, constant in own.items()}
        self._candidates: dict[str, list[Constant]] = {}

    def exactly(self, name: str) -> Constant | None:
        return self._own.get(name) or self.vocabulary.constant(name)

    def name_of(self, symbol: int) -> str:
        return self._own_names.get(symbol) or self.vocabulary.names.get(symbol, "")

    def candidates(self, spelling: str) -> list[Constant]:
        """The meanings of a sign, or the constants whose names end with the spelling."""
        if spelling not in self._candidates:
            if len(self._candidates) > _MAX_REMEMBERED:
                self._candidates.clear()
            names, rows = MEANINGS.get(spelling), self.vocabulary.rows
            if spelling.startswith("_root_."):
                names = [spelling.removeprefix("_root_.")]
            elif names is None:
                indexed = self.vocabulary.ending_in(spelling.rpartition(".")[2])
                usable = [*(name for name in indexed if self._state[rows[name]]), *self._own]
                ending = spelling if spelling.startswith(".") else f".{spelling}"
                names = [n for n in dict.fromkeys(usable) if n == spelling or n.endswith(ending)]
            self._candidates[spelling] = [found for n in names if (found := self.exactly(n))]
        return self._candidates[spelling]

    def _fit(self, constant: Constant, arguments: Sequence[Expression], is_field: bool) -> float:
        """How well the arguments suit what statements give the constant."""
        vocabulary, symbol = self.vocabulary, constant.symbol
        usage, score = vocabulary.usage(symbol), 0.0
        for position, argument in enumerate(arguments[: 1 if is_field else 3]):
            places = range(usage.arity or 1) if is_field else [position]
            if argument.symbol > terms.TAG_MASK:
                score += log1p(
                    max(vocabulary.count_above(symbol, p, argument.symbol) for p in places)
                )
            if (head := argument.type_head) > terms.TAG_MASK:
                seen = any(usage.arguments[p].get(head) for p in places if p in usage.arguments)
                is_typed = constant.name in TYPED_BY and vocabulary.count_on(symbol, head) > 2
                score += 4 * (seen or is_typed)
        return score

    def choose(
        self, spelling: str, arguments: Sequence[Expression], spaces: set[str]
    ) -> Constant | None:
        """`spaces` are the namespaces of the types and constants that were read before."""
        candidates, is_field = self.candidates(spelling), spelling.startswith(".")
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        receiver = self.name_of(arguments[0].type_head) if arguments else ""
        if receiver and (is_field or spelling == "↑"):
            for field in [spelling] if is_field else _COERCIONS:
                if found := self.exactly(receiver + field):
                    return found

        def prior(constant: Constant) -> float:
            space = constant.name.removesuffix(spelling).removesuffix(".")
            nearness = 4 * (space in spaces or not space) + 2 * (constant.name in self._own)
            return nearness + log1p(self.vocabulary.count(constant.symbol)) / 2

        finalists = sorted(candidates, key=prior, reverse=True)
        finalists = finalists if spelling in MEANINGS else finalists[:_FINALISTS]
        return max(finalists, key=lambda c: prior(c) + self._fit(c, arguments, is_field))
