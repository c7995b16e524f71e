"""What the heads of an `opinions` network learn from each window of a text. `columns.py` describes them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from aspectune.data.document import NO_CATEGORY, Document, Opinion, categories_in
from aspectune.errors import InputError
from aspectune.tasks import bio
from aspectune.tasks.base import ExampleBuilder
from aspectune.tasks.opinions.columns import (
    CATEGORIES,
    FIRST_POLARITY,
    IMPLICIT,
    PRESENCE_WEIGHT,
    PRESENT,
    TEXT,
    TEXT_WEIGHT,
    WORD_WEIGHT,
    WORDS,
    columns_of,
    head_names,
    heads_of,
)
from aspectune.tasks.opinions.kinds import has_gold, kinds_in
from aspectune.tasks.spans import tags_of
from aspectune.tasks.values import Example, HeadKind, LabelSchema, SigmoidHeadSpec, SigmoidTarget
from aspectune.tasks.words import find_units, needs_characters, word_range


class OpinionExamples(ExampleBuilder):
    head_kind: HeadKind = "tags"
    reads_category_names = True

    def schema(self, train: Sequence[Document], phrases: Mapping[str, str]) -> LabelSchema:
        opinions = [opinion for document in train for opinion in document.opinions or ()]
        schema = LabelSchema(
            labels=tuple(sorted({opinion.polarity for opinion in opinions if opinion.polarity})),
            categories=tuple(sorted(categories_in(train))),
            phrases=dict(phrases),
            text_polarities=tuple(sorted({document.polarity for document in train if document.polarity})),
            kinds=tuple(sorted(kinds_in(train))),
            tags_characters=needs_characters(train),
        )
        if schema.kinds == ("text polarity",) and len(schema.text_polarities) == 1:
            only = schema.text_polarities[0]
            raise InputError(f"{train[0].location}: every training example is '{only}'. Add the other labels.")
        return schema

    def idle_settings(self, schema: LabelSchema) -> tuple[str, ...]:
        has_effect = {"crf": "spans" in schema.kinds, "category_names": bool(schema.categories)}
        return tuple(name for name in has_effect if not has_effect[name])

    def known_labels(self, schema: LabelSchema) -> list[str]:
        return list(dict.fromkeys([*schema.categories, *schema.labels, *schema.text_polarities]))

    def example(self, document: Document, schema: LabelSchema) -> Example:
        return Example(document.text, find_units(document.text, schema))

    def class_count(self, schema: LabelSchema) -> int:
        return bio.tag_count(1)

    def class_names(self, schema: LabelSchema) -> list[str]:
        return bio.tag_names(["target"])

    def target(self, document: Document, schema: LabelSchema) -> list[int]:
        words = find_units(document.text, schema)
        if not has_gold("spans", document):
            return [bio.UNKNOWN] * len(words)
        return tags_of(
            words, [(opinion.start or 0, opinion.end, 0) for opinion in document.opinions or () if opinion.end]
        )

    def auxiliary_heads(self, schema: LabelSchema) -> dict[str, SigmoidHeadSpec]:
        return heads_of(schema)

    def auxiliary_targets(
        self, document: Document, schema: LabelSchema, word_counts: Sequence[int]
    ) -> dict[str, list[SigmoidTarget]]:
        windows = [range(start, stop) for start, stop in pairwise(accumulate(word_counts, initial=0))]
        words = find_units(document.text, schema)
        opinions = () if document.relevant is False else document.opinions or ()
        placed = [(opinion, word_range(words, opinion.start or 0, opinion.end or 0)) for opinion in opinions]
        labelled = schema.labelled_in(document.domain)
        known = replace(schema, categories=tuple(schema.categories[index] for index in labelled))
        targets = {
            TEXT: [_text_target(document, schema, len(windows))] * len(windows),
            CATEGORIES: _category_targets(document, known, placed, windows),
            WORDS: [_word_target(known, placed, window) for window in windows],
        }
        if len(labelled) < len(schema.categories):
            for name, columns in columns_of(tuple(labelled), len(schema.categories), len(schema.labels)).items():
                targets[name] = [replace(target, columns=columns) for target in targets[name]]
        return {name: targets[name] for name in head_names(schema)}


_Placed = Sequence[tuple[Opinion, range]]
"""Opinions, each with the numbers of its target's words."""


