"""The fast path: BERT-like encoders run on the real tokens of all examples, laid end to end.

It uses the encoder's own weights and gives the same states as its own forward pass. Only attention needs
examples apart, and pads them in groups of similar length.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from aspectune.models import noise
from aspectune.models.batching import similar
from aspectune.models.linear import linear

_MODEL_TYPES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")
TOKEN_MULTIPLE = 32  # oneDNN compiles a kernel for each shape, so keep the shapes few


def can_pack(config: Any) -> bool:
    is_plain = getattr(config, "position_embedding_type", None) in (None, "absolute")
    return config.model_type in _MODEL_TYPES and is_plain and not getattr(config, "is_decoder", False)


@dataclass(frozen=True)
class _Layer:
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    mix: nn.Linear
    mix_norm: nn.Module
    widen: nn.Linear
    activation: Any
    narrow: nn.Linear
    norm: nn.Module
    drops_mix: bool


def _layers(encoder: Any) -> list[_Layer]:
    if encoder.config.model_type == "distilbert":
        return [
            _Layer(
                *(b.attention.q_lin, b.attention.k_lin, b.attention.v_lin, b.attention.out_lin, b.sa_layer_norm),
                *(b.ffn.lin1, b.ffn.activation, b.ffn.lin2, b.output_layer_norm),
                drops_mix=False,
            )
            for b in encoder.transformer.layer
        ]
    return [
        _Layer(
            *(b.attention.self.query, b.attention.self.key, b.attention.self.value),
            *(b.attention.output.dense, b.attention.output.LayerNorm),
            *(b.intermediate.dense, b.intermediate.intermediate_act_fn, b.output.dense, b.output.LayerNorm),
            drops_mix=True,
        )
        for b in encoder.encoder.layer
    ]


def _rounded_up(values: Tensor) -> Tensor:
    """With filler at the end. Nothing reads what becomes of it."""
    return functional.pad(values, (0, -len(values) % TOKEN_MULTIPLE))


class _Attention:
    """Where each token lies among the padded groups, worked out once for all layers."""

    def __init__(self, lengths: Sequence[int], heads: int, keys: Tensor, rate: float) -> None:
        self.heads, self.rate = heads, rate
        starts = np.cumsum([0, *lengths])
        self.visible: list[Tensor] = []  # per group: examples x 1 x 1 x length
        gathers = []
        back = np.zeros(len(keys) * heads, dtype=np.int64)
        offset = 0
        for group in similar(lengths):
            real = np.arange(lengths[group.start]) < np.array(lengths[group])[:, None]
            tokens = starts[group, None] + np.arange(real.shape[1]) * real
            lines = tokens[:, None, :] * heads + np.arange(heads)[:, None]  # examples x heads x length
            is_real = np.broadcast_to(real[:, None, :], lines.shape).ravel()
            back[lines.ravel()[is_real]] = offset + np.flatnonzero(is_real)
            offset += lines.size
            gathers.append(lines.ravel())
            self.visible.append(torch.from_numpy(real[:, None, None, :]).to(keys.device))
        self.sizes = [len(lines) for lines in gathers]
        self.gather = torch.from_numpy(np.concatenate(gathers)).to(keys.device)
        self.back = torch.from_numpy(back).to(keys.device)
        self.keys = noise.head_keys(keys, heads).flatten()[self.gather].split(self.sizes)

    def __call__(self, states: Tensor, layer: _Layer, site: int) -> Tensor:
        width = layer.query.out_features // self.heads
        queries, keys, values = (
            linear(states, projection).view(-1, width).index_select(0, self.gather).split(self.sizes)
            for projection in (layer.query, layer.key, layer.value)
        )
        mixed = []
        for *parts, visible, noise_keys in zip(queries, keys, values, self.visible, self.keys, strict=True):
            query, key, value = (part.view(len(visible), self.heads, -1, width) for part in parts)
            if self.rate and states.is_cpu:
                with torch.autocast("cpu", enabled=False):  # in bf16, each of the many shapes would compile a kernel
                    scores = (query.float() * width**-0.5) @ key.float().mT
                    weights = scores.add_(torch.where(visible, 0.0, -torch.inf)).softmax(-1)
                    result = noise.dropout(weights, noise_keys, site, self.rate) @ value.float()
            else:
                result = functional.scaled_dot_product_attention(query, key, value, visible, self.rate)
            mixed.append(result.reshape(-1, width))
        return torch.cat(mixed).index_select(0, self.back).view(len(states), -1)


def encode(
    encoder: Any,
    ids: Tensor,
    types: Tensor | None,
    positions: Tensor,
    lengths: Sequence[int],
    keys: Tensor,
    wanted: Tensor | None,
    rate: float,
    checkpointing: bool,
) -> Tensor:
    """The last layer's states of the `wanted` tokens, or of all. `keys` has a dropout key per token."""
    count = len(ids if wanted is None else wanted)
    ids, positions, keys = _rounded_up(ids), _rounded_up(positions), _rounded_up(keys)
    tables = encoder.embeddings
    if tables.position_embeddings.padding_idx is not None:
        positions = positions + tables.position_embeddings.padding_idx + 1
    states = tables.word_embeddings(ids) + tables.position_embeddings(positions)
    if types is not None:
        states = states + tables.token_type_embeddings(_rounded_up(types))
    elif hasattr(tables, "token_type_embeddings"):
        states = states + tables.token_type_embeddings.weight[0]
    states = noise.dropout(tables.LayerNorm(states), keys, 0, rate)
    attention = _Attention(lengths, encoder.config.num_attention_heads, keys, rate)

    def run(states: Tensor, layer: _Layer, site: int, only: Tensor | None) -> Tensor:
        mixed, own_keys = attention(states, layer, site), keys
        if only is not None:  # no later layer looks at the other tokens
            states, mixed, own_keys = (part.index_select(0, only) for part in (states, mixed, keys))
        mixed = noise.dropout(linear(mixed, layer.mix), own_keys, site + 1, rate if layer.drops_mix else 0)
        states = layer.mix_norm(states + mixed)
        update = linear(layer.activation(linear(states, layer.widen)), layer.narrow)
        result: Tensor = layer.norm(states + noise.dropout(update, own_keys, site + 2, rate))
        return result

    layers = _layers(encoder)
    for depth, layer in enumerate(layers):
        only = _rounded_up(wanted) if wanted is not None and layer is layers[-1] else None
        arguments = (states, layer, 1 + 3 * depth, only)
        states = checkpoint(run, *arguments, use_reentrant=False) if checkpointing else run(*arguments)
    result: Tensor = states[:count]
    return result
