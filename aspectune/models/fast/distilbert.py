"""DistilBERT, which has no segment types and no dropout after attention."""

from typing import Any

from torch import Tensor

from aspectune.models.fast.base import FastFamily, Layer


class DistilBert(FastFamily):
    model_types = ("distilbert",)

    def embed(self, encoder: Any, ids: Tensor, positions: Tensor, segment_types: Tensor | None) -> Tensor:
        tables = encoder.embeddings
        normalised: Tensor = tables.LayerNorm(tables.word_embeddings(ids) + tables.position_embeddings(positions))
        return normalised

    def layers(self, encoder: Any) -> list[Layer]:
        return [
            Layer(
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
