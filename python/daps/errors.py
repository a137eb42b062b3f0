"""The one exception that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class DapsError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code


@contextmanager
def missing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turns a failed import into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        from daps.installation import advice_for

        raise DapsError(f"{purpose} needs {error.name}. {advice_for(extra)}") from error
