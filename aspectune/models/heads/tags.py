"""The head that gives each word, or each character, its likeliest tag."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from aspectune.models.heads.base import Head
from aspectune.models.heads.in_piece import InPiece
from aspectune.models.token_batch import TokenBatch
from aspectune.models.transfer import as_indices
from aspectune.tasks.values import Output


class TagHead(Head):
    def __init__(self, width: int, class_count: int, *, tags_characters: bool = False) -> None:
        super().__init__(width, class_count, pooling="words")
        self.in_piece = InPiece(width) if tags_characters else None

    def forward(self, features: Tensor, batch: TokenBatch | None = None) -> Tensor:
        logits = super().forward(features)
        if self.in_piece is None:
            return logits
        if batch is None:
            return self.in_piece.at_all_places(features, logits)
        places = as_indices(np.concatenate([row.places for row in batch.rows]), features.device)
        return self.in_piece.at_places(features, logits, places)

    def activation(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(-1)

    def best_tags(self, logits: Tensor, word_counts: Sequence[int]) -> Tensor:
        return logits.argmax(-1)

    def outputs(self, logits: Tensor, line_counts: Sequence[int]) -> list[Output]:
        tags = self.best_tags(logits, line_counts)
        probabilities = logits.softmax(-1).gather(1, tags[:, None])[:, 0]
        by_text = zip(probabilities.cpu().split(list(line_counts)), tags.cpu().split(list(line_counts)), strict=True)
        return [Output(own_probabilities.numpy(), own_tags.tolist()) for own_probabilities, own_tags in by_text]
