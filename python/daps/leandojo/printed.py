"""
Reads Lean text as terms, for callers that have nothing but text. Any text gives some term.

It knows syntax alone. The caller numbers each spelling: a name, a sign, or a field with its dot. By
default a constant goes by the last part of its name, since namespaces are open.
"""

import re
import zlib
from collections.abc import Callable
from functools import cache
from itertools import islice

from daps.leandojo.objects import split_state
from daps.library import terms
from daps.rank.text import INFIX

_LETTER = r"(?:(?![ᶜᵒˣᵀᵐ])[\w'!?✝])"
_TOKEN = re.compile(
    # Comments and universe levels, which are dropped.
    r"--[^\n]*|/-.*?(?:-/|$)|\.\{[^{}]*\}"
    rf"|(?:«[^«»]*»|(?![\d'!✝]){_LETTER}+)(?:\.(?:«[^«»]*»|{_LETTER}+))*|\d+"
    r"|:=|=>|\+\+|::|''|⁻¹'?|&&|\|\||<\||//|<:\+:?|<\+:?|∃!|≪≫|⊗≫|×ˢ|ᵐ?ᵒ[ᵖᵈ]|[()\[\]{}|‖]"
    r"|[→≃↪=≤][+*₀oₗₐₜᶠᵐ]+\[?|\S[ᵢ-ᵪₐ-ₜᵃ-ᵛ]*",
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
    ";",
    "//",
    "then",
    "else",
    "with",
    "where",
    *_BARS,
    "",
}
_BINDERS = {"∀", "∃", "∃!", "fun", "λ", "∑", "∏", "⋃", "⋂", "⨆", "⨅"}
_PREFIXES = {"¬": 40, "-": 75, "↑": 100, "⇑": 100, "↥": 100, "@": 100, "#": 100, "√": 100}
_POSTFIXES = {"⁻¹", "!", "ᶜ", "ˣ", "ᵀ", "ᵒᵖ", "ᵒᵈ", "ᵐᵒᵖ"}
_ARGUMENTS = {*_CLOSERS, *_BINDERS, "↑", "⇑", "↥", "∅", "⊤", "⊥", "⋯", "√", "#"}
_RELATIONS = {"=", "≠", "≤", "<", "≥", ">", "⊆", "⊂", "∈", "∉", "∣", "≈", "≡", "~"}
_RELATIONS |= {"<+", "<+:", "<:+", "<:+:", "⋖", "=ᶠ[", "≤ᶠ[", "=ᵐ["}
_LEVELS = {"<|": 10, "↔": 20, "→": 25, "∨": 30, "∧": 35, "^": 75} | dict.fromkeys(_RELATIONS, 50)
_LEVELS |= dict.fromkeys(("+", "-", "++", "::", "∪", "⊔"), 65)
_LEVELS |= {"⟶": 10, "≅": 10, "⊣": 15, "⥤": 26, "⊕": 30, "×": 35, "⊓": 69, "•": 73, "∘": 90}
_LEVELS |= dict.fromkeys(("≫", "⋙", "≪≫", "⊗≫", "''", "⁻¹'"), 80) | {"◁": 81, "▷": 81, "×ˢ": 82}
_TO_THE_RIGHT = {"∧", "∨", "^", "::", "<|", "×", "⊕", "•", "∘", "≫", "⋙", "≪≫", "⊗≫", "⥤", "◁"}
_TAGS = dict.fromkeys(("=", "↔"), terms.EQUATION) | dict.fromkeys(
    _RELATIONS - {"="}, terms.PREDICATE
)
_TAGS |= dict.fromkeys(("∧", "∨", "¬", "∃", "≠", "True", "False"), terms.CONNECTIVE)
_FREE_VARIABLE = re.compile(r"[^\W\dℕℤℚℝℂ][\d₀-₉'✝]*")
_MAX_TOKENS = 1500
_MAX_DEPTH = 60
_MAX_HYPOTHESES = 300
# Of a subterm, and of all hypotheses. Binders copy their types, so terms can outgrow their text.
_MAX_BYTES = 40_000
_UNKNOWN = bytes([terms.UNKNOWN])
_LAST_BOUND = bytes([terms.VAR, 0, 0])
Numbering = Callable[[str], int]


