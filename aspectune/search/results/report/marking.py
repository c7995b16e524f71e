"""A review with its opinions marked, for showing the gold beside a prediction."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from aspectune.search.state.attributes import Mistake
from aspectune.tasks.metrics import Item


class Label(NamedTuple):
    name: str
    is_shared: bool  # by the gold and the prediction


class Piece(NamedTuple):
    text: str
    labels: Sequence[Label] = ()


class Marked(NamedTuple):
    pieces: list[Piece]  # the whole text
    unplaced: list[Label]  # those without a span, or whose span cannot be shown


def gold_and_predicted(mistake: Mistake) -> tuple[Marked, Marked]:
    gold, predicted = mistake.gold_items, mistake.predicted_items
    if not gold and not predicted:  # an earlier release stored them only in words
        gold, predicted = list(map(Item, mistake.gold)), list(map(Item, mistake.predicted))
    return _marked(mistake.text, gold, predicted), _marked(mistake.text, predicted, gold)


def _marked(text: str, items: Sequence[Item], others: Sequence[Item]) -> Marked:
    by_span = defaultdict[tuple[int, int], list[Label]](list)
    for item in items:
        by_span[item.start, item.end].append(Label(item.label, item in others))
    pieces, unplaced, position = [], [], 0
    for (start, end), labels in sorted(by_span.items()):
        if position <= start < end <= len(text):
            pieces += [Piece(text[position:start]), Piece(text[start:end], labels)]
            position = end
        else:
            words = f"{text[start:end] or '…'}: " if end else ""
            unplaced += [label._replace(name=words + label.name) for label in labels]
    return Marked([*pieces, Piece(text[position:])], unplaced)
