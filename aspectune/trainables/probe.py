"""Calibrating the memory model by two short passes on the worker that will train."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from aspectune.models.network import Network
from aspectune.models.tokens import Row
from aspectune.spaces.memory import Footprint
from aspectune.trainables.device import autocast

_TOKENS = 64


@dataclass(frozen=True)
class Calibration:
    base: float
    per_token: float
    per_pair: float

    def apply(self, footprint: Footprint) -> Footprint:
        """What was measured raises the estimate and never lowers it, so a trial runs as `plan` said or smaller."""
        return replace(
            footprint,
            base=max(footprint.base, self.base),
            per_token=max(footprint.per_token, self.per_token),
            per_pair=max(footprint.per_pair, self.per_pair),
        )


def calibrate(network: Network, precision: str, base: float, token: int) -> Calibration:
    """Equally many tokens as four texts and as two differ only in their pairs."""
    network.train()
    short, long = (_kept_bytes(network, precision, _TOKENS // length, length, token) for length in (16, 32))
    twice = _kept_bytes(network, precision, 2 * _TOKENS // 16, 16, token)
    layers = network.encoder.config.num_hidden_layers
    per_pair = max(long - short, 0) / (_TOKENS * 16)
    return Calibration(base, ((twice - short) / _TOKENS - 16 * per_pair) / layers, per_pair / layers)


def _kept_bytes(network: Network, precision: str, examples: int, length: int, token: int) -> int:
    """The size of what a forward pass keeps for the backward pass."""
    kept: dict[int, torch.Tensor] = {}

    def keep(tensor: torch.Tensor) -> None:
        kept[tensor.untyped_storage().data_ptr()] = tensor

    row = Row(np.full(length, token, dtype=np.int32), np.arange(length, dtype=np.int32))
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda _: torch.empty(0)), autocast(network.device, precision):
        network([row] * examples)
    size = sum(tensor.untyped_storage().nbytes() for tensor in kept.values())
    kept.clear()  # the graph refers back to this dict
    return size
