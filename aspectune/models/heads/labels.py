"""Heads that label a whole text or pair."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional

from aspectune.models.heads.base import Head, Targets
from aspectune.models.transfer import to_device
from aspectune.tasks.values import Output


class OneLabelHead(Head):
    """A softmax over the classes."""

    def outputs(self, logits: Tensor, line_counts: Sequence[int]) -> list[Output]:
        return [Output(lines.numpy()) for lines in logits.softmax(-1).cpu().split(list(line_counts))]


class LabelSetHead(Head):
    """A sigmoid for each class."""

    def outputs(self, logits: Tensor, line_counts: Sequence[int]) -> list[Output]:
        return [Output(lines.numpy()) for lines in logits.sigmoid().cpu().split(list(line_counts))]

    def loss(self, logits: Tensor, targets: Targets) -> Tensor:
        truth = np.zeros(logits.shape, np.float32)
        for row, target in enumerate(targets):
            truth[row, list(target)] = 1
        return functional.binary_cross_entropy_with_logits(
            logits, to_device(truth, logits.device), pos_weight=self.class_weights, reduction="sum"
        )

    def loss_divisor(self, targets: Targets) -> float:
        return len(targets) * self.class_count

    def _prior_logits(self, counts: Tensor, row_count: int) -> Tensor:
        return (counts * self.class_weights / (row_count - counts).clamp(min=1)).log()
