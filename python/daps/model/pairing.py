"""Tunes the word encoder so that a description lies near what it describes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from daps.blueprint.nodes import Blueprint
from daps.evaluate.descriptions import Description
from daps.jit import Array
from daps.model.fitting import Figures, Job, Schedule
from daps.model.objective import ABSENT
from daps.model.wording import WordEncoder
from daps.rank.dense import SHARPNESS
from daps.words import tokens
from daps.words.searcher import Searcher
from daps.words.terms import terms_of

_NEGATIVES = 512


class Pairs(NamedTuple):
    """The tokens of descriptions, of what they describe, and of something written near that."""

    asked: Array
    meant: Array
    near: Array


def _beside(places: Array, count: int) -> Array:
    steps = np.random.default_rng(0).choice([-8, -4, -2, -1, 1, 2, 4, 8], len(places))
    return (places + steps).clip(0, count - 1)


def library_pairs(searcher: Searcher, descriptions: Sequence[Description]) -> Pairs:
    rows = np.array([description.row for description in descriptions], np.int64)
    asked = tokens.of_queries([terms_of(description.text) for description in descriptions])
    near = _beside(rows, len(searcher.lexicon.runs.start))
    return Pairs(asked, searcher.read_rows(rows), searcher.read_rows(near))


def blueprint_pairs(blueprints: Sequence[Blueprint]) -> Pairs:
    """A node's words and its Lean name. The projects need not be built."""
    nodes = [node for blueprint in blueprints for node in blueprint.nodes if node.is_formal]
    meant = tokens.of_names([node.lean[0] for node in nodes])
    asked = tokens.of_queries([terms_of(node.claim) for node in nodes])
    return Pairs(asked, meant, meant[_beside(np.arange(len(nodes)), len(nodes))])


def joined(*parts: Pairs) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def pairing_job(
    name: str, encoder: WordEncoder, training: Pairs, validation: Pairs, others: Array, rate: float
) -> Job:
    """`others` has the tokens of declarations to draw negatives from."""

    def scores(pairs: Pairs, places: Array, drawn: Array) -> Tensor:
        """A description's own declaration is on the diagonal."""
        pool = np.concatenate([pairs.meant[places], pairs.near[places], drawn])
        asked, offered = (
            encoder(torch.from_numpy(read).to(encoder.table.device))
            for read in (pairs.asked[places], pool)
        )
        keys = pool.sum(1)
        is_twin = (keys[: len(places), None] == keys) & ~np.eye(len(places), len(pool), dtype=bool)
        hidden = torch.from_numpy(is_twin).to(asked.device)
        return (SHARPNESS * asked @ offered.T).masked_fill(hidden, ABSENT)  # type: ignore[no-any-return]

    def losses(places: Array) -> Tensor:
        found = scores(training, places, others[torch.randint(len(others), (_NEGATIVES,)).numpy()])
        own = torch.arange(len(places), device=found.device)
        return functional.cross_entropy(found, own, reduction="none")

    def validate() -> Figures:
        """Recall within a sampled pool."""
        places = np.arange(len(validation.asked))[:2000]
        found = scores(validation, places, others[:: 1 + len(others) // 20_000])
        ahead = (found > found.diagonal()[:, None]).sum(1)
        return {"recall@32": 100 * (ahead < 32).sum().item() / max(len(places), 1)}

    schedule = Schedule(5, rate, 0.05, 2, 256)
    return Job(name, encoder, schedule, np.arange(len(training.asked)), losses, validate)
