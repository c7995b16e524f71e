"""The plain path, for any family: the encoder's own forward pass, on padded groups of rows."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from aspectune.models.batching import length_groups
from aspectune.models.token_batch import TokenBatch
from aspectune.models.transfer import as_indices, to_device


def encode_padded(encoder: Any, batch: TokenBatch) -> Tensor:
    """The last layer's state of every token."""
    device, states = batch.ids.device, []
    for group in length_groups(batch.lengths, device.type):
        lengths = np.array(batch.lengths[group])
        positions = np.arange(lengths.max())
        is_real = positions < lengths[:, None]
        tokens, mask = as_indices((batch.starts[group, None] + positions) * is_real, device), to_device(is_real, device)
        inputs = {
            "input_ids": batch.ids[tokens].masked_fill(~mask, encoder.config.pad_token_id or 0),
            "attention_mask": mask.long(),
        }
        if batch.segment_types is not None:
            inputs["token_type_ids"] = batch.segment_types[tokens] * mask
        padded = encoder(**inputs).last_hidden_state.flatten(0, 1)
        states.append(padded.index_select(0, as_indices(np.flatnonzero(is_real), device)))
    return torch.cat(states)
