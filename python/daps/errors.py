"""The one exception that users see."""


class DapsError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code
