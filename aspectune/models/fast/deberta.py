"""DeBERTa-v2 and v3, in which queries and keys also attend to the distance between two tokens.

The embeddings of the distances get no dropout here. All texts share them, so a mask could follow no example.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from aspectune.models.fast.base import FastFamily, Layer, LayerCall, PackedTokens
from aspectune.models.fast.bert import segment_states
from aspectune.models.fast.linear import linear
from aspectune.models.fast.post_norm import PostNormLayer
from aspectune.models.transfer import to_device

_CONVOLUTION_SITE = 1000  # of its dropout, past those of any layer


class Deberta(FastFamily):
    model_types = ("deberta-v2",)
    extra_score_copies = 4

    def supports(self, config: Any) -> bool:
        """Every published model of these versions has both kinds of attention to distances."""
        if not super().supports(config) or not config.relative_attention:
            return False
        return set(config.pos_att_type or ()) == {"c2p", "p2c"} and getattr(config, "conv_groups", 1) == 1

    def embed(self, encoder: Any, tokens: PackedTokens) -> Tensor:
        tables = encoder.embeddings
        states = tables.word_embeddings(tokens.ids)
        if tables.position_embeddings is not None:
            states = states + tables.position_embeddings(tokens.positions)
        if tables.token_type_embeddings is not None:
            states = states + segment_states(tables.token_type_embeddings, tokens)
        if tables.embed_proj is not None:
            states = linear(states, tables.embed_proj).float()
        normalised: Tensor = tables.LayerNorm(states)
        return normalised

    def layers(self, encoder: Any, tokens: PackedTokens) -> list[Layer]:
        distances = _Distances.within(encoder.encoder, tokens)
        layers: list[Layer] = [_DisentangledLayer(block, distances) for block in encoder.encoder.layer]
        if encoder.encoder.conv is not None:
            layers[0] = _WithConvolution(layers[0], encoder.encoder.conv, tokens.positions)
        return layers


@dataclass(frozen=True)
class _Distances:
    """The embeddings of only those distances that a pass has. In short texts they are a small part of the table."""

    states: Tensor  # one for each bucket of distances
    buckets: Tensor  # query x key
    spans: list[slice]  # for each length of a row, the buckets that occur in it

    @classmethod
    def within(cls, body: Any, tokens: PackedTokens) -> "_Distances":
        table, longest = body.get_rel_embedding(), tokens.longest_row
        signed = body.get_rel_pos(torch.empty(longest, 0))[0]  # on the host
        buckets = (signed + len(table) // 2).clamp(0, len(table) - 1)
        first, last = int(buckets.min()), int(buckets.max())
        buckets -= first
        ends = zip(buckets[0].tolist(), buckets[:, 0].tolist(), strict=True)
        spans = [slice(0, 0), *(slice(lowest, highest + 1) for lowest, highest in ends)]
        return cls(table[first : last + 1], to_device(buckets.numpy(), tokens.ids.device), spans)


@dataclass(frozen=True)
class _DisentangledLayer:
    block: Any
    distances: _Distances

    def __call__(self, states: Tensor, call: LayerCall) -> Tensor:
        block, attention = self.block, self.block.attention.self
        scale = (3 * attention.attention_head_size) ** -0.5  # as a score is the sum of three products
        projections = (
            (attention.query_proj, attention.key_proj)
            if attention.share_att_key
            else (attention.pos_query_proj, attention.pos_key_proj)
        )
        projected = linear(self.distances.states, *projections) * scale
        as_query, as_key = projected.unflatten(1, (2, attention.num_attention_heads, -1)).permute(1, 2, 3, 0)

        def bias_of_group(query: Tensor, key: Tensor) -> Tensor:
            length = query.shape[2]
            span = self.distances.spans[length]
            buckets = (self.distances.buckets[:length, :length] - span.start).expand(*query.shape[:2], -1, -1)
            query_to_distance = (query @ as_key[..., span].to(query.dtype)).gather(-1, buckets)
            key_to_distance = (key @ as_query[..., span].to(key.dtype)).mT.gather(-2, buckets)
            bias: Tensor = query_to_distance + key_to_distance
            return bias

        layer = PostNormLayer(
            query=attention.query_proj,
            key=attention.key_proj,
            value=attention.value_proj,
            attention_output=block.attention.output.dense,
            attention_norm=block.attention.output.LayerNorm,
            feed_forward_in=block.intermediate.dense,
            activation=block.intermediate.intermediate_act_fn,
            feed_forward_out=block.output.dense,
            output_norm=block.output.LayerNorm,
            score_scale=scale,
            score_bias=bias_of_group,
        )
        return layer(states, call)


@dataclass(frozen=True)
class _WithConvolution:
    """The first layer of version 2, beside which a convolution runs over each text."""

    layer: Layer
    convolution: Any
    positions: Tensor

    def __call__(self, states: Tensor, call: LayerCall) -> Tensor:
        from transformers.activations import ACT2FN

        kernel = self.convolution.conv
        reach = kernel.kernel_size[0] // 2
        neighbours = []
        for offset in range(-reach, reach + 1):
            is_in_same_row = self.positions.roll(-offset) == self.positions + offset
            neighbours.append(states.roll(-offset, 0) * is_in_same_row[:, None])
        windows = call.keep(torch.stack(neighbours, -1).flatten(1))
        convolved = functional.linear(windows, kernel.weight.flatten(1), kernel.bias)
        dropped = call.drop(convolved, site=_CONVOLUTION_SITE)
        result: Tensor = self.convolution.LayerNorm(
            self.layer(states, call) + ACT2FN[self.convolution.conv_act](dropped)
        )
        return result