def symbol_hash(name: str) -> int:
    return zlib.crc32(INFIX.get(name, name).rpartition(".")[2].encode())


def _applied(head: bytes, *arguments: bytes) -> bytes:
    if not arguments:
        return head
    if head[0] == terms.VAR:
        return bytes([terms.APPLIED_VAR]) + head[1:] + b"".join(arguments) + bytes([terms.CLOSE])
    if head[0] in (terms.CONSTANT, terms.APPLIED_VAR):
        return head[:-1] + b"".join(arguments) + head[-1:]
    return head


def _is_word(token: str) -> bool:
    return token[:1].isalnum() or token[:1] in ("_", "«", "?")


def _level(sign: str) -> int:
    return _LEVELS.get(sign, 25 if sign[0] in "→≃↪" else 70)


def _tokens(text: str) -> list[str]:
    """The first is last."""
    found = (token[0] for token in _TOKEN.finditer(text))
    kept = (token for token in found if not token.startswith(("--", "/-", ".{")))
    return list(islice(kept, _MAX_TOKENS))[::-1]


def _bounded(term: bytes) -> bytes:
    return term if len(term) <= _MAX_BYTES else _UNKNOWN


class _Reader:
    def __init__(self, tokens: list[str], scope: list[str], number: Numbering) -> None:
        self.tokens, self.scope, self.depth = tokens, scope, 0
        self.fuel, self.number = 40 * _MAX_TOKENS, number

    def constant(self, name: str, *arguments: bytes) -> bytes:
        head = bytes([_TAGS.get(name, terms.CONSTANT)]) + self.number(name).to_bytes(4)
        return _bounded(head + b"".join(arguments) + bytes([terms.CLOSE]))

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
            if first != "Prop" and (self.peek() in ("*", "(") or _is_word(self.peek())):
                self.take("*") or self.term(100)
            return bytes([terms.PROP if first == "Prop" else terms.SORT])
        if first in self.scope or _FREE_VARIABLE.fullmatch(first):
            index = self.scope[::-1].index(first) if first in self.scope else 0xFFFF
            term = bytes([terms.VAR]) + index.to_bytes(2)
            for field in fields:
                term = self.constant(f".{field}", term)
            return term
        return _UNKNOWN if word in ("_", "⋯") or word.startswith("?") else self.constant(word)

    def _bracketed(self, opener: str) -> bytes:
        second = self.tokens[-2] if opener == "{" and len(self.tokens) > 1 else ""
        if second in ("|", "//", ":"):
            return self._comprehension()
        parts = [] if self.peek() == _CLOSERS[opener] else [self.term(0)]
        while self.tokens and not self.take(_CLOSERS[opener]):
            is_type, part = self.take() == ":", self.term(0)
            parts += [] if is_type else [part]
        if second == ":=":
            return self.constant("{:=", *parts[1::2])
        return parts[0] if opener == "(" and len(parts) == 1 else self.constant(opener, *parts)

    def _comprehension(self) -> bytes:
        self.scope.append(self.take())
        if self.take(":"):
            self.term(0)
        term = self.constant("{" + self.take(), bytes([terms.LAMBDA]) + self.term(0))
        self.scope.pop()
        self.take("}")
        return term

    def _conditional(self) -> bytes:
        if self.tokens[-2:-1] == [":"]:
            del self.tokens[-2:]
        parts = [self.term(0)]
        parts += [self.term(0) for word in ("then", "else") if self.take(word)]
        return self.constant("ite", *parts)

    def _atom(self) -> bytes:
        token = self.take()
        if token in _BINDERS or token in ("let", "have"):
            return self._binding(token)
        if token == "if":
            return self._conditional()
        if token in _PREFIXES:
            operand = self.term(_PREFIXES[token])
            return operand if token == "@" else self.constant(token, operand)
        if token in _BARS:
            term = self.constant(_BARS[token], self.term(0))
            self.take(token)
        else:
            term = self._bracketed(token) if token in _CLOSERS else self._word(token)
        while self.peek() in (".", *_POSTFIXES):
            suffix = self.take()
            for name in [f".{f}" for f in self.take().split(".")] if suffix == "." else [suffix]:
                term = self.constant(name, term)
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
            is_typed = self.take(":") or opener == "["
            rest = list(self.tokens)
            for name in names or ["_"]:
                # Each name moves the others' indices on, so the type is read again.
                self.tokens = list(rest)
                domain = self.term(0) if is_typed else _UNKNOWN
                starts.append(bytes([terms.INSTANCE_PI if opener == "[" else terms.PI]) + domain)
                self.scope.append(name)
            while opener and self.tokens and self.take() != _CLOSERS[opener]:
                pass
        return starts

    def _binding(self, binder: str) -> bytes:
        outer = len(self.scope)
        starts = self.binders()
        bound, relation = [], self.take("in", ":=", *_RELATIONS)
        if relation and binder in ("∑", "∏"):
            inner, self.scope[outer:] = self.scope[outer:], []
            bound.append(self.term(0))
            self.scope += inner
        elif relation:
            guard = self.constant(relation, _LAST_BOUND, self.term(0))
            if binder == "∀":
                starts.append(bytes([terms.PI]) + guard)
                self.scope.append("_")
        self.take(",", "=>", "↦", ";")
        body = self.term(0)
        del self.scope[outer:]
        if binder in ("∀", "let", "have"):
            return b"".join(starts) + body
        if binder in ("fun", "λ"):
            return bytes([terms.LAMBDA]) * len(starts) + body
        body = self.constant("∧", guard, body) if relation and binder == "∃" else body
        for _ in starts:
            body = self.constant(binder, *bound, bytes([terms.LAMBDA]) + body)
        return body

    def _starts_argument(self) -> bool:
        token = self.peek()
        return token not in _STOPS and (_is_word(token) or token in _ARGUMENTS)

    def term(self, level: int) -> bytes:
        if (self.peek() in _STOPS and self.peek() not in _BARS) or self.depth > _MAX_DEPTH:
            return _UNKNOWN
        self.depth += 1
        left = self._atom()
        while level < 100 and self._starts_argument():
            left = _applied(left, self._atom())
        while self.peek() not in _STOPS and (binds := _level(self.tokens[-1])) > level:
            sign = self.take()
            if sign == "→":
                self.scope.append("_")
                left = bytes([terms.PI]) + left + self.term(binds - 1)
                self.scope.pop()
            else:
                # As the ring in `M →ₗ[R] N`.
                inside = [self.term(0)] if sign.endswith("[") else []
                if inside:
                    self.take("]")
                right = self.term(binds - (sign in _TO_THE_RIGHT))
                is_call = sign == "<|"
                left = (
                    _applied(left, right) if is_call else self.constant(sign, *inside, left, right)
                )
        self.depth -= 1
        return _bounded(left)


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


