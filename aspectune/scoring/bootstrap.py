"""How much of the gap between two models' scores is owed to the choice of documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document
from aspectune.data.split import group_numbers
from aspectune.tasks.base import Annotations

RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 100


class Answers(NamedTuple):
    """A model's. The gold is spelt as that model spells its labels."""

    gold: Sequence[Document]
    predicted: Sequence[Document]


def gain_interval(annotations: Annotations, first: Answers, second: Answers, *, is_macro: bool) -> tuple[float, float]:
    """The central 95% of the first model's lead in F1, over resamples of the reviews that both have answered."""
    reviews = group_numbers(first.gold)
    first_tally, second_tally = (_tally(annotations, answers, reviews, is_macro) for answers in (first, second))
    count, random, gains = max(reviews) + 1, np.random.default_rng(0), []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = random.multinomial(count, np.full(count, 1 / count), _RESAMPLES_AT_ONCE).astype(float)
        gains.append(_f1(draws @ first_tally) - _f1(draws @ second_tally))
    low, high = np.quantile(np.concatenate(gains), [0.025, 0.975])
    return float(low), float(high)


def _tally(annotations: Annotations, answers: Answers, reviews: Sequence[int], by_label: bool) -> NDArray[np.float64]:
    """Count the right, predicted and gold annotations of each review, by label or pooled."""
    columns = {label: number for number, label in enumerate(annotations.labels(answers.gold))} if by_label else None
    tally = np.zeros((3, max(reviews) + 1, len(columns) if columns else 1))
    for row, guess, truth in zip(reviews, answers.predicted, answers.gold, strict=True):
        guesses, truths = annotations.answers(guess, truth), annotations.items(truth)
        for counts, items in zip(tally, (guesses & truths, guesses, truths), strict=True):
            for item in items:
                column = columns.get(item.label) if columns else 0
                if column is not None:
                    counts[row, column] += 1
    return tally


def _f1(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each resample, the mean F1 of the labels that its gold has."""
    right, predicted, gold = sums
    f1_by_label = 2 * right / np.maximum(predicted + gold, 1)
    means: NDArray[np.float64] = f1_by_label.sum(1) / np.maximum(np.count_nonzero(gold, axis=1), 1)
    return means
