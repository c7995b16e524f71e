"""Spans labelled category:polarity, learnt as BIO tags on words."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from aspectune.data.document import Document, Opinion
from aspectune.tasks.base import Example, Kind, Output, Role, Scheme, Task, split_pair
from aspectune.tasks.metrics import Item, Metrics
from aspectune.tasks.words import find_words, word_range

OUTSIDE = 0  # label number k has the tags 2k+1 (begin) and 2k+2 (inside)


def may_follow(previous: int, tag: Any) -> Any:
    """Whether a tag, or each of an array of tags, is legal. An inside tag continues only a span of its own label."""
    return (tag == OUTSIDE) | (tag % 2 == 1) | (previous == tag - 1) | (previous == tag)


class Targets(Task):
    name = "targets"
    kind: Kind = "tags"
    role: Role = "spans"
    needs = "an opinion with a span"
    options = ("crf",)
    objectives = ("f1", "f1_macro", "f1_overlap")

    def takes_part(self, document: Document) -> bool:
        return document.relevant is not False

    def items(self, document: Document) -> set[Item]:
        return {
            Item(f"{opinion.category}:{opinion.polarity or ''}", opinion.start, opinion.end)
            for opinion in document.opinions or ()
            if opinion.start is not None and opinion.end is not None
        }

    def example(self, document: Document, scheme: Scheme) -> Example:
        return Example(document.text, find_words(document.text))

    def classes(self, scheme: Scheme) -> int:
        return 2 * len(scheme.labels) + 1

    def target(self, document: Document, scheme: Scheme) -> list[int]:
        """A word has one tag, so of overlapping spans the shortest is learnt. The gold keeps them all."""
        words = find_words(document.text)
        tags = [OUTSIDE] * len(words)
        for item in sorted(self.items(document), key=lambda item: (item.end - item.start, item)):
            covered = word_range(words, item.start, item.end)
            if all(tags[word] == OUTSIDE for word in covered):
                for word in covered:
                    tags[word] = 2 * scheme.labels.index(item.label) + (1 if word == covered.start else 2)
        return tags

    def annotate(self, document: Document, output: Output, scheme: Scheme) -> Document:
        runs: list[list[int]] = []
        for word, tag in enumerate(output.tags):
            if tag == OUTSIDE:
                continue
            if tag % 2 == 0 and word > 0 and may_follow(output.tags[word - 1], tag):
                runs[-1].append(word)
            else:  # an inside tag with nothing to continue starts a span too
                runs.append([word])
        words = find_words(document.text) if runs else []
        opinions = tuple(
            Opinion(
                *_meaning(scheme.labels[(output.tags[run[0]] - 1) // 2]),
                start=words[run[0]][0],
                end=words[run[-1]][1],
                confidence=round(fmean(output.probabilities[run]), 4),
            )
            for run in runs
        )
        return Document(document.id, document.text, opinions=opinions)

    def beyond(self, document: Document) -> set[str]:
        spans = sorted((item.start, item.end) for item in self.items(document))
        edges = {edge for word in find_words(document.text) for edge in word} if spans else set()
        faults = {
            "spans that overlap, of which only one can be found": any(b[0] < a[1] for a, b in pairwise(spans)),
            "a span that starts or ends inside a word, which cannot be matched exactly": not all(
                map(edges.issuperset, spans)
            ),
            "an opinion without a span, which is neither learnt nor scored": any(
                not o.end for o in document.opinions or ()
            ),
        }
        return {fault for fault, is_there in faults.items() if is_there}

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        matches = total = 0
        for guess, truth in zip(predicted, gold, strict=True):
            found, wanted = self.items(guess), self.items(truth)
            matches += _near_matches(truth.text, found, wanted)
            total += len(found) + len(wanted)
        return {**super().score(predicted, gold), "f1_overlap": 2 * matches / total if total else 0.0}


def _meaning(label: str) -> tuple[str, str | None]:
    """A span may have no polarity."""
    category, polarity = split_pair(label)
    return category, polarity or None


def _near_matches(text: str, found: set[Item], wanted: set[Item]) -> int:
    """How many spans pair up one to one, when each end may be off by one word."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    if not found or not wanted:
        return 0
    words = find_words(text)
    guesses, truths = (
        [(item.label, word_range(words, item.start, item.end)) for item in items] for items in (found, wanted)
    )
    near = [
        [label == other and abs(a.start - b.start) <= 1 and abs(a.stop - b.stop) <= 1 for other, b in truths]
        for label, a in guesses
    ]
    rows, columns = linear_sum_assignment(near, maximize=True)
    return sum(near[row][column] for row, column in zip(rows, columns, strict=True))
