"""The report of `check` on some files or tables."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aspectune.checks.learnable import learnable_split
from aspectune.checks.rules import CheckedSplits, Finding, find_all
from aspectune.data.document import Document
from aspectune.data.in_memory import Data, is_file, read_data
from aspectune.data.origin import SharedDecisions
from aspectune.data.prepare import Preparation
from aspectune.data.read import LabelledData, spelt_alike
from aspectune.data.read_options import ReadOptions
from aspectune.errors import InputError, visible
from aspectune.result import Result
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.base import Task

_PERCENTILES = (50, 90, 99, 100)
_WORDS_FOR_SPLITS = {
    "train": {"train", "training"},
    "dev": {"dev", "val", "valid", "validation", "eval"},
    "test": {"test", "gold"},
}


@dataclass(frozen=True, eq=False)
class DataSummary(Result):
    """What one file holds."""

    path: str
    format: str
    columns: str | None  # what a table's columns were taken for
    documents: int
    opinions: int
    spans: int
    labels: dict[str, dict[str, int]]  # for each kind of label, the count of each
    words: dict[str, int]  # percentiles of the texts' lengths, from "p50" to "p100"
    tasks: list[str]  # the built-in tasks that can learn from it
    split: str  # "train", "dev" or "test"


@dataclass(frozen=True, eq=False)
class CheckReport(Result):
    files: list[DataSummary]
    findings: list[Finding]

    @property
    def errors(self) -> list[str]:
        return [finding.message for finding in self.findings if finding.level == "error"]


def check_data(
    named: Sequence[tuple[str, Data]], task: Task | None, options: ReadOptions, preparation: Preparation
) -> CheckReport:
    """Check each file or table. One that cannot be read or used is an error, and the others are still checked."""
    findings, readable = [], {}
    shared: SharedDecisions = {}
    splits = _guess_splits([str(data) if is_file(data) else name for name, data in named])
    for number, (name, data) in sorted(enumerate(named), key=lambda item: splits[item[0]] != "train"):
        try:
            readable[number] = read_data(data, name, options, log_reading=False, shared_decisions=shared)
        except InputError as error:
            findings.append(Finding("error", str(error)))
    data_sets = spelt_alike(readable[number] for number in sorted(readable))
    if not findings:
        preparation.require_known([document for data in data_sets for document in data.documents])

    summaries = []
    by_split: dict[str, list[list[Document]]] = {split: [] for split in _WORDS_FOR_SPLITS}
    for data, split in zip(data_sets, _guess_splits([data.name for data in data_sets]), strict=True):
        documents = preparation.apply(data.documents)
        summaries.append(_summarise(data, documents, split))
        findings += _repair_findings(data)
        try:
            selected = task.select(documents, data.name) if task else documents
        except InputError as error:
            findings.append(Finding("error", str(error)))
            continue
        if not documents:
            findings.append(Finding("error", f"{data.name}: it holds no documents. Name a file that does."))
        if task and len(selected) < len(documents):
            location = next(document.location for document in documents if not task.annotations.takes_part(document))
            message = f"{len(documents) - len(selected)} irrelevant or unlabelled documents take no part"
            findings.append(Finding("info", f"{location}: {message} in '{task.name}'."))
        by_split[split].append(selected)

    train = [document for documents in by_split["train"] for document in documents]
    dev = [document for documents in by_split["dev"] for document in documents]
    if train and task:
        try:
            learnable_split(task, train, dev, train[0].location.rpartition(":")[0])
        except InputError as error:
            findings.append(Finding("error", str(error)))
    elif train and not any(summary.tasks for summary in summaries):
        advice = "`aspectune check --task polarity`, or another task, says why."
        findings.append(Finding("warning", f"{train[0].location}: no task can learn from these labels. {advice}"))
    if train:
        findings += find_all(CheckedSplits(task, train, dev, by_split["test"]))
    return CheckReport(summaries, findings)


def _repair_findings(data: LabelledData) -> list[Finding]:
    repairs = data.origin.repairs
    messages = [(line, visible(message)) for message, line in data.origin.warnings.items()]
    messages += [(repairs.first_lines[what], f"{count} x {what}.") for what, count in repairs.counts.items()]
    return [Finding("warning", f"{data.origin.location(line)}: {message}") for line, message in messages]


def _guess_splits(names: Sequence[str]) -> list[str]:
    """Each file's split, by its name; else the first is train, the second dev, and the rest test."""
    by_name = [_split_named_in(Path(name).name) for name in names]
    unclaimed = iter([split for split in ("train", "dev") if split not in by_name])
    splits = [split or next(unclaimed, "test") for split in by_name]
    if splits and "train" not in splits:
        splits[0] = "train"
    return splits


def _split_named_in(name: str) -> str | None:
    words = set(re.split(r"[^a-z]+", name.lower()))
    return next((split for split, usual in _WORDS_FOR_SPLITS.items() if words & usual), None)


def _summarise(data: LabelledData, documents: Sequence[Document], split: str) -> DataSummary:
    opinions = [opinion for document in documents for opinion in document.opinions or ()]
    lengths = sorted(len(document.text.split()) for document in documents) or [0]
    counts: Mapping[str, Counter[str]] = {
        "relevance": Counter(str(document.relevant).lower() for document in documents if document.relevant is not None),
        "polarity": Counter(document.polarity for document in documents if document.polarity),
        "categories": Counter(opinion.category for opinion in opinions),
        "opinion_polarities": Counter(opinion.polarity for opinion in opinions if opinion.polarity),
    }
    return DataSummary(
        path=data.name,
        format=data.format_name,
        columns=data.origin.column_roles or None,
        documents=len(documents),
        opinions=len(opinions),
        spans=len([opinion for opinion in opinions if opinion.end is not None]),
        labels={kind: dict(counter.most_common()) for kind, counter in counts.items() if counter},
        words={f"p{share}": lengths[math.ceil(len(lengths) * share / 100) - 1] for share in _PERCENTILES},
        tasks=[name for name, task in BUILT_IN_TASKS.items() if _can_learn(task, documents)],
        split=split,
    )


def _can_learn(task: Task, documents: Sequence[Document]) -> bool:
    labels_needed = 2 if task.examples.head_kind == "label" else 1
    labels: set[str] = set()
    with suppress(InputError):
        for document in filter(task.annotations.takes_part, documents):
            labels |= {item.label for item in task.annotations.items(document)}
            if len(labels) >= labels_needed:
                return True
    return False
