"""Finds LeanArchitect's `@[blueprint]` and `blueprint_comment` in the text of a Lean file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from daps.blueprint.drafts import Reference
from daps.blueprint.files import Files, Lines
from daps.blueprint.nodes import Place

_LITERAL = re.compile(r"""--.*|/-|"(?:[^"\\]|\\[\s\S])*"|'(?<![\w']')\\?"'""")
_COMMENT_MARK = re.compile(r"/-|-/")
# In masked text, a docstring is blank between two control characters, and a string between quotes.
_DOCSTRING = "\x02 *\x03"
_TEXT = re.compile(rf'{_DOCSTRING}|" *"')
_NAME = r"(?:«[^»\n]*»|[^\s()\[\]{}⦃⟨,:\"«\x02.-])+"
_DOTTED = rf"{_NAME}(?:\.{_NAME})*"
_MODIFIERS = (
    r"(?:(?:private|protected|public|noncomputable|partial|unsafe|nonrec|meta|scoped)\s+){0,6}"
)
_KEYWORDS = (
    r"theorem|lemma|def|abbrev|instance|structure|class(?:\s+inductive|\s+abbrev)?|inductive"
    r"|axiom|opaque|irreducible_def|alias"
)
_COMMAND = re.compile(
    rf"\n[ \t]*(?:@\[expose\] *)?{_MODIFIERS}(?P<scope>namespace|section|mutual|end)\b"
    rf"[ \t]*(?P<name>{_DOTTED})?|\n[ \t]*blueprint_comment\s*(?P<comment>{_DOCSTRING})"
    rf"|@\[|attribute\s*\["
)
_DECLARATION = re.compile(
    rf"\s*{_MODIFIERS}({_KEYWORDS})\b\s*(?:\(priority[^)]*\)\s*)?({_DOTTED})?"
)
_NEXT_COMMAND = re.compile(
    rf"\n[ \t]*(?:{_DOCSTRING}\s*)?(?:@\[|{_MODIFIERS}"
    rf"(?:{_KEYWORDS}|example|namespace|section|end|variable|attribute|blueprint_comment)\s)"
    r"|\n(?:open|set_option|local|scoped|notation|macro|syntax|elab|omit|include|#|\x02)"
)
_BRACKET = re.compile(r"(?P<next_list>@\[|attribute\s*\[)|[\[\]]")
_REST_OF_LINE = re.compile(r"\s*[^\n\[]*")
_ATTRIBUTE = re.compile(r'(?:^|[,=])\s*blueprint\b\s*\??\s*(" *")?')
_OPTION = re.compile(r"\s*\(\s*(\w+)\s*:=([^()]*)\)")
_USED = re.compile(rf'(-\s*)?(" *"|{_DOTTED})')
_USING = re.compile(r"\b(?:sorry|blueprint)_using\s*\[([^\[\]]*)\]")
_SORRY = re.compile(r"\b(?:sorry|sorry_using|admit)\b")


@dataclass
class Part:
    """A tag's statement, or its proof."""

    texts: list[Reference] = field(default_factory=list)
    labels: list[Reference] = field(default_factory=list)
    constants: list[str] = field(default_factory=list)
    excluded: set[str] = field(default_factory=set)
    has_sorry: bool = False


@dataclass
class Tag:
    """One `@[blueprint]`. An instance may have no `name`."""

    name: str
    namespace: str
    place: Place
    label: str
    # Those with a single value, such as `title`.
    options: dict[str, str]
    statement: Part
    proof: Part | None


