"""How long work reports on itself."""

from collections.abc import Callable

# Told what is going on, how much of it is done, and out of how much.
OnProgress = Callable[[str, int, int], None]
