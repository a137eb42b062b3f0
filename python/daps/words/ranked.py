"""Candidates in the order of a network that scores each from its row of numbers."""

from typing import NamedTuple

import numpy as np

from daps.jit import Array
from daps.rank.model import Network


class Ranked(NamedTuple):
    """Rows, best first, with the network's scores and its inputs."""

    rows: Array
    log_odds: Array
    columns: Array

    @classmethod
    def by(cls, network: Network, members: Array, padded: Array) -> Ranked:
        log_odds = network(padded[None])[0, : len(members)].astype(np.float64)
        order = np.argsort(-log_odds, kind="stable")
        return cls(members[order], log_odds[order], padded[order])

    @property
    def chances(self) -> Array:
        """The chance of each row on its own."""
        return np.exp(-np.logaddexp(0, -self.log_odds))

    @property
    def log_shares(self) -> Array:
        """The logarithm of each row's chance, if just one is right."""
        return self.log_odds - np.logaddexp.reduce(self.log_odds)  # type: ignore[no-any-return]
