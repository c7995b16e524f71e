"""A text paired with each category's phrase: the tasks `pair-aspect` and `pair-combined`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from aspectune.data.document import NO_CATEGORY, Document, Opinion, categories_in
from aspectune.tasks.base import ExampleBuilder, Scorer, Task, polarity_of, split_label
from aspectune.tasks.label_sets import (
    ASPECTS,
    SEMEVAL_RECIPE,
    CategoriesWithPolarity,
    ThresholdDecoder,
    ThresholdDecoderWithPolarity,
)
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.pair_polarity import PAIR_POLARITY, clashing_polarities
from aspectune.tasks.phrases import phrase_for
from aspectune.tasks.values import Example, HeadKind, LabelSchema, Output, Probabilities

_UNRELATED, _RELATED = 0, 1  # classes; `pair-combined` has one for each polarity in place of the second
_THRESHOLD_AFTER_UNDERSAMPLING = 0.5


class _PairExamples(ExampleBuilder):
    head_kind: HeadKind = "label"
    is_paired = True
    unrelated_target = (_UNRELATED,)

    def schema(self, train: Sequence[Document], phrases: Mapping[str, str]) -> LabelSchema:
        categories = tuple(sorted(categories_in(train)))
        return LabelSchema(("unrelated", "related"), categories=categories, phrases=dict(phrases))

    def schema_for(self, schema: LabelSchema, categories: Collection[str]) -> LabelSchema:
        """Ask about the model's categories and the data's; in another domain, about the data's alone.

        Data is of another domain if most of its categories are new. Otherwise all the old ones are asked,
        because leaving out those that the gold lacks would hide false alarms.
        """
        new = set(categories) - set(schema.categories)
        is_other_domain = len(new) > len(categories) / 2
        asked = categories if is_other_domain else {*schema.categories, *new}
        return replace(schema, categories=tuple(sorted(asked)))

    def can_predict(self, label: str, schema: LabelSchema) -> bool:
        return True  # it is asked about new categories by their phrases

    def example(self, document: Document, schema: LabelSchema) -> Example:
        return Example(document.text, phrases=[phrase_for(category, schema) for category in schema.categories])

    def target(self, document: Document, schema: LabelSchema) -> list[int]:
        present = categories_in([document])
        return [_RELATED if category in present else _UNRELATED for category in schema.categories]

    def join_windows(self, windows: Probabilities, schema: LabelSchema) -> Probabilities:
        """The window that is most related to the phrase speaks for the text."""
        most_related: Probabilities = windows[windows[:, _UNRELATED].argmin()]
        return most_related


def _related_probabilities(output: Output, schema: LabelSchema) -> list[tuple[str, float]]:
    return list(zip(schema.categories, output.probabilities[:, _RELATED:].sum(1).tolist(), strict=True))


class _PairDecoder(ThresholdDecoder):
    usual_threshold = _THRESHOLD_AFTER_UNDERSAMPLING

    def candidates(self, output: Output, schema: LabelSchema) -> list[tuple[str, float]]:
        return _related_probabilities(output, schema)


PAIR_ASPECT = Task(
    name="pair-aspect",
    role="aspects",
    annotations=ASPECTS.annotations,
    examples=_PairExamples(ASPECTS.annotations),
    decoder=_PairDecoder(),
    scorer=ASPECTS.scorer,
    extra_settings=("pooling", "threshold", "undersample"),
    recipe=SEMEVAL_RECIPE,
)


class _CombinedAnnotations(CategoriesWithPolarity):
    def unlearnable(self, document: Document) -> set[str]:
        return clashing_polarities(document)


class _CombinedExamples(_PairExamples):
    def schema(self, train: Sequence[Document], phrases: Mapping[str, str]) -> LabelSchema:
        polarities = sorted({split_label(label)[1] for label in self.annotations.labels(train)})
        return replace(super().schema(train, phrases), labels=("", *polarities))  # "" is the unrelated class

    def can_predict(self, label: str, schema: LabelSchema) -> bool:
        return split_label(label)[1] in schema.labels

    def target(self, document: Document, schema: LabelSchema) -> list[int]:
        """A class for each category. Of a category's polarities the commonest is learnt; the gold keeps them all."""
        classes = dict.fromkeys(schema.categories, _UNRELATED)
        for category in categories_in([document]):
            opinions = (opinion for opinion in document.opinions or () if opinion.category == category)
            ((commonest, _),) = Counter(polarity_of(opinion, document) for opinion in opinions).most_common(1)
            classes[category] = schema.labels.index(commonest)
        return list(classes.values())


def _likeliest_polarities(output: Output, schema: LabelSchema) -> dict[str, str]:
    """Each category's polarity, supposing that it is related to the text."""
    classes = _RELATED + output.probabilities[:, _RELATED:].argmax(1)
    return {category: schema.labels[number] for category, number in zip(schema.categories, classes, strict=True)}


class _CombinedDecoder(ThresholdDecoderWithPolarity):
    usual_threshold = _THRESHOLD_AFTER_UNDERSAMPLING

    def candidates(self, output: Output, schema: LabelSchema) -> list[tuple[str, float]]:
        polarities = _likeliest_polarities(output, schema)
        related = _related_probabilities(output, schema)
        return [(f"{category}:{polarities[category]}", probability) for category, probability in related]


class _CombinedScorer(Scorer):
    """Also scores the model as a `pair-aspect` model and as a `pair-polarity` one."""

    objectives = ("f1", "f1_macro", "f1_aspect", "accuracy")

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        return {**super().score(predicted, gold), "f1_aspect": ASPECTS.scorer.score(predicted, gold)["f1"]}

    def score_raw_outputs(self, outputs: Sequence[Output], gold: Sequence[Document], schema: LabelSchema) -> Metrics:
        """The accuracy of the polarity on every gold opinion, also on those that the model calls unrelated."""
        answers, questions = [], []
        for document, output in zip(gold, outputs, strict=True):
            classified = tuple(Opinion(*pair) for pair in _likeliest_polarities(output, schema).items())
            with_category = tuple(opinion for opinion in document.opinions or () if opinion.category != NO_CATEGORY)
            answers.append(replace(document, opinions=classified))
            questions.append(replace(document, opinions=with_category))
        return {"accuracy": PAIR_POLARITY.scorer.score(answers, questions)["accuracy"]}


_COMBINED_ANNOTATIONS = _CombinedAnnotations()

PAIR_COMBINED = Task(
    name="pair-combined",
    role="aspects",
    annotations=_COMBINED_ANNOTATIONS,
    examples=_CombinedExamples(_COMBINED_ANNOTATIONS),
    decoder=_CombinedDecoder(),
    scorer=_CombinedScorer(_COMBINED_ANNOTATIONS),
    extra_settings=("pooling", "threshold", "undersample", "oversample"),
    recipe=SEMEVAL_RECIPE,
)
