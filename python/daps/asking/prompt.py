"""Premises as a block of text for a language model's prompt."""

import re
from collections.abc import Callable, Iterable

_PIECES = re.compile(r"[A-Za-z][a-z]{0,2}|[!-~]|\n")


def estimate_tokens(text: str) -> int:
    """On the high side: a token for three letters, for a sign, and for each byte beyond ASCII."""
    return len(_PIECES.findall(text)) + len(text.encode()) - len(text.encode("ascii", "ignore"))


def premise_block(
    lemmas: Iterable[tuple[str, str]], tokens: int, count: Callable[[str], int]
) -> str:
    """A line for each name and statement, best first. One that does not fit makes way."""
    block = ""
    for name, statement in lemmas:
        longer = f"{block}{name} : {' '.join(statement.split())}\n"
        if count(longer) <= tokens:
            block = longer
    return block
