"""Making one consistent list of opinions from what the heads say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product, starmap
from statistics import fmean
from typing import NamedTuple

import numpy as np

from aspectune.data.document import NO_CATEGORY, Document, Label, Opinion
from aspectune.tasks.base import Annotations, Decoder
from aspectune.tasks.metrics import Item
from aspectune.tasks.opinions.text_scores import TextScores
from aspectune.tasks.spans import tagged_runs
from aspectune.tasks.values import LabelSchema, Output
from aspectune.tasks.words import find_units, word_range

_LIKELY = 0.5  # what a span's second category, a category's second polarity, and relevance must reach
_SURE = 0.8  # what an implicit opinion must reach beside a target of the same category
_NEGLIGIBLE = 0.02  # a category that is less likely, and has no target, is no candidate


class _Target(NamedTuple):
    words: list[int]
    start: int
    end: int
    confidence: float  # that it is a target


class OpinionDecoder(Decoder):
    """Gives each candidate opinion a confidence, and keeps those that reach the threshold."""

    # A higher threshold gains next to nothing on whole opinions. It also drops the opinions that are only partly
    # right, which lowers the scores for categories and spans.
    highest_fitted_threshold = 0.5

    def decode(self, document: Document, output: Output, schema: LabelSchema) -> Document:
        scores = TextScores(output, schema)
        prediction = Document(document.id, document.text)
        if "relevance" in schema.kinds:
            prediction = replace(prediction, relevant=scores.relevant >= _LIKELY)
        if schema.text_polarities:
            prediction = replace(prediction, polarity=schema.text_polarities[scores.text_polarity.argmax()])
        if not schema.categories and "spans" not in schema.kinds:
            return prediction
        candidates = _candidates(document.text, output, scores, schema)
        kept = [
            replace(opinion, confidence=round(confidence, 4))
            for opinion, confidence in candidates
            if confidence >= schema.threshold
        ]
        return replace(prediction, opinions=tuple(sorted(kept, key=_reading_order)))

    def scored_answers(
        self, annotations: Annotations, gold: Document, output: Output, schema: LabelSchema
    ) -> list[tuple[Item, float]]:
        confidences: dict[Item, float] = defaultdict(float)
        for opinion, confidence in _candidates(gold.text, output, TextScores(output, schema), schema):
            for item in annotations.answers(Document(gold.id, gold.text, opinions=(opinion,)), gold):
                confidences[item] = max(confidences[item], confidence)
        return list(confidences.items())

    def scored_categories(self, schema: LabelSchema) -> Sequence[str]:
        return schema.categories

    def probabilities(self, output: Output, schema: LabelSchema) -> dict[Label, float]:
        scores = TextScores(output, schema)
        of_text = (Label(None, polarity) for polarity in schema.text_polarities)
        probabilities = dict(zip(of_text, scores.text_polarity.tolist(), strict=True))
        present = scores.category * (scores.relevant if "relevance" in schema.kinds else 1.0)
        probabilities |= zip(map(Label, schema.categories), present.tolist(), strict=True)
        if "polarities of categories" in schema.kinds:
            labels = starmap(Label, product(schema.categories, schema.labels))
            probabilities |= zip(labels, (present[:, None] * scores.polarity).ravel().tolist(), strict=True)
        return probabilities


def _reading_order(opinion: Opinion) -> tuple[bool, int, float]:
    return opinion.end is None, opinion.start or 0, -(opinion.confidence or 0)


def _candidates(text: str, output: Output, scores: TextScores, schema: LabelSchema) -> list[tuple[Opinion, float]]:
    """Every opinion that some threshold would keep, with its confidence. An irrelevant text has none."""
    if "relevance" in schema.kinds and scores.relevant < _LIKELY:
        return []
    targets = _targets(text, output, schema) if "spans" in schema.kinds else []
    candidates = []
    targets_by_category: dict[int, list[tuple[_Target, float]]] = defaultdict(list)
    for target in targets:
        if "categories of spans" in schema.kinds:
            for category, confidence in _categories_of(target, scores):
                targets_by_category[category].append((target, confidence))
        else:
            candidates.append((_opinion(None, target, scores, schema), target.confidence))
    for category in sorted({*targets_by_category, *np.flatnonzero(scores.category >= _NEGLIGIBLE).tolist()}):
        candidates += _opinions_on(category, targets_by_category[category], scores, schema)
    return candidates


def _targets(text: str, output: Output, schema: LabelSchema) -> list[_Target]:
    runs = tagged_runs(output.tags)
    words = find_units(text, schema) if runs else []
    return [_Target(run, words[run[0]][0], words[run[-1]][1], fmean(output.probabilities[run])) for run in runs]


def _categories_of(target: _Target, scores: TextScores) -> list[tuple[int, float]]:
    """The category on which the target's words and the whole text agree most, and any other that both find likely."""
    agreement = np.sqrt(scores.categories_of(target.words) * scores.category)
    chosen = {int(agreement.argmax()), *np.flatnonzero(agreement >= _LIKELY).tolist()}
    return [(category, float(agreement[category])) for category in sorted(chosen)]


def _opinions_on(
    category: int, targets: list[tuple[_Target, float]], scores: TextScores, schema: LabelSchema
) -> Iterator[tuple[Opinion, float]]:
    """The candidate opinions on one category, each with its confidence.

    There is one for each target. An implicit one is added if there is no target, or if the model is sure of one.
    """
    in_text, implicit = float(scores.category[category]), float(scores.implicit[category])
    for target, agreement in targets:
        yield _opinion(category, target, scores, schema), max(agreement, in_text) * target.confidence
    likeliest = _opinion(category, None, scores, schema)
    if targets:
        if implicit >= _SURE:
            yield likeliest, in_text * implicit
        return
    if "categories of spans" in schema.kinds:  # if its target was only missed, the opinion is half right
        in_text *= (1 + implicit) / 2
    yield likeliest, in_text
    if likeliest.polarity is None:
        return
    for polarity, probability in zip(schema.labels, scores.polarity[category].tolist(), strict=True):
        if polarity != likeliest.polarity and probability >= _LIKELY:
            yield replace(likeliest, polarity=polarity), in_text * probability


def _opinion(category: int | None, target: _Target | None, scores: TextScores, schema: LabelSchema) -> Opinion:
    opinion = Opinion(NO_CATEGORY if category is None else schema.categories[category])
    if target:
        opinion = replace(opinion, start=target.start, end=target.end)
    likeliest_polarity = scores.polarity_of(category, target.words if target else ())
    return replace(opinion, polarity=likeliest_polarity[0]) if likeliest_polarity else opinion


class GivenAspectDecoder(Decoder):
    """Gives each of the document's own opinions a polarity, by its category, its span or both, if it can."""

    def decode(self, document: Document, output: Output, schema: LabelSchema) -> Document:
        scores, words, classified = TextScores(output, schema), find_units(document.text, schema), []
        for opinion in document.opinions or ():
            category = schema.categories.index(opinion.category) if opinion.category in schema.categories else None
            likeliest_polarity = scores.polarity_of(category, word_range(words, opinion.start or 0, opinion.end or 0))
            if likeliest_polarity:
                classified.append(
                    replace(opinion, polarity=likeliest_polarity[0], confidence=round(likeliest_polarity[1], 4))
                )
            else:
                classified.append(replace(opinion, polarity=None, confidence=None))
        return Document(document.id, document.text, opinions=tuple(classified))
