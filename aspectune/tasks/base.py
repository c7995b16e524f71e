"""What a task is: a choice of gold labels, a way to build examples, a decoder and a scorer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from aspectune.data.document import Document, Label, Opinion
from aspectune.errors import InputError
from aspectune.tasks.metrics import Item, Metrics, score_items
from aspectune.tasks.values import Example, HeadKind, LabelSchema, Output, Probabilities, SigmoidHeadSpec, SigmoidTarget

Role = Literal["relevance", "polarity", "aspects", "spans", "opinions", "polarities of given aspects"]
"""What a model adds to a document in a chain of models."""

CLASSIFIES_GIVEN_ASPECTS: Role = "polarities of given aspects"
FINDS_ASPECTS: tuple[Role, ...] = ("aspects", "spans", "opinions")


class Annotations(ABC):
    """Which documents a task uses, and which of their labels."""

    needs: str  # what a file must hold, for messages: "an opinion with a span"

    @abstractmethod
    def takes_part(self, document: Document) -> bool:
        """Whether a gold document is trained on and scored."""

    @abstractmethod
    def items(self, document: Document) -> set[Item]:
        """The annotations of a gold or predicted document that count for this task."""

    def answers(self, predicted: Document, gold: Document) -> set[Item]:
        """The annotations of a prediction that are compared with the gold's `items`."""
        return self.items(predicted)

    def labels(self, documents: Sequence[Document]) -> tuple[str, ...]:
        """The labels that occur in these documents, sorted."""
        return tuple(sorted({item.label for document in documents for item in self.items(document)}))

    def learnt_labels(self, document: Document) -> list[str]:
        """The labels of a gold document that a model must have met in training, once for each use."""
        return sorted(item.label for item in self.items(document))

    def of_one_file(self, documents: Sequence[Document]) -> list[Document]:
        """The gold documents of one file that take part."""
        return list(filter(self.takes_part, documents))

    def unlearnable(self, document: Document) -> set[str]:
        """What in a gold document no model of this task can get right or learn, in words."""
        return set()


class ExampleBuilder(ABC):
    """Turns a document into what a model reads, and into the classes that it is to learn."""

    head_kind: HeadKind
    is_paired = False  # whether it reads aspect phrases, and so can be asked about new ones
    reads_category_names = False  # whether its heads make a category's weights from its name
    unrelated_target: tuple[int, ...] | None = None  # the target that undersampling thins out

    def __init__(self, annotations: Annotations) -> None:
        self.annotations = annotations

    @property
    def takes_descriptions(self) -> bool:
        """Whether words can stand for a category, in a pair or in its heads."""
        return self.is_paired or self.reads_category_names

    @abstractmethod
    def target(self, document: Document, schema: LabelSchema) -> list[int]:
        """The classes to learn from a document: one, those present, one per word, or one per phrase."""

    def example(self, document: Document, schema: LabelSchema) -> Example:
        return Example(document.text)

    def schema(self, train: Sequence[Document], phrases: Mapping[str, str]) -> LabelSchema:
        """The schema of a model that trains on these documents."""
        return LabelSchema(self.annotations.labels(train))

    def schema_for(self, schema: LabelSchema, categories: Collection[str]) -> LabelSchema:
        """The schema with which a trained model is asked about data that has these categories."""
        return schema

    def class_count(self, schema: LabelSchema) -> int:
        """The width of the head."""
        return len(schema.labels)

    def class_names(self, schema: LabelSchema) -> Sequence[str]:
        """A name for each class of the head, by which a later model takes over its weights."""
        return schema.labels

    def can_predict(self, label: str, schema: LabelSchema) -> bool:
        """Whether a model with this schema can ever give this label of the gold."""
        return label in self.known_labels(schema)

    def known_labels(self, schema: LabelSchema) -> list[str]:
        return [label for label in schema.labels if label]

    def idle_settings(self, schema: LabelSchema) -> tuple[str, ...]:
        """The task's settings that have no effect with these labels, and so are not searched by default."""
        return ()

    def auxiliary_heads(self, schema: LabelSchema) -> dict[str, SigmoidHeadSpec]:
        """The heads that read the encoder besides the first, by name. Only a task with tags can have any."""
        return {}

    def auxiliary_targets(
        self, document: Document, schema: LabelSchema, word_counts: Sequence[int]
    ) -> dict[str, list[SigmoidTarget]]:
        """What each auxiliary head learns from each window of a document. `word_counts` has each window's own words."""
        return {}

    def join_windows(self, windows: Probabilities, schema: LabelSchema) -> Probabilities:
        """A long text's probabilities, from a line of them for each of its windows.

        One window is enough to raise a label of a set. A label of which the text has one goes by their mean.
        """
        joined: Probabilities = windows.max(0) if self.head_kind == "labels" else windows.mean(0)
        return joined

    def join_heads(self, outputs_by_head: Sequence[Sequence[Output]], schema: LabelSchema) -> list[Output]:
        """One output for each example, from those of each head."""
        names = self.auxiliary_heads(schema)
        return [
            replace(first, auxiliary={name: other.probabilities for name, other in zip(names, others, strict=True)})
            for first, *others in zip(*outputs_by_head, strict=True)
        ]


