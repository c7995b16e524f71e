"""The head that tags words with a linear-chain CRF."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF

from aspectune.models.batching import length_groups, longest_first
from aspectune.models.heads.base import Targets
from aspectune.models.heads.tags import TagHead
from aspectune.tasks import bio

_FORBIDDEN = -1e9
_VITERBI_SCORES = 2**21  # pytorch-crf holds tags x tags of them for each text that it decodes at once


class CrfHead(TagHead):
    """The CRF sees words only: a mask with holes at sub-word pieces would be misread, silently."""

    is_illegal: Tensor  # by previous tag and tag

    def __init__(self, width: int, class_count: int) -> None:
        super().__init__(width, class_count)
        self.crf = CRF(class_count, batch_first=True)
        tags = np.arange(class_count)
        is_illegal = np.array([~bio.may_follow(previous, tags) for previous in range(class_count)])
        self.register_buffer("is_illegal", torch.from_numpy(is_illegal), persistent=False)

    def loss(self, logits: Tensor, targets: Targets) -> Tensor:
        """The summed negative log-likelihood. With class weights, a text weighs as much as its average word."""
        word_counts = [len(target) for target in targets if len(target)]
        if not word_counts:
            return logits.sum()
        flat_tags = self._flat(targets)
        is_word = _padded(torch.ones_like(flat_tags, dtype=torch.bool), word_counts)
        text_weights = _padded(self.class_weights[flat_tags], word_counts).sum(1) / is_word.sum(1)
        emissions, tags = _padded(logits, word_counts), _padded(flat_tags, word_counts)
        gold_path = (
            (emissions.gather(2, tags[..., None])[..., 0] * is_word).sum(1)
            + (self.crf.transitions[tags[:, :-1], tags[:, 1:]] * is_word[:, 1:]).sum(1)
            + self.crf.start_transitions[tags[:, 0]]
            + self.crf.end_transitions[tags.gather(1, is_word.sum(1, keepdim=True) - 1)[:, 0]]
        )
        loss: Tensor = ((self._all_paths(emissions, is_word) - gold_path) * text_weights).sum()
        return loss

    def _all_paths(self, emissions: Tensor, is_word: Tensor) -> Tensor:
        """The log of the summed weight of every path. pytorch-crf's own keeps tags x tags numbers per word."""
        shift = self.crf.transitions.detach().max()
        moves = (self.crf.transitions - shift).exp_()
        first, *others = emissions.unbind(1)
        scores: Tensor = self.crf.start_transitions + first
        for emission, has_word in zip(others, is_word.unbind(1)[1:], strict=True):
            top = scores.detach().amax(1, keepdim=True)
            moved = ((scores - top).exp() @ moves).log() + (top + shift) + emission
            scores = torch.where(has_word[:, None], moved, scores)
        return torch.logsumexp(scores + self.crf.end_transitions, 1)

    def best_tags(self, logits: Tensor, word_counts: Sequence[int]) -> Tensor:
        """The best path among the legal BIO sequences."""
        word_counts = [count for count in word_counts if count]
        if not word_counts:
            return self._flat([])
        crf = self._legal_crf()
        texts, order = logits.cpu().split(word_counts), longest_first(word_counts)
        at_once = max(1, _VITERBI_SCORES // self.class_count**2)
        paths: dict[int, list[int]] = {}
        for group in length_groups([word_counts[index] for index in order]):  # a long text must not pad all others
            for start in range(group.start, group.stop, at_once):
                indices = order[start : min(start + at_once, group.stop)]
                emissions = pad_sequence([texts[index] for index in indices], batch_first=True)
                is_word = torch.arange(emissions.shape[1]) < torch.tensor([[word_counts[index]] for index in indices])
                paths.update(zip(indices, crf.decode(emissions, is_word), strict=True))
        return self._flat([paths[index] for index in range(len(word_counts))])

    def _legal_crf(self) -> CRF:
        """A copy that takes no illegal step. It is on the CPU, as a GPU would be waited for at each word."""
        crf, is_illegal = copy.deepcopy(self.crf).cpu(), self.is_illegal.cpu()
        crf.transitions.masked_fill_(is_illegal, _FORBIDDEN)
        crf.start_transitions.masked_fill_(is_illegal[bio.OUTSIDE], _FORBIDDEN)
        return crf


def _padded(flat: Tensor, counts: list[int]) -> Tensor:
    return pad_sequence(list(flat.split(counts)), batch_first=True)