class LeanFile:
    def __init__(self, text: str, name: str, files: Files) -> None:
        # Commands are sought after a line end, so the text gets a line 0.
        self._text, self._files = f"\n{text}\n", files
        self._place = Lines(self._text, Place(name, 0)).place
        self._code = "".join(self._masked())

    def _masked(self) -> Iterator[str]:
        """The text with its comments and strings blanked, at the same positions."""
        position = 0
        while literal := _LITERAL.search(self._text, position):
            start = literal.start()
            yield self._text[position:start]
            position = self._comment_end(start) if literal[0] == "/-" else literal.end()
            is_docstring = self._text.startswith("/--", start)
            marks = "\x02\x03" if is_docstring else '""' if literal[0][0] == '"' else "  "
            yield marks[0] + " " * (position - start - 2) + marks[1]
        yield self._text[position:]

    def _comment_end(self, start: int) -> int:
        depth = 0
        for mark in _COMMENT_MARK.finditer(self._text, start):
            if not (depth := depth + (1 if mark[0] == "/-" else -1)):
                return mark.end()
        self._files.report(self._place(start), "this comment is never closed")
        return len(self._text)

    def _literal(self, start: int, end: int) -> Reference:
        """What a string or docstring says."""
        if self._text[start] != '"':
            return Reference(self._text[start + 3 : end - 2], self._place(start))
        content = re.sub(r"\\\n\s*|\\([\\\"'])", r"\1", self._text[start + 1 : end - 1])
        return Reference(content, self._place(start))

    def contents(self) -> Iterator[Tag | Reference]:
        """The tags, and the LaTeX between them."""
        scopes: list[str] = []
        for command in _COMMAND.finditer(self._code):
            parts = (command["name"] or "").split(".")
            if command["scope"] == "end":
                del scopes[-len(parts) :]
            elif command["scope"]:
                scopes += parts if command["scope"] == "namespace" else [""] * len(parts)
            elif command["comment"]:
                yield self._literal(*command.span("comment"))
            else:
                yield from self._tags(command, ".".join(filter(None, scopes)))

    def _list_end(self, start: int) -> int | None:
        depth = 1
        for bracket in _BRACKET.finditer(self._code, start):
            if bracket["next_list"]:
                break
            if not (depth := depth + (1 if bracket[0] == "[" else -1)):
                return bracket.start()
        return None

    def _tags(self, opening: re.Match[str], namespace: str) -> Iterator[Tag]:
        start, place = opening.end(), self._place(opening.start())
        if (end := self._list_end(start)) is None:
            self._files.report(place, "this [ is never closed")
            return
        if not (attribute := _ATTRIBUTE.search(self._code[start:end])):
            return
        has_label = attribute[1] is not None
        label = self._literal(*(start + at for at in attribute.span(1))).text if has_label else ""
        if opening[0] == "@[":
            declarations = [_DECLARATION.match(self._code, end + 1)]
            names = [_qualified(namespace, found and found[2]) for found in declarations]
        else:
            line = _REST_OF_LINE.match(self._code, end + 1)
            written = re.findall(_DOTTED, line[0] if line else "")
            declarations = [self._declaration_of(name, start) for name in written]
            names = [
                _qualified(namespace if found else "", name)
                for name, found in zip(written, declarations, strict=True)
            ]
        if not names or (opening[0] == "@[" and not declarations[0]):
            self._files.report(place, "no declaration follows this `blueprint` attribute")
            return
        for name, declaration in zip(names, declarations, strict=True):
            tag = Tag(name, namespace, place, label or name, {}, Part(), Part())
            self._read_options(tag, start + attribute.end(), end)
            self._read_declaration(tag, declaration)
            if not tag.statement.texts:
                tag.statement.texts = self._docstring_before(opening.start())
            yield tag

    def _declaration_of(self, name: str, before: int) -> re.Match[str] | None:
        heading = re.compile(rf"(?:{_KEYWORDS})\s+{re.escape(name)}[\s:({{]")
        found = heading.search(self._code, 0, before)
        return found and _DECLARATION.match(self._code, found.start())

    def _docstring_before(self, position: int) -> list[Reference]:
        start = self._code.rfind("\x02", 0, position)
        if start < 0 or self._code[max(0, start - 40) : start].rstrip().endswith("_comment"):
            return []
        found = re.compile(rf"({_DOCSTRING})\s*").fullmatch(self._code, start, position)
        return [self._literal(*found.span(1))] if found else []

    def _read_options(self, tag: Tag, position: int, end: int) -> None:
        assert tag.proof
        texts = {"statement": tag.statement, "proof": tag.proof}
        uses = {"uses": tag.statement, "proofUses": tag.proof}
        while option := _OPTION.match(self._code, position, end):
            position, key = option.end(), option[1]
            text = _TEXT.search(self._code, *option.span(2))
            if key in uses:
                self._read_uses(uses[key], *option.span(2))
            elif key in texts and text:
                texts[key].texts = [self._literal(*text.span())]
            else:
                tag.options[key] = (self._literal(*text.span()).text if text else option[2]).strip()
        if (rest := self._code[position:end].lstrip()) and rest[0] not in ",)":
            self._files.report(self._place(end - len(rest)), "expected an option: (NAME := VALUE)")

    def _read_uses(self, part: Part, start: int, end: int) -> None:
        for used in _USED.finditer(self._code, start, end):
            label = self._literal(*used.span(2)) if used[2][0] == '"' else None
            if used[1]:
                part.excluded.add(label.text if label else used[2])
            elif label:
                part.labels.append(label)
            else:
                part.constants.append(used[2])

    def _read_declaration(self, tag: Tag, declaration: re.Match[str] | None) -> None:
        assert tag.proof
        # Of a declaration in another file, only the options tell whether it is a theorem.
        is_theorem = declaration[1] in ("theorem", "lemma") if declaration else True
        has_proof = tag.options.get("hasProof", "true" * (is_theorem or bool(tag.proof.texts)))
        tag.proof = tag.proof if has_proof == "true" else None
        if not declaration:
            return
        following = _NEXT_COMMAND.search(self._code, declaration.end())
        body = declaration.end(), following.start() if following else len(self._code)
        part = tag.proof or tag.statement
        part.has_sorry = declaration[1] == "axiom"
        code = self._code[slice(*body)]
        if "sorry" in code or "admit" in code:
            part.has_sorry |= bool(_SORRY.search(code))
        for using in _USING.finditer(self._code, *body) if "_using" in code else ():
            self._read_uses(part, *using.span(1))
        if tag.proof and not tag.proof.texts:
            docstrings = re.compile(_DOCSTRING).finditer(self._code, *body)
            tag.proof.texts = [self._literal(*docstring.span()) for docstring in docstrings]


def _qualified(namespace: str, name: str | None) -> str:
    if not name or not namespace or name.startswith("_root_."):
        return (name or "").removeprefix("_root_.")
    return f"{namespace}.{name}"
