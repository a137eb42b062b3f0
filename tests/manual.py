"""Reads the README and the pages under docs/."""

import re
import shlex
from itertools import groupby

from markdown_it import MarkdownIt
from workspace import CHECKOUT

_FILES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/*.md"))]
PAGES = {
    path: MarkdownIt("js-default", {"html": True}).parse(path.read_text("utf-8")) for path in _FILES
}


def blocks(page, *languages):
    return [t.content for t in PAGES[page] if t.type == "fence" and t.info in languages]


def inline(page, kind):
    return [child for t in PAGES[page] for child in t.children or () if child.type == kind]


def links(page):
    html = "".join(t.content for t in PAGES[page] + inline(page, "html_inline") if "html" in t.type)
    return [
        *(token.attrs["href"] for token in inline(page, "link_open")),
        *(token.attrs["src"] for token in inline(page, "image")),
        *re.findall(r'(?:src|href)="(.*?)"', html),
    ]


def anchors(page):
    """As GitHub names headings."""
    titles = (PAGES[page][n + 1] for n, t in enumerate(PAGES[page]) if t.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.content.lower()).replace(" ", "-") for title in titles}


def commands(page):
    """The words of each shell command, less its redirections and the variables set for it."""
    typed = (re.findall(r"^\$ (.*)", block, re.MULTILINE) for block in blocks(page, "console"))
    scripts = [*blocks(page, "sh", "bash"), *map("\n".join, typed)]
    for line in "\n".join(scripts).replace("\\\n", " ").splitlines():
        reader = shlex.shlex(line, posix=True, punctuation_chars=True)
        reader.whitespace_split = True
        for is_joint, group in groupby(reader, lambda word: word in (";", "&", "&&", "|", "||")):
            words = list(group)
            while words and re.match(r"\w+=", words[0]):
                del words[0]
            end = next((n for n, word in enumerate(words) if word in ("<", ">", ">>")), None)
            if words and not is_joint:
                yield words[:end]


def daps_arguments(words):
    """What a command passes to DAPS, if it runs it."""
    if words[0] == "ssh":
        # What runs on the other machine may be quoted.
        words = shlex.split(" ".join(words))
    elif words[0] != "daps" and "-m" not in words:
        return None
    return words[words.index("daps") + 1 :] if "daps" in words else None
