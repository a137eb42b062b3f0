"""Stage 1: tunes an encoder so that a goal lies near the premises of its proof."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from daps.evaluate.corpus import Corpus
from daps.jit import Array
from daps.library.modules import visible_modules
from daps.library.view import PREMISE, states_of
from daps.model.encoders import StructureEncoder
from daps.model.fitting import Figures, Job, Schedule
from daps.model.objective import ABSENT, LOSSES
from daps.rank.analogy import tree_of
from daps.rank.dense import SHARPNESS
from daps.rank.readers import Reader

_MAX_POSITIVES = 32
# How much of a premise's popularity is explained for the encoder, which need not learn that part.
_POPULARITY = 0.5


class _Pairs:
    """Theorems with their premises, and which lemmas each could have used."""

    def __init__(self, corpus: Corpus, theorems: Mapping[str, Array]) -> None:
        store, rows = corpus.store, corpus.store.rows
        self.rows, self.commands = rows, store.commands
        self.premises = np.flatnonzero(states_of(rows.flags, with_private=True) == PREMISE)
        named = np.full(store.names.count + 1, -1)
        named[rows.name_number[self.premises]] = self.premises
        self.sees: dict[int, Array] = {}
        self.labels: dict[int, Array] = {}
        for module, own in theorems.items():
            outline = corpus.outlines[module]
            below = visible_modules(outline.imports, outline.is_module, corpus.outlines)
            spans = [store.shard_rows[corpus.outlines[name].key] for name in below]
            self.sees[rows.shard[own[0]]] = sees = np.zeros(store.shard_count + 1, bool)
            sees[rows.shard[[span.start for span in spans if span]]] = True
            for row in own.tolist():
                used = named[rows.uses[rows.uses_start[row] : rows.uses_start[row + 1]]]
                used = used[(used >= 0) & self.could_use(row, used)][:_MAX_POSITIVES]
                if len(used):
                    self.labels[row] = used
        self.goals = np.array(list(self.labels), np.int64)

    def could_use(self, goal: int, members: Array) -> Array:
        shards, own = self.rows.shard[members], self.rows.shard[goal]
        earlier = (shards == own) & (self.commands[members] < self.commands[goal])
        return self.sees[own][shards] | earlier  # type: ignore[no-any-return]


class _Contrast:
    def __init__(
        self, encoder: nn.Module, reader: Reader, training: _Pairs, negatives: int
    ) -> None:
        self.encoder, self.reader, self.negatives = encoder, reader, negatives
        self.goal_count = len(training.goals)
        used = np.concatenate([np.zeros(0, np.int64), *training.labels.values()])
        self.users = np.bincount(used, minlength=len(training.rows.flags))

    def _pool(self, pairs: _Pairs, goals: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The goals' premises, lemmas written just above them, and others from anywhere."""
        count = self.negatives * len(goals)
        drawn = rng.choice(pairs.premises, count)
        above = np.searchsorted(pairs.premises, np.resize(goals, count // 2))
        above = pairs.premises[(above - rng.geometric(0.05, len(above))).clip(min=0)]
        pool = np.unique(np.concatenate([drawn, above, *(pairs.labels[g] for g in goals.tolist())]))
        # About how often each is drawn: the popular ones come up as other goals' premises.
        draws = self.users[pool] * len(goals) / self.goal_count + 1.5 * count / len(pairs.premises)
        return pool, -np.expm1(-draws)

    def _encode_lemmas(self, pool: Array, sizes: Array, device: torch.device) -> Tensor:
        if isinstance(self.encoder, StructureEncoder):
            return self.encoder.forward(torch.from_numpy(self.reader.lemmas(pool)).to(device))
        # A transformer pays for padding, and lemmas of like size need little.
        order = np.argsort(sizes, kind="stable")
        groups = (self.reader.lemmas(pool[some]) for some in np.array_split(order, 4) if len(some))
        vectors = torch.cat([self.encoder(torch.from_numpy(g).to(device)) for g in groups])
        return vectors[torch.from_numpy(np.argsort(order)).to(device)]

    def scores(self, pairs: _Pairs, goals: Array, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """For each goal and member of a shared pool: score, label, and the training correction."""
        device, rows = next(self.encoder.parameters()).device, pairs.rows
        pool, chances = self._pool(pairs, goals, rng)
        trees = [tree_of(rows.statement, rows.statement_start, goal) for goal in goals]
        asked = self.encoder(torch.from_numpy(self.reader.goals(trees)).to(device))
        offered = self._encode_lemmas(pool, rows.size[pool], device)
        used = np.zeros((len(goals), len(pool)), np.float32)
        for goal, out in zip(goals.tolist(), used, strict=True):
            out[np.searchsorted(pool, pairs.labels[goal])] = 1
        hidden = ~np.stack([pairs.could_use(goal, pool) for goal in goals])
        correction = _POPULARITY * np.log1p(self.users[pool]) - np.log(chances)
        labels, absent, shift = (
            torch.from_numpy(array).to(device) for array in (used, hidden, correction.astype("f4"))
        )
        return (SHARPNESS * asked @ offered.T).masked_fill(absent, ABSENT), labels, shift


def encoder_job(
    corpus: Corpus,
    theorems: Mapping[str, Array],
    validation: Mapping[str, Array],
    encoder: nn.Module,
    reader: Reader,
    epochs: int,
    loss: str,
) -> Job:
    """Negatives count for a goal only if it could import them."""
    if isinstance(encoder, StructureEncoder):
        schedule, negatives = Schedule(epochs, 2e-2, 0.05, 2, 256), 4
    else:
        schedule, negatives = Schedule(epochs, 1e-4, 0.01, 4, 12), 2
    training, checking = _Pairs(corpus, theorems), _Pairs(corpus, validation)
    contrast = _Contrast(encoder, reader, training, negatives)

    def losses(goals: Array) -> Tensor:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        scores, used, shift = contrast.scores(training, goals, rng)
        return LOSSES[loss](scores + shift, used, used.sum(1))

    def validate() -> Figures:
        """Recall within a sampled pool, which is far easier than in the whole library."""
        rng = np.random.default_rng(0)
        goals = rng.permutation(checking.goals)[: 4 * schedule.chunk_size]
        if not len(goals):
            return {"recall@32": 0.0}
        scores, used, _ = contrast.scores(checking, goals, rng)
        hits = used.gather(1, scores.argsort(1, descending=True)[:, :32]).sum(1)
        return {"recall@32": 100 * (hits / used.sum(1)).mean().item()}

    return Job("encoder", encoder, schedule, training.goals, losses, validate)
