"""How strongly a held-out prediction speaks against a text's labels."""

from aspectune.data.document import NO_CATEGORY, Document, Label, labels_of
from aspectune.search.results.final_scores import confidence_in_mistake
from aspectune.tasks.base import Annotations

_OF_A_MERE_MISS = 0.25
_NEXT_TO_NEVER = 0.001  # smaller probabilities are not told apart


def doubt_of(annotations: Annotations, gold: Document, predicted: Document) -> float:
    """From 0 to 1. It is highest where the model rules out one of the labels, and is sure of another."""
    probabilities = _of_finest_labels(predicted)
    if not probabilities:
        if annotations.answers(predicted, gold) == annotations.items(gold):
            return 0.0
        return confidence_in_mistake(annotations, gold, predicted) or _OF_A_MERE_MISS
    given = labels_of(gold)
    least_of_given = min((value for label, value in probabilities.items() if label in given), default=1.0)
    most_of_others = max((value for label, value in probabilities.items() if label not in given), default=0.0)
    return most_of_others / (most_of_others + least_of_given + _NEXT_TO_NEVER)


def _of_finest_labels(predicted: Document) -> dict[Label, float]:
    """A category's own probability adds nothing to those of its polarities."""
    probabilities = predicted.probabilities or {}
    with_polarity = {label.category for label in probabilities if label.polarity}
    return {
        label: value for label, value in probabilities.items() if label.polarity or label.category not in with_polarity
    }


def labels_in_words(document: Document) -> list[str]:
    """As in `food:positive`. An opinion without a category is named by its target."""
    labels = ["irrelevant"] if document.relevant is False else []
    labels += [document.polarity] if document.polarity else []
    for opinion in document.opinions or ():
        is_term = opinion.category == NO_CATEGORY and opinion.end
        name = document.text[opinion.start : opinion.end] if is_term else opinion.category
        labels.append(f"{name}:{opinion.polarity}" if opinion.polarity else name)
    return list(dict.fromkeys(labels))
