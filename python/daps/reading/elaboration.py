"""
Puts back what Lean's printer leaves out: full names, the order of a field's arguments, coercions
to functions, and the types that operations work on. Where it cannot know, it guesses.

Lean itself would know, but text that reaches it can run code.
"""

from collections.abc import Sequence
from itertools import accumulate

from daps.library import terms
from daps.library.terms import BINDER, END, SYMBOL
from daps.rank.ranker import goal_tree
from daps.reading.expression import Expression, written
from daps.reading.names import Names
from daps.reading.notation import CLOSED, TYPED_BY
from daps.reading.vocabulary import Constant, children_of

_PIS = (terms.PI, terms.INSTANCE_PI)
# Of what is put back, which is walked recursively. It allows 50 binary operations in each other.
_MAX_DEPTH = 300
# About what Lean describes of one hypothesis or conclusion.
_MAX_NODES = 1000
_MAX_ELEMENTS = 8
_MAX_FIELDS = 4
_MAX_NAMESPACES = 32


def _unknown() -> Expression:
    return Expression(terms.UNKNOWN)


class Elaboration:
    """Of one term of `daps.leandojo.printed`, whose constants are places in `spellings`."""

    def __init__(self, names: Names, term: bytes, spellings: Sequence[str], space: str) -> None:
        self._names, self._vocabulary, self._spellings = names, names.vocabulary, spellings
        self._tree: list[list[int]] = goal_tree(term).tolist()
        self._binders: dict[int, Expression] = {}
        self._spaces, self._fuel = set[str](), 0
        self._note(space)
        for spelling in spellings:
            if len(candidates := names.candidates(spelling)) == 1:
                self._note(candidates[0].name)

    def _note(self, name: str) -> None:
        """The namespaces around one constant are likely to be those of the others."""
        parts = name.split(".")[:_MAX_NAMESPACES] if name else []
        self._spaces.update(accumulate(parts, "{}.{}".format))

    def statement(self) -> bytes:
        node, scope, parts = 0, list[Expression](), list[bytes]()
        while True:
            symbol, self._fuel = self._tree[node][SYMBOL], _MAX_NODES
            if symbol not in _PIS:
                return b"".join(parts) + written(self._term(node, 0), scope)
            domain = self._term(node + 1, 0)
            parts.append(bytes([symbol]) + written(domain, scope))
            self._binders[node] = Expression(symbol, [domain])
            scope.append(self._binders[node])
            node = self._tree[node + 1][END]

    def _term(self, node: int, depth: int) -> Expression:
        self._fuel -= 1
        if depth > _MAX_DEPTH or self._fuel < 0:
            return _unknown()
        symbol = self._tree[node][SYMBOL]
        term = self._binders[node] = Expression(symbol)
        children = children_of(self._tree, node)
        # Each field, element or coerced argument may become a level of its own.
        depth += _MAX_FIELDS + min(max(len(children), 2), 2 * _MAX_ELEMENTS)
        for child in children:
            # One by one, since a body looks up the domain before it.
            term.arguments.append(self._term(child, depth))
        if symbol == terms.VAR:
            binder = self._binders.get(self._tree[node][BINDER])
            domain = binder.arguments[0] if binder and binder.symbol in _PIS else None
            return self._call(Expression(symbol, type=domain, binder=binder), term.arguments)
        if symbol <= terms.TAG_MASK:
            return term
        if symbol & terms.TAG_MASK == terms.LITERAL:
            return self._named("OfNat.ofNat", term)
        return self._spelled(self._spellings[symbol >> 4 & 0xFFFFFFFF], term.arguments)

    def _named(self, name: str, *arguments: Expression) -> Expression:
        constant = self._names.exactly(name)
        return self._applied(constant, list(arguments)) if constant else _unknown()

    def _expanded(self, sign: str, arguments: list[Expression]) -> Expression | None:
        """Notation that is more than another name for a constant."""
        match sign, arguments:
            case "∈", [element, collection]:
                return self._named("Membership.mem", collection, element)
            case "∉", [_, _]:
                return self._named("Not", self._spelled("∈", arguments))
            case "-", [operand]:
                return self._named("Neg.neg", operand)
            case (("∑" | "∏"), [function]):
                return self._spelled(sign, [self._named("Finset.univ"), function])
            case "↥", [collection]:
                function = Expression(terms.LAMBDA)
                member = Expression(terms.VAR, binder=function)
                function.arguments.append(self._named("Membership.mem", collection, member))
                return self._named("Subtype", function)
            case (("→ₗ[" | "≃ₗ["), [ring, *_]):
                arguments[0] = self._named("RingHom.id", ring)
            case "[", _:
                term = self._named("List.nil")
                for element in arguments[:_MAX_ELEMENTS][::-1]:
                    term = self._named("List.cons", element, term)
                return term
            case "{", [*others, last]:
                term = self._named("Singleton.singleton", last)
                for element in others[:_MAX_ELEMENTS][::-1]:
                    term = self._named("Insert.insert", element, term)
                return term
        return None

    def _spelled(self, spelling: str, arguments: list[Expression]) -> Expression:
        if expanded := self._expanded(spelling, arguments):
            return expanded
        name, fields = spelling, list[str]()
        # In `Nat.zero.succ`, the last part is a field.
        while not self._names.candidates(name) and "." in name[1:] and len(fields) < _MAX_FIELDS:
            name, _, last = name.rpartition(".")
            fields.insert(0, f".{last}")
        if fields and self._names.candidates(name):
            term = self._spelled(name, [])
            for field in fields[:-1]:
                term = self._spelled(field, [term])
            return self._spelled(fields[-1], [term, *arguments])
        constant = self._names.choose(spelling, arguments, self._spaces)
        if not constant:
            if not arguments or spelling == "↑":
                return arguments[0] if arguments else _unknown()
            # Its arguments still count, and it is the same symbol wherever it is spelled so.
            return Expression(self._vocabulary.new_constant(spelling, False).symbol, arguments)
        space = constant.name.rpartition(".")[0]
        self._note(constant.name)
        if spelling.startswith("."):
            arguments.insert(self._receiver_place(constant, space), arguments.pop(0))
        return self._applied(constant, arguments)

    def _receiver_place(self, field: Constant, space: str) -> int:
        """`l.map f` is `List.map f l`: the first argument of the namespace's type."""
        owner, usage = self._names.exactly(space), self._vocabulary.usage(field.symbol)
        places = [at for at, seen in usage.arguments.items() if owner and seen[owner.symbol]]
        # Where no variable ever stood, nothing speaks against it.
        places += [at for at in range(usage.arity or 0) if at not in usage.arguments]
        return min(places, default=0)

    def _call(self, function: Expression, arguments: list[Expression]) -> Expression:
        """Applies a function or, as Lean does without showing it, a bundled one."""
        coe = self._names.exactly("DFunLike.coe")
        for argument in arguments[: 2 * _MAX_ELEMENTS]:
            kind, head = function.type, function.type_head
            if kind and head in _PIS:
                function.arguments.append(argument)
                function.type = kind.arguments[1]
            elif (
                coe and kind and (head == terms.VAR or self._vocabulary.count_on(coe.symbol, head))
            ):
                function = Expression(coe.symbol, [function, argument], head)
                function.type = kind.arguments[-1] if kind.arguments else None
            else:
                function.arguments.append(argument)
                function.type = None
        return function

    def _applied(self, constant: Constant, arguments: list[Expression]) -> Expression:
        usage = self._vocabulary.usage(constant.symbol)
        shared = TYPED_BY.get(constant.name)
        arity = len(arguments) if usage.arity is None or shared else usage.arity
        term = Expression(constant.symbol, arguments[:arity])
        if shared:
            known = (a.type for a in arguments[shared] if a.type_head not in (0, terms.UNKNOWN))
            if kind := next(known, None):
                self._settle(term, kind)
            return term
        term.type = Expression(usage.result) if usage.result > terms.TAG_MASK else None
        for position, argument in enumerate(term.arguments):
            if seen := usage.arguments.get(position):
                ((head, count),) = seen.most_common(1)
                if head > terms.TAG_MASK and count == seen.total():
                    self._expect(argument, Expression(head))
        if constant.is_generic:
            # As `Nat` for the length of a `List Nat`.
            kinds = (a.type.arguments[0] for a in term.arguments if a.type and a.type.arguments)
            term.works_on = next((kind.symbol for kind in kinds), usage.works_on)
        if len(arguments) > arity and not term.type:
            # No statement gives it so many arguments, so it is likely to return a bundled function.
            term.type = Expression(terms.VAR)
        return self._call(term, arguments[arity:])

    def _settle(self, term: Expression, kind: Expression) -> None:
        """Makes `kind` the type that an operation works on, and hands it down to numerals."""
        name = self._names.name_of(term.symbol)
        term.works_on = kind.symbol
        term.type = kind if name in CLOSED else None
        for argument in term.arguments[TYPED_BY.get(name, slice(0))]:
            self._expect(argument, kind)
        if name == "HPow.hPow" and (natural := self._names.exactly("Nat")):
            for exponent in term.arguments[1:2]:
                self._expect(exponent, Expression(natural.symbol))

    def _expect(self, term: Expression, kind: Expression) -> None:
        if term.type_head not in (0, terms.UNKNOWN):
            return
        if self._names.name_of(term.symbol) in CLOSED:
            self._settle(term, kind)
        else:
            term.type = kind
