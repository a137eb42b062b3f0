"""A model behind an OpenAI-compatible API. The client retries where that API says to."""

import logging
import os
import re
from typing import Any

import openai

from daps.prove.choice import SECRET_LENGTH, Choice
from daps.prove.speaker import Messages, ModelFailure, PromptTooLong, Reply

_RETRIES = 3
_MAX_QUOTED = 300
# As OpenAI, vLLM and llama.cpp word it.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large|many tokens)", re.IGNORECASE
)
_ADVICE = {
    401: "Check DAPS_LLM_KEY",
    403: "Check DAPS_LLM_KEY",
    404: "Check DAPS_LLM_MODEL, and that DAPS_LLM_URL ends as the API does, often with /v1",
    429: "Try again later",
}


class Endpoint:
    def __init__(self, choice: Choice) -> None:
        self._choice, self.trouble = choice, ""
        self._limit = "max_tokens"
        # The client would send these to any endpoint, and they are meant for OpenAI's.
        for name in [name for name in os.environ if name.startswith("OPENAI_")]:
            os.environ.pop(name, None)
        # They log whole URLs.
        for name in ("httpx", "httpx2", "openai"):
            logging.getLogger(name).setLevel(logging.WARNING)
        self._client = openai.AsyncOpenAI(
            base_url=choice.url,
            api_key=choice.key or "none",
            timeout=openai.Timeout(choice.timeout, connect=min(5, choice.timeout)),
            max_retries=_RETRIES,
            on_retry=self._note,
        )

    def _note(self, retry: openai.RetryEvent) -> None:
        status = f"it answered with status {retry.status_code}"
        self.trouble = status if retry.reason == "http" else "the connection failed or timed out"

    def _quoted(self, error: object) -> str:
        said = str(error.get("message", error) if isinstance(error, dict) else error)
        return " ".join(self._choice.redacted(said).split())[:_MAX_QUOTED].rstrip(".")

    def _read(self, completion: Any) -> Reply:
        # Some gateways report a failure with status 200.
        if not completion.choices and (error := getattr(completion, "error", None)):
            raise ModelFailure(f"{self._choice.title} answered: {self._quoted(error)}")
        first, usage, key = completion.choices[0], completion.usage, self._choice.key
        text = first.message.content or first.message.refusal or ""
        if not isinstance(text, str):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        return Reply(
            text.replace(key, "…") if len(key) >= SECRET_LENGTH else text,
            usage and usage.prompt_tokens,
            usage and usage.completion_tokens,
            first.finish_reason == "length",
        )

    def _refusal(self, error: openai.APIStatusError) -> ModelFailure:
        status = error.status_code
        message = f"{self._choice.title} answered with status {status}: {self._quoted(error.body)}"
        if status == 413 or (status in (400, 422) and _TOO_LONG.search(error.message)):
            return PromptTooLong(message)
        # An account with no credit gets status 429 too, and waiting does not help.
        advice = error.code != "insufficient_quota" and _ADVICE.get(status)
        return ModelFailure(f"{message}. {advice}" if advice else message)

    async def reply(self, messages: Messages, tokens: int) -> Reply:
        choice, self.trouble = self._choice, ""
        request: dict[str, Any] = {"model": choice.model, "messages": messages, self._limit: tokens}
        if choice.temperature is not None:
            request["temperature"] = choice.temperature
        try:
            return self._read(await self._client.chat.completions.create(**request))
        except openai.APIStatusError as error:
            # Not all servers know the new name, and OpenAI's reasoning models refuse the old.
            is_refused = error.code == "unsupported_parameter" and error.param != "temperature"
            if is_refused and "max_tokens" in request:
                self._limit = "max_completion_tokens"
                return await self.reply(messages, tokens)
            raise self._refusal(error) from None
        except openai.APITimeoutError:
            raise ModelFailure(f"{choice.title} did not answer in time") from None
        except openai.APIConnectionError as error:
            cause = choice.redacted(str(error.__cause__ or error))
            advice = "Check DAPS_LLM_URL, and that the model's server runs"
            raise ModelFailure(f"cannot connect to {choice.title} ({cause}). {advice}") from None
        except openai.OpenAIError, AttributeError, TypeError, LookupError, ValueError:
            # The client does not validate what it gets.
            raise ModelFailure(f"{choice.title} sent no chat completion. {_ADVICE[404]}") from None

    async def close(self) -> None:
        await self._client.close()
