"""Heads of sigmoids that learn only what is known. Their loss is summed over a row, and averaged over the rows."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aspectune.models.heads.base import Head, sum_over_tokens
from aspectune.models.token_batch import TokenBatch
from aspectune.models.transfer import as_indices, to_device
from aspectune.tasks.values import SigmoidTarget

_MOST_CLASS_WEIGHT = 10.0
_TARGETS_AT_ONCE = 512


class SigmoidHead(Head):
    def activation(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def loss(self, logits: Tensor, targets: Sequence[SigmoidTarget]) -> Tensor:
        starts = accumulate((target.line_count for target in targets), initial=0)
        lines = [start + line for start, target in zip(starts, targets, strict=False) for line in target.lines]
        truth, weights = (to_device(part, logits.device) for part in self._stacked(targets))
        known = logits.index_select(0, as_indices(lines, logits.device))
        return functional.binary_cross_entropy_with_logits(
            known, truth, weights, pos_weight=self.class_weights, reduction="sum"
        )

    def loss_divisor(self, targets: Sequence[SigmoidTarget]) -> float:
        return len(targets)

    @torch.no_grad()
    def adapt_to_frequencies(self, targets: Sequence[SigmoidTarget], *, set_bias: bool, weigh_classes: bool) -> None:
        """Weigh each class against its absences, and start the bias at its weighted odds."""
        present, absent = np.full((2, self.class_count), 0.5, np.float32)
        for start in range(0, len(targets), _TARGETS_AT_ONCE):
            truth, weights = self._stacked(targets[start : start + _TARGETS_AT_ONCE])
            present += (truth * weights).sum(0)
            absent += ((1 - truth) * weights).sum(0)
        odds = torch.from_numpy(present / absent).to(self.class_weights.device)
        if weigh_classes:
            self.class_weights.copy_((1 / odds).clamp(1 / _MOST_CLASS_WEIGHT, _MOST_CLASS_WEIGHT))
        if set_bias:
            self._set_bias((odds * self.class_weights).log())

    def _set_bias(self, logits: Tensor) -> None:
        self.linear.bias.copy_(logits)

    def _stacked(self, targets: Sequence[SigmoidTarget]) -> tuple[np.ndarray, np.ndarray]:
        """The truth and the weights of all their lines, with a column for each class."""
        starts = list(accumulate((len(target.lines) for target in targets), initial=0))
        truth, weights = np.zeros((2, starts[-1], self.class_count), np.float32)
        for target, (start, stop) in zip(targets, pairwise(starts), strict=True):
            columns = slice(None) if target.columns is None else target.columns
            truth[start:stop, columns], weights[start:stop, columns] = target.truth, target.weights
        return truth, weights


class CategoryAttentionHead(SigmoidHead):
    """Each category attends over a row's tokens, and its logits are read from what it attends to.

    A category has two logits of its own, which also read the mean of the row. The weights for its polarities are
    shared by all categories, so a rare one learns them from the others. The maps are linear, so they are applied to the
    tokens before attention mixes them, and no state is formed for each category.
    """

    _PER_CATEGORY = 2

    def __init__(self, width: int, class_count: int, category_count: int) -> None:
        super().__init__(width, class_count, pooling="tokens")
        self._category_count, self._polarity_count = category_count, class_count // category_count - self._PER_CATEGORY
        self.linear = nn.Linear(width, category_count * self._PER_CATEGORY)
        self.token_linear = nn.Linear(width, category_count * (1 + self._PER_CATEGORY) + self._polarity_count)
        for layer in (self.linear, self.token_linear):
            nn.init.normal_(layer.weight, std=0.02)
            nn.init.zeros_(layer.bias)

    def forward(self, features: Tensor, batch: TokenBatch | None = None) -> Tensor:
        """`features` has the state of every token of the `batch`."""
        assert batch is not None
        scores, values = self._scores_and_values(features)
        tops = scores.new_zeros(len(batch.rows), self._category_count).scatter_reduce(
            0, batch.row_numbers[:, None].expand_as(scores), scores.detach(), "amax", include_self=False
        )
        attention = (scores - tops[batch.row_numbers]).exp()[..., None]
        attended = batch.sum_by_row(attention * values) / batch.sum_by_row(attention)
        return self._with_mean(attended, batch.mean_by_row(features))

    def logits_of_rows(self, states: Tensor) -> Tensor:
        scores, values = (part.unflatten(0, states.shape[:2]) for part in self._scores_and_values(states.flatten(0, 1)))
        attended = sum_over_tokens(scores.softmax(1)[..., None] * values)
        return self._with_mean(attended, sum_over_tokens(states) / states.shape[1])[:, None]

    def _scores_and_values(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """For each token and category: how much it is attended to, and the logits that it gives."""
        count = self._category_count
        scores, per_category, polarity = self.token_linear(states).split(
            [count, count * self._PER_CATEGORY, self._polarity_count], 1
        )
        return scores, torch.cat(
            [per_category.view(-1, count, self._PER_CATEGORY), polarity[:, None].expand(-1, count, -1)], 2
        )

    def _with_mean(self, attended: Tensor, mean_states: Tensor) -> Tensor:
        from_mean = self.linear(mean_states).view(-1, self._category_count, self._PER_CATEGORY)
        return (attended + functional.pad(from_mean, (0, self._polarity_count))).flatten(1)

    def _set_bias(self, logits: Tensor) -> None:
        by_category = logits.view(self._category_count, -1)
        self.linear.bias.copy_(by_category[:, : self._PER_CATEGORY].flatten())
        self.token_linear.bias[self._category_count * (1 + self._PER_CATEGORY) :] = by_category[
            :, self._PER_CATEGORY :
        ].mean(0)
