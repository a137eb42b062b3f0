"""
Steps through LaTeX from one command of interest to the next, and expands nothing.

pylatexenc reads the arguments. It takes microseconds a character, so prose between commands and
arguments of plain text are passed over with a search.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from daps.blueprint.files import Files, Lines
from daps.blueprint.nodes import Place

_COMMENT = r"%.*\n?[ \t]*"
# Between a command and its argument. A blank line ends the search.
_GAP = re.compile(rf"[ \t]*\n?[ \t]*(?:{_COMMENT})*")
_PLAIN = {"{": re.compile(r"\{([^{}\\%]*)\}"), "[": re.compile(r"\[([^{}\\%\]]*)\]")}
_CONTROL = re.compile(r"\*?\s*(\{\s*)?\\([a-zA-Z@]+|.)(?(1)\s*\})")
_CONDITIONAL = re.compile(
    rf"{_COMMENT}|\\newif\s*\\[a-zA-Z]+|\\(if(?!f\b|thenelse)[a-zA-Z]*|else|fi)(?![a-zA-Z])|\\."
)
_ANNOTATION = re.compile(r"%.*|\\(begin|end|item|uses|lean|leanok)\b")
# An argument that runs into one of these has lost its closing brace.
_RUNAWAY = {"begin", "end", "label", "lean", "uses", "leanok", "input"}


def stops(commands: Iterable[str]) -> re.Pattern[str]:
    """What a `Cursor` stops at: these commands, which are patterns, and braces and comments."""
    return re.compile(rf"\\(?:({'|'.join(commands)})(?![a-zA-Z@])|[\\%{{}}])|[{{}}]|{_COMMENT}")


class Cursor:
    """A position in a file, or in a docstring that begins at `start`."""

    def __init__(self, text: str, start: Place, files: Files) -> None:
        self.text, self.position = text, 0
        self._files, self._place = files, Lines(text, start).place
        self._command = 0
        self._open_braces: list[int] = []
        # Each group that is never closed may be searched to the end of the text.
        self._spare_tokens = 2 * len(text) + 1000

    @property
    def place(self) -> Place:
        """Of the last command."""
        return self._place(self._command)

    def report(self, message: str) -> None:
        self._files.report(self.place, message)

    @property
    def consumed(self) -> str:
        """The last command, with all that was read after it."""
        return self.text[self._command : self.position]

    def commands(self, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
        """Each command's name, after the text that leads up to it. The last name is empty."""
        text, start = self.text, self.position
        pieces: list[str] = []
        while stop := pattern.search(text, self.position):
            self.position = stop.end()
            if stop[0] == "{":
                self._open_braces.append(stop.start())
            elif stop[0] == "}":
                if self._open_braces:
                    self._open_braces.pop()
                else:
                    self._files.report(self._place(stop.start()), "this } closes nothing")
            elif stop[1]:
                self._command = stop.start()
                yield "".join([*pieces, text[start : stop.start()]]), stop[1]
                pieces, start = [], self.position
            elif stop[0][0] == "%":
                pieces.append(text[start : stop.start()])
                # A blank line after a comment still ends the paragraph.
                pieces.append("\n" * text.startswith("\n", self.position))
                start = self.position
        self.close_braces(0)
        yield "".join([*pieces, text[start:]]), ""

    def close_braces(self, since: int) -> None:
        """Reports the braces still open after this position, so that the damage ends here."""
        while self._open_braces and self._open_braces[-1] >= since:
            self._files.report(self._place(self._open_braces.pop()), "this { is never closed")

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if match := re.compile(pattern).match(self.text, self.position):
            self.position = match.end()
        return match

    def control_sequence(self) -> str:
        r"""The name in `\name` or `{\name}`."""
        return match[2] if (match := self.take(_CONTROL)) else ""

    def optional(self) -> str:
        return self._group("[", False)

    def argument(self) -> str:
        """What the next braces hold, without comments. It is empty if none follow."""
        return self._group("{", False)

    def body(self) -> str:
        """Like `argument`, where any command may stand inside."""
        return self._group("{", True)

    def _group(self, opener: str, is_body: bool) -> str:
        before = self.position
        self.take(_GAP)
        if not self.text.startswith(opener, self.position):
            self.position = before
            return ""
        if plain := self.take(_PLAIN[opener]):
            return plain[1]
        if (content := self._parse_group(opener, is_body)) is not None:
            return content
        if opener == "[":
            self.position = before
            return ""
        self._files.report(self._place(self.position), "this { is never closed")
        rest_of_line = self.take(r"\{([^\n\\%]*)")
        return rest_of_line[1] if rest_of_line else ""

    @cached_property
    def _walker(self) -> Any:
        from pylatexenc.latexwalker import LatexWalker
        from pylatexenc.macrospec import LatexContextDb

        return LatexWalker(self.text, latex_context=LatexContextDb())

    def _parse_group(self, opener: str, is_body: bool) -> str | None:
        """By tokens, since a macro's body may open an environment or a formula and leave it so."""
        from pylatexenc.latexwalker import LatexWalkerError

        closer = "}" if opener == "{" else "]"
        position, depth = self.position + 1, 0
        pieces: list[str] = []
        while self._spare_tokens:
            self._spare_tokens -= 1
            try:
                token = self._walker.get_token(position, environments=False)
            except LatexWalkerError, IndexError:
                return None
            end = token.pos + token.len
            if token.arg == closer and token.tok in ("char", "brace_close") and not depth:
                self.position = end
                return "".join([*pieces, token.pre_space])
            depth += (token.tok == "brace_open") - (token.tok == "brace_close")
            is_runaway = opener == "{" and token.tok == "macro" and token.arg in _RUNAWAY
            is_paragraph = opener == "[" and token.arg == "\n\n"
            if depth < 0 or is_paragraph or (is_runaway and not is_body):
                return None
            pieces.append(self.text[position : token.pos if token.tok == "comment" else end])
            position = end
        if self.position < len(self.text):
            self.report("so many brackets are never closed that the rest of the file is not read")
            self.position = len(self.text)
        return ""

    def is_annotated(self) -> bool:
        """Whether a blueprint macro comes before any environment begins or ends."""
        found = (match[1] for match in _ANNOTATION.finditer(self.text, self.position))
        return next(filter(None, found), "end") not in ("begin", "end", "item")

    def will_end(self, name: str) -> bool:
        """Whether an environment that was open at the last command is ended further on."""
        begins, ends = (
            self.text.count(rf"\{m}{{{name}}}", self._command) for m in ("begin", "end")
        )
        return ends > begins

    def skip_environment(self, name: str) -> None:
        if not self.take(rf"(?s).*?\\end\s*\{{{re.escape(name)}\}}"):
            self.report(rf"\begin{{{name}}} is never ended")
            self.position = len(self.text)

    def skip_branch(self) -> str:
        r"""Goes past the `\else` or `\fi` that ends this branch, and says which it was."""
        depth = 0
        for match in _CONDITIONAL.finditer(self.text, self.position):
            if match[1] in ("else", "fi") and not depth:
                self.position = match.end()
                return match[1]
            if match[1] and match[1] != "else":
                depth += -1 if match[1] == "fi" else 1
        self.report(r"this conditional has no \fi, so it hides the rest of the file")
        self.position = len(self.text)
        return "fi"
