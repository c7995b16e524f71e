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
from aspectune.models.heads.crf_paths import log_of_all_paths
from aspectune.models.heads.tags import TagHead
from aspectune.models.transfer import as_indices, to_device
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
        is_real = np.arange(max(word_counts)) < np.array(word_counts)[:, None]
        words = as_indices((np.cumsum(is_real) - 1).reshape(is_real.shape), logits.device)  # padding repeats the last
        is_word = to_device(is_real, logits.device)
        emissions = logits.index_select(0, words.flatten()).view(*words.shape, -1)
        tags = self._flat(targets)[words]
        text_weights = (self.class_weights[tags] * is_word).sum(1) / is_word.sum(1)
        moves = tags[:, :-1] * self.class_count + tags[:, 1:]
        gold_path = (
            (emissions.gather(2, tags[..., None])[..., 0] * is_word).sum(1)
            + (self.crf.transitions.flatten().index_select(0, moves.flatten()).view_as(moves) * is_word[:, 1:]).sum(1)
            + self.crf.start_transitions.index_select(0, tags[:, 0])
            + self.crf.end_transitions.index_select(0, tags[:, -1])
        )
        loss: Tensor = ((log_of_all_paths(self.crf, emissions, is_word) - gold_path) * text_weights).sum()
        return loss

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
