"""BERT, and the families that differ from it only in how they count positions."""

from typing import Any

from torch import Tensor

from aspectune.models.fast.base import FastFamily, Layer, PackedTokens
from aspectune.models.fast.post_norm import PostNormLayer


class Bert(FastFamily):
    model_types: tuple[str, ...] = ("bert", "roberta", "xlm-roberta", "camembert")

    def embed(self, encoder: Any, tokens: PackedTokens) -> Tensor:
        tables, positions = encoder.embeddings, tokens.positions
        padding_index = tables.position_embeddings.padding_idx
        if padding_index is not None:  # RoBERTa's positions start after it
            positions = positions + (padding_index + 1)
        states = tables.word_embeddings(tokens.ids) + tables.position_embeddings(positions)
        normalised: Tensor = tables.LayerNorm(states + segment_states(tables.token_type_embeddings, tokens))
        return normalised

    def layers(self, encoder: Any, tokens: PackedTokens) -> list[Layer]:
        return [
            PostNormLayer(
                query=block.attention.self.query,
                key=block.attention.self.key,
                value=block.attention.self.value,
                attention_output=block.attention.output.dense,
                attention_norm=block.attention.output.LayerNorm,
                feed_forward_in=block.intermediate.dense,
                activation=block.intermediate.intermediate_act_fn,
                feed_forward_out=block.output.dense,
                output_norm=block.output.LayerNorm,
            )
            for block in encoder.encoder.layer
        ]


def segment_states(table: Any, tokens: PackedTokens) -> Tensor:
    """The embedding of each token's segment type. Without pairs, all have the first."""
    states: Tensor = table.weight[0] if tokens.segment_types is None else table(tokens.segment_types)
    return states
