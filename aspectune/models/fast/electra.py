"""ELECTRA, which is BERT with embeddings that may be narrower than its layers."""

from typing import Any

from torch import Tensor

from aspectune.models.fast.bert import Bert
from aspectune.models.fast.linear import linear


class Electra(Bert):
    model_types = ("electra",)

    def after_embedding_dropout(self, encoder: Any, states: Tensor) -> Tensor:
        if not hasattr(encoder, "embeddings_project"):
            return states
        return linear(states, encoder.embeddings_project).float()
