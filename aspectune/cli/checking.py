"""The command `check`."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from aspectune.cli import data_flags
from aspectune.cli.terminal import show, show_json
from aspectune.errors import InputError, visible
from aspectune.tasks import get_task
from aspectune.tasks.survey import survey

_LABELS_SHOWN = 25


def check(args: Namespace) -> None:
    found = survey(args.files, args.task and get_task(args.task), *data_flags.parse(args))
    errors = [finding["message"] for finding in found["findings"] if finding["level"] == "error"]
    if args.json:
        show_json(found)
    else:
        for file in found["files"]:
            _print_file(file)
        for finding in found["findings"]:
            if finding["level"] != "error":
                show(f"{finding['level']}: {visible(finding['message'])}")
        if not found["findings"]:
            show("Nothing is wrong.")
    if errors:
        raise InputError("\nerror: ".join(errors))


def _print_file(file: Mapping[str, Any]) -> None:
    rows = [["counts", f"{file['documents']} documents, {file['opinions']} opinions, {file['spans']} with a span"]]
    rows += [["columns", file["columns"].removeprefix("columns for ")]] if file["columns"] else []
    rows.append(["words", "median {p50}, 90% up to {p90}, 99% up to {p99}, longest {p100}".format(**file["words"])])
    for name, counts in file["labels"].items():
        shown = [f"{label} {count}" for label, count in list(counts.items())[:_LABELS_SHOWN]]
        more = f", and {len(counts) - len(shown)} more" * (len(counts) > len(shown))
        rows.append([name.replace("_", " "), ", ".join(shown) + more])
    rows.append(["tasks", ", ".join(file["tasks"]) or "none"])
    show(f"{file['path']}: {file['format']}, taken for {file['split']}")
    for name, value in rows:
        show(f"  {name:20}{visible(value)}")
    show()
