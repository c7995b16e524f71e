"""Precision, recall and F1 over the annotations of many documents."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

Metrics = dict[str, Any]
"""Scores by name. The names are open, as tasks and users add their own. `PER_LABEL` holds a row for each label."""

COLLAPSED_BELOW = 0.7  # of the score that a run should reach
PER_LABEL = "per_label"
LEARNT_TEXTS = "learnt_texts"  # stands beside the scores if the model has trained on any of their texts
GAIN_KEYS = ("f1_gain", "f1_gain_low", "f1_gain_high")  # over the first of several models, with the 95% interval
_ABSENT = -1  # the class of an annotation on the side that lacks it


class Item(NamedTuple):
    """One annotation. It is right when the gold of the same document holds an equal one."""

    label: str
    start: int = 0
    end: int = 0


def overall_scores(metrics: Metrics) -> dict[str, float]:
    """The scores without those of each label."""
    return {name: value for name, value in metrics.items() if name != PER_LABEL}


def score_items(predicted: Sequence[set[Item]], gold: Sequence[set[Item]]) -> Metrics:
    """Micro-averaged scores, macro F1 over the labels in the gold, and each label's own scores."""
    from sklearn.metrics import precision_recall_fscore_support  # slow to import

    labels = sorted({item.label for items in (*predicted, *gold) for item in items})
    if not labels:
        return {"f1": 0.0, "precision": 0.0, "recall": 0.0, "f1_macro": 0.0, PER_LABEL: {}}
    classes = {label: number for number, label in enumerate(labels)}
    true_classes, predicted_classes = [], []
    for guesses, truths in zip(predicted, gold, strict=True):
        for item in guesses | truths:  # each annotation on either side is one decision
            true_classes.append(classes[item.label] if item in truths else _ABSENT)
            predicted_classes.append(classes[item.label] if item in guesses else _ABSENT)

    def scores(average: str | None) -> Any:
        return precision_recall_fscore_support(
            true_classes, predicted_classes, labels=list(classes.values()), average=average, zero_division=0
        )

    per_label = {
        label: {"f1": float(f1), "precision": float(precision), "recall": float(recall), "support": int(support)}
        for label, precision, recall, f1, support in zip(labels, *scores(average=None), strict=True)
    }
    f1_of_gold_labels = [row["f1"] for row in per_label.values() if row["support"]]
    precision, recall, f1, _ = scores(average="micro")
    return {
        "f1": float(f1),
        "precision": float(precision),
        "recall": float(recall),
        "f1_macro": sum(f1_of_gold_labels) / len(f1_of_gold_labels) if f1_of_gold_labels else 0.0,
        PER_LABEL: per_label,
    }


def score_commonest(train: Sequence[set[Item]], gold: Sequence[set[Item]]) -> dict[str, float]:
    """The scores of always answering with the commonest label in `train`."""
    ((label, _),) = Counter(item.label for items in train for item in sorted(items)).most_common(1)
    answers = [{item._replace(label=label) for item in items} or {Item(label)} for items in gold]
    metrics = score_items(answers, gold)
    return {name: metrics[name] for name in ("f1", "f1_macro")}
