"""Precision, recall and F1 over the annotations of many documents."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

Metrics = dict[str, Any]


class Item(NamedTuple):
    """One annotation. It is right when the gold of the same document holds an equal one."""

    label: str
    start: int = 0
    end: int = 0


def score_items(predicted: Sequence[set[Item]], gold: Sequence[set[Item]]) -> Metrics:
    """Micro-averaged scores, macro F1 over the labels in the gold, and each label's own scores."""
    from sklearn.metrics import precision_recall_fscore_support  # slow to import

    labels = sorted({item.label for items in (*predicted, *gold) for item in items})
    if not labels:
        return {"f1": 0.0, "precision": 0.0, "recall": 0.0, "f1_macro": 0.0, "per_label": {}}
    # Each annotation on either side is one decision; -1 stands on the side that lacks it.
    index = {label: number for number, label in enumerate(labels)}
    decisions = [
        (index[item.label] if item in wanted else -1, index[item.label] if item in found else -1)
        for found, wanted in zip(predicted, gold, strict=True)
        for item in found | wanted
    ]
    true, guessed = zip(*decisions, strict=True)
    options = {"labels": list(index.values()), "zero_division": 0}
    precision, recall, f1, _ = precision_recall_fscore_support(true, guessed, average="micro", **options)
    rows = zip(labels, *precision_recall_fscore_support(true, guessed, **options), strict=True)
    per_label = {
        label: {"f1": float(f), "precision": float(p), "recall": float(r), "support": int(n)}
        for label, p, r, f, n in rows
    }
    in_gold = [row["f1"] for row in per_label.values() if row["support"]]
    return {
        "f1": float(f1),
        "precision": float(precision),
        "recall": float(recall),
        "f1_macro": sum(in_gold) / len(in_gold) if in_gold else 0.0,
        "per_label": per_label,
    }


def score_commonest(train: Sequence[set[Item]], gold: Sequence[set[Item]]) -> dict[str, float]:
    """The scores of always answering with the commonest label in `train`."""
    counts = Counter(item.label for items in train for item in sorted(items))
    label = counts.most_common(1)[0][0]
    answers = [{item._replace(label=label) for item in items} or {Item(label)} for items in gold]
    metrics = score_items(answers, gold)
    return {name: metrics[name] for name in ("f1", "f1_macro")}
