"""Reads a node's texts as bags of terms, and as a sentence vector."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

from daps.blueprint.nodes import Node
from daps.jit import Array
from daps.words.terms import pieces, terms_of

_SENTENCE_TOKENS = 64
# Lengths are bounded, or each opening that is never closed would search to the end.
_REFERENCE = re.compile(
    r"\\(?:[A-Za-z]*ref(?!l)[a-z]*|label)\*?\s*(?:\[([^\]]{0,999})\]|\{([^}]{0,999})\})"
)
_STRESSED = re.compile(r"\\(?:emph|textbf|textit|term|defn?|em|bf|it)\b\s*\{?([^{}]{0,999}+)\}")
_FORMULA = re.compile(
    r"\$\$?([^$]+)\$\$?|\\\[(.{1,4999}?)\\\]|\\\((.{1,999}?)\\\)"
    r"|\\begin\{(?:equation|align|gather|multline|eqnarray)\*?\}(.{1,4999}?)\\end\{",
    re.DOTALL,
)
# A letter in a font, or an operator's name, is one symbol.
_SYMBOL = re.compile(
    r"\\(?:math[a-z]+|operatorname|text[a-z]*)\s*\{?\w+|\\[A-Za-z]+|[A-Za-z]{3,}|\d+|[^\s{}\\&]"
)
Bag = Counter[str]


class Sentences(Protocol):
    def encode(self, texts: Sequence[str], tokens: int) -> Array: ...


class Wording(NamedTuple):
    bags: dict[str, Bag]
    vector: Array | None


def references(text: str) -> set[str]:
    """The labels that a text names with `\\ref` and its like."""
    targets = [square or curly for square, curly in _REFERENCE.findall(text)]
    return {label.strip() for target in targets for label in (target, *target.split(","))}


def informal_text(node: Node) -> str:
    """Its title and statement, with no label in them."""
    return _REFERENCE.sub(" ", f"{node.title}. {node.statement}" if node.title else node.statement)


def _runs_of_symbols(text: str) -> Bag:
    runs = Bag()
    for formula in _FORMULA.findall(text):
        symbols = _SYMBOL.findall("".join(formula))
        runs.update(symbols)
        for length in (2, 4):
            runs.update(" ".join(symbols[i : i + length]) for i in range(len(symbols) - length + 1))
    return runs


def vector_of(node: Node, sentences: Sentences) -> Array:
    vector: Array = sentences.encode([informal_text(node)], _SENTENCE_TOKENS)[0]
    return vector


def wording_of(node: Node, sentences: Sentences | None) -> Wording:
    text, proof = informal_text(node), _REFERENCE.sub(" ", node.proof)
    words, prose = terms_of(text), terms_of(_FORMULA.sub(" ", text))
    names = ["" if node.is_unlabelled else node.label.rpartition(":")[2], *node.lean[:4]]
    bags = {
        "words": Bag(words),
        "phrases": Bag(map(" ".join, pairwise(prose))),
        "symbols": _runs_of_symbols(text),
        "defined": Bag(terms_of(" ".join([node.title, *_STRESSED.findall(text)]))),
        "names": Bag(piece for name in names for piece in pieces(name)),
        "proof_words": Bag(terms_of(proof)),
        "proof_symbols": _runs_of_symbols(proof),
    }
    return Wording(bags, vector_of(node, sentences) if sentences else None)
