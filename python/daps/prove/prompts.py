"""Prompt formats, and how lemmas and the file are fitted into a prompt."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from string import Template
from typing import Any

import xxhash

from daps.asking.heads import ANY_KEYWORD, LEAD
from daps.asking.prompt import estimate_tokens, premise_block
from daps.errors import DapsError
from daps.prove.choice import Choice, read_toml
from daps.prove.speaker import Messages

_FORMATS = Path(__file__).with_name("formats")
_BY_MODEL = {"goedel": "goedel", "deepseek-prover": "deepseek"}
# These wrap `$text`, and vanish without it.
_SECTIONS = ("context", "premises", "hint", "failures")
_FIELDS = (*_SECTIONS, "theorem", "current", "goals", "steps", "proof", "error", "problem")
_CUT = "-- [lines left out]"
_DECLARATION = re.compile(
    rf"^(/--(?:(?!-/|\n/--).)*-/\s*)?{LEAD}{ANY_KEYWORD}", re.MULTILINE | re.DOTALL
)


def _entries(name: str, depth: int = 4) -> dict[str, Any]:
    path = Path(name) if name.endswith(".toml") else _FORMATS / f"{name}.toml"
    if not (path.is_file() and depth):
        raise DapsError(f"there is no prompt format `{name}`. See {_FORMATS}")
    own = read_toml(path)
    if name == "chat":
        return own
    named = str(own.pop("base", "chat"))
    base = _entries(str(path.parent / named) if named.endswith(".toml") else named, depth - 1)
    for entry, value in own.items():
        if type(value) is not type(base.get(entry)):
            raise DapsError(f"{path}: `{entry}` is unknown, or has a value of the wrong type")
        if isinstance(value, str) and entry != "system":
            known = ("text",) if entry in _SECTIONS else _FIELDS
            if not (
                Template(value).is_valid() and {*Template(value).get_identifiers()} <= {*known}
            ):
                raise DapsError(f"{path}: `{entry}` can have only ${', $'.join(known)} and $$")
    return base | own


def preceding(above: str) -> str:
    """The file without the declaration that it ends in, but for its docstring. The goal is that."""
    last = max(_DECLARATION.finditer(above), key=lambda found: found.start(), default=None)
    if not last or not above.rpartition("\n")[2]:
        return above.strip()
    return (above[: last.start()] + (last[1] or "")).strip()


def cut_in_the_middle(text: str, tokens: int) -> str:
    """Keeps the top, where names are opened, and much more of what stands just above the goal."""
    lines = text.split("\n")
    sizes = [estimate_tokens(line) + 1 for line in lines]
    if sum(sizes) <= tokens:
        return text
    room = tokens - estimate_tokens(_CUT) - 1
    head = sum(total <= room // 4 for total in accumulate(sizes))
    tail = sum(total <= room - sum(sizes[:head]) for total in accumulate(reversed(sizes)))
    return "\n".join([*lines[:head], _CUT, *lines[len(lines) - tail :]]) if head + tail else ""


class Format:
    def __init__(self, choice: Choice) -> None:
        known = (name for part, name in _BY_MODEL.items() if part in choice.model.lower())
        self._entries = _entries(choice.format or next(known, "chat"))
        self.reply_tokens: int = choice.reply_tokens or self._entries["reply_tokens"]
        # All besides the model that shapes its replies.
        self.settings = {
            "format": xxhash.xxh3_64_hexdigest(json.dumps(self._entries).encode()),
            "prompt_tokens": choice.prompt_tokens,
            "reply_tokens": self.reply_tokens,
            "temperature": choice.temperature,
        }

    def _filled(self, prompt: str, given: Mapping[str, str]) -> Messages:
        values = dict.fromkeys(_FIELDS, "") | dict(given)
        for name in _SECTIONS:
            values[name] = values[name] and Template(self._entries[name]).substitute(
                text=values[name]
            )
        texts = {
            "system": self._entries["system"],
            "user": Template(self._entries[prompt]).substitute(values).strip(),
        }
        return [{"role": role, "content": text} for role, text in texts.items() if text]

    def messages(
        self,
        prompt: str,
        given: Mapping[str, str],
        lemmas: Sequence[tuple[str, str]],
        file: str,
        tokens: int,
    ) -> Messages:
        """What is `given` is never cut. Lemmas and the file share the tokens that it leaves."""
        room = tokens - size_of(self._filled(prompt, {**given, "premises": " ", "context": " "}))
        share = max(room // 2, room - estimate_tokens(file[-4 * tokens :]))
        premises = premise_block(lemmas, share, estimate_tokens)
        context = cut_in_the_middle(file, room - estimate_tokens(premises))
        return self._filled(prompt, {**given, "premises": premises, "context": context})


def size_of(messages: Messages) -> int:
    return sum(estimate_tokens(message["content"]) for message in messages)
