"""The plain path, for any family: the encoder's own forward pass, on padded groups of similar length."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from aspectune.models.batching import length_groups
from aspectune.models.token_batch import TokenBatch, as_indices


def encode_padded(encoder: Any, batch: TokenBatch) -> Tensor:
    """The last layer's state of every token."""
    ids_by_row, states = batch.ids.split(batch.lengths), []
    for group in length_groups(batch.lengths):
        ids = pad_sequence(list(ids_by_row[group]), batch_first=True, padding_value=encoder.config.pad_token_id or 0)
        is_real = as_indices(np.arange(ids.shape[1]) < np.array(batch.lengths[group])[:, None], ids.device)
        inputs = {"input_ids": ids, "attention_mask": is_real}
        if batch.segment_types is not None:
            types_by_row = batch.segment_types.split(batch.lengths)
            inputs["token_type_ids"] = pad_sequence(list(types_by_row[group]), batch_first=True)
        states.append(encoder(**inputs).last_hidden_state[is_real.bool()])
    return torch.cat(states)
