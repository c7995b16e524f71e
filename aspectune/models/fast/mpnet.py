"""MPNet, whose layers share a learnt bias for the distance between two tokens."""

from typing import Any

import torch
from torch import Tensor

from aspectune.models.fast.base import FastFamily, Layer, PackedTokens
from aspectune.models.fast.post_norm import PostNormLayer


class MpNet(FastFamily):
    model_types = ("mpnet",)

    def embed(self, encoder: Any, tokens: PackedTokens) -> Tensor:
        tables = encoder.embeddings
        positions = tokens.positions + (tables.padding_idx + 1)
        normalised: Tensor = tables.LayerNorm(
            tables.word_embeddings(tokens.ids) + tables.position_embeddings(positions)
        )
        return normalised

    def layers(self, encoder: Any, tokens: PackedTokens) -> list[Layer]:
        positions = torch.arange(tokens.longest_row, device=tokens.ids.device)
        buckets = encoder.encoder.relative_position_bucket(positions - positions[:, None])
        bias = encoder.encoder.relative_attention_bias(buckets).permute(2, 0, 1).contiguous()  # heads x query x key

        def bias_of_group(query: Tensor, key: Tensor) -> Tensor:
            length = query.shape[2]
            cropped: Tensor = bias[:, :length, :length]
            return cropped

        return [
            PostNormLayer(
                query=block.attention.attn.q,
                key=block.attention.attn.k,
                value=block.attention.attn.v,
                attention_output=block.attention.attn.o,
                attention_norm=block.attention.LayerNorm,
                feed_forward_in=block.intermediate.dense,
                activation=block.intermediate.intermediate_act_fn,
                feed_forward_out=block.output.dense,
                output_norm=block.output.LayerNorm,
                score_bias=bias_of_group,
            )
            for block in encoder.encoder.layer
        ]
