"""A term while it is being read, and its bytes as `Daps.Extract.Term` would write them."""

from dataclasses import dataclass, field

from daps.library import terms


@dataclass(eq=False, slots=True)
class Expression:
    symbol: int
    arguments: list[Expression] = field(default_factory=list)
    # The head of the type that it works on, which goes into the term.
    works_on: int = 0
    # Its own type, as far as that is known.
    type: Expression | None = None
    binder: Expression | None = None

    @property
    def type_head(self) -> int:
        return self.type.symbol if self.type else 0


def _token(symbol: int) -> bytes:
    return bytes([symbol & terms.TAG_MASK]) + (symbol >> 4 & 0xFFFFFFFF).to_bytes(4)


def _on_type(head: int) -> bytes:
    if head > terms.TAG_MASK:
        return bytes([terms.ON_TYPE]) + _token(head)
    return bytes([terms.ON_TYPE, terms.PI]) if head in (terms.PI, terms.INSTANCE_PI) else b""


def written(term: Expression, scope: list[Expression]) -> bytes:
    """`scope` has the binders around the term, the innermost last."""
    symbol, close = term.symbol, bytes([terms.CLOSE])
    if symbol in (terms.PI, terms.INSTANCE_PI, terms.LAMBDA):
        *domain, body = term.arguments
        start = written(domain[0], scope) if domain else _on_type(term.works_on)
        return bytes([symbol]) + start + written(body, [*scope, term])
    arguments = b"".join(written(argument, scope) for argument in term.arguments)
    if symbol == terms.VAR:
        index = (len(scope) - 1 - scope.index(term.binder) if term.binder else 0xFFFF).to_bytes(2)
        if arguments:
            return bytes([terms.APPLIED_VAR]) + index + arguments + close
        return bytes([terms.VAR]) + index
    if symbol <= terms.TAG_MASK:
        return bytes([symbol])
    if symbol & terms.TAG_MASK == terms.LITERAL:
        return _token(symbol)
    return _token(symbol) + _on_type(term.works_on) + arguments + close
