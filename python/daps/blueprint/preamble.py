"""What a document declares: its kinds of statement, its macros and its switches."""

import re

from daps.blueprint.drafts import one_line
from daps.blueprint.latex import Cursor

_COMMANDS = ("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand")
_DEFS = ("def", "gdef", "edef")
_ENVIRONMENTS = ("newenvironment", "renewenvironment")
_THEOREMS = ("newtheorem", "declaretheorem")
_XPARSE = ("NewDocumentCommand", "RenewDocumentCommand", "ProvideDocumentCommand")
_OTHERS = ("DeclareMathOperator", "usepackage", "newif", "let")
DECLARATIONS = (*_COMMANDS, *_DEFS, *_ENVIRONMENTS, *_THEOREMS, *_XPARSE, *_OTHERS)

_STANDARD_KINDS = ("definition", "lemma", "proposition", "theorem", "corollary")
# A class or package, which is not read, may declare these.
_COMMON_KINDS = ("sublemma", "conjecture", "claim", "remark", "example", "axiom", "thm", "defn")


class Preamble:
    def __init__(self) -> None:
        self.macros: dict[str, str] = {}
        # The kinds that leanblueprint draws. Other statements are nodes only where they take part.
        self.graph_kinds = set(_STANDARD_KINDS)
        self.switches = {"true": True, "false": False, "plastex": True}
        self._kinds = {name: name for name in (*_STANDARD_KINDS, *_COMMON_KINDS, "proof")}

    def kind(self, environment: str) -> str | None:
        """`proof`, a kind of statement, or None for any other environment."""
        return self._kinds.get(environment)

    def declare(self, cursor: Cursor, command: str) -> None:
        """Reads past a declaration, so that nothing in its body is taken for content."""
        if command == "usepackage":
            options = cursor.optional()
            if kinds := re.search(r"\bthms\s*=\s*\{?([^,}]*)", options):
                self.graph_kinds = {kind.strip() for kind in kinds[1].split("+")}
                self._kinds |= {kind: kind for kind in self.graph_kinds if kind}
        elif command in _THEOREMS:
            cursor.take(r"\*")
            cursor.optional()
            name = cursor.argument().strip()
            self._kinds[name] = name
        elif command in _ENVIRONMENTS:
            self._environment(cursor)
        elif command == "newif":
            self.switches.setdefault(cursor.control_sequence().removeprefix("if"), False)
        elif command == "let":
            cursor.take(r"\s*\\[a-zA-Z@]+\s*=?\s*\\[a-zA-Z@]+")
        else:
            self._macro(cursor, command)

    def _environment(self, cursor: Cursor) -> None:
        name = cursor.argument().strip()
        cursor.optional()
        cursor.optional()
        wrapped = re.findall(r"\\begin\{(.*?)\}", cursor.body())
        cursor.body()
        if kind := next(filter(None, map(self.kind, wrapped)), None):
            self._kinds.setdefault(name, kind)

    def _macro(self, cursor: Cursor, command: str) -> None:
        name = cursor.control_sequence()
        if command in _DEFS:
            parameters = (match := cursor.take(r"[^{}\n%]*")) and match[0].strip()
        elif command in _XPARSE:
            parameters = cursor.argument().strip()
        else:
            parameters = cursor.optional().strip("0 ")
            cursor.optional()
        body = one_line(cursor.body())
        if command == "providecommand" and name in self.macros:
            return
        if parameters:
            self.macros.pop(name, None)
        elif name:
            is_operator = command == "DeclareMathOperator"
            self.macros[name] = rf"\operatorname{{{body}}}" if is_operator else body
