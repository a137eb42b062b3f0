"""
Finds the tactics in a model's reply. A statement that the reply repeats is dropped, so it cannot be
changed. Nothing here vouches for what is left: Lean parses that as tactics, and screens it.
"""

import re
import textwrap
from typing import NamedTuple

from daps.asking.heads import LEAD, THEOREM
from daps.asking.limits import MAX_TEXT

# The last fence may be missing, if the reply was cut off.
_BLOCK = re.compile(r"```[ \t]*(\w*)[ \t]*\n(.*?)(?:```|\Z)|```([^`\n]+)```", re.DOTALL)
_HEAD = re.compile(f"^{LEAD}{THEOREM}", re.MULTILINE)
_NEXT_COMMAND = re.compile(
    r"^(#\w|/--|@\[|(end|def|instance|axiom|section|namespace|open|variable)\b)", re.MULTILINE
)
_PREAMBLE = re.compile(r"\A(?:\s*(?:import|open|set_option) (?![^\n]*\bin\b)[^\n]*\n)+")
_SIGNS = re.compile(r":=|[(\[{⟨⦃)\]}⟩⦄]|\b(?:let|have)\b|^[ \t]*\|[^|\n]*=>", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|/-.*?(?:-/|\Z)|--[^\n]*', re.DOTALL)
_CONTINUATION = ("|", "<;>", "_", ")", "]", "⟩")


class Stated(NamedTuple):
    """A theorem of a reply. Its signature is all between its name and its proof."""

    name: str
    signature: str
    tactics: str

    def as_have(self) -> str:
        signature = self.signature.replace("\n", "\n  ")
        body = textwrap.indent(self.tactics or "sorry", "  ")
        return f"have {self.name.rpartition('.')[2]} {signature} := by\n{body}"


def prose_of(reply: str) -> str:
    """Without a reasoning model's thinking, finished or not."""
    return reply.replace("\r\n", "\n").rpartition("</think>")[2].partition("<think>")[0].strip()


def code_of(reply: str) -> str:
    """The last block of Lean. With none, the reply itself, which Lean may find to be prose."""
    prose = prose_of(reply)[-MAX_TEXT:]
    blocks = [
        block or inline
        for language, block, inline in _BLOCK.findall(prose)
        if language.lower() in ("", "lean", "lean4", "tactics") and (block or inline).strip()
    ]
    code = blocks[-1] if blocks else prose.strip("`")
    return textwrap.dedent(code.expandtabs(2)).strip("\n").rstrip()


def _comments_blanked(code: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or " " * len(found[0]), code)


def _pastable(tactics: str) -> str:
    """A comment at the end would swallow what follows the proof on its line."""
    return tactics[: len(_comments_blanked(tactics).rstrip())]


def _block(text: str) -> str:
    """Tactics whose first line may have stood after `by`."""
    first, _, rest = text.partition("\n")
    if not first.strip():
        return textwrap.dedent(rest).strip("\n").rstrip()
    opens = first.rstrip().endswith((" by", "=>", ",", ":=")) or first.strip().startswith("calc")
    return f"{first.strip()}\n{rest if opens else textwrap.dedent(rest)}".rstrip()


def split_declaration(declaration: str) -> tuple[str, str]:
    """A signature and its tactics, at the first `:=` that no bracket or `let` accounts for."""
    depth = bindings = 0
    # Cases after this are its own.
    inner = re.search(r"\b(match|fun)\b", declaration)
    for sign in _SIGNS.finditer(_comments_blanked(declaration)):
        if sign[0] in ("let", "have"):
            bindings += depth == 0
        elif sign[0] == ":=" and depth == 0:
            if not bindings:
                before, after = declaration[: sign.start()].strip(), declaration[sign.end() :]
                if by := re.match(r"\s*by\b", after):
                    return before, _block(after[by.end() :])
                return before, f"exact {after.strip()}" * bool(after.strip())
            bindings -= 1
        elif sign[0].endswith("=>") and depth == 0 and not (inner and inner.end() <= sign.start()):
            before, cases = declaration[: sign.start()].strip(), declaration[sign.start() :]
            return before, f"intro\n{textwrap.dedent(cases).strip()}"
        elif len(sign[0]) == 1:
            depth += 1 if sign[0] in "([{⟨⦃" else -1
    return declaration.strip(), ""


def theorems_in(code: str) -> list[Stated]:
    heads = list(_HEAD.finditer(code))
    stops = [head.start() for head in heads[1:]] + [len(code)]
    return [
        Stated(
            head[1] or "this",
            *split_declaration(_NEXT_COMMAND.split(code[head.end() : stop], 1)[0]),
        )
        for head, stop in zip(heads, stops, strict=False)
    ]


def tactics_of(reply: str, file: str = "") -> str:
    """The last theorem's proof. Lemmas before it become `have`s, unless they are the file's own."""
    code = code_of(reply)
    if not (stated := theorems_in(code)):
        code = _PREAMBLE.sub("", code)
        by = re.match(r"\s*(:=\s*)?by\b", code)
        return _pastable(_block(code[by.end() :] if by else f"\n{code}"))
    known = {head[1] for head in _HEAD.finditer(file)} | {"this"}
    helpers = [one.as_have() for one in stated[:-1] if one.name not in known]
    own = _pastable(stated[-1].tactics)
    return own and "\n".join([*helpers, own])


def steps_of(tactics: str) -> list[str]:
    """A block's tactics, each with what is indented below it. Comments between them go."""
    steps: list[str] = []
    for line in tactics.split("\n"):
        if not line.strip() or line.startswith("--"):
            continue
        if steps and (line.startswith((" ", *_CONTINUATION)) or steps[-1].endswith("<;>")):
            steps[-1] += f"\n{line}"
        else:
            steps.append(line)
    return [kept for step in steps if (kept := _pastable(step))]
