"""How much of the gap between two models' scores is owed to the choice of dev documents."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document
from aspectune.tasks.base import Task

RESAMPLES = 2000
_AT_ONCE = 100


def gain_interval(
    task: Task, gold: Sequence[Document], first: Sequence[Document], second: Sequence[Document], macro: bool
) -> tuple[float, float]:
    """The central 95% of the first's lead in F1, over resamples of the documents that both models share."""
    labels = {label: number for number, label in enumerate(task.labels(gold))} if macro else {}
    tallies = [_tally(task, gold, predicted, labels) for predicted in (first, second)]
    random, gains = np.random.default_rng(0), []
    for _ in range(RESAMPLES // _AT_ONCE):
        counts = random.multinomial(len(gold), np.full(len(gold), 1 / len(gold)), _AT_ONCE).astype(float)
        one, other = (_f1(counts @ tally) for tally in tallies)
        gains.append(one - other)
    low, high = np.quantile(np.concatenate(gains), [0.025, 0.975])
    return float(low), float(high)


def _tally(
    task: Task, gold: Sequence[Document], predicted: Sequence[Document], labels: dict[str, int]
) -> NDArray[np.float64]:
    """The right, found and wanted annotations, by document and label. Without `labels`, all count as one."""
    tally = np.zeros((3, len(gold), len(labels) or 1))
    for number, (guess, truth) in enumerate(zip(predicted, gold, strict=True)):
        found, wanted = task.answers(guess, truth), task.items(truth)
        for counts, items in zip(tally, (found & wanted, found, wanted), strict=True):
            for item in items:
                if not labels or item.label in labels:
                    counts[number, labels.get(item.label, 0)] += 1
    return tally


def _f1(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    right, found, wanted = sums
    means: NDArray[np.float64] = (2 * right / np.maximum(found + wanted, 1)).sum(1) / np.maximum((wanted > 0).sum(1), 1)
    return means
