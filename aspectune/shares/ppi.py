"""Prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic, 2023), for shares.

The model's mean probability over many texts is corrected by its mean error on a few labelled ones. Every array's last
axis is the labels.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

REFIT_SHIFT = 0.03
"""How far a refit's mean probability lies from that of the runs on folds, in standard deviations of the probability.

`benchmarks/refit_shift.py` measures it.
"""

_Z = 1.96
_UNSEEN_ERRORS = 1.0  # added to the squared errors, as a few texts may show none
_TEXTS_WORTH_THE_WHOLE = 300  # with so many labelled texts, a group's own error counts as much as that of all
_TINY = 1e-12


@dataclass(frozen=True)
class Sample:
    """The labelled texts, with a line for each."""

    truth: Array
    probabilities: Array
    reviews: NDArray[np.intp]  # the number of each text's, as its sentences are alike
    shift: float = 0.0  # where the probabilities are another model's than those of the unlabelled texts

    def of(self, members: NDArray[np.bool_]) -> "Sample":
        return Sample(self.truth[members], self.probabilities[members], self.reviews[members], self.shift)

    def __len__(self) -> int:
        return len(self.truth)


class Unlabelled(NamedTuple):
    """What the model says of some texts."""

    texts: int
    sums: Array  # of its probabilities
    squares: Array  # the sums of their squares

    @property
    def mean(self) -> Array:
        return self.sums / max(self.texts, 1)


class Corrected(NamedTuple):
    share: Array
    low: Array
    high: Array


class Correction:
    def __init__(self, sample: Sample, unlabelled: Unlabelled) -> None:
        self._sample, self._unlabelled = sample, unlabelled
        truth, probabilities, count = sample.truth, sample.probabilities, len(sample) + unlabelled.texts
        sums, squares = unlabelled.sums + probabilities.sum(0), unlabelled.squares + np.square(probabilities).sum(0)
        self._variance = np.maximum((squares - sums**2 / count) / (count - 1), _TINY)
        covariance = (truth * probabilities).mean(0) - truth.mean(0) * probabilities.mean(0)
        self._slope = covariance / self._variance
        self.of_all = self._by_own_errors(sample, unlabelled)

    def of_group(self, members: NDArray[np.bool_], unlabelled: Unlabelled) -> Corrected:
        """The interval rests on the group's own labelled texts, so it holds where the model errs otherwise there.

        The share also leans on the others, as far as the group has few.
        """
        own, share = self._sample.of(members), self.without_own_errors(unlabelled)
        if not len(own):
            return Corrected(share, np.zeros_like(share), np.ones_like(share))
        errors = self._sample.truth - self._sample.probabilities
        share = share + (errors[members].mean(0) - errors.mean(0)) * len(own) / (len(own) + _TEXTS_WORTH_THE_WHOLE)
        _, low, high = self._by_own_errors(own, unlabelled)
        return Corrected(share.clip(low, high), low, high)

    def without_own_errors(self, unlabelled: Unlabelled) -> Array:
        """A group's share, if the model errs there as it does overall."""
        share: Array = self.of_all.share + unlabelled.mean - self._unlabelled.mean
        return share.clip(0, 1)

    def _by_own_errors(self, sample: Sample, unlabelled: Unlabelled) -> Corrected:
        """The interval is for the share among these very texts, at the count of texts that has its variance."""
        count, other_count = len(sample), max(unlabelled.texts, 1)
        weight = (self._slope / (1 + count / other_count + count * sample.shift**2)).clip(0, 1)
        errors = sample.truth - weight * sample.probabilities
        share = (weight * unlabelled.mean + errors.mean(0)).clip(0, 1)

        squared_errors = _squares_by_review(errors - errors.mean(0), sample.reviews) + _UNSEEN_ERRORS
        of_labels_alone = count * sample.truth.var(0) + _UNSEEN_ERRORS
        of_sampling = squared_errors / of_labels_alone * (1 / count + 1 / other_count)
        of_shift = (weight * sample.shift) ** 2 * self._variance / np.maximum(share * (1 - share), 1 / count)
        low, high = agresti_coull(share, 1 / (of_sampling + of_shift))
        return Corrected(share, np.floor(low * other_count) / other_count, np.ceil(high * other_count) / other_count)


def _squares_by_review(deviations: Array, reviews: NDArray[np.intp]) -> Array:
    """Their sum, which is larger where the sentences of a review err alike."""
    by_review = np.zeros((reviews.max() + 1, deviations.shape[1]))
    np.add.at(by_review, reviews, deviations)
    squares: Array = np.maximum(np.square(by_review).sum(0), np.square(deviations).sum(0))
    return squares


def agresti_coull(share: Array, count: Array | int) -> tuple[Array, Array]:
    """The 95% interval for a share of so many texts. Unlike the normal one, it holds for few texts and rare labels."""
    centre = (count * share + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * np.sqrt(centre * (1 - centre) / (count + _Z**2))
    return (centre - margin).clip(0, 1), (centre + margin).clip(0, 1)
