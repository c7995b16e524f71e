"""What all heads share: a linear layer, class weights, and a softmax loss unless they have another."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from aspectune.models.pooling import Pooling
from aspectune.models.token_batch import TokenBatch
from aspectune.models.tokens import TokenRow
from aspectune.models.transfer import as_indices
from aspectune.tasks.values import Output

Targets = Sequence[Any]
"""For each row, what a head is to learn from it: a list of classes, or a `SigmoidTarget`."""


def sum_over_tokens(values: Tensor) -> Tensor:
    """For an ONNX graph. Its plain sum adds in another order for a lone row, which changes the last digit."""
    return values.cumsum(1)[:, -1]


class Head(nn.Module, ABC):
    class_weights: Tensor

    def __init__(self, width: int, class_count: int, pooling: Pooling) -> None:
        super().__init__()
        self.class_count = class_count
        self.pooling = pooling
        self.linear = nn.Linear(width, class_count)
        nn.init.normal_(self.linear.weight, std=0.02)
        nn.init.zeros_(self.linear.bias)
        self.register_buffer("class_weights", torch.ones(class_count), persistent=False)

    def forward(self, features: Tensor, batch: TokenBatch | None = None) -> Tensor:
        logits: Tensor = self.linear(features)
        return logits

    def logits_of_rows(self, states: Tensor) -> Tensor:
        """The same by row, for an ONNX graph, whose rows are equally long. A head for words has a line per token."""
        if self.pooling == "mean":
            return self.forward(sum_over_tokens(states)[:, None] / states.shape[1])
        if self.pooling == "words":
            return self.forward(states)
        return self.forward(states[:, :1] if self.pooling == "first" else states[:, -1:])

    def line_count(self, row: TokenRow) -> int:
        """How many lines of logits a row gets."""
        return len(row.words) if self.pooling == "words" else 1

    @abstractmethod
    def activation(self, logits: Tensor) -> Tensor:
        """The probabilities; for tags, their logarithms."""

    def outputs(self, logits: Tensor, line_counts: Sequence[int]) -> list[Output]:
        """One output per example. `line_counts` says how many lines of `logits` each has."""
        return [Output(lines.numpy()) for lines in self.activation(logits).cpu().split(list(line_counts))]

    def loss(self, logits: Tensor, targets: Targets) -> Tensor:
        """The summed loss of these rows."""
        return functional.cross_entropy(logits, self._flat(targets), self.class_weights, reduction="sum")

    def loss_divisor(self, targets: Targets) -> Tensor | float:
        """What turns the summed loss of these rows into their mean."""
        return self.class_weights[self._flat(targets)].sum() if any(map(len, targets)) else 1.0

    @torch.no_grad()
    def adapt_to_frequencies(self, targets: Targets, *, set_bias: bool, weigh_classes: bool) -> None:
        """Weigh the classes by 1/count, and start the bias at each class's weighted frequency."""
        counts = torch.bincount(self._flat(targets), minlength=self.class_count).float().clamp(min=1)
        if weigh_classes and self.class_count > 1:
            self.class_weights.copy_(counts.mean() / counts)
        elif weigh_classes:  # a lone label is weighed against its absences
            self.class_weights.copy_((len(targets) - counts).clamp(min=1) / counts)
        if set_bias:
            self.linear.bias.copy_(self._prior_logits(counts, len(targets)))

    def _prior_logits(self, counts: Tensor, row_count: int) -> Tensor:
        mass = counts * self.class_weights
        return (mass / mass.sum()).log()

    def _flat(self, targets: Targets) -> Tensor:
        return as_indices(list(chain(*targets)), self.class_weights.device)
