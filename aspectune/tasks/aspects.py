"""A set of labels for a document: `aspects` and `aspect-polarity`."""

from collections.abc import Sequence

import numpy as np

from aspectune.data.document import Document, Opinion
from aspectune.tasks.base import Kind, Output, Scheme, Task, pair_label, split_pair
from aspectune.tasks.metrics import Item


class Aspects(Task):
    name = "aspects"
    kind: Kind = "labels"
    needs = "an opinion"

    def takes_part(self, document: Document) -> bool:
        return document.relevant is not False

    def items(self, document: Document) -> set[Item]:
        return {Item(opinion.category) for opinion in document.opinions or ()}

    def opinion(self, label: str, confidence: float) -> Opinion:
        return Opinion(label, confidence=confidence)

    def target(self, document: Document, labels: Sequence[str]) -> list[int]:
        return sorted(labels.index(item.label) for item in self.items(document) if item.label in labels)

    def annotate(self, document: Document, output: Output, scheme: Scheme) -> Document:
        scored = zip(scheme.labels, output.probabilities.tolist(), strict=True)
        opinions = tuple(self.opinion(label, round(p, 4)) for label, p in scored if p >= scheme.threshold)
        return Document(document.id, document.text, opinions=opinions)

    def fit_threshold(self, gold: Sequence[Document], outputs: Sequence[Output], labels: Sequence[str]) -> float:
        """One threshold for all labels: a rare label has too few dev cases to fit its own.

        It lies midway between two neighbouring probabilities, so rounding cannot change the score.
        """
        truth = np.zeros((len(gold), len(labels)), dtype=bool)
        for row, document in zip(truth, gold, strict=True):
            row[self.target(document, labels)] = True
        probabilities = np.stack([output.probabilities for output in outputs]).ravel().astype(float)
        order = np.argsort(-probabilities, kind="stable")
        ranked = np.append(probabilities[order], 0.0)
        wanted = sum(len(self.items(document)) for document in gold)
        f1 = 2 * np.cumsum(truth.ravel()[order]) / (np.arange(1, len(order) + 1) + wanted)
        f1[ranked[:-1] - ranked[1:] < 1e-5 * ranked[:-1]] = 0  # no threshold parts a near tie
        last = int(f1.argmax())
        return float(ranked[last] + ranked[last + 1]) / 2 if f1[last] > 0 else Scheme.threshold


class AspectPolarity(Aspects):
    name = "aspect-polarity"

    def items(self, document: Document) -> set[Item]:
        return {Item(pair_label(document, opinion)) for opinion in document.opinions or ()}

    def opinion(self, label: str, confidence: float) -> Opinion:
        return Opinion(*split_pair(label), confidence=confidence)
