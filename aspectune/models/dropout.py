"""Dropout whose masks follow the example, not its place in a micro-batch.

Each mask is a window on one pool of random numbers, at an offset that the token's key and the place in the
network give. So a step's result does not depend on how it is cut, and on a CPU a mask costs a small copy
instead of a random draw per number.
"""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

POOL = 262_139  # a prime, and a pool of this size stays in the cache
_WIDEST = 16_384
_TOKEN_STRIDE, _SITE_STRIDE, _HEAD_STRIDE = 4_099, 100_003, 20_011


@lru_cache(maxsize=2)
def _pool(rate: float, number_type: torch.dtype) -> Tensor:
    uniform = torch.rand(POOL + _WIDEST, generator=torch.Generator().manual_seed(0))
    return ((uniform >= rate) / (1 - rate)).to(number_type)


def token_keys(row_keys: Tensor, positions: Tensor) -> Tensor:
    """A key for each token, from its row's key and its position in the row."""
    return row_keys + positions * _TOKEN_STRIDE


def attention_head_keys(keys: Tensor, heads: int) -> Tensor:
    """From keys by row and token to keys by row, attention head and token."""
    return keys[:, None] + torch.arange(heads, device=keys.device)[:, None] * _HEAD_STRIDE


def keyed_dropout(values: Tensor, keys: Tensor, *, site: int, rate: float) -> Tensor:
    """Drop along the last dimension of `values`; `keys` has the shape of the others; `site` numbers the place."""
    if not rate:
        return values
    if values.is_cuda:  # its own is fused and keeps a smaller mask
        return functional.dropout(values, rate)
    windows = _pool(rate, values.dtype).unfold(0, values.shape[-1], 1)
    mask = windows.index_select(0, (keys.flatten() + site * _SITE_STRIDE) % POOL)
    return values * mask.view(values.shape)
