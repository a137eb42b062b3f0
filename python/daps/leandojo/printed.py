"""
Reads Lean text as terms, for a benchmark that has nothing but text.

It guesses: a constant goes by the last part of its name, since namespaces are open, and there are
no types. Any text gives some term.
"""

import re
import zlib

from daps.leandojo.objects import split_state
from daps.library import terms
from daps.rank.text import INFIX

_TOKEN = re.compile(
    r"--[^\n]*|/-.*?-/|(?:«[^»]*»|[^\W\d][\w'!?✝]*)(?:\.(?:«[^»]*»|[\w'!?✝]+))*|\d+"
    r"|:=|=>|\+\+|::|''|⁻¹'?|&&|\|\||<\||\S[ᵢ-ᵪₐ-ₜᵃ-ᵛ]*",
    re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "⦃": "⦄", "⟨": "⟩", "⌊": "⌋", "⌈": "⌉", "⟦": "⟧"}
_BARS = {"|": "abs", "‖": "norm"}
_STOPS = {
    *_CLOSERS.values(),
    ",",
    ":",
    ":=",
    "=>",
    "↦",
    "then",
    "else",
    "with",
    "where",
    *_BARS,
    "",
}
_BINDERS = {"∀", "∃", "fun", "λ", "∑", "∏", "⋃", "⋂", "⨆", "⨅"}
_PREFIXES = {"¬": 40, "-": 75, "↑": 100, "⇑": 100, "↥": 100, "@": 100, "#": 100}
_POSTFIXES = {"⁻¹", "!"}
_RELATIONS = {"=", "≠", "≤", "<", "≥", ">", "⊆", "⊂", "∈", "∉", "∣", "≈", "≡", "~"}
_LEVELS = {"<|": 10, "↔": 20, "→": 25, "∨": 30, "∧": 35, "^": 75} | dict.fromkeys(_RELATIONS, 50)
_LEVELS |= dict.fromkeys(("+", "-", "++", "::", "∪", "⊔"), 65)
_TAGS = dict.fromkeys(("=", "↔"), terms.EQUATION) | dict.fromkeys(
    _RELATIONS - {"="}, terms.PREDICATE
)
_TAGS |= dict.fromkeys(("∧", "∨", "¬", "∃", "≠", "True", "False"), terms.CONNECTIVE)
_FREE_VARIABLE = re.compile(r"[^\W\dℕℤℚℝℂ][\d₀-₉'✝]*")
_MAX_TOKENS = 1500
_MAX_DEPTH = 60
_UNKNOWN = bytes([terms.UNKNOWN])


def symbol_hash(name: str) -> int:
    return zlib.crc32(INFIX.get(name, name).rpartition(".")[2].encode())


def _constant(name: str, *arguments: bytes) -> bytes:
    tag = _TAGS.get(name, terms.CONSTANT)
    return bytes([tag]) + symbol_hash(name).to_bytes(4) + b"".join(arguments) + bytes([terms.CLOSE])


def _applied(head: bytes, *arguments: bytes) -> bytes:
    if not arguments:
        return head
    if head[0] == terms.VAR:
        return bytes([terms.APPLIED_VAR]) + head[1:] + b"".join(arguments) + bytes([terms.CLOSE])
    if head[0] in (terms.CONSTANT, terms.APPLIED_VAR):
        return head[:-1] + b"".join(arguments) + head[-1:]
    return head


def _is_word(token: str) -> bool:
    return token[:1].isalnum() or token[:1] in ("_", "«")


