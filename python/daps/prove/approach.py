"""How one attempt is to be made. It imports nothing heavy, since `daps --help` shows it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from daps.asking.limits import MAX_SECONDS, check_range, limited
from daps.errors import DapsError

STRATEGIES = ("auto", "recall", "whole", "steps", "sketch", "lemma", "thoughts")
# These do not prove: one states a problem, and one explains a known proof.
ERRANDS = ("formalise", "hindsight")
_MAX_CALLS = 10_000
_MAX_TOKENS = 100_000_000


@dataclass(frozen=True)
class Approach:
    """A strategy, its budget, and what the model may see. Tokens count prompts and replies."""

    strategy: str = "auto"
    seconds: float = 60
    calls: int = 32
    tokens: int = 200_000
    premises: bool = True
    context: bool = True
    # An informal proof to follow.
    draft: str = ""

    def __post_init__(self) -> None:
        for part in fields(self):
            value = getattr(self, part.name)
            if type(value) not in ((int, float) if part.type is float else (part.type,)):
                raise DapsError(
                    f"`{part.name}` cannot be {value!r}. By default it is {part.default!r}"
                )
        if self.strategy not in STRATEGIES + ERRANDS:
            raise DapsError(
                f"there is no strategy `{self.strategy}`. Choose from {', '.join(STRATEGIES)}"
            )
        check_range(self.seconds, 0.1, MAX_SECONDS, "the seconds")
        check_range(self.calls, 0, _MAX_CALLS, "the calls")
        check_range(self.tokens, 0, _MAX_TOKENS, "the tokens")
        object.__setattr__(self, "draft", limited(self.draft, "a draft"))

    @classmethod
    def from_fields(cls, given: Mapping[str, Any]) -> Approach:
        known = [part.name for part in fields(cls)]
        if unknown := given.keys() - set(known):
            raise DapsError(f"there is no setting `{min(unknown)}`. Choose from {', '.join(known)}")
        return cls(**given)
