"""Which of the encoder's states a head reads."""

from typing import Literal

import numpy as np
from torch import Tensor

from aspectune.models.token_batch import TokenBatch
from aspectune.models.transfer import as_indices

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


def pool(states: Tensor, batch: TokenBatch, pooling: Pooling, tokens: Tensor) -> Tensor:
    """A head's input, from the states of all tokens and the indices that `read_tokens` gave."""
    if pooling == "mean":
        return batch.mean_by_row(states.float())
    return states if pooling == "tokens" else states.index_select(0, tokens)
