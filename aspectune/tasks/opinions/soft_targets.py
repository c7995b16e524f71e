"""Letting the sigmoid heads learn a teacher's probabilities, which say more than its decoded opinions."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from aspectune.tasks.opinions.columns import CATEGORIES, FIRST_POLARITY, IMPLICIT, PRESENCE_WEIGHT, PRESENT, TEXT, WORDS
from aspectune.tasks.values import LabelSchema, Output, SigmoidTarget


def softened(
    targets: dict[str, list[SigmoidTarget]], output: Output, schema: LabelSchema, share: float
) -> dict[str, list[SigmoidTarget]]:
    """The targets, mixed with the teacher's. A text of several windows keeps its own, as two encoders cut it apart."""
    is_in_windows = any(len(by_window) > 1 for by_window in targets.values())
    if is_in_windows or any(len(output.auxiliary[name]) > 1 for name in targets.keys() - {WORDS}):
        return targets
    mixed = {}
    for name, (target,) in targets.items():
        columns = slice(None) if target.columns is None else target.columns
        probabilities = output.auxiliary[name][list(target.lines)][:, columns]
        weights = target.weights if name == WORDS else _weights_of_teacher(name, output, schema)[:, columns]
        mixed[name] = [_mix(target, probabilities, share * weights, own_share=1 - share)]
    return mixed


def _weights_of_teacher(head: str, output: Output, schema: LabelSchema) -> NDArray[np.float32]:
    """Each column counts as far as the teacher has learnt it, and finds that it applies."""
    knows_relevance = "relevance" in schema.kinds
    if head == TEXT:
        return np.array([[knows_relevance, *[True] * len(schema.text_polarities)]], np.float32)
    present = output.auxiliary[CATEGORIES].reshape(len(schema.categories), -1)[:, PRESENT]
    weights = np.zeros((len(schema.categories), FIRST_POLARITY + len(schema.labels)), np.float32)
    weights[:, PRESENT] = PRESENCE_WEIGHT
    if "categories of spans" in schema.kinds:
        weights[:, IMPLICIT] = present
    if "polarities of categories" in schema.kinds:
        weights[:, FIRST_POLARITY:] = present[:, np.newaxis]
    if knows_relevance:
        weights *= output.auxiliary[TEXT][0, 0]
    return weights.reshape(1, -1)


def _mix(
    target: SigmoidTarget, probabilities: NDArray[np.float32], weights: NDArray[np.float32], own_share: float
) -> SigmoidTarget:
    own_weights = own_share * target.weights
    total = own_weights + weights
    truth = (own_weights * target.truth + weights * probabilities) / np.where(total > 0, total, 1)
    return replace(target, truth=truth.astype(np.float32), weights=total.astype(np.float32))
