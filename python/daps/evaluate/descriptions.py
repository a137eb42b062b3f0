"""Words that a library's authors wrote of its declarations, and words made from the library."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daps.blueprint.nodes import Blueprint
from daps.evaluate.corpus import Corpus
from daps.library import lemmas, terms
from daps.rank.analogy import tree_of
from daps.rank.text import Printer
from daps.words.terms import BOLD, first_sentence, terms_of

_MODULE_DOCSTRING = re.compile(r"^/-!(.*?)-/", re.DOTALL | re.MULTILINE)
# As in "* `foo x`: the foo of `x`", up to the next item or blank line.
_LISTED = re.compile(
    r"^ *[*-] +`([\w.']+)[^`]*` *(?::|is\b|says\b|states\b|-)(.*(?:\n(?! *[*-] |\s*$|#).*)*)",
    re.MULTILINE,
)
# These say where a lemma stands, and not what it states.
_ASIDE = re.compile(
    r"(?i)^(\W*alias|see |use |internal|implementation|auxiliary|helper)|\b(version|variant) of\b"
)
_CODE = re.compile(r"`[^`]*`")

SourceOf = Callable[[str], Path | None]


class Description(NamedTuple):
    text: str
    row: int
    # Its module or its blueprint, which decides its split.
    origin: str


def _without_name(text: str, name: str) -> str:
    last = re.escape(lemmas.user_name(name).rpartition(".")[2])
    return " ".join(re.sub(rf"`[^`]*(?<![\w']){last}(?![\w'])[^`]*`", " ", text).split())


def _is_telling(text: str) -> bool:
    return len(terms_of(_CODE.sub("", text))) >= 2 and not _ASIDE.search(text)


def findable_rows(corpus: Corpus, module: str) -> list[int]:
    unfit = lemmas.PLUMBING | lemmas.DEPRECATED | lemmas.PRIVATE
    rows = corpus.store.rows_of([corpus.outlines[module].key])
    return rows[corpus.store.rows.flags[rows] & unfit == 0].tolist()  # type: ignore[no-any-return]


def from_docstrings(corpus: Corpus, module: str) -> Iterator[Description]:
    """Each docstring's first sentence. A search for it must not see that docstring."""
    store = corpus.store
    for row in findable_rows(corpus, module):
        if docstring := store.docstring(row):
            lead = first_sentence(docstring)[0]
            if _is_telling(text := _without_name(lead, store.name(row))):
                yield Description(text, row, module)


def from_titles(corpus: Corpus, module: str) -> Iterator[Description]:
    """The names that docstrings put in bold, such as "Zorn's lemma"."""
    for row in findable_rows(corpus, module):
        for title in BOLD.findall(corpus.store.docstring(row))[:1]:
            if _is_telling(title):
                yield Description(title, row, module)


def from_overviews(corpus: Corpus, module: str, source_of: SourceOf) -> Iterator[Description]:
    """The items of a module's list of main definitions and results, which no search reads."""
    source = source_of(module)
    overviews = _MODULE_DOCSTRING.findall(source.read_text(encoding="utf-8")) if source else []
    items = _LISTED.findall("\n\n".join(overviews))
    names = {corpus.store.name(row): row for row in findable_rows(corpus, module) if items}
    for cited, words in items:
        named = [name for name in names if f".{name}".endswith(f".{cited}")]
        if named and _is_telling(text := _without_name(words, cited)):
            yield Description(text, names[min(named, key=len)], module)


def from_blueprints(corpus: Corpus, blueprints: Sequence[Blueprint]) -> Iterator[Description]:
    """The statements and titles of those nodes whose declaration is in the corpus."""
    rows = {corpus.store.name(r): r for m in corpus.outlines for r in findable_rows(corpus, m)}
    for blueprint in blueprints:
        for node in blueprint.nodes:
            for row in [rows[name] for name in node.lean if name in rows][:1]:
                for text in filter(_is_telling, (node.statement, node.title)):
                    yield Description(text, row, blueprint.name)


def _mistyped(word: str, rng: np.random.Generator) -> str:
    """With a letter left out, or two swapped."""
    if len(word) < 4:
        return word
    cut = int(rng.integers(1, len(word) - 1))
    return word[:cut] + word[cut + 1] + word[cut] * (rng.random() < 0.5) + word[cut + 2 :]


def misremembered(name: str, rng: np.random.Generator) -> str:
    """A name as someone might recall it: in part, out of order, in other case, or misspelled."""
    *space, last = lemmas.user_name(name).split(".")
    words = re.findall(r"[A-Z]?[^A-Z_]+|[A-Z]+", last) or [last]
    place, slip = int(rng.integers(len(words))), rng.random()
    if slip < 0.12:
        return ".".join([*space, last]) if slip < 0.08 else last
    if slip < 0.3 and len(words) > 2:
        del words[place]
    elif slip < 0.45:
        words.insert(int(rng.integers(len(words))), words.pop(place))
    elif slip < 0.7:
        words = [_mistyped(word, rng) if rng.random() < 0.6 else word for word in words]
    space = space[-1:] if rng.random() < 0.5 else []
    if rng.random() < 0.4:
        return ".".join([*space, ("_" if "_" in last else "").join(words)])
    return " ".join([*space, *words] if rng.random() < 0.6 else [*words, *space]).lower()


def formula(corpus: Corpus, printer: Printer, row: int) -> str:
    """A theorem's conclusion, in signs and bare names."""
    rows = corpus.store.rows
    tree = tree_of(rows.statement, rows.statement_start, row)
    parts = printer.statement(tree).split(" ; ")
    said = parts[:2] if terms.conclusion_of(tree, 0) else parts[:1]
    return re.sub(r"\b[A-Z]\w*\.(?=[a-z])", "", " for ".join(said))
