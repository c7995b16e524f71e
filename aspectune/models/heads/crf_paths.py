"""The summed weight of all paths through a CRF. pytorch-crf's own keeps tags x tags numbers per word, in a loop."""

import torch
from torch import Tensor
from torchcrf import CRF

from aspectune.models.batching import MOST_TAGS_BY_HALVING


def log_of_all_paths(crf: CRF, emissions: Tensor, is_word: Tensor) -> Tensor:
    """For each text, the log of that weight. `emissions` is texts x words x tags."""
    shift = crf.transitions.detach().max()
    moves = (crf.transitions - shift).exp_()
    first = crf.start_transitions + emissions[:, 0]
    advance = _by_halving if crf.num_tags <= MOST_TAGS_BY_HALVING[emissions.device.type] else _word_by_word
    last = advance(first, moves, emissions[:, 1:] + shift, is_word[:, 1:]) if emissions.shape[1] > 1 else first
    return torch.logsumexp(last + crf.end_transitions, 1)


def _word_by_word(scores: Tensor, moves: Tensor, emissions: Tensor, is_word: Tensor) -> Tensor:
    """The log weight of the paths that end in each tag, from that at the first word."""
    for emission, has_word in zip(emissions.unbind(1), is_word.unbind(1), strict=True):
        top = scores.detach().amax(1, keepdim=True)
        moved = ((scores - top).exp() @ moves).log() + top + emission
        scores = torch.where(has_word[:, None], moved, scores)
    return scores


def _by_halving(scores: Tensor, moves: Tensor, emissions: Tensor, is_word: Tensor) -> Tensor:
    """The same from a matrix for each word. Neighbours are multiplied in pairs, until each text has one.

    Each matrix is scaled to a largest entry of 1, and the logs of the scales are summed apart.
    """
    text_count, word_count, tag_count = emissions.shape
    tops = emissions.detach().amax(2, keepdim=True)
    stay = torch.eye(tag_count, device=emissions.device)
    matrices = torch.where(is_word[..., None, None], moves * (emissions - tops).exp()[:, :, None], stay)
    to_power_of_two = 2 ** (word_count - 1).bit_length() - word_count
    matrices = torch.cat([matrices, stay.expand(text_count, to_power_of_two, -1, -1)], 1)
    scales = [matrices.new_ones(text_count, 1)]
    while matrices.shape[1] > 1:
        left, right = matrices.unflatten(1, (-1, 2)).unbind(2)
        products = left @ right
        scales.append(products.detach().amax((2, 3)))
        matrices = products / scales[-1][..., None, None]
    top = scores.detach().amax(1, keepdim=True)
    ends = ((scores - top).exp()[:, None] @ matrices[:, 0])[:, 0]
    log_scale = torch.cat(scales, 1).log().sum(1) + (tops[..., 0] * is_word).sum(1)
    return ends.clamp(min=torch.finfo(ends.dtype).tiny).log() + top + log_scale[:, None]
