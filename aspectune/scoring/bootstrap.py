"""How much of the gap between two models' scores is owed to the choice of dev documents."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document
from aspectune.tasks.base import Annotations

RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 100


def gain_interval(
    annotations: Annotations,
    gold: Sequence[Document],
    first: Sequence[Document],
    second: Sequence[Document],
    *,
    is_macro: bool,
) -> tuple[float, float]:
    """The central 95% of the first model's lead in F1, over resamples of the documents that both share."""
    columns = {label: number for number, label in enumerate(annotations.labels(gold))} if is_macro else None
    first_tally, second_tally = (_tally(annotations, gold, predicted, columns) for predicted in (first, second))
    random, gains = np.random.default_rng(0), []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = random.multinomial(len(gold), np.full(len(gold), 1 / len(gold)), _RESAMPLES_AT_ONCE).astype(float)
        gains.append(_f1(draws @ first_tally) - _f1(draws @ second_tally))
    low, high = np.quantile(np.concatenate(gains), [0.025, 0.975])
    return float(low), float(high)


def _tally(
    annotations: Annotations, gold: Sequence[Document], predicted: Sequence[Document], columns: dict[str, int] | None
) -> NDArray[np.float64]:
    """Count the right, predicted and gold annotations, by document and label. Without `columns`, pool labels."""
    tally = np.zeros((3, len(gold), len(columns) if columns else 1))
    for row, (guess, truth) in enumerate(zip(predicted, gold, strict=True)):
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
