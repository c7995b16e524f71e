"""The forward pass of the fast path, for any family."""

from typing import Any

from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from aspectune.models.dropout import keyed_dropout
from aspectune.models.fast.attention import PackedAttention
from aspectune.models.fast.base import FastFamily, Layer
from aspectune.models.fast.linear import linear
from aspectune.models.token_batch import TokenBatch

_TOKEN_MULTIPLE = 32  # oneDNN compiles a kernel for each shape, so keep the shapes few
_DROPOUT_SITES_PER_LAYER = 3


def encode_packed(
    encoder: Any, family: FastFamily, batch: TokenBatch, *, only: Tensor | None, dropout: float, checkpointing: bool
) -> Tensor:
    """The last layer's states of the tokens with the indices `only`, or of all."""
    keys = _with_filler(batch.dropout_keys)
    segment_types = None if batch.segment_types is None else _with_filler(batch.segment_types)
    states = family.embed(encoder, _with_filler(batch.ids), _with_filler(batch.positions), segment_types)
    states = keyed_dropout(states, keys, site=0, rate=dropout)
    attention = PackedAttention(batch.lengths, encoder.config.num_attention_heads, keys, dropout)

    def run_layer(states: Tensor, layer: Layer, first_site: int, kept: Tensor | None) -> Tensor:
        attended, kept_keys = attention(states, layer, first_site), keys
        if kept is not None:  # no later layer looks at the other tokens
            states, attended, kept_keys = (part.index_select(0, kept) for part in (states, attended, keys))
        attended = linear(attended, layer.attention_output)
        if layer.drops_attention_output:
            attended = keyed_dropout(attended, kept_keys, site=first_site + 1, rate=dropout)
        states = layer.attention_norm(states + attended)
        update = linear(layer.activation(linear(states, layer.feed_forward_in)), layer.feed_forward_out)
        update = keyed_dropout(update, kept_keys, site=first_site + 2, rate=dropout)
        result: Tensor = layer.output_norm(states + update)
        return result

    layers = family.layers(encoder)
    for depth, layer in enumerate(layers):
        kept = _with_filler(only) if only is not None and layer is layers[-1] else None
        arguments = (states, layer, 1 + _DROPOUT_SITES_PER_LAYER * depth, kept)
        states = checkpoint(run_layer, *arguments, use_reentrant=False) if checkpointing else run_layer(*arguments)
    return states[: len(batch.ids if only is None else only)]


def _with_filler(values: Tensor) -> Tensor:
    """The values, with zeros up to a round length. Nothing reads what becomes of those."""
    return functional.pad(values, (0, -len(values) % _TOKEN_MULTIPLE))
