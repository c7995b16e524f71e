"""What a task is, and the plain values that it exchanges with a model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document, Opinion, categories_in
from aspectune.errors import InputError
from aspectune.tasks.metrics import Item, Metrics, score_items

Kind = Literal["label", "labels", "tags"]
"""What a model gives for a text: one label, a set of labels, or a tag for each word."""

Role = Literal["relevance", "polarity", "aspects", "spans", "polarities of given aspects"]
"""What a model adds to a document in a pipeline."""


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    words: Sequence[tuple[int, int]] = ()  # the spans that get a tag each
    phrases: Sequence[str] | None = None  # each is paired with the text and gets a label of its own


@dataclass(frozen=True, slots=True)
class Output:
    """A line of class probabilities for the text, or for each phrase; or each word's tag and its probability."""

    probabilities: NDArray[np.float32]
    tags: Sequence[int] = ()


@dataclass(frozen=True)
class Scheme:
    """What a model is asked, and how its outputs are read."""

    labels: tuple[str, ...]
    threshold: float = 0.5
    categories: tuple[str, ...] = ()  # that each text is paired with
    phrases: dict[str, str] = field(default_factory=dict)  # the user's own, by category


class Task(ABC):
    name: str
    kind: Kind
    role: Role
    needs: str  # what a file must hold, for messages
    options: tuple[str, ...] = ("pooling",)  # its dimensions, besides those that every task has
    objectives: tuple[str, ...] = ("f1", "f1_macro")  # the scores that a sweep can maximise
    recipe: ClassVar[dict[str, Any]] = {}  # where its paper differs from the defaults of `Params`
    unrelated: tuple[int, ...] | None = None  # the target that undersampling thins out
    is_paired = False  # it reads aspect phrases, so it can be asked about new ones

    @abstractmethod
    def takes_part(self, document: Document) -> bool:
        """Whether a gold document is trained on and scored."""

    @abstractmethod
    def items(self, document: Document) -> set[Item]:
        """The annotations of a gold or predicted document that this task is scored on."""

    @abstractmethod
    def target(self, document: Document, scheme: Scheme) -> list[int]:
        """The classes to learn from a document: one, those present, one per word, or one per phrase."""

    @abstractmethod
    def annotate(self, document: Document, output: Output, scheme: Scheme) -> Document:
        """A new document with the id and text of the given one, and only what the model says."""

    def example(self, document: Document, scheme: Scheme) -> Example:
        return Example(document.text)

    def labels(self, documents: Sequence[Document]) -> tuple[str, ...]:
        return tuple(sorted({item.label for document in documents for item in self.items(document)}))

    def scheme(self, train: Sequence[Document], phrases: Mapping[str, str]) -> Scheme:
        return Scheme(self.labels(train))

    def asking(self, scheme: Scheme, categories: Collection[str]) -> Scheme:
        """The scheme for data that has these categories."""
        return scheme

    def can_predict(self, label: str, scheme: Scheme) -> bool:
        """Whether a model with this scheme can ever give this label of the gold."""
        return label in scheme.labels

    def classes(self, scheme: Scheme) -> int:
        """The width of the head."""
        return len(scheme.labels)

    def parts(self, scheme: Scheme) -> Sequence["Task"]:
        """For a task with a model per label, the task of each."""
        return ()

    def fit_threshold(
        self, gold: Sequence[Document], outputs: Sequence[Output], scheme: Scheme, objective: str
    ) -> float:
        """The threshold with the best score on `gold`, for tasks that use one."""
        return Scheme.threshold

    def answers(self, guess: Document, truth: Document) -> set[Item]:
        """The annotations of a prediction that are compared with the gold's `items`."""
        return self.items(guess)

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        answers = [self.answers(guess, truth) for guess, truth in zip(predicted, gold, strict=True)]
        return score_items(answers, [self.items(document) for document in gold])

    def judge(self, gold: Sequence[Document], outputs: Sequence[Output], scheme: Scheme) -> Metrics:
        """The scores of a model's outputs."""
        return self.score([self.annotate(d, output, scheme) for d, output in zip(gold, outputs, strict=True)], gold)

    def settle(
        self,
        gold: Sequence[Document],
        outputs: Sequence[Output],
        scheme: Scheme,
        threshold: float | Literal["fit"],
        objective: str,
    ) -> tuple[Scheme, Metrics]:
        """The scheme to save after these outputs on dev, and their scores under it."""
        asked = self.asking(scheme, categories_in(gold))
        value = self.fit_threshold(gold, outputs, asked, objective) if threshold == "fit" else threshold
        return replace(scheme, threshold=value), self.judge(gold, outputs, replace(asked, threshold=value))

    def beyond(self, document: Document) -> set[str]:
        """What in a gold document no model of this task can get right or learn."""
        return set()

    def select(self, documents: Sequence[Document], origin: str) -> list[Document]:
        """The gold documents that take part. Refuses data that has nothing for this task."""
        selected = [document for document in documents if self.takes_part(document)]
        if not self.labels(selected):
            raise InputError(
                f"{origin}: none of its {len(documents)} documents has {self.needs}, which the task "
                f"'{self.name}' needs. Use a file with those labels, or another task."
            )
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
