"""The tensors of one forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aspectune.models import dropout
from aspectune.models.tokens import TokenRow
from aspectune.models.transfer import as_indices


@dataclass(frozen=True)
class TokenBatch:
    """The tokens of several rows, laid end to end without padding. Each tensor has an entry per token."""

    rows: Sequence[TokenRow]
    lengths: list[int]
    starts: NDArray[np.int64]  # the index of each row's first token
    ids: Tensor
    row_numbers: Tensor
    positions: Tensor  # within the token's own row
    segment_types: Tensor | None  # 1 in the second text of a pair; None without pairs, or if the encoder has no types
    dropout_keys: Tensor

    @classmethod
    def of(
        cls, rows: Sequence[TokenRow], row_keys: Sequence[int] | None, *, device: torch.device, has_types: bool
    ) -> "TokenBatch":
        """`row_keys` pick each row's dropout masks."""
        lengths = [len(row) for row in rows]
        starts = np.cumsum([0, *lengths[:-1]])
        positions = as_indices(np.arange(sum(lengths)) - np.repeat(starts, lengths), device)
        keys = as_indices(np.repeat(np.zeros(len(rows)) if row_keys is None else row_keys, lengths), device)
        segment_types = None
        if has_types and any(row.second_segment for row in rows):
            second_starts = np.repeat([len(row) - row.second_segment for row in rows], lengths)
            segment_types = (positions >= as_indices(second_starts, device)).long()
        return cls(
            rows=rows,
            lengths=lengths,
            starts=starts,
            ids=as_indices(np.concatenate([row.ids for row in rows]), device),
            row_numbers=as_indices(np.repeat(np.arange(len(rows)), lengths), device),
            positions=positions,
            segment_types=segment_types,
            dropout_keys=dropout.token_keys(keys, positions),
        )

    def sum_by_row(self, values: Tensor) -> Tensor:
        """From a value for each token to their sum in each row."""
        return values.new_zeros(len(self.rows), *values.shape[1:]).index_add_(0, self.row_numbers, values)

    def mean_by_row(self, states: Tensor) -> Tensor:
        return self.sum_by_row(states) / as_indices(self.lengths, states.device)[:, None]
