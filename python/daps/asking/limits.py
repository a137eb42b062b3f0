"""How much may be asked."""

from daps.errors import DapsError

MAX_COUNT = 1024
MAX_HITS = 200
# Characters in a hint or a search.
MAX_QUERY = 4000
MAX_SECONDS = 3600
MAX_TEXT = MAX_TOKENS = MAX_USERS = 100_000


def check_range(value: float, lowest: float, highest: float, what: str) -> None:
    if not lowest <= value <= highest:
        raise DapsError(f"{what} must be from {lowest} to {highest}, not {value}")


def limited(text: str, what: str) -> str:
    if len(text) > MAX_TEXT:
        raise DapsError(f"{what} has at most {MAX_TEXT:,} characters, not {len(text):,}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n")
