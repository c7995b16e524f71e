"""One optimiser step, however many micro-batches it takes."""

import math
from collections.abc import Sequence

import torch

from aspectune.errors import SweepError
from aspectune.models.batching import cut, longest_first
from aspectune.models.heads import Targets
from aspectune.models.network import Network
from aspectune.models.params import Params
from aspectune.models.tokens import Row

_MAX_GRADIENT_NORM = 1.0
_PASS_OVERHEAD = 128  # what one more forward and backward pass costs, in tokens


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """Linear warm-up, then linear decay to zero. `step` counts from 0."""
    rising = int(warmup * steps)
    return (step + 1) / (rising + 1) if step < rising else (steps - step) / (steps - rising)


class Stepper:
    def __init__(self, network: Network, params: Params) -> None:
        self.network = network
        head_rate = params.head_learning_rate or params.learning_rate
        groups = [
            {
                "params": [p for p in part.parameters() if (p.ndim > 1) == decays],
                "peak_rate": rate,
                "weight_decay": params.weight_decay if decays else 0.0,
            }
            for part, rate in ((network.encoder, params.learning_rate), (network.head, head_rate))
            for decays in (True, False)  # biases and norms do not decay
        ]
        self.optimizer = torch.optim.AdamW(groups, fused=True)

    def step(self, rows: Sequence[Row], targets: Targets, factor: float) -> float:
        """Learn from one batch at `factor` times the peak rates, and return its mean loss."""
        loss = self.accumulate(rows, targets)
        if not math.isfinite(loss):
            raise SweepError(f"training diverged: the loss is {loss}. Lower the learning rate.")
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_rate"] * factor
        self.optimizer.step()
        return loss

    def accumulate(self, rows: Sequence[Row], targets: Targets) -> float:
        """Leave the gradient of the batch's mean loss in the network."""
        self.network.train()
        self.network.zero_grad()
        head = self.network.head
        weight = head.weight(targets) or 1.0
        order = longest_first([len(row) for row in rows])
        total = 0.0
        for group in cut([len(rows[index]) for index in order], _PASS_OVERHEAD):
            logits = self.network([rows[index] for index in order[group]])
            loss = head.loss(logits, [targets[index] for index in order[group]]) / weight
            torch.autograd.backward(loss)
            total += loss.item()
        return total
