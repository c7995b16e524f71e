"""A set of labels for a document: the tasks `aspects`, `aspect-polarity` and `per-aspect`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aspectune.data.document import NO_CATEGORY, Document, Label, Opinion, categories_in
from aspectune.tasks.base import Annotations, Decoder, ExampleBuilder, Scorer, Task, polarity_of, split_label
from aspectune.tasks.metrics import Item
from aspectune.tasks.values import HeadKind, LabelSchema, Output

SEMEVAL_RECIPE = {"learning_rate": 2e-5, "epochs": 5}


class Categories(Annotations):
    """The categories of a document's opinions."""

    needs = "an opinion with a category"

    def takes_part(self, document: Document) -> bool:
        return document.relevant is not False

    def items(self, document: Document) -> set[Item]:
        return {Item(category) for category in categories_in([document])}


class CategoriesWithPolarity(Categories):
    """A document's opinions, each as `category:polarity`."""

    def items(self, document: Document) -> set[Item]:
        opinions = (opinion for opinion in document.opinions or () if opinion.category != NO_CATEGORY)
        return {Item(f"{opinion.category}:{polarity_of(opinion, document)}") for opinion in opinions}


class LabelSetExamples(ExampleBuilder):
    """A sigmoid for each label."""

    head_kind: HeadKind = "labels"

    def target(self, document: Document, schema: LabelSchema) -> list[int]:
        labels = (item.label for item in self.annotations.items(document))
        return sorted(schema.labels.index(label) for label in labels if label in schema.labels)


class ThresholdDecoder(Decoder):
    """Gives an opinion for each label whose probability reaches the threshold. The label is its category."""

    def candidates(self, output: Output, schema: LabelSchema) -> list[tuple[str, float]]:
        """The labels that a document could get, each with its probability."""
        return list(zip(schema.labels, output.probabilities.ravel().tolist(), strict=True))

    def scored_answers(
        self, annotations: Annotations, gold: Document, output: Output, schema: LabelSchema
    ) -> list[tuple[Item, float]]:
        return [(Item(label), probability) for label, probability in self.candidates(output, schema)]

    def opinion(self, label: str, confidence: float) -> Opinion:
        return Opinion(label, confidence=confidence)

    def scored_categories(self, schema: LabelSchema) -> Sequence[str]:
        return schema.categories or sorted({self.opinion(label, 0).category for label in schema.labels})

    def probabilities(self, output: Output, schema: LabelSchema) -> dict[Label, float]:
        """A category is as likely as its likeliest polarity."""
        probabilities: dict[Label, float] = {}
        for name, probability in self.candidates(output, schema):
            opinion = self.opinion(name, probability)
            for label in (Label(opinion.category), Label(opinion.category, opinion.polarity)):
                probabilities[label] = max(probabilities.get(label, 0.0), probability)
        return probabilities

    def decode(self, document: Document, output: Output, schema: LabelSchema) -> Document:
        opinions = tuple(
            self.opinion(label, round(probability, 4))
            for label, probability in self.candidates(output, schema)
            if probability >= schema.threshold
        )
        return Document(document.id, document.text, opinions=opinions)


class ThresholdDecoderWithPolarity(ThresholdDecoder):
    """The same for labels of the form `category:polarity`."""

    def opinion(self, label: str, confidence: float) -> Opinion:
        category, polarity = split_label(label)
        return Opinion(category, polarity, confidence=confidence)


def _task(name: str, annotations: Annotations, decoder: Decoder) -> Task:
    return Task(
        name=name,
        role="aspects",
        annotations=annotations,
        examples=LabelSetExamples(annotations),
        decoder=decoder,
        scorer=Scorer(annotations),
        extra_settings=("pooling", "threshold"),
    )


ASPECTS = _task("aspects", Categories(), ThresholdDecoder())
ASPECT_POLARITY = _task("aspect-polarity", CategoriesWithPolarity(), ThresholdDecoderWithPolarity())


class _OneCategory(Categories):
    def __init__(self, category: str) -> None:
        self._item = Item(category)

    def items(self, document: Document) -> set[Item]:
        return super().items(document) & {self._item}


class _OneCategoryExamples(LabelSetExamples):
    """For a network that has one sigmoid."""

    unrelated_target = ()

    def class_count(self, schema: LabelSchema) -> int:
        return 1


def _task_for_category(category: str) -> Task:
    annotations = _OneCategory(category)
    return replace(_task("aspects", annotations, ThresholdDecoder()), examples=_OneCategoryExamples(annotations))


PER_ASPECT = replace(
    ASPECTS,
    name="per-aspect",
    examples=_OneCategoryExamples(ASPECTS.annotations),
    extra_settings=("pooling", "threshold", "undersample"),
    recipe=SEMEVAL_RECIPE,
    task_for_label=_task_for_category,
)


def join_parts(outputs_by_part: Sequence[Sequence[Output]]) -> list[Output]:
    """The outputs of a network per label, as if one network had given them."""
    by_document = zip(*outputs_by_part, strict=True)
    return [Output(np.hstack([output.probabilities for output in outputs])) for outputs in by_document]
