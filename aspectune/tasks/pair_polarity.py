"""A polarity for each aspect that is given: the task `pair-polarity`.

Its input is a document's opinions without their polarities. Each opinion is an example, and each is scored.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from aspectune.data.document import NO_CATEGORY, Document, Opinion, categories_in
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS, Annotations, Decoder, ExampleBuilder, Task, polarity_of
from aspectune.tasks.document_label import AccuracyScorer
from aspectune.tasks.label_sets import SEMEVAL_RECIPE
from aspectune.tasks.metrics import PER_LABEL, Item, Metrics
from aspectune.tasks.phrases import phrase_for
from aspectune.tasks.values import Example, HeadKind, LabelSchema, Output


def clashing_polarities(document: Document) -> set[str]:
    """A warning if a category has several polarities, since a pair of text and category gets only one."""
    opinions = (opinion for opinion in document.opinions or () if opinion.category != NO_CATEGORY)
    if len({(opinion.category, opinion.polarity) for opinion in opinions}) > len(categories_in([document])):
        return {"several polarities for one category, of which a pair gets one"}
    return set()


class _OpinionPolarities(Annotations):
    """Each opinion's polarity. An item's `start` is the opinion's number in the document."""

    needs = "an opinion with a polarity"

    def takes_part(self, document: Document) -> bool:
        return document.relevant is not False and bool(document.opinions)

    def items(self, document: Document) -> set[Item]:
        return {Item(polarity_of(opinion, document), number) for number, opinion in enumerate(document.opinions or ())}

    def answers(self, predicted: Document, gold: Document) -> set[Item]:
        """For each gold opinion, the polarity that was predicted for its category.

        Where there are several, those on the same span come first, and are then taken in order.
        """
        answers = set()
        used = Counter[tuple[object, ...]]()
        for number, wanted in enumerate(gold.opinions or ()):
            on_category = [opinion for opinion in predicted.opinions or () if opinion.category == wanted.category]
            on_span = [opinion for opinion in on_category if (opinion.start, opinion.end) == (wanted.start, wanted.end)]
            polarities = [polarity_of(opinion, predicted) for opinion in on_span or on_category]
            if polarities:
                key = (wanted.category, wanted.start, wanted.end) if on_span else (wanted.category,)
                answers.add(Item(polarities[min(used[key], len(polarities) - 1)], number))
                used[key] += 1
        return answers

    def unlearnable(self, document: Document) -> set[str]:
        return clashing_polarities(document)


class _Examples(ExampleBuilder):
    head_kind: HeadKind = "label"
    is_paired = True

    def schema(self, train: Sequence[Document], phrases: Mapping[str, str]) -> LabelSchema:
        categories = tuple(sorted(categories_in(train)))
        return LabelSchema(self.annotations.labels(train), categories=categories, phrases=dict(phrases))

    def example(self, document: Document, schema: LabelSchema) -> Example:
        def phrase(opinion: Opinion) -> str:
            if opinion.category == NO_CATEGORY:  # a term without a category is its own phrase
                return document.text[opinion.start : opinion.end]
            return phrase_for(opinion.category, schema)

        return Example(document.text, phrases=[phrase(opinion) for opinion in document.opinions or ()])

    def target(self, document: Document, schema: LabelSchema) -> list[int]:
        return [schema.labels.index(polarity_of(opinion, document)) for opinion in document.opinions or ()]


class _Decoder(Decoder):
    def decode(self, document: Document, output: Output, schema: LabelSchema) -> Document:
        opinions = tuple(
            replace(opinion, polarity=schema.labels[row.argmax()], confidence=round(float(row.max()), 4))
            for opinion, row in zip(document.opinions or (), output.probabilities, strict=True)
        )
        return Document(document.id, document.text, opinions=opinions)


class _Scorer(AccuracyScorer):
    objectives = ("f1", "f1_macro", "f1_weighted", "accuracy")

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        metrics = super().score(predicted, gold)
        rows = metrics[PER_LABEL].values()
        total_support = sum(row["support"] for row in rows)
        return {**metrics, "f1_weighted": sum(row["f1"] * row["support"] for row in rows) / (total_support or 1)}


_ANNOTATIONS = _OpinionPolarities()

PAIR_POLARITY = Task(
    name="pair-polarity",
    role=CLASSIFIES_GIVEN_ASPECTS,
    annotations=_ANNOTATIONS,
    examples=_Examples(_ANNOTATIONS),
    decoder=_Decoder(),
    scorer=_Scorer(_ANNOTATIONS),
    extra_settings=("pooling", "oversample"),
    recipe=SEMEVAL_RECIPE,
)
