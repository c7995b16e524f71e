"""Which of the user's labelled texts a language model is shown, and which are held back to score it."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from aspectune.data.document import Document
from aspectune.data.spelling import names_in
from aspectune.data.split import group_numbers

FEWEST_HELD_BACK, _MOST_HELD_BACK = 30, 100


class ExampleSplit(NamedTuple):
    shown: list[Document]
    held_back: list[Document]


def split_examples(labelled: Sequence[Document], most_shown: int) -> ExampleSplit:
    """The examples come first, as they matter most. A review, and all copies of a text, stay on one side."""
    reviews = defaultdict(list)
    for document, group in zip(labelled, group_numbers(labelled), strict=True):
        reviews[group].append(document)
    room = min(_MOST_HELD_BACK, len(labelled) - most_shown)
    held_back: list[Document] = []
    others: list[Document] = []
    for review in random.Random(0).sample(list(reviews.values()), len(reviews)):
        (held_back if len(held_back) + len(review) <= room else others).extend(review)
    if len(held_back) < FEWEST_HELD_BACK:
        held_back, others = [], [*held_back, *others]
    return ExampleSplit(_with_every_label(others, most_shown), held_back)


def _with_every_label(documents: Sequence[Document], count: int) -> list[Document]:
    """So many of them, among which is the first with each label, as far as there is room."""
    shuffled = random.Random(0).sample(documents, len(documents))
    first_with = {
        name: index for index, document in reversed(list(enumerate(shuffled))) for name in names_in([document])
    }
    chosen = list(dict.fromkeys([*sorted(first_with.values()), *range(len(shuffled))]))[:count]
    return [shuffled[index] for index in sorted(chosen)]
