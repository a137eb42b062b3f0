"""An attempt's calls to its model: each within the budget, and each on the record."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from daps.asking.prompt import estimate_tokens
from daps.errors import DapsError, missing_extra
from daps.prove.budget import Budget
from daps.prove.choice import Choice
from daps.prove.prompts import Format, size_of
from daps.prove.records import Call
from daps.prove.speaker import Messages, ModelFailure, PromptTooLong, Reply, Speaker

# Less is no room for a proof.
_MIN_REPLY_TOKENS = 32


class OutOfBudget(Exception):
    """Ends the strategy that asked."""


class Exchange(NamedTuple):
    messages: Messages
    text: str
    is_cut_off: bool


def _speaker_for(choice: Choice) -> Speaker:
    if choice.url:
        from daps.prove.endpoint import Endpoint

        return Endpoint(choice)
    try:
        with missing_extra("gpu", "a model with no URL"):
            from daps.prove.local import LocalModel
    except DapsError as error:
        raise ModelFailure(str(error)) from None
    return LocalModel(choice)


class Conversation:
    def __init__(self, choice: Choice, budget: Budget, report: Callable[[str], None]) -> None:
        self._choice, self._budget, self._report = choice, budget, report
        self.format = Format(choice)
        self._prompt_tokens, self._reply_tokens = choice.prompt_tokens, self.format.reply_tokens
        self._speaker: Speaker | None = None
        self.calls: list[Call] = []
        # Why the last call got no reply, and whether that was the model's failure.
        self.silence, self.is_down = "", False

    async def _awake(self) -> Speaker:
        """Loading a model, or just its client, is not on the clock."""
        if not self._speaker:
            if not self._choice.url:
                self._report(f"loading {self._choice.title}")
            with self._budget.paused():
                self._speaker = await asyncio.to_thread(_speaker_for, self._choice)
        return self._speaker

    def messages(
        self, prompt: str, given: Mapping[str, str], lemmas: Sequence[tuple[str, str]], file: str
    ) -> Messages:
        room = min(self._prompt_tokens, self._budget.whole.tokens * 3 // 4)
        return self.format.messages(prompt, given, lemmas, file, room)

    async def _reply(self, prompt: str, messages: Messages) -> Reply:
        budget, size = self._budget, size_of(messages)
        tokens = min(self._reply_tokens, budget.whole.tokens - size)
        if min(budget.left) <= 0 or tokens < min(_MIN_REPLY_TOKENS, self._reply_tokens):
            raise OutOfBudget
        speaker, started = await self._awake(), time.monotonic()
        try:
            async with asyncio.timeout(budget.whole.seconds):
                reply = await speaker.reply(messages, tokens)
        except TimeoutError:
            waited = time.monotonic() - started
            self.silence = (
                f"{self._choice.title} gave no reply in the {waited:.0f} s that were left"
            )
            self.silence += f" ({speaker.trouble})" * bool(speaker.trouble)
            self.is_down = bool(speaker.trouble) or not self.calls
            raise OutOfBudget from None
        read = reply.prompt_tokens or size
        written = reply.reply_tokens or estimate_tokens(reply.text)
        budget.charge(1, read + written)
        self.calls.append(Call(prompt, read, written, round(time.monotonic() - started, 3)))
        return reply

    async def ask(
        self, prompt: str, given: Mapping[str, str], lemmas: Sequence[tuple[str, str]], file: str
    ) -> Exchange:
        """What the model finds too long is halved, down to the goal alone."""
        while True:
            messages = self.messages(prompt, given, lemmas, file)
            try:
                reply = await self._reply(prompt, messages)
                return Exchange(messages, reply.text, reply.is_cut_off)
            except PromptTooLong as error:
                size = size_of(messages)
                is_bare = size <= size_of(self.messages(prompt, given, [], ""))
                if is_bare and self._reply_tokens < 2 * _MIN_REPLY_TOKENS:
                    self.silence = f"The goal alone is too long: {error}"
                    raise OutOfBudget from None
                if is_bare or self._reply_tokens > size:
                    self._reply_tokens //= 2
                else:
                    self._prompt_tokens = size // 2

    async def close(self) -> None:
        if self._speaker:
            await self._speaker.close()
