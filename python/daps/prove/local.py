"""A `transformers` model that the server holds, on a GPU where there is one."""

import asyncio
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers

from daps.prove.choice import Choice
from daps.prove.speaker import Messages, ModelFailure, PromptTooLong, Reply

_TEMPERATURE = 0.7
# One model is held, and it writes one reply at a time.
_turn = threading.Lock()


def load(name: str, dtype: Any) -> tuple[Any, Any]:
    """A tokenizer and a model. Neither a repository's code nor a pickle is run."""
    transformers.utils.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise ModelFailure(
            f"cannot load the model {name}: {str(error).splitlines()[0]} For a model behind an "
            "API, set DAPS_LLM_URL. A folder needs its absolute path"
        ) from None
    return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu")


@lru_cache(1)
def _held(name: str, modified: float) -> tuple[Any, Any]:
    # Many CPUs lack bfloat16, and emulating it is far slower than float32.
    return load(name, "auto" if torch.cuda.is_available() else torch.float32)


def prompt_ids(tokenizer: Any, messages: Messages) -> list[int]:
    """A model that was never tuned for chat gets the bare text."""
    if not tokenizer.chat_template:
        return list(tokenizer("".join(f"{m['content']}\n\n" for m in messages)).input_ids)
    return list(tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"])


class LocalModel:
    trouble = ""

    def __init__(self, choice: Choice) -> None:
        self._choice, folder = choice, Path(choice.model)
        with _turn:
            modified = folder.stat().st_mtime if folder.is_dir() else 0
            self._tokenizer, self._model = _held(choice.model, modified)

    def _generate(self, messages: Messages, tokens: int, stop: threading.Event) -> Reply:
        prompt, model = prompt_ids(self._tokenizer, messages), self._model
        window = getattr(model.config, "max_position_embeddings", len(prompt) + tokens)
        if len(prompt) + tokens > window:
            raise PromptTooLong(f"{self._choice.title} reads and writes {window} tokens at most")
        heat = _TEMPERATURE if self._choice.temperature is None else self._choice.temperature
        given = torch.tensor([prompt], device=model.device)
        try:
            with _turn, torch.inference_mode():
                written = model.generate(
                    given,
                    attention_mask=torch.ones_like(given),
                    max_new_tokens=tokens,
                    stopping_criteria=[lambda *_, **__: stop.is_set()],
                    pad_token_id=self._tokenizer.eos_token_id,
                    **({"do_sample": True, "temperature": heat} if heat else {"do_sample": False}),
                )[0, len(prompt) :]
        except torch.OutOfMemoryError:
            raise PromptTooLong(f"{self._choice.title} ran out of memory") from None
        text = self._tokenizer.decode(written, skip_special_tokens=True)
        return Reply(text, len(prompt), len(written), len(written) == tokens)

    async def reply(self, messages: Messages, tokens: int) -> Reply:
        stop = threading.Event()
        try:
            return await asyncio.to_thread(self._generate, messages, tokens, stop)
        finally:
            stop.set()

    async def close(self) -> None:
        """The model stays loaded for the next attempt."""
