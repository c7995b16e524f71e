"""The forward pass of the fast path, for any family."""

from typing import Any

from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from aspectune.models.dropout import keyed_dropout
from aspectune.models.fast.attention import PackedAttention
from aspectune.models.fast.base import DROPOUT_SITES_PER_LAYER, FastFamily, LayerCall, PackedTokens
from aspectune.models.token_batch import TokenBatch

_TOKEN_MULTIPLE = 32  # oneDNN compiles a kernel for each shape, so keep the shapes few


def encode_packed(
    encoder: Any, family: FastFamily, batch: TokenBatch, *, only: Tensor | None, dropout: float, checkpointing: bool
) -> Tensor:
    """The last layer's states of the tokens with the indices `only`, or of all."""
    keys = _with_filler(batch.dropout_keys)
    attention = PackedAttention(batch.lengths, encoder.config.num_attention_heads, keys, dropout)
    tokens = PackedTokens(
        ids=_with_filler(batch.ids),
        positions=_with_filler(batch.positions),
        segment_types=None if batch.segment_types is None else _with_filler(batch.segment_types),
        longest_row=attention.longest_row,
    )
    states = keyed_dropout(family.embed(encoder, tokens), keys, site=0, rate=dropout)
    states = family.after_embedding_dropout(encoder, states)
    layers = family.layers(encoder, tokens)
    for depth, layer in enumerate(layers):
        call = LayerCall(
            attention=attention,
            dropout_rate=dropout,
            dropout_keys=keys,
            first_site=1 + DROPOUT_SITES_PER_LAYER * depth,
            kept=_with_filler(only) if only is not None and layer is layers[-1] else None,
        )
        states = checkpoint(layer, states, call, use_reentrant=False) if checkpointing else layer(states, call)
    return family.after_layers(encoder, states)[: len(batch.ids if only is None else only)]


def _with_filler(values: Tensor) -> Tensor:
    """The values, with zeros up to a round length. Nothing reads what becomes of those."""
    return functional.pad(values, (0, -len(values) % _TOKEN_MULTIPLE))
