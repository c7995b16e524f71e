"""The four heads. Each gives a summed loss, so a step may be cut anywhere without changing its gradient."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF

from aspectune.models.batching import longest_first, similar
from aspectune.tasks.base import Kind, Output
from aspectune.tasks.targets import OUTSIDE, may_follow

Targets = Sequence[Sequence[int]]
_FORBIDDEN = -1e9
_VITERBI_SCORES = 2**21  # pytorch-crf holds tags x tags of them for each text that it decodes at once


class Head(nn.Module, ABC):
    per_word = False
    class_weights: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, classes)
        nn.init.normal_(self.linear.weight, std=0.02)
        nn.init.zeros_(self.linear.bias)
        self.register_buffer("class_weights", torch.ones(classes), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.linear(features)
        return logits.float()

    def flat(self, targets: Targets) -> Tensor:
        return torch.tensor(list(chain(*targets)), dtype=torch.long, device=self.class_weights.device)

    @torch.no_grad()
    def adapt(self, targets: Targets, *, prior: bool, weighted: bool) -> None:
        """Weigh the classes by 1/count; start the bias at each class's (weighted) frequency."""
        counts = torch.bincount(self.flat(targets), minlength=self.linear.out_features).float().clamp(min=1)
        if weighted:
            others = (
                counts.mean() if len(counts) > 1 else (len(targets) - counts).clamp(min=1)
            )  # a lone label's absences
            self.class_weights.copy_(others / counts)
        if prior:
            self.linear.bias.copy_(self.prior(counts, len(targets)))

    def prior(self, counts: Tensor, examples: int) -> Tensor:
        mass = counts * self.class_weights
        return (mass / mass.sum()).log()

    def weight(self, targets: Targets) -> float:
        """What the summed loss of these examples is divided by."""
        return float(self.class_weights[self.flat(targets)].sum())

    def loss(self, logits: Tensor, targets: Targets) -> Tensor:
        return functional.cross_entropy(logits, self.flat(targets), self.class_weights, reduction="sum")

    @abstractmethod
    def outputs(self, logits: Tensor, counts: Sequence[int]) -> list[Output]:
        """One output per example; `counts` says how many rows of `logits` each has."""


class OneLabel(Head):
    def outputs(self, logits: Tensor, counts: Sequence[int]) -> list[Output]:
        return [Output(lines.numpy()) for lines in logits.softmax(-1).cpu().split(list(counts))]


class ManyLabels(Head):
    def prior(self, counts: Tensor, examples: int) -> Tensor:
        return (counts * self.class_weights / (examples - counts).clamp(min=1)).log()

    def weight(self, targets: Targets) -> float:
        return len(targets) * self.linear.out_features

    def loss(self, logits: Tensor, targets: Targets) -> Tensor:
        truth = torch.zeros_like(logits)
        truth[self.flat([[row] * len(target) for row, target in enumerate(targets)]), self.flat(targets)] = 1
        return functional.binary_cross_entropy_with_logits(
            logits, truth, pos_weight=self.class_weights, reduction="sum"
        )

    def outputs(self, logits: Tensor, counts: Sequence[int]) -> list[Output]:
        return [Output(lines.numpy()) for lines in logits.sigmoid().cpu().split(list(counts))]


class TokenSoftmax(Head):
    per_word = True

    def decode(self, logits: Tensor, counts: Sequence[int]) -> Tensor:
        return logits.argmax(-1)

    def outputs(self, logits: Tensor, counts: Sequence[int]) -> list[Output]:
        tags = self.decode(logits, counts)
        probabilities = logits.softmax(-1).gather(1, tags[:, None])[:, 0]
        rows = zip(probabilities.cpu().split(list(counts)), tags.cpu().split(list(counts)), strict=True)
        return [Output(probability.numpy(), tag.tolist()) for probability, tag in rows]


class TokenCrf(TokenSoftmax):
    """The CRF sees words only: a mask with holes at sub-word pieces would be misread, silently."""

    illegal: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes)
        self.crf = CRF(classes, batch_first=True)
        illegal = np.array([~may_follow(previous, np.arange(classes)) for previous in range(classes)])
        self.register_buffer("illegal", torch.from_numpy(illegal), persistent=False)

    def loss(self, logits: Tensor, targets: Targets) -> Tensor:
        """With class weights, a text weighs as much as its average word."""
        counts = [len(target) for target in targets if len(target)]
        if not counts:
            return logits.sum()
        tags = self.flat(targets)
        mask = _padded(torch.ones_like(tags, dtype=torch.bool), counts)
        weights = _padded(self.class_weights[tags], counts).sum(1) / mask.sum(1)
        emissions, crf = _padded(logits, counts), self.crf
        tags = _padded(tags, counts)
        path = (
            (emissions.gather(2, tags[..., None])[..., 0] * mask).sum(1)
            + (crf.transitions[tags[:, :-1], tags[:, 1:]] * mask[:, 1:]).sum(1)
            + crf.start_transitions[tags[:, 0]]
            + crf.end_transitions[tags.gather(1, mask.sum(1, keepdim=True) - 1)[:, 0]]
        )
        loss: Tensor = ((self._all_paths(emissions, mask) - path) * weights).sum()
        return loss

    def _all_paths(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """The log of the summed weight of every path. pytorch-crf's own keeps tags x tags numbers per word."""
        shift = self.crf.transitions.detach().max()
        moves = (self.crf.transitions - shift).exp_()
        first, *others = emissions.unbind(1)
        scores: Tensor = self.crf.start_transitions + first
        for emission, is_word in zip(others, mask.unbind(1)[1:], strict=True):
            top = scores.detach().amax(1, keepdim=True)
            moved = ((scores - top).exp() @ moves).log() + (top + shift) + emission
            scores = torch.where(is_word[:, None], moved, scores)
        return torch.logsumexp(scores + self.crf.end_transitions, 1)

    def decode(self, logits: Tensor, counts: Sequence[int]) -> Tensor:
        """The best path among the legal BIO sequences."""
        counts = [count for count in counts if count]
        if not counts:
            return self.flat([])
        legal, illegal = copy.deepcopy(self.crf).cpu(), self.illegal.cpu()  # a GPU would be waited for at each word
        legal.transitions.masked_fill_(illegal, _FORBIDDEN)
        legal.start_transitions.masked_fill_(illegal[OUTSIDE], _FORBIDDEN)
        texts, order = logits.cpu().split(counts), longest_first(counts)
        paths: dict[int, list[int]] = {}
        at_once = max(1, _VITERBI_SCORES // legal.num_tags**2)
        for group in similar([counts[index] for index in order]):  # one very long text must not pad all the others
            for start in range(group.start, group.stop, at_once):
                indices = order[start : min(start + at_once, group.stop)]
                chosen = [texts[index] for index in indices]
                mask = pad_sequence([torch.ones(len(text), dtype=torch.bool) for text in chosen], True)
                paths.update(zip(indices, legal.decode(pad_sequence(chosen, True), mask), strict=True))
        return self.flat([paths[index] for index in range(len(counts))])


def _padded(flat: Tensor, counts: list[int]) -> Tensor:
    return pad_sequence(list(flat.split(counts)), batch_first=True)


def make_head(kind: Kind, crf: bool, width: int, classes: int) -> Head:
    if kind == "tags":
        return TokenCrf(width, classes) if crf else TokenSoftmax(width, classes)
    return OneLabel(width, classes) if kind == "label" else ManyLabels(width, classes)