class Decoder(ABC):
    """Turns a model's outputs into annotations."""

    highest_fitted_threshold = 1.0
    usual_threshold = 0.3  # where there are too few held-out texts to fit one

    @abstractmethod
    def decode(self, document: Document, output: Output, schema: LabelSchema) -> Document:
        """A new document with the id and text of the given one, and only what the model says."""

    def scored_answers(
        self, annotations: Annotations, gold: Document, output: Output, schema: LabelSchema
    ) -> list[tuple[Item, float]]:
        """For fitting a threshold: each answer that a low one would give, with the probability that it must reach."""
        return []

    def scored_categories(self, schema: LabelSchema) -> Sequence[str]:
        """Those that `probabilities` speaks of."""
        return ()

    def probabilities(self, output: Output, schema: LabelSchema) -> dict[Label, float]:
        """Of each label of the whole text that the model weighs, whether or not it gives it."""
        return {}

    def with_probabilities(self, answer: Document, output: Output, schema: LabelSchema) -> Document:
        return answer if answer.is_blank else replace(answer, probabilities=self.probabilities(output, schema))

    def decode_all(
        self, documents: Sequence[Document], outputs: Sequence[Output], schema: LabelSchema
    ) -> list[Document]:
        """A blank text gets no label, whatever the network makes of it."""
        answers = (self.decode(document, output, schema) for document, output in zip(documents, outputs, strict=True))
        return [_without_labels(answer) if answer.is_blank else answer for answer in answers]


def _without_labels(document: Document) -> Document:
    return Document(document.id, document.text, opinions=None if document.opinions is None else ())


class Scorer:
    """Compares predictions with the gold. A subclass adds scores of its own."""

    objectives: tuple[str, ...] = ("f1", "f1_macro")  # the scores that a sweep can maximise

    def __init__(self, annotations: Annotations) -> None:
        self.annotations = annotations

    def objectives_on(self, gold: Sequence[Document]) -> tuple[str, ...]:
        """Those of the `objectives` that this gold has the labels for."""
        return self.objectives

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        answers = [self.annotations.answers(guess, truth) for guess, truth in zip(predicted, gold, strict=True)]
        return score_items(answers, [self.annotations.items(document) for document in gold])

    def score_raw_outputs(self, outputs: Sequence[Output], gold: Sequence[Document], schema: LabelSchema) -> Metrics:
        """Further scores, which need more of a model's outputs than its decoded predictions hold."""
        return {}


@dataclass(frozen=True, kw_only=True)
class Task:
    """One thing that a model can be trained to predict."""

    name: str
    role: Role
    annotations: Annotations
    examples: ExampleBuilder
    decoder: Decoder
    scorer: Scorer
    extra_settings: tuple[str, ...] = ("pooling",)  # its hyperparameters, besides those that every task has
    recipe: Mapping[str, Any] = field(default_factory=dict)  # where its paper differs from the defaults of `Config`
    task_for_label: Callable[[str], "Task"] | None = None  # only for a task that trains a network per label
    on_given_aspects: "Task | None" = None  # the same model, classifying the polarity of aspects that a user gives

    def parts(self, schema: LabelSchema) -> list["Task"]:
        """The task of each network, if there is a network per label; else none."""
        return list(map(self.task_for_label, schema.labels)) if self.task_for_label else []

    def select(self, documents: Sequence[Document], origin: str) -> list[Document]:
        """The gold documents that take part. Refuses data that has nothing for this task."""
        selected = self.annotations.of_one_file(documents)
        if not self.annotations.labels(selected):
            raise InputError(
                f"{origin}: none of its {len(documents)} documents has {self.annotations.needs}, which the task "
                f"'{self.name}' needs. Use a file with those labels, or another task."
            )
        return selected


def polarity_of(opinion: Opinion, document: Document) -> str:
    """The opinion's polarity, for tasks that cannot do without one."""
    if opinion.polarity is None:
        raise InputError(
            f"{document.location}: the opinion on {opinion.category} has no polarity. "
            "Give it one, or use the task 'aspects'."
        )
    return opinion.polarity


def split_label(label: str) -> tuple[str, str]:
    """The two parts of `category:polarity`. A polarity holds no colon, but a category may."""
    category, _, polarity = label.rpartition(":")
    return category, polarity
