"""Attention over tokens that lie end to end. It alone needs the rows apart, and pads them in groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aspectune.models.batching import padded_shapes
from aspectune.models.dropout import attention_head_keys, keyed_dropout
from aspectune.models.fast.linear import compute_type
from aspectune.models.transfer import to_device

ScoreBias = Callable[[Tensor, Tensor], Tensor]
"""What to add to a group's scores, from its queries and keys. Both are rows x heads x length x a head's width."""

_UNSEEN = -30_000.0  # finite also in fp16, as padding that sees no token would turn minus infinity into NaN
_SHORTEST_IN_16_BITS = 40  # on a CPU; shorter rows gain nothing, and each of their many shapes would compile a kernel


@dataclass(frozen=True)
class _Group:
    """Rows that are padded to one length."""

    is_real: Tensor  # rows x length
    has_padding: bool
    number_type: torch.dtype
    dropout_keys: Tensor | None  # rows x heads x length; None where torch's fused attention is used


class PackedAttention:
    """Works out once, for all layers, where each token lies among the padded groups."""

    def __init__(self, lengths: Sequence[int], head_count: int, dropout_keys: Tensor, dropout: float) -> None:
        self._head_count, self._dropout = head_count, dropout
        device = dropout_keys.device
        shapes = padded_shapes(lengths, device.type)
        self.longest_row = max(length for _, length in shapes)
        self._group_sizes = [row_count * length for row_count, length in shapes]

        padded_lengths = np.repeat([length for _, length in shapes], [row_count for row_count, _ in shapes])
        row_starts = np.cumsum(padded_lengths) - padded_lengths
        is_real = np.arange(padded_lengths.sum()) < np.repeat(row_starts + lengths, padded_lengths)
        self._token_at_slot = to_device(np.cumsum(is_real) - 1, device)  # padding repeats its row's last token
        self._slot_of_token = to_device(np.pad(np.flatnonzero(is_real), (0, len(dropout_keys) - sum(lengths))), device)

        self._groups = []
        masks, tokens_by_group = np.split(is_real, np.cumsum(self._group_sizes)[:-1]), self._split(self._token_at_slot)
        for shape, mask, tokens in zip(shapes, masks, tokens_by_group, strict=True):
            keys, number_type = None, compute_type(device)
            if dropout and device.type == "cpu":  # whose fused attention has no dropout
                keys = attention_head_keys(dropout_keys[tokens].view(shape), head_count)
                number_type = number_type if shape[1] >= _SHORTEST_IN_16_BITS else torch.float32
            self._groups.append(_Group(to_device(mask.reshape(shape), device), not mask.all(), number_type, keys))
        self._masks_by_reach: dict[int | None, list[Tensor | None]] = {}

    def __call__(
        self,
        projected: Tensor,
        *,
        dropout_site: int,
        scale: float | None = None,
        bias: ScoreBias | None = None,
        reach: int | None = None,
    ) -> Tensor:
        """What each token attends to.

        Args:
            projected: For each token its queries, keys and values, side by side.
            reach: How many tokens to each side one sees, if not all.
        """
        width = projected.shape[1] // (3 * self._head_count)
        scale, attended = scale or width**-0.5, []
        by_group = self._split(projected.index_select(0, self._token_at_slot))
        for group, padded, mask in zip(self._groups, by_group, self._masks(reach), strict=True):
            parts = padded.view(*group.is_real.shape, 3, self._head_count, width).permute(2, 0, 3, 1, 4)
            if group.dropout_keys is None:
                result = self._fused(parts, mask, scale, bias)
            else:
                result = self._spelt_out(parts, group, mask, scale=scale, bias=bias, dropout_site=dropout_site)
            by_token = result.transpose(1, 2).to(projected.dtype, memory_format=torch.contiguous_format)
            attended.append(by_token.reshape(len(padded), -1))
        joined = torch.cat(attended) if len(attended) > 1 else attended[0]
        return joined.index_select(0, self._slot_of_token)

    def _split(self, padded: Tensor) -> Sequence[Tensor]:
        return padded.split(self._group_sizes) if len(self._group_sizes) > 1 else [padded]

    def _fused(self, parts: Tensor, mask: Tensor | None, scale: float, bias: ScoreBias | None) -> Tensor:
        query, key, value = parts.unbind()
        if bias:
            added = bias(query, key).to(query.dtype)
            mask = added.expand(*query.shape[:2], -1, -1) if mask is None else mask + added
        return functional.scaled_dot_product_attention(query, key, value, mask, self._dropout, scale=scale)

    def _spelt_out(
        self,
        parts: Tensor,
        group: _Group,
        mask: Tensor | None,
        *,
        scale: float,
        bias: ScoreBias | None,
        dropout_site: int,
    ) -> Tensor:
        assert group.dropout_keys is not None
        with torch.autocast("cpu", enabled=False):
            query, key, value = parts.to(group.number_type, memory_format=torch.contiguous_format, copy=True).unbind()
            scores = (query * scale) @ key.mT
            if mask is not None:
                scores.add_(mask)
            if bias:
                scores.add_(bias(query, key))
            return keyed_dropout(scores.softmax(-1), group.dropout_keys, site=dropout_site, rate=self._dropout) @ value

    def _masks(self, reach: int | None) -> list[Tensor | None]:
        """For each group what to add to its scores, or None if every token sees all."""
        if reach not in self._masks_by_reach:
            self._masks_by_reach[reach] = [_mask(group, reach) for group in self._groups]
        return self._masks_by_reach[reach]


def _mask(group: _Group, reach: int | None) -> Tensor | None:
    is_seen, length = group.is_real[:, None, None, :], group.is_real.shape[1]
    if reach is not None and reach < length - 1:
        positions = torch.arange(length, device=is_seen.device)
        is_seen = is_seen & ((positions - positions[:, None]).abs() <= reach)
    elif not group.has_padding:
        return None
    return (~is_seen).to(group.number_type) * _UNSEEN
