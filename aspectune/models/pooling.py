"""Which of the encoder's states a head reads."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from aspectune.models.token_batch import TokenBatch, as_indices

Pooling = Literal["first", "last", "mean", "words", "tokens"]
"""A row's first token, its last, the mean of all, the first piece of each word, or all for the head to pool."""


def read_tokens(batch: TokenBatch, pooling: Pooling) -> Tensor:
    """The index of the token behind each line of a head's input. For a mean, the row's first token stands in."""
    if pooling == "words":
        indices = np.concatenate([row.words + start for row, start in zip(batch.rows, batch.starts, strict=True)])
    elif pooling == "tokens":
        indices = np.arange(len(batch.ids))
    elif pooling == "last":
        indices = batch.starts + np.array(batch.lengths) - 1
    else:
        indices = batch.starts
    return as_indices(indices, batch.ids.device)


def mean_of_rows(states: Tensor, batch: TokenBatch) -> Tensor:
    return torch.stack([row_states.mean(0) for row_states in states.split(batch.lengths)])
