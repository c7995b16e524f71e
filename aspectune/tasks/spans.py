"""Spans labelled `category:polarity`, learnt as BIO tags on words: the task `targets`."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean

from aspectune.data.document import Document, Opinion
from aspectune.tasks import bio
from aspectune.tasks.base import Annotations, Decoder, ExampleBuilder, Scorer, Task, split_label
from aspectune.tasks.metrics import Item, Metrics
from aspectune.tasks.values import Example, HeadKind, LabelSchema, Output
from aspectune.tasks.words import find_units, find_words, needs_characters, word_range


class LabelledSpans(Annotations):
    """The opinions that have a span. One without a polarity has the label `category:`."""

    needs = "an opinion with a span"

    def takes_part(self, document: Document) -> bool:
        return document.relevant is not False

    def items(self, document: Document) -> set[Item]:
        return {
            Item(f"{opinion.category}:{opinion.polarity or ''}", opinion.start, opinion.end)
            for opinion in document.opinions or ()
            if opinion.start is not None and opinion.end is not None
        }

    def unlearnable(self, document: Document) -> set[str]:
        faults = faults_of_spans(sorted((item.start, item.end) for item in self.items(document)))
        if any(not opinion.end for opinion in document.opinions or ()):
            faults.add("an opinion without a span, which is neither learnt nor scored")
        return faults


def faults_of_spans(spans: Sequence[tuple[int, int]]) -> set[str]:
    """Why tags cannot express these sorted spans, in words."""
    overlap = any(next_start < end for (_, end), (next_start, _) in pairwise(spans))
    return {"spans that overlap, of which only one can be found"} if overlap else set()


def tags_of(words: Sequence[tuple[int, int]], spans: Sequence[tuple[int, int, int]]) -> list[int]:
    """A tag for each word, from each span's start, end and label number. Of overlapping spans the shortest is kept."""
    tags = [bio.OUTSIDE] * len(words)
    for start, end, label_number in sorted(spans, key=lambda span: (span[1] - span[0], span[2], span[0])):
        covered = word_range(words, start, end)
        if covered and all(tags[word] == bio.OUTSIDE for word in covered):
            tags[covered.start : covered.stop] = [bio.inside_tag(label_number)] * len(covered)
            tags[covered.start] = bio.begin_tag(label_number)
    return tags


def tagged_runs(tags: Sequence[int]) -> list[list[int]]:
    """The numbers of each span's words. An inside tag with nothing to continue starts a span too."""
    runs: list[list[int]] = []
    for word, tag in enumerate(tags):
        if tag == bio.OUTSIDE:
            continue
        continues = word > 0 and not bio.is_begin(tag) and bio.may_follow(tags[word - 1], tag)
        if continues:
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


class TagExamples(ExampleBuilder):
    """A BIO tag for each word, or for each character."""

    head_kind: HeadKind = "tags"

    def schema(self, train: Sequence[Document], phrases: Mapping[str, str]) -> LabelSchema:
        return LabelSchema(self.annotations.labels(train), tags_characters=needs_characters(train))

    def example(self, document: Document, schema: LabelSchema) -> Example:
        return Example(document.text, find_units(document.text, schema))

    def class_count(self, schema: LabelSchema) -> int:
        return bio.tag_count(len(schema.labels))

    def class_names(self, schema: LabelSchema) -> list[str]:
        return bio.tag_names(schema.labels)

    def target(self, document: Document, schema: LabelSchema) -> list[int]:
        spans = [(item.start, item.end, schema.labels.index(item.label)) for item in self.annotations.items(document)]
        return tags_of(find_units(document.text, schema), spans)


class SpanDecoder(Decoder):
    """Gives an opinion for each run of tags."""

    def decode(self, document: Document, output: Output, schema: LabelSchema) -> Document:
        runs = tagged_runs(output.tags)
        words = find_units(document.text, schema) if runs else []
        opinions = []
        for run in runs:
            category, polarity = split_label(schema.labels[bio.label_number(output.tags[run[0]])])
            start, end = words[run[0]][0], words[run[-1]][1]
            confidence = round(fmean(output.probabilities[run]), 4)
            opinions.append(Opinion(category, polarity or None, start=start, end=end, confidence=confidence))
        return Document(document.id, document.text, opinions=tuple(opinions))


class SpanScorer(Scorer):
    """Adds `f1_overlap`, for which each end of a span may be off by one word."""

    objectives = ("f1", "f1_macro", "f1_overlap")

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        matches = total = 0
        for guess, truth in zip(predicted, gold, strict=True):
            predicted_spans, gold_spans = self.annotations.items(guess), self.annotations.items(truth)
            matches += _near_matches(truth.text, predicted_spans, gold_spans)
            total += len(predicted_spans) + len(gold_spans)
        return {**super().score(predicted, gold), "f1_overlap": 2 * matches / total if total else 0.0}


def _near_matches(text: str, predicted: set[Item], gold: set[Item]) -> int:
    """How many spans pair up one to one, when each end may be off by one word."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    if not predicted or not gold:
        return 0
    words = find_words(text)

    def is_near(guess: Item, truth: Item) -> bool:
        guessed, true = word_range(words, guess.start, guess.end), word_range(words, truth.start, truth.end)
        return abs(guessed.start - true.start) <= 1 and abs(guessed.stop - true.stop) <= 1

    near = [[guess.label == truth.label and is_near(guess, truth) for truth in gold] for guess in predicted]
    rows, columns = linear_sum_assignment(near, maximize=True)
    return sum(near[row][column] for row, column in zip(rows, columns, strict=True))


_ANNOTATIONS = LabelledSpans()

TARGETS = Task(
    name="targets",
    role="spans",
    annotations=_ANNOTATIONS,
    examples=TagExamples(_ANNOTATIONS),
    decoder=SpanDecoder(),
    scorer=SpanScorer(_ANNOTATIONS),
    extra_settings=("crf",),
)
