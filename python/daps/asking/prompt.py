"""Premises as a block of text for a language model's prompt."""

import re
from collections.abc import Callable, Iterable

from daps.asking.answers import Premise

_PIECES = re.compile(r"[A-Za-z][a-z]{0,2}|[!-~]|\n")


def estimate_tokens(text: str) -> int:
    """On the high side: a token for three letters, for a sign, and for each byte beyond ASCII."""
    return len(_PIECES.findall(text)) + len(text.encode()) - len(text.encode("ascii", "ignore"))


def premise_block(premises: Iterable[Premise], tokens: int, count: Callable[[str], int]) -> str:
    """A line for each premise, best first. One that does not fit makes way for shorter ones."""
    block = ""
    for premise in premises:
        longer = f"{block}{premise.name} : {' '.join(premise.statement.split())}\n"
        if count(longer) <= tokens:
            block = longer
    return block
