"""Correcting the memory model by three short passes on the worker that will train."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from aspectune.models import families
from aspectune.models.network import Network
from aspectune.models.tokens import TokenRow
from aspectune.planning.memory import Footprint
from aspectune.trainables.device import autocast

_ROWS, _LENGTH = 2, 48  # long enough for attention in 16 bits


@dataclass(frozen=True)
class MeasuredMemory:
    base: float
    per_token: float
    per_token_pair: float

    def correct(self, footprint: Footprint) -> Footprint:
        """Raise an estimate to what was measured. It is never lowered, so a trial runs as `plan` said or smaller."""
        return replace(
            footprint,
            base=max(footprint.base, self.base),
            per_token=max(footprint.per_token, self.per_token),
            per_token_pair=max(footprint.per_token_pair, self.per_token_pair),
        )


def measure_memory(network: Network, precision: str, base: float, *, token_id: int) -> MeasuredMemory:
    """Measure the bytes that a layer keeps for each token, and for each pair of tokens in one row."""
    network.train()
    length = min(_LENGTH, families.max_length(network.encoder) // 2)
    usual = kept_bytes(network, precision, row_count=_ROWS, length=length, token_id=token_id)
    twice_the_pairs = kept_bytes(network, precision, row_count=_ROWS // 2, length=2 * length, token_id=token_id)
    twice_the_rows = kept_bytes(network, precision, row_count=2 * _ROWS, length=length, token_id=token_id)
    tokens, layers = _ROWS * length, network.encoder.config.num_hidden_layers
    per_token_pair = max(twice_the_pairs - usual, 0) / (tokens * length)
    per_token = (twice_the_rows - usual) / tokens - length * per_token_pair
    return MeasuredMemory(base, per_token / layers, per_token_pair / layers)


def kept_bytes(network: Network, precision: str, *, row_count: int, length: int, token_id: int) -> int:
    """The size of what a forward pass keeps for the backward pass."""
    kept: dict[int, torch.Tensor] = {}

    def keep(tensor: torch.Tensor) -> None:
        kept[tensor.untyped_storage().data_ptr()] = tensor

    row = TokenRow(np.full(length, token_id, dtype=np.int32), words=np.arange(length, dtype=np.int32))
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda _: torch.empty(0)), autocast(network.device, precision):
        network([row] * row_count)
    size = sum(tensor.untyped_storage().nbytes() for tensor in kept.values())
    kept.clear()  # the graph refers back to this dict
    return size
