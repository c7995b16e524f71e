"""What a score counts as a right answer, in words."""

from aspectune.tasks.metrics import Metrics

_RIGHT_IF = {
    "relevance": "A text counts as right if its relevance matches yours.",
    "polarity": "A text counts as right if its polarity matches yours.",
    "category": "A category counts as right if you gave it to that text too.",
    "category and polarity": "An opinion counts as right if its category and its polarity both match yours.",
    "words": "A target counts as right if its exact words match yours.",
    "words and labels": "An opinion counts as right only if its exact words and their labels all match yours.",
    "about the words": "An opinion counts as right if its labels match yours, and each of its ends is within a word.",
    "whole": "An opinion counts as right only if its category, its polarity and its exact words all match yours.",
    "given": "An aspect that it is asked about counts as right if its polarity matches yours.",
}
_OF_TASK = {
    "relevance": "relevance",
    "polarity": "polarity",
    "aspects": "category",
    "pair-aspect": "category",
    "per-aspect": "category",
    "aspect-polarity": "category and polarity",
    "pair-combined": "category and polarity",
    "pair-polarity": "given",
    "targets": "words and labels",
}
_OF_SCORE = {
    "f1_labelled_span": "words and labels",
    "f1_span": "words",
    "f1_aspect_polarity": "category and polarity",
    "f1_aspect": "category",
    "accuracy": "given",
    "accuracy_text": "polarity",
    "accuracy_relevance": "relevance",
}
"""From the strictest on."""


def what_counts_as_right(task: str, objective: str, metrics: Metrics) -> list[str]:
    """Nothing for the user's own function or task."""
    if task == "opinions" and objective in ("f1", "f1_macro"):
        kind = _kind_of_whole_opinions(metrics)
    elif objective in ("f1", "f1_macro", "f1_weighted") or (
        objective == "accuracy" and task in ("relevance", "polarity")
    ):
        kind = _OF_TASK.get(task)
    else:
        kind = "about the words" if objective == "f1_overlap" else _OF_SCORE.get(objective)
    if kind is None:
        return []
    if kind == "whole":
        return [_RIGHT_IF[kind], f"By category and polarity alone, its F1 is {metrics['f1_aspect_polarity']:.3f}."]
    return [_RIGHT_IF[kind]]


def _kind_of_whole_opinions(metrics: Metrics) -> str | None:
    """They have as much as the gold has, which shows in the scores of their parts."""
    if {"f1_span", "f1_aspect_polarity"} <= metrics.keys():
        return "whole"
    return next((kind for name, kind in _OF_SCORE.items() if name in metrics), None)
