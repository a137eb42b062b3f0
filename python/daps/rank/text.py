"""Terms as text, for encoders that read text. It is much cheaper than Lean's printer."""

from daps.jit import Array
from daps.library import terms
from daps.library.lemmas import user_name
from daps.library.store import Store
from daps.library.terms import BINDER, END, SYMBOL, TYPE
from daps.rank.analogy import tree_of
from daps.rank.unfolding import rows_defining

# Each sign's constant.
INFIX = {
    "↔": "Iff", "∨": "Or", "∧": "And", "=": "Eq", "≠": "Ne", "≤": "LE.le", "<": "LT.lt",
    "≥": "GE.ge", ">": "GT.gt", "⊆": "HasSubset.Subset", "∣": "Dvd.dvd", "++": "HAppend.hAppend",
    "∪": "Union.union", "+": "HAdd.hAdd", "-": "HSub.hSub", "::": "List.cons", "∩": "Inter.inter",
    "*": "HMul.hMul", "/": "HDiv.hDiv", "%": "HMod.hMod", "•": "HSMul.hSMul", "^": "HPow.hPow",
}  # fmt: skip
_SIGNS = {name: sign for sign, name in INFIX.items()}
_MAX_DEPTH = 40
_LARGEST_NUMERAL = 1 << 20


class Printer:
    """Puts the conclusion first, so that a cut text loses only context."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._names: dict[int, str] = {}

    def _name(self, symbol: int) -> str:
        if symbol not in self._names:
            found = rows_defining(self._store.rows, self._store.postings, symbol)
            if not len(found):
                return "_"
            self._names[symbol] = user_name(self._store.name(found[0]))
        return self._names[symbol]

    def _term(self, tree: list[list[int]], node: int, letters: dict[int, str], depth: int) -> str:
        symbol, parts, child = tree[node][SYMBOL], [], node + 1
        while child < tree[node][END] and depth < _MAX_DEPTH:
            text = self._term(tree, child, letters, depth + 1)
            parts.append(f"({text})" if " " in text else text)
            child = tree[child][END]
        if symbol & terms.TAG_MASK == terms.LITERAL:
            value = symbol >> 4 & 0xFFFFFFFF
            return str(value) if value < _LARGEST_NUMERAL else "_"
        if symbol == terms.VAR:
            head = letters.setdefault(tree[node][BINDER], chr(ord("a") + len(letters) % 26))
        elif symbol in (terms.PI, terms.INSTANCE_PI):
            return " → ".join(parts)
        elif symbol > terms.TAG_MASK:
            head = self._name(symbol)
        else:
            head = {terms.LAMBDA: "fun", terms.SORT: "Type", terms.PROP: "Prop"}.get(symbol, "_")
        if head in _SIGNS and len(parts) == 2:
            return f" {_SIGNS[head]} ".join(parts)
        return " ".join([head, *parts])

    def statement(self, tree: Array) -> str:
        nodes, letters = tree.tolist(), dict[int, str]()
        node, target, context = 0, terms.conclusion_of(tree, 0), []
        conclusion = self._term(nodes, target, letters, 0)
        while node < target:
            if nodes[node + 1][SYMBOL] not in (terms.SORT, terms.VAR):
                context.append(self._term(nodes, node + 1, letters, 0))
            node = nodes[node + 1][END]
        types = [self._name(n[TYPE]) for n in nodes[target:] if n[TYPE] > terms.TAG_MASK]
        return " ; ".join(dict.fromkeys([conclusion, *reversed(context), *types]))

    def lemma(self, row: int) -> str:
        rows = self._store.rows
        tree = tree_of(rows.statement, rows.statement_start, row)
        return f"{user_name(self._store.name(row))} : {self.statement(tree)}"
