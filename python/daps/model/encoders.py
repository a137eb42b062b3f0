"""Stage 1's networks, which turn a goal's or a lemma's tokens into a unit vector."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from daps.errors import DapsError, missing_extra
from daps.model.recipe import STRUCTURE
from daps.rank.readers import TOKEN_GROUPS

_TEXT_TOKENS = 96


def summed(table: Tensor, buckets: Tensor, weights: Tensor, is_training: bool) -> Tensor:
    """For each row of `buckets`, the weighted sum of their vectors."""
    if not is_training:
        return (weights[:, None] @ table[buckets])[:, 0]
    # With dropout, and without the padding, which is many times quicker to differentiate.
    kept = (weights != 0) & (torch.rand_like(weights) > 0.15)
    offsets = functional.pad(kept.sum(1).cumsum(0)[:-1], (1, 0))
    return functional.embedding_bag(
        buckets[kept], table, offsets, mode="sum", per_sample_weights=weights[kept] / 0.85
    )


class StructureEncoder(nn.Module):
    """Sums a learned vector for each symbol, typed symbol, edge and name piece."""

    def __init__(self, width: int, buckets: int) -> None:
        super().__init__()
        self.table = nn.Parameter(0.3 * torch.randn(buckets, width))
        # For a goal and for a lemma, by a feature's kind and zones.
        self.emphasis = nn.Parameter(torch.ones(256))
        groups = len(TOKEN_GROUPS)
        self.mix = nn.Sequential(
            nn.Linear(groups * width + 1, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        has_name = tokens[:, -TOKEN_GROUPS[-1], None] > 0
        weights = self.emphasis[tokens % 128 + 128 * has_name] * (tokens > 0)
        buckets = tokens // 128 % len(self.table)
        sums = [
            summed(self.table, some, weight, self.training)
            / ((some > 0).sum(1, keepdim=True) + 2).sqrt()
            for some, weight in zip(
                buckets.split(list(TOKEN_GROUPS), 1),
                weights.split(list(TOKEN_GROUPS), 1),
                strict=True,
            )
        ]
        mixed = self.mix(torch.cat([*sums, has_name.float()], 1))
        return functional.normalize(sums[0] + 0.5 * sums[1] + mixed, dim=1)


class TextEncoder(nn.Module):
    """The mean of a transformer's last states."""

    def __init__(self, transformer: nn.Module) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, tokens: Tensor) -> Tensor:
        mask = (tokens >= 0).long()
        states = self.transformer(input_ids=tokens * mask, attention_mask=mask).last_hidden_state
        return functional.normalize((states * mask[..., None]).sum(1), dim=1)


def build_encoder(shape: dict[str, Any]) -> nn.Module:
    """An encoder of the shape that a model's manifest gives, with random weights."""
    if "transformer" not in shape:
        return StructureEncoder(shape["width"], shape["buckets"])
    with missing_extra("train", "a text encoder"):
        from transformers import AutoConfig, AutoModel
    config = AutoConfig.for_model(**shape["transformer"])
    return TextEncoder(AutoModel.from_config(config))


def new_encoder(name: str) -> tuple[nn.Module, dict[str, Any], str | None]:
    """The built-in encoder or a pretrained one, with its shape and its tokenizer's JSON."""
    if name == STRUCTURE:
        shape: dict[str, Any] = {"width": 64, "buckets": 1 << 16}
        return build_encoder(shape), shape, None
    with missing_extra("train", "a text encoder"):
        from transformers import AutoModel, AutoTokenizer
    try:
        transformer = AutoModel.from_pretrained(name, use_safetensors=True, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
    except (OSError, ValueError, AttributeError) as error:
        raise DapsError(f"cannot load the encoder {name}: {error}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_TEXT_TOKENS)
    config = transformer.config.to_diff_dict()
    shape = {"width": transformer.config.hidden_size, "transformer": config}
    return TextEncoder(transformer), shape, tokenizer.to_str()
