"""Tables of scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aspectune.cli.output.table import format_config, print_table
from aspectune.terminal import format_score, show, show_json

if TYPE_CHECKING:
    from aspectune.tasks.metrics import Metrics

TitledMetrics = Sequence[tuple[str, "Metrics"]]

_ASPECTS, _GIVEN = "aspects: F1", "polarity of given aspects: accuracy"
_MOST_COLUMNS = 10
_SHARED_TABLES = {
    "opinions": {
        "opinions: F1": "f1",
        _ASPECTS: "f1_aspect",
        _GIVEN: "accuracy",
        "aspect-polarity: F1": "f1_aspect_polarity",
        "targets: F1": "f1_labelled_span",
    },
    "pair-aspect": {_ASPECTS: "f1"},
    "per-aspect": {_ASPECTS: "f1"},
    "pair-polarity": {_GIVEN: "accuracy"},
    "pair-combined": {_ASPECTS: "f1_aspect", _GIVEN: "accuracy", "aspect-polarity: F1": "f1"},
}
"""For each task, the tables in which its scores compare with other tasks'. Any other task has a table of its own."""


def print_trained(trained: Mapping[str, Any], out: Path, *, as_json: bool) -> None:
    """Print the result of `train`."""
    from aspectune.models.config import Config  # pydantic, which --help need not wait for

    if as_json:
        show_json(trained)
        return
    show(f"Saved epoch {trained['epoch']} to {out}: {format_config(Config(**trained['params']))}")
    if scores := [(name, metrics) for name, metrics in [("dev", trained["dev"]), *trained["test"].items()] if metrics]:
        show()
        print_metrics(scores)


def print_metrics(results: TitledMetrics, *, per_label: bool = False) -> None:
    rows = _row_for_each_task(results)
    names = list(dict.fromkeys(name for _, metrics in rows for name in metrics if name != "per_label"))
    table = [["", *names], *([title, *(_cell(metrics.get(name)) for name in names)] for title, metrics in rows)]
    if len(names) > _MOST_COLUMNS:  # a row for each score instead
        table = [list(column) for column in zip(*table, strict=True)]
    print_table(table[0], table[1:])
    if per_label:
        _print_labels(rows)


def print_cross_tables(
    results: Mapping[str, Mapping[str, "Metrics"]], task_of_model: Mapping[str, str], *, per_label: bool
) -> None:
    """Print models against files, in a table for each thing that they predict."""
    files = list(next(iter(results.values())))
    tables: dict[str, dict[str, dict[str, str]]] = {}  # by title, model and file
    for model, by_file in results.items():
        for file, of_file in by_file.items():
            for task, metrics in of_file.get("tasks", {task_of_model[model]: of_file}).items():
                for title, name in _SHARED_TABLES.get(task, {f"{task}: F1": "f1"}).items():
                    if name in metrics:  # an opinions model has only the scores that the gold allows
                        tables.setdefault(title, {}).setdefault(model, {})[file] = _score_with_caveat(metrics, name)
    for number, (title, table) in enumerate(tables.items()):
        if number > 0:
            show()
        rows = [[model, *(by_file.get(file, "-") for file in files)] for model, by_file in table.items()]
        print_table([title, *files], rows)
    _print_gains(results)
    if per_label:
        titled = [(f"{model} {file}", by_file[file]) for model, by_file in results.items() for file in files]
        _print_labels(_row_for_each_task(titled))


def _print_gains(results: Mapping[str, Mapping[str, "Metrics"]]) -> None:
    from aspectune.tasks.metrics import GAIN_KEYS

    rows = []
    for model, by_file in results.items():
        for file, metrics in by_file.items():
            if GAIN_KEYS[0] in metrics:
                gain, low, high = (metrics[key] for key in GAIN_KEYS)
                outcome = "better" if low > 0 else "worse" if high < 0 else "within noise"
                rows.append([model, file, f"{gain:+z.4f}", f"{low:+z.4f} to {high:+z.4f}", outcome])
    if rows:
        show()
        print_table([f"against {next(iter(results))}", "on", "F1", "95%", ""], rows)


def _score_with_caveat(metrics: "Metrics", name: str) -> str:
    learnt_count = metrics.get("learnt_texts")
    return format_score(metrics[name]) + (f" (has learnt {learnt_count} of the texts)" if learnt_count else "")


def _cell(value: float | None) -> str:
    return str(value) if isinstance(value, int) else format_score(value)


def _row_for_each_task(results: TitledMetrics) -> TitledMetrics:
    """Give a chain a row for each task that it answers."""
    return [
        (f"{title} {task}".strip(), of_task)
        for title, metrics in results
        for task, of_task in metrics.get("tasks", {"": metrics}).items()
    ]


def _print_labels(results: TitledMetrics) -> None:
    names = ("f1", "precision", "recall", "support")
    for title, metrics in results:
        labels = sorted(metrics["per_label"].items(), key=lambda entry: -entry[1]["support"])
        show()
        print_table([title, *names], [[label, *(_cell(row[name]) for name in names)] for label, row in labels])
