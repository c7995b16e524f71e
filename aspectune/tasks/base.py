"""What a task is, and the plain values that it exchanges with a model."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document, Opinion
from aspectune.errors import InputError
from aspectune.tasks.metrics import Item, Metrics, score_items

log = logging.getLogger(__name__)

Kind = Literal["label", "labels", "tags"]
"""What a model gives for a text: one label, a set of labels, or a tag for each word."""


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    words: Sequence[tuple[int, int]] = ()  # the spans that get a tag each


@dataclass(frozen=True, slots=True)
class Output:
    """A probability per class; or, for tags, the tag and its probability per word that the model saw."""

    probabilities: NDArray[np.float32]
    tags: Sequence[int] = ()


@dataclass(frozen=True)
class Scheme:
    """How a trained model's outputs are read."""

    labels: tuple[str, ...]
    threshold: float = 0.5


class Task(ABC):
    name: str
    kind: Kind
    needs: str  # what a file must hold, for messages

    @abstractmethod
    def takes_part(self, document: Document) -> bool:
        """Whether a gold document is trained on and scored."""

    @abstractmethod
    def items(self, document: Document) -> set[Item]:
        """The annotations of a gold or predicted document that this task is scored on."""

    @abstractmethod
    def target(self, document: Document, labels: Sequence[str]) -> list[int]:
        """The classes to learn from a document: one, those present, or one per word."""

    @abstractmethod
    def annotate(self, document: Document, output: Output, scheme: Scheme) -> Document:
        """A new document with the id and text of the given one, and only what the model says."""

    def example(self, document: Document) -> Example:
        return Example(document.text)

    def classes(self, labels: Sequence[str]) -> int:
        """The width of the head."""
        return len(labels)

    def labels(self, documents: Sequence[Document]) -> tuple[str, ...]:
        return tuple(sorted({item.label for document in documents for item in self.items(document)}))

    def fit_threshold(self, gold: Sequence[Document], outputs: Sequence[Output], labels: Sequence[str]) -> float:
        """The threshold with the best score on `gold`, for tasks that use one."""
        return Scheme.threshold

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        return score_items([self.items(d) for d in predicted], [self.items(d) for d in gold])

    def select(self, documents: Sequence[Document], origin: str) -> list[Document]:
        """The gold documents that take part. Refuses data that has nothing for this task."""
        selected = [document for document in documents if self.takes_part(document)]
        if not self.labels(selected):
            raise InputError(
                f"{origin}: none of its {len(documents)} documents has {self.needs}, which the task "
                f"'{self.name}' needs. Use a file with those labels, or another task."
            )
        if left_out := len(documents) - len(selected):
            log.info("%s: %d irrelevant or unlabelled documents take no part in '%s'", origin, left_out, self.name)
        return selected


def pair_label(document: Document, opinion: Opinion) -> str:
    """`category:polarity`. A polarity holds no colon, so `split_pair` undoes this."""
    if opinion.polarity is None:
        raise InputError(
            f"{document.place}: the opinion on {opinion.category} has no polarity. "
            "Give it one, or use the task 'aspects'."
        )
    return f"{opinion.category}:{opinion.polarity}"


def split_pair(label: str) -> tuple[str, str]:
    category, _, polarity = label.rpartition(":")
    return category, polarity
