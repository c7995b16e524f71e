"""BERT, and the families that differ from it only in how they count positions."""

from typing import Any

from torch import Tensor

from aspectune.models.fast.base import FastFamily, Layer


class Bert(FastFamily):
    model_types: tuple[str, ...] = ("bert", "roberta", "xlm-roberta", "camembert")

    def embed(self, encoder: Any, ids: Tensor, positions: Tensor, segment_types: Tensor | None) -> Tensor:
        tables = encoder.embeddings
        padding_index = tables.position_embeddings.padding_idx
        if padding_index is not None:  # RoBERTa's positions start after it
            positions = positions + padding_index + 1
        states = tables.word_embeddings(ids) + tables.position_embeddings(positions)
        if segment_types is None:
            states = states + tables.token_type_embeddings.weight[0]
        else:
            states = states + tables.token_type_embeddings(segment_types)
        normalised: Tensor = tables.LayerNorm(states)
        return normalised

    def layers(self, encoder: Any) -> list[Layer]:
        return [
            Layer(
                query=block.attention.self.query,
                key=block.attention.self.key,
                value=block.attention.self.value,
                attention_output=block.attention.output.dense,
                drops_attention_output=True,
                attention_norm=block.attention.output.LayerNorm,
                feed_forward_in=block.intermediate.dense,
                activation=block.intermediate.intermediate_act_fn,
                feed_forward_out=block.output.dense,
                output_norm=block.output.LayerNorm,
            )
            for block in encoder.encoder.layer
        ]
