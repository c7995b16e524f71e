"""Choosing the threshold at which a label is predicted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document, categories_in
from aspectune.tasks.base import Task
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.objective import Objective, score_outputs
from aspectune.tasks.values import DEFAULT_THRESHOLD, LabelSchema, Output

_NEAR_TIE = 1e-5  # of a probability; rounding could move a threshold between two that lie closer
_NOT_IN_GOLD = -1
_ANSWERS_WORTH_THE_PRIOR = 1000
_MOST_ANSWERS_PER_LABEL = 3  # of the gold


def calibrate(
    task: Task,
    outputs: Sequence[Output],
    dev: Sequence[Document],
    schema: LabelSchema,
    *,
    threshold: float | Literal["fit", "auto"],
    objective: Objective,
) -> tuple[LabelSchema, Metrics]:
    """The schema to save with a model that gave these outputs on dev, and their scores under it."""
    asked = task.examples.schema_for(schema, categories_in(dev))
    if isinstance(threshold, str):
        is_macro = objective.name == "f1_macro"
        threshold = fit_threshold(task, outputs, dev, asked, is_macro=is_macro, has_prior=threshold == "auto")
    metrics = score_outputs(task, outputs, dev, replace(asked, threshold=threshold), objective)
    return replace(schema, threshold=threshold), metrics


def fit_threshold(
    task: Task,
    outputs: Sequence[Output],
    gold: Sequence[Document],
    schema: LabelSchema,
    *,
    is_macro: bool,
    has_prior: bool = False,
) -> float:
    """The threshold with the best F1. All labels share it, as a rare label has too few cases to fit its own.

    It lies midway between two neighbouring probabilities, so that rounding cannot change the score.

    With a prior, it is pulled toward half of that F1 as far as the gold is thin. That is the best threshold where
    probabilities mean what they say, and far steadier than the peak of a few hundred answers.

    A model that tells little apart has its best F1 where it accepts everything. So the number of answers is bounded.
    """
    gold_items = [task.annotations.items(document) for document in gold]
    support = Counter(item.label for items in gold_items for item in sorted(items))
    label_numbers = {label: number for number, label in enumerate(support)}
    candidates = np.fromiter(
        (
            (probability, item in items, label_numbers.get(item.label, _NOT_IN_GOLD))
            for document, items, output in zip(gold, gold_items, outputs, strict=True)
            if not document.is_blank
            for item, probability in task.decoder.scored_answers(task.annotations, document, output, schema)
        ),
        dtype=(np.float64, 3),
    )
    if not len(candidates):
        return DEFAULT_THRESHOLD
    likeliest_first = candidates[np.argsort(-candidates[:, 0], kind="stable")]
    probabilities, is_right, numbers = likeliest_first.T

    if is_macro:
        gains = np.zeros(len(candidates))
        for label, count in support.items():
            has_label = numbers == label_numbers[label]
            gains[has_label] = np.diff(_running_f1(is_right[has_label], count), prepend=0)
        f1 = np.cumsum(gains) / max(len(support), 1)
    else:
        f1 = _running_f1(is_right, support.total())

    following = np.append(probabilities[1:], 0.0)
    f1[probabilities - following < _NEAR_TIE * probabilities] = 0
    highest = task.decoder.highest_fitted_threshold
    f1[following >= highest] = 0
    most_answers = _MOST_ANSWERS_PER_LABEL * support.total()
    f1[most_answers:] = 0
    last_accepted, lowest = int(f1.argmax()), _accepting_at_most(most_answers, probabilities)
    if f1[last_accepted] <= 0:
        return max(DEFAULT_THRESHOLD, lowest)
    fitted = min(float(probabilities[last_accepted] + following[last_accepted]) / 2, highest)
    if has_prior:
        trust = support.total() / (support.total() + _ANSWERS_WORTH_THE_PRIOR)
        fitted = trust * fitted + (1 - trust) * float(f1[last_accepted]) / 2
    return max(fitted, lowest)


def threshold_within_rate(
    task: Task, outputs: Sequence[Output], gold: Sequence[Document], schema: LabelSchema
) -> float:
    """The schema's threshold, unless that gives many times as many answers as the gold has. Then one for as many."""
    label_count = sum(len(task.annotations.items(document)) for document in gold)
    probabilities = [
        probability
        for document, output in zip(gold, outputs, strict=True)
        for _, probability in task.decoder.scored_answers(task.annotations, document, output, schema)
    ]
    descending = np.sort(probabilities)[::-1]
    if not label_count or (descending >= schema.threshold).sum() <= _MOST_ANSWERS_PER_LABEL * label_count:
        return schema.threshold
    return _accepting_at_most(label_count, descending)


def _accepting_at_most(count: int, descending: NDArray[np.float64]) -> float:
    """The lowest threshold that no more than `count` of these probabilities reach."""
    return min(float(descending[count]) * (1 + _NEAR_TIE), 1.0) if count < len(descending) else 0.0


def _running_f1(is_right: NDArray[np.float64], gold_count: int) -> NDArray[np.float64]:
    """The F1 of accepting the first candidate, the first two, and so on."""
    accepted = np.arange(1, len(is_right) + 1)
    return 2 * np.cumsum(is_right) / (accepted + gold_count)
