"""What a language model is to a strategy, wherever it runs."""

from typing import NamedTuple, Protocol

from daps.errors import DapsError

Messages = list[dict[str, str]]


class Reply(NamedTuple):
    text: str
    # None where the endpoint does not say.
    prompt_tokens: int | None
    reply_tokens: int | None
    is_cut_off: bool


class ModelFailure(DapsError):
    """The model cannot be asked. That says nothing about the goal."""


class PromptTooLong(ModelFailure):
    """A shorter prompt may do."""


class Speaker(Protocol):
    # What went wrong with the last request, while it is being retried.
    trouble: str

    async def reply(self, messages: Messages, tokens: int) -> Reply:
        """At most so many tokens. Cancelling it stops the model."""
        ...

    async def close(self) -> None: ...
