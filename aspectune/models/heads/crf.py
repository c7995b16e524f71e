"""The head that tags words with a linear-chain CRF."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torchcrf import CRF

from aspectune.models.heads.base import Targets
from aspectune.models.heads.crf_paths import log_of_all_paths
from aspectune.models.heads.tags import TagHead
from aspectune.models.transfer import as_indices, to_device
from aspectune.models.viterbi import CrfScores


class CrfHead(TagHead):
    """The CRF sees words only: a mask with holes at sub-word pieces would be misread, silently."""

    def __init__(self, width: int, class_count: int, *, tags_characters: bool = False) -> None:
        super().__init__(width, class_count, tags_characters=tags_characters)
        self.crf = CRF(class_count, batch_first=True)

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
        scores = self.legal_scores()
        texts = logits.detach().cpu().split(list(word_counts))  # a GPU would be waited for at each word
        return self._flat([scores.best_path(emissions.numpy()) for emissions in texts])

    def legal_scores(self) -> CrfScores:
        parts = self.crf.start_transitions, self.crf.transitions, self.crf.end_transitions
        return CrfScores(*(part.detach().cpu().numpy() for part in parts)).only_legal()
