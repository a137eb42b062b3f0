r"""Reads a leanblueprint document into drafts, following `\input` from file to file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from daps.blueprint.drafts import Draft, Reference, comma_separated, one_line
from daps.blueprint.files import Files
from daps.blueprint.latex import Cursor, stops
from daps.blueprint.nodes import Place
from daps.blueprint.preamble import DECLARATIONS, Preamble

_HEADINGS = ("part", "chapter", "section", "subsection", "subsubsection")
_HIDDEN = re.compile(r"comment|[vV]erbatim\*?|lstlisting|minted|filecontents\*?")
# Of files, and of environments.
_MAX_DEPTH = 64
# Titles and docstrings within each other.
_MAX_INNER_TEXTS = 16
# Told of each `\inputleannode` and `\inputleanmodule`, with its argument.
OnLean = Callable[["Document", str, str, Place], None]


@dataclass
class _Scope:
    """An open environment."""

    name: str
    place: Place
    position: int = 0
    draft: Draft | None = None
    # The last statement directly in it.
    statement: Draft | None = None


class Document:
    def __init__(self, files: Files, folder: Path, on_lean: OnLean) -> None:
        self.preamble = Preamble()
        self.drafts: list[Draft] = []
        self._files, self._folder, self._on_lean = files, folder, on_lean
        self._scopes = [_Scope("", Place("", 0))]
        self._headings: dict[int, str] = {}
        self._reading: list[Path] = []
        self._read: set[Path] = set()
        self._depth = 0
        # For each open conditional, whether an `\else` starts a hidden branch.
        self._conditionals: list[bool] = []
        self._has_ended = False
        handlers: dict[str, Callable[[Cursor, str], None]] = {
            "begin": self._begin,
            "end": self._end,
            "label|lean|uses|proves|discussion|leanok|mathlibok|notready": self._annotate,
            "|".join(_HEADINGS): self._heading,
            "input|include|subfile|InputIfFileExists|import|subimport": self._input,
            "inputleannode|inputleanmodule": self._input_lean,
            "verb|lstinline|url|href": self._literal,
            "else|fi|endinput": self._leave_branch,
            "|".join(DECLARATIONS): self.preamble.declare,
        }
        self._handlers = {n: handle for names, handle in handlers.items() for n in names.split("|")}
        self._stops = stops(
            [*self._handlers, "if(?!f\\b|thenelse)[a-zA-Z]*", "[a-zA-Z]+(?:true|false)"]
        )

    def read_file(self, path: Path) -> None:
        self._reading.append(path)
        self._read.add(path)
        self.read(self._files.read(path), Place(self._files.name(path), 1))
        self._reading.pop()

    def read(self, text: str, start: Place) -> None:
        if self._depth - len(self._reading) > _MAX_INNER_TEXTS:
            self._files.report(
                start, f"this stands within more than {_MAX_INNER_TEXTS} other texts"
            )
            return
        self._depth += 1
        cursor = Cursor(text, start, self._files)
        for prose, command in cursor.commands(self._stops):
            self._write(prose)
            if command:
                self._handlers.get(command, self._conditional)(cursor, command)
            if self._has_ended:
                break
        self._depth -= 1

    def finish(self) -> None:
        """Ends the LaTeX. Meanings may still be read afterwards."""
        self._close(1)
        self._headings, self._has_ended = {}, False

    def add(self, draft: Draft, texts: list[Reference]) -> None:
        """Takes a statement or proof whose texts stand in docstrings."""
        depth = len(self._scopes)
        self._open(draft, 0)
        for text, place in texts:
            self.read(f"{text}\n\n", place)
        self._close(depth + 1)
        del self._scopes[depth:]

    @property
    def _draft(self) -> Draft | None:
        return next((scope.draft for scope in reversed(self._scopes) if scope.draft), None)

    def _write(self, text: str) -> None:
        if draft := self._draft:
            draft.pieces.append(text)

    def _open(self, draft: Draft, position: int) -> None:
        draft.sections = tuple(self._headings.values())
        before = (scope.statement or scope.draft for scope in reversed(self._scopes))
        draft.follows = draft.follows or next(filter(None, before), None)
        if not draft.is_proof:
            self._scopes[-1].statement = draft
        self.drafts.append(draft)
        self._scopes.append(_Scope(draft.kind, draft.place, position, draft))

    def _close(self, depth: int) -> None:
        """Gives up on the environments from this depth on."""
        for scope in self._scopes[depth:]:
            if scope.draft:
                self._files.report(scope.place, rf"\begin{{{scope.name}}} is never ended")
        del self._scopes[depth:]

    def _begin(self, cursor: Cursor, command: str) -> None:
        name, place = cursor.argument().strip(), cursor.place
        kind = self.preamble.kind(name)
        # A class or package may declare an environment, and then only its content tells.
        if not (kind or self._draft or name == "document") and cursor.is_annotated():
            kind = "proof" if "proof" in name.lower() else name
        if _HIDDEN.fullmatch(name):
            cursor.skip_environment(name)
        elif len(self._scopes) > _MAX_DEPTH:
            cursor.report(f"more than {_MAX_DEPTH} environments are open here")
        elif kind:
            # One that lacks its end must not swallow the rest of the document.
            outer = self._scopes[-1]
            is_written_here = outer.draft and outer.position and outer.place.file == place.file
            if is_written_here and not cursor.will_end(outer.name):
                self._close(len(self._scopes) - 1)
            self._open(draft := Draft(kind, place), cursor.position)
            self._scopes[-1].name = name
            if title := cursor.optional():
                # A title may hold the label.
                self.read(title, place)
                draft.title, draft.pieces = one_line(draft.text), []
        else:
            self._write(cursor.consumed)
            self._scopes.append(_Scope(name, place, cursor.position))

    def _end(self, cursor: Cursor, command: str) -> None:
        name = cursor.argument().strip()
        depths = [depth for depth, scope in enumerate(self._scopes) if depth and scope.name == name]
        if name == "document":
            # A subfile has a document of its own.
            cursor.position = len(cursor.text)
            self._has_ended = len(depths) < 2
        if not depths:
            if self.preamble.kind(name):
                cursor.report(rf"\end{{{name}}} ends nothing")
                if self._scopes[-1].draft:
                    self._close(len(self._scopes) - 1)
            return
        self._close(depths[-1] + 1)
        scope = self._scopes.pop()
        if not scope.draft:
            self._write(cursor.consumed)
            self._scopes[-1].statement = scope.statement or self._scopes[-1].statement
        elif scope.place.file == cursor.place.file:
            cursor.close_braces(scope.position)

    def _annotate(self, cursor: Cursor, command: str) -> None:
        is_mark = command in ("leanok", "mathlibok", "notready")
        written = Reference("" if is_mark else one_line(cursor.argument()), cursor.place)
        if not (draft := self._draft):
            if command in ("uses", "lean") and written.text:
                cursor.report(rf"this \{command} stands in no statement or proof")
            return
        # A line of bookkeeping alone must not leave a paragraph break behind.
        last_line = "".join(draft.pieces[-8:]).rpartition("\n")[2]
        cursor.take(r"(?:\{\})?" if last_line.strip() else r"(?:\{\})?[ \t]*\n?")
        if is_mark:
            draft.marks.add(command)
        elif command == "lean":
            draft.lean += comma_separated(written.text.replace(r"\_", "_"))
        elif command == "uses":
            draft.uses.append(written)
        elif command == "proves":
            draft.proves = written
        elif command == "label" and written.text:
            if self._scopes[-1].draft and not draft.is_proof:
                draft.labels.append(written)
            else:
                draft.inner_labels.append(written.text)

    def _heading(self, cursor: Cursor, command: str) -> None:
        cursor.take(r"\*")
        cursor.optional()
        level, title = _HEADINGS.index(command), re.sub(r"\\label\{.*?\}", "", cursor.body())
        self._headings = {above: text for above, text in self._headings.items() if above < level}
        self._headings[level] = one_line(title)

    def _input(self, cursor: Cursor, command: str) -> None:
        name = cursor.argument().strip()
        if command.endswith("import"):
            name = f"{name.rstrip('/')}/{cursor.argument().strip()}"
        elif not name and (bare := cursor.take(r"[ \t]+([^\s{}\\%]+)")):
            name = bare[1]
        name, shown = name.strip('"').replace("\0", ""), one_line(cursor.consumed)
        # What LeanArchitect generates there is mined from its Lean sources.
        if ".lake" in Path(name).parts:
            return
        folders = dict.fromkeys([self._folder, *(path.parent for path in self._reading[-1:])])
        names = [name] if name.endswith(".tex") else [f"{name}.tex", name]
        found = [self._files.inside(folder / name) for folder in folders for name in names]
        path = next((path for path in found if path and path.is_file()), None)
        if not path and None in found:
            cursor.report(f"{shown} leads outside the project, so it is not read")
        elif not path:
            if command != "InputIfFileExists":
                cursor.report(f"{shown} names no file")
        elif path in self._reading:
            cursor.report(f"{shown} is cyclic: that file is being read already")
        elif len(self._reading) > _MAX_DEPTH:
            cursor.report(f"{shown} is more than {_MAX_DEPTH} files deep")
        elif path not in self._read:
            self.read_file(path)

    def _input_lean(self, cursor: Cursor, command: str) -> None:
        self._on_lean(self, command, one_line(cursor.argument()), cursor.place)

    def _literal(self, cursor: Cursor, command: str) -> None:
        """A % or a command in here is only text."""
        cursor.take(r"\{[^{}\n]*\}|\*?(?:\[[^\[\]\n]*\])?([^\s{a-zA-Z]).{0,999}?\1")
        self._write(cursor.consumed)

    def _conditional(self, cursor: Cursor, command: str) -> None:
        switches = self.preamble.switches
        if not command.startswith("if"):
            if (name := re.sub("(true|false)$", "", command)) in switches:
                switches[name] = command.endswith("true")
            else:
                self._write(cursor.consumed)
            return
        value = switches.get(command[2:])
        if command == "if" and cursor.take(r"\s*0"):
            value = False
        # Where only TeX could tell, both branches are read.
        if value is not False or cursor.skip_branch() == "else":
            self._conditionals.append(value is True)

    def _leave_branch(self, cursor: Cursor, command: str) -> None:
        if command == "endinput":
            cursor.position = len(cursor.text)
        elif self._conditionals and (command == "fi" or self._conditionals[-1]):
            self._conditionals.pop()
            if command == "else":
                cursor.skip_branch()