class _Reader:
    def __init__(self, text: str, scope: list[str]) -> None:
        tokens = [token for token in _TOKEN.findall(text) if not token.startswith(("--", "/-"))]
        self.tokens, self.scope, self.depth = tokens[:_MAX_TOKENS][::-1], scope, 0
        self.fuel = 40 * _MAX_TOKENS

    def peek(self) -> str:
        # Binders read their types again, which nested binders could make exponential.
        self.fuel -= 1
        if self.fuel < 0:
            self.tokens = []
        return self.tokens[-1] if self.tokens else ""

    def take(self, *only: str) -> str:
        token = self.peek()
        return self.tokens.pop() if token and (not only or token in only) else ""

    def _word(self, word: str) -> bytes:
        first, *fields = word.split(".")
        if word.isdecimal():
            return bytes([terms.LITERAL]) + (int(word[:9])).to_bytes(4)
        if first in ("Type", "Sort", "Prop"):
            if first != "Prop" and (self.peek() == "*" or _is_word(self.peek())):
                self.take()
            return bytes([terms.PROP if first == "Prop" else terms.SORT])
        if first in self.scope or _FREE_VARIABLE.fullmatch(first):
            index = self.scope[::-1].index(first) if first in self.scope else 0xFFFF
            term = bytes([terms.VAR]) + index.to_bytes(2)
            for field in fields:
                term = _constant(field, term)
            return term
        return _UNKNOWN if word == "_" else _constant(word)

    def _bracketed(self, opener: str) -> bytes:
        parts = [self.term(0)]
        while self.tokens and not self.take(_CLOSERS[opener]):
            is_type, part = self.take() == ":", self.term(0)
            parts += [] if is_type else [part]
        return parts[0] if opener == "(" and len(parts) == 1 else _constant(opener, *parts)

    def _atom(self) -> bytes:
        token = self.take()
        if token in _BINDERS:
            return self._binding(token)
        if token in _PREFIXES:
            operand = self.term(_PREFIXES[token])
            return operand if token == "@" else _constant(token, operand)
        if token in _BARS:
            term = _constant(_BARS[token], self.term(0))
            self.take(token)
        else:
            term = self._bracketed(token) if token in _CLOSERS else self._word(token)
        while self.peek() in (".", *_POSTFIXES):
            suffix = self.take()
            for field in self.take().split(".") if suffix == "." else [suffix]:
                term = _constant(field, term)
        return term

    def _names(self) -> list[str]:
        names = []
        while _is_word(self.peek()) and self.peek() != "in":
            names.append(self.take())
        return names

    def binders(self) -> list[bytes]:
        """Reads binders into the scope, and returns the start of a `∀` for each."""
        starts = []
        while self.peek() in _CLOSERS or (_is_word(self.peek()) and self.peek() != "in"):
            opener, before = self.take(*_CLOSERS), list(self.tokens)
            names = self._names()
            if opener == "[" and self.peek() != ":":
                self.tokens, names = before, ["_"]
            relation = self.take(":", "in", *_RELATIONS)
            rest = list(self.tokens)
            for name in names or ["_"]:
                # Each name moves the others' indices on, so the type is read again.
                self.tokens = list(rest)
                domain = self.term(0) if relation or opener == "[" else _UNKNOWN
                starts.append(bytes([terms.INSTANCE_PI if opener == "[" else terms.PI]) + domain)
                self.scope.append(name)
            while opener and self.tokens and self.take() != _CLOSERS[opener]:
                pass
        return starts

    def _binding(self, binder: str) -> bytes:
        outer = len(self.scope)
        starts = self.binders()
        self.take(",", "=>", "↦")
        body = self.term(0)
        del self.scope[outer:]
        if binder == "∀":
            return b"".join(starts) + body
        function = bytes([terms.LAMBDA]) * len(starts) + body
        return function if binder in ("fun", "λ") else _constant(binder, function)

    def _starts_argument(self) -> bool:
        token = self.peek()
        return token not in _STOPS and (
            _is_word(token) or token in (*_CLOSERS, *_BINDERS, "↑", "⇑", "↥", "∅", "⊤", "⊥")
        )

    def term(self, level: int) -> bytes:
        if (self.peek() in _STOPS and self.peek() not in _BARS) or self.depth > _MAX_DEPTH:
            return _UNKNOWN
        self.depth += 1
        left = self._atom()
        while level < 100 and self._starts_argument():
            left = _applied(left, self._atom())
        while self.peek() not in _STOPS and (binds := _LEVELS.get(self.peek(), 70)) > level:
            sign = self.take()
            if sign == "→":
                self.scope.append("_")
                left = bytes([terms.PI]) + left + self.term(binds - 1)
                self.scope.pop()
            else:
                right = self.term(binds - (sign in ("∧", "∨", "^", "::", "<|")))
                left = _applied(left, right) if sign == "<|" else _constant(sign, left, right)
        self.depth -= 1
        return left


_KEYWORDS = (
    "theorem",
    "lemma",
    "def",
    "abbrev",
    "instance",
    "structure",
    "class",
    "inductive",
    "axiom",
    "alias",
)


def read_declaration(code: str) -> tuple[bool, bytes]:
    """Whether it is a theorem, and its statement or else its body."""
    reader = _Reader(code, [])
    keyword = ""
    while reader.tokens and keyword not in _KEYWORDS:
        keyword = reader.take()
    if _is_word(reader.peek()):
        reader.take()
    if keyword == "alias":
        # Its statement is elsewhere, so it can be found by name alone.
        return True, _constant(keyword)
    if reader.take("."):
        while reader.take() not in ("}", ""):
            pass
    starts = reader.binders()
    reader.take(":")
    statement = reader.term(0)
    if keyword in ("theorem", "lemma", "axiom"):
        return True, b"".join(starts) + statement
    return False, reader.term(0) if reader.take(":=") else bytes([terms.PROP])


def read_state(state: str) -> bytes:
    hypotheses, target = split_state(state)
    scope: list[str] = []
    parts = []
    for names, declared in hypotheses:
        for name in names:
            parts.append(bytes([terms.INSTANCE_PI if name.startswith("inst✝") else terms.PI]))
            parts.append(_Reader(declared, scope).term(0))
            scope.append(name)
    return b"".join(parts) + _Reader(target, scope).term(0)
