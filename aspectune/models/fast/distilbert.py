"""DistilBERT, which has no segment types and no dropout after attention."""

from typing import Any

from torch import Tensor

from aspectune.models.fast.base import FastFamily, Layer, PackedTokens
from aspectune.models.fast.post_norm import PostNormLayer


class DistilBert(FastFamily):
    model_types = ("distilbert",)

    def embed(self, encoder: Any, tokens: PackedTokens) -> Tensor:
        tables = encoder.embeddings
        states = tables.word_embeddings(tokens.ids) + tables.position_embeddings(tokens.positions)
        normalised: Tensor = tables.LayerNorm(states)
        return normalised

    def layers(self, encoder: Any, tokens: PackedTokens) -> list[Layer]:
        return [
            PostNormLayer(
                query=block.attention.q_lin,
                key=block.attention.k_lin,
                value=block.attention.v_lin,
                attention_output=block.attention.out_lin,
                drops_attention_output=False,
                attention_norm=block.sa_layer_norm,
                feed_forward_in=block.ffn.lin1,
                activation=block.ffn.activation,
                feed_forward_out=block.ffn.lin2,
                output_norm=block.output_layer_norm,
            )
            for block in encoder.transformer.layer
        ]
