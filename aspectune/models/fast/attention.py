"""Attention over tokens that lie end to end. It alone needs the rows apart, and pads groups of similar length."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aspectune.models.batching import length_groups
from aspectune.models.dropout import attention_head_keys, keyed_dropout
from aspectune.models.fast.base import Layer
from aspectune.models.fast.linear import linear


class PackedAttention:
    """Works out once, for all layers, where each token lies among the padded groups.

    A *slot* is one attention head's part of one token's state.
    """

    def __init__(self, lengths: Sequence[int], head_count: int, dropout_keys: Tensor, dropout: float) -> None:
        self._head_count, self._dropout = head_count, dropout
        device = dropout_keys.device
        row_starts = np.cumsum([0, *lengths])
        self._masks: list[Tensor] = []  # for each group: rows x 1 x 1 x length, true for real tokens
        slots_by_group = []
        packed_from_padded = np.zeros(len(dropout_keys) * head_count, dtype=np.int64)
        offset = 0
        for group in length_groups(lengths):
            is_real = np.arange(lengths[group.start]) < np.array(lengths[group])[:, None]
            tokens = row_starts[group, None] + np.where(is_real, np.arange(is_real.shape[1]), 0)
            slots = tokens[:, None, :] * head_count + np.arange(head_count)[:, None]  # rows x heads x length
            is_real_slot = np.broadcast_to(is_real[:, None, :], slots.shape).ravel()
            packed_from_padded[slots.ravel()[is_real_slot]] = offset + np.flatnonzero(is_real_slot)
            offset += slots.size
            slots_by_group.append(slots.ravel())
            self._masks.append(torch.from_numpy(is_real[:, None, None, :]).to(device))
        self._group_sizes = [len(slots) for slots in slots_by_group]
        self._padded_from_packed = torch.from_numpy(np.concatenate(slots_by_group)).to(device)
        self._packed_from_padded = torch.from_numpy(packed_from_padded).to(device)
        slot_keys = attention_head_keys(dropout_keys, head_count).flatten()
        self._dropout_keys = slot_keys[self._padded_from_packed].split(self._group_sizes)

    def __call__(self, states: Tensor, layer: Layer, dropout_site: int) -> Tensor:
        width = layer.query.out_features // self._head_count
        queries, keys, values = (
            linear(states, projection)
            .view(-1, width)
            .index_select(0, self._padded_from_packed)
            .split(self._group_sizes)
            for projection in (layer.query, layer.key, layer.value)
        )
        attended = []
        for *slots, mask, dropout_keys in zip(queries, keys, values, self._masks, self._dropout_keys, strict=True):
            query, key, value = (part.view(len(mask), self._head_count, -1, width) for part in slots)
            if self._dropout and states.is_cpu:
                with torch.autocast("cpu", enabled=False):  # in bf16, each of the many shapes would compile a kernel
                    scores = (query.float() * width**-0.5) @ key.float().mT
                    weights = scores.add_(torch.where(mask, 0.0, -torch.inf)).softmax(-1)
                    result = keyed_dropout(weights, dropout_keys, site=dropout_site, rate=self._dropout) @ value.float()
            else:
                result = functional.scaled_dot_product_attention(query, key, value, mask, self._dropout)
            attended.append(result.reshape(-1, width))
        return torch.cat(attended).index_select(0, self._packed_from_padded).view(len(states), -1)
