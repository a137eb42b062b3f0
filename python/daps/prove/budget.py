"""Time, calls and tokens, and the share of them that a strategy gets."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import NamedTuple

from daps.prove.approach import Approach


class Amounts(NamedTuple):
    seconds: float
    calls: int
    tokens: int


class Budget:
    def __init__(self, approach: Approach) -> None:
        self._started, self._calls, self._tokens = time.monotonic(), 0, 0
        self._limits = [Amounts(approach.seconds, approach.calls, approach.tokens)]

    @property
    def spent(self) -> Amounts:
        return Amounts(time.monotonic() - self._started, self._calls, self._tokens)

    def _below(self, limit: Amounts) -> Amounts:
        return Amounts._make(most - spent for most, spent in zip(limit, self.spent, strict=True))

    @property
    def left(self) -> Amounts:
        """Of the current share. It decides what is begun."""
        return self._below(self._limits[-1])

    @property
    def whole(self) -> Amounts:
        """What is left of the attempt. A call that has begun may use that up."""
        return self._below(self._limits[0])

    def charge(self, calls: int, tokens: int) -> None:
        self._calls, self._tokens = self._calls + calls, self._tokens + tokens

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Narrows it to a part of what is left. What is not used comes back."""
        (seconds, calls, tokens), left = self.spent, self.left
        self._limits.append(
            Amounts(
                seconds + fraction * left.seconds,
                calls + ceil(fraction * left.calls),
                tokens + ceil(fraction * left.tokens),
            )
        )
        try:
            yield
        finally:
            self._limits.pop()

    @contextmanager
    def paused(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self._started += time.monotonic() - started
