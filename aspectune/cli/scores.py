"""Tables of scores."""

from collections.abc import Mapping, Sequence
from typing import Any

from aspectune.cli.display import print_table, score
from aspectune.cli.terminal import show

Metrics = Mapping[str, Any]

_ASPECTS, _GIVEN = "aspects: F1", "polarity of given aspects: accuracy"
_TABLES = {  # in which each task's scores compare; any other task has one of its own
    "pair-aspect": {_ASPECTS: "f1"},
    "per-aspect": {_ASPECTS: "f1"},
    "pair-polarity": {_GIVEN: "accuracy"},
    "pair-combined": {_ASPECTS: "f1_aspect", _GIVEN: "accuracy", "aspect-polarity: F1": "f1"},
}


def _cell(value: float | None) -> str:
    return str(value) if isinstance(value, int) else score(value)


def _by_task(results: Sequence[tuple[str, Metrics]]) -> list[tuple[str, Metrics]]:
    """A chain has a row for each task that it answers."""
    return [
        (f"{title} {task}".strip(), found)
        for title, metrics in results
        for task, found in metrics.get("tasks", {"": metrics}).items()
    ]


def print_metrics(results: Sequence[tuple[str, Metrics]], per_label: bool = False) -> None:
    rows = _by_task(results)
    names = list(dict.fromkeys(name for _, metrics in rows for name in metrics if name != "per_label"))
    print_table(["", *names], [[title, *(_cell(metrics.get(name)) for name in names)] for title, metrics in rows])
    if per_label:
        _print_labels(rows)


def _print_labels(results: Sequence[tuple[str, Metrics]]) -> None:
    names = ("f1", "precision", "recall", "support")
    for title, metrics in results:
        labels = sorted(metrics["per_label"].items(), key=lambda entry: -entry[1]["support"])
        show()
        print_table([title, *names], [[label, *(_cell(row[name]) for name in names)] for label, row in labels])


def print_cross_tables(results: Mapping[str, Mapping[str, Metrics]], tasks: Mapping[str, str], per_label: bool) -> None:
    """Models by files, in a table for each thing that they predict."""
    files = list(next(iter(results.values())))
    tables: dict[str, dict[str, dict[str, float]]] = {}
    for model, found in results.items():
        for file in files:
            for task, metrics in found[file].get("tasks", {tasks[model]: found[file]}).items():
                for title, name in _TABLES.get(task, {f"{task}: F1": "f1"}).items():
                    tables.setdefault(title, {}).setdefault(model, {})[file] = metrics[name]
    for number, (title, rows) in enumerate(tables.items()):
        if number:
            show()
        print_table(
            [title, *files], [[model, *(score(row.get(file)) for file in files)] for model, row in rows.items()]
        )
    if per_label:
        _print_labels(_by_task([(f"{model} {f}", found[f]) for model, found in results.items() for f in files]))