def _text_target(document: Document, schema: LabelSchema, window_count: int) -> SigmoidTarget:
    """Every window of an irrelevant text is irrelevant. Any other label may lie in just one, so they share it."""
    target = SigmoidTarget.unknown(1 + len(schema.text_polarities))
    if document.relevant is not None:
        target.truth[0, 0] = document.relevant
        target.weights[0, 0] = TEXT_WEIGHT / (window_count if document.relevant else 1)
    if document.polarity:
        target.truth[0, 1 + schema.text_polarities.index(document.polarity)] = 1
        target.weights[0, 1:] = TEXT_WEIGHT / window_count
    return target


def _category_targets(
    document: Document, schema: LabelSchema, placed: _Placed, windows: Sequence[range]
) -> list[SigmoidTarget]:
    """An opinion is learnt in the window of its target. One without a target may lie in any, so they share it."""
    shape = (len(windows), len(schema.categories), FIRST_POLARITY + len(schema.labels))
    truth, weights = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    weights[..., PRESENT] = has_gold("categories", document)
    shares = np.zeros(shape[:2], np.float32)  # how surely each window speaks of each category
    for opinion, words in placed:
        if opinion.category == NO_CATEGORY:
            continue
        category = schema.categories.index(opinion.category)
        in_windows = [number for number, window in enumerate(windows) if words and words.start in window]
        for number in in_windows:  # the windows overlap, so the neighbours may or may not see it
            weights[max(number - 1, 0) : number + 2, category, PRESENT] = 0
        in_windows = in_windows or list(range(len(windows)))
        shares[in_windows, category] = np.maximum(shares[in_windows, category], 1 / len(in_windows))
        truth[in_windows, category, PRESENT] = 1
        if not opinion.end:
            truth[in_windows, category, IMPLICIT] = 1
        if opinion.polarity:
            truth[in_windows, category, FIRST_POLARITY + schema.labels.index(opinion.polarity)] = 1
    weights[..., PRESENT] = PRESENCE_WEIGHT * np.where(shares > 0, shares, weights[..., PRESENT])
    weights[..., IMPLICIT] = shares * has_gold("categories of spans", document)
    has_polarity = truth[..., FIRST_POLARITY:].any(-1)
    weights[..., FIRST_POLARITY:] = (shares * has_polarity)[..., np.newaxis]
    return [
        SigmoidTarget(line_count=1, lines=[0], truth=own_truth.reshape(1, -1), weights=own_weights.reshape(1, -1))
        for own_truth, own_weights in zip(truth, weights, strict=True)
    ]


def _word_target(schema: LabelSchema, placed: _Placed, window: range) -> SigmoidTarget:
    """Only the words of targets have something to learn."""
    lines = sorted({word - window.start for _, words in placed for word in words if word in window})
    first_polarity = len(schema.categories)
    shape = (len(lines), first_polarity + len(schema.labels))
    truth, weights = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for opinion, words in placed:
        in_target = [number for number, line in enumerate(lines) if window.start + line in words]
        if opinion.category != NO_CATEGORY:
            truth[in_target, schema.categories.index(opinion.category)] = 1
            weights[in_target, :first_polarity] = WORD_WEIGHT
        if opinion.polarity:
            truth[in_target, first_polarity + schema.labels.index(opinion.polarity)] = 1
            weights[in_target, first_polarity:] = WORD_WEIGHT
    return SigmoidTarget(line_count=len(window), lines=lines, truth=truth, weights=weights)
