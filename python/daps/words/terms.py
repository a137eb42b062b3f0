"""Reads English, LaTeX, Lean's notation and Lean's names as the same kind of terms."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

from daps.words import glossary

_SIGNS = {
    sign: word
    for word, *signs in map(str.split, glossary.NOTATION.strip().split("\n"))
    for sign in signs
}
_SKIPPED = frozenset(glossary.STOP_WORDS.split())
_LAYOUT = frozenset(f"\\{command}" for command in glossary.LAYOUT.split())
_PHRASES = {
    phrase: word
    for word, _, phrases in (line.partition(": ") for line in glossary.PHRASES.strip().split("\n"))
    for phrase in phrases.split(", ")
}
_LONG_SIGNS = sorted(
    (sign for sign in _SIGNS if len(sign) > 1 and not sign[1:].isalpha()), key=len, reverse=True
)
# Greek letters are variables and signs.
_OTHER_SCRIPTS = "\u0400-\u1bff\u3040-\ud7af"
_TOKEN = re.compile(
    rf"([A-Za-zÀ-ɏ{_OTHER_SCRIPTS}][\w.]*(?:-(?=[A-Za-z]{{2}}))?)|"
    rf"{'|'.join(map(re.escape, _LONG_SIGNS))}"
    r"|\\[A-Za-z]+|\d+|[^\s\w`$(){}\[\],.:;'\"\\→↦⟨⟩]|[ΣΠπσωζΓℕℤℚℝℂℵᶜ²³𝓝]"
)
_PHRASE = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(_PHRASES, key=len, reverse=True)))})")
# Addresses, references, Markdown's stress, and LaTeX's subscripts of one sign.
_NOISE = re.compile(
    r"https?://\S+|\\(?:[cC]?ref|eqref|cite|label)(?:\[[^\]]*\])?\{[^}]*\}"
    r"|\*\*|^\s*[*-] |^#+ |(?<=\b[A-Za-z])_\w\b|(?<=[A-Za-z]{3})!",
    re.MULTILINE,
)
_PIECE = re.compile(rf"[A-Z]+(?![a-zß-ɏ])\d*|[A-ZÀ-Þ]?[a-zß-ɏ]+\d*|[{_OTHER_SCRIPTS}]+|\d+")
_SENTENCE_END = re.compile(r"(?<=[^\s.]{2})\.\s|\n\n")
_IN_FULL = {
    short: full.replace("-", " ")
    for short, full in (pair.split(":") for pair in glossary.IN_FULL.split())
}
_ACCENT = re.compile("[\u0300-\u036f]")
BOLD = re.compile(r"\*\*(.+?)\*\*", re.DOTALL)
_stemmers = threading.local()


def stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)
    plain = word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", word))
    return _stemmers.english.stemWord(plain.lower().replace("ł", "l"))  # type: ignore[no-any-return]


@lru_cache(1 << 16)
def _piece(piece: str) -> str:
    if piece in _SIGNS:
        return stem(_SIGNS[piece])
    is_variable = len(piece) == 1 and not piece.isdigit()
    return "" if is_variable or piece.lower() in _SKIPPED else stem(piece)


@lru_cache(1 << 16)
def pieces(name: str) -> tuple[str, ...]:
    """The terms of a name, cut at dots, underscores and camel case."""
    return tuple(term for piece in _PIECE.findall(name) if (term := _piece(piece)))


def whole(name: str) -> str:
    """The one term for all of a name's last component."""
    return stem("".join(_PIECE.findall(name.rpartition(".")[2])))


@lru_cache(1 << 16)
def _token_terms(token: str) -> tuple[str, ...]:
    if token in _SIGNS:
        return (stem(_SIGNS[token]),)
    if token in _LAYOUT or token.rstrip(".") in _SKIPPED:
        return ()
    if token[0] != "\\" and not token[0].isalnum():
        # A project's own sign still finds the docstring that introduces it.
        return () if token.isascii() else (token,)
    name = token.strip("\\.-_")
    is_compound = len(_PIECE.findall(name.rpartition(".")[2])) > 1
    return pieces(name) + (whole(name),) * is_compound


def terms_of(text: str) -> list[str]:
    """The terms of a text in order, and then those of its set phrases."""
    text = _NOISE.sub(" ", text)
    terms = [term for token in _TOKEN.finditer(text) for term in _token_terms(token[0])]
    return terms + [stem(_PHRASES[phrase]) for phrase in _PHRASE.findall(text.lower())]


def first_sentence(text: str) -> tuple[str, str]:
    """And all that follows it."""
    lead, *rest = _SENTENCE_END.split(text.strip(), maxsplit=1)
    return lead, "".join(rest)


@lru_cache(1 << 16)
def _said(token: str) -> str:
    if token in _LAYOUT:
        return ""
    words = [_SIGNS[token]] if token in _SIGNS and not token.isalnum() else _PIECE.findall(token)
    return " ".join(_IN_FULL.get(word.lower(), word) for word in words)


def spoken(text: str) -> str:
    """A text in plain words, for an encoder that knows neither signs nor Lean's abbreviations."""
    return " ".join(_said(token[0]) for token in _TOKEN.finditer(_NOISE.sub(" ", text)))


def _synonyms() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for line in glossary.SYNONYMS.strip().split("\n"):
        terms = {stem(word) for word in line.split()}
        for term in terms:
            found.setdefault(term, set()).update(terms - {term})
    return found


SYNONYMS = _synonyms()
