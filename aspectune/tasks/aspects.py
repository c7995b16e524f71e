"""A set of labels for a document: `aspects`, `aspect-polarity` and `per-aspect`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document, Opinion, categories_in
from aspectune.tasks.base import Kind, Output, Role, Scheme, Task, pair_label, split_pair
from aspectune.tasks.metrics import Item

SEMEVAL_RECIPE: dict[str, Any] = {"learning_rate": 2e-5, "epochs": 5}


class Aspects(Task):
    name = "aspects"
    kind: Kind = "labels"
    role: Role = "aspects"
    needs = "an opinion with a category"
    options: tuple[str, ...] = ("pooling", "threshold")

    def takes_part(self, document: Document) -> bool:
        return document.relevant is not False

    def items(self, document: Document) -> set[Item]:
        return set(map(Item, categories_in([document])))

    def target(self, document: Document, scheme: Scheme) -> list[int]:
        return sorted(scheme.labels.index(item.label) for item in self.items(document) if item.label in scheme.labels)

    def candidates(self, output: Output, scheme: Scheme) -> list[tuple[str, float]]:
        """The labels that a document could get, each with the probability that must reach the threshold."""
        return list(zip(scheme.labels, output.probabilities.ravel().tolist(), strict=True))

    def opinion(self, label: str, confidence: float) -> Opinion:
        return Opinion(label, confidence=confidence)

    def annotate(self, document: Document, output: Output, scheme: Scheme) -> Document:
        found = self.candidates(output, scheme)
        opinions = tuple(self.opinion(label, round(p, 4)) for label, p in found if p >= scheme.threshold)
        return Document(document.id, document.text, opinions=opinions)

    def fit_threshold(
        self, gold: Sequence[Document], outputs: Sequence[Output], scheme: Scheme, objective: str
    ) -> float:
        """One threshold for all labels: a rare label has too few dev cases to fit its own.

        It lies midway between two neighbouring probabilities, so rounding cannot change the score.
        """
        wanted = [{item.label for item in self.items(document)} for document in gold]
        support = Counter(label for labels in wanted for label in labels)
        numbers = {label: number for number, label in enumerate(support)}
        candidates = (
            (probability, label in labels, numbers.get(label, -1))
            for labels, output in zip(wanted, outputs, strict=True)
            for label, probability in self.candidates(output, scheme)
        )
        lines = np.fromiter(candidates, dtype=(np.float64, 3))
        probabilities, is_right, owners = lines[np.argsort(-lines[:, 0], kind="stable")].T
        if objective == "f1_macro":
            steps = np.zeros(len(lines))
            for label, count in support.items():
                own = owners == numbers[label]
                steps[own] = np.diff(_running_f1(is_right[own], count), prepend=0)
            f1 = np.cumsum(steps)
        else:
            f1 = _running_f1(is_right, support.total())
        ranked = np.append(probabilities, 0.0)
        f1[ranked[:-1] - ranked[1:] < 1e-5 * ranked[:-1]] = 0  # no threshold parts a near tie
        last = int(f1.argmax())
        return float(ranked[last] + ranked[last + 1]) / 2 if f1[last] > 0 else Scheme.threshold


def _running_f1(is_right: NDArray[np.float64], wanted: int) -> NDArray[np.float64]:
    """The F1 of accepting the first candidate, the first two, and so on."""
    return 2 * np.cumsum(is_right) / (np.arange(1, len(is_right) + 1) + wanted)


class AspectPolarity(Aspects):
    name = "aspect-polarity"

    def items(self, document: Document) -> set[Item]:
        named = categories_in([document])
        return {Item(pair_label(document, opinion)) for opinion in document.opinions or () if opinion.category in named}

    def opinion(self, label: str, confidence: float) -> Opinion:
        return Opinion(*split_pair(label), confidence=confidence)


class PerAspect(Aspects):
    name = "per-aspect"
    options = ("pooling", "threshold", "undersample")
    recipe: ClassVar[dict[str, Any]] = SEMEVAL_RECIPE

    def classes(self, scheme: Scheme) -> int:
        return 1

    def parts(self, scheme: Scheme) -> Sequence[Task]:
        return [_OneAspect(category) for category in scheme.labels]


class _OneAspect(Aspects):
    unrelated = ()

    def __init__(self, category: str) -> None:
        self._item = Item(category)

    def items(self, document: Document) -> set[Item]:
        return super().items(document) & {self._item}


def side_by_side(parts: Sequence[Sequence[Output]]) -> list[Output]:
    """The outputs of a model per label, as those of one model."""
    return [Output(np.hstack([output.probabilities for output in outputs])) for outputs in zip(*parts, strict=True)]