def read_declaration(code: str, number: Numbering = symbol_hash) -> tuple[bool, bytes]:
    """Whether it is a theorem, and its statement or else its body."""
    reader = _Reader(_tokens(code), [], number)
    keyword = ""
    while reader.tokens and keyword not in _KEYWORDS:
        keyword = reader.take()
    if _is_word(reader.peek()):
        reader.take()
    if keyword == "alias":
        # Its statement is elsewhere, so it can be found by name alone.
        return True, reader.constant(keyword)
    starts = reader.binders()
    reader.take(":")
    statement = reader.term(0)
    if keyword in ("theorem", "lemma", "axiom"):
        return True, _bounded(b"".join(starts) + statement)
    return False, reader.term(0) if reader.take(":=") else bytes([terms.PROP])


def read_state(state: str, number: Numbering = symbol_hash) -> bytes:
    hypotheses, target = split_state(state)
    each = [(name, declared) for names, declared in hypotheses for name in names]
    # The hypotheses share one reader, and so its fuel.
    reader, context, tokens = _Reader([], [], number), bytearray(), cache(_tokens)
    for name, declared in each[-_MAX_HYPOTHESES:]:
        reader.tokens = list(tokens(declared)) if len(context) < _MAX_BYTES else []
        context.append(terms.INSTANCE_PI if name.startswith("inst✝") else terms.PI)
        context += reader.term(0)
        reader.scope.append(name)
    return bytes(context) + _Reader(_tokens(target), reader.scope, number).term(0)
