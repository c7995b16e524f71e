"""`check`: what is in some files, and what is wrong with them."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from aspectune.data.document import Document
from aspectune.data.prepare import Preparation
from aspectune.data.read import DataFile, read_labelled, spelt_alike
from aspectune.data.reading import Reading
from aspectune.errors import InputError
from aspectune.tasks import TASKS
from aspectune.tasks.base import Task
from aspectune.tasks.checks import Data, Finding, find_all

_PERCENTILES = (50, 90, 99, 100)
_SPLITS = {"train": "train|training", "dev": "dev|val|valid|validation|eval", "test": "test|gold"}


def survey(paths: Sequence[Path], task: Task | None, reading: Reading, preparation: Preparation) -> dict[str, Any]:
    """A file that cannot be read or used is an error among the findings, and the others are still checked."""
    findings, read = [], []
    for path in paths:
        try:
            read.append(read_labelled(path, reading, report=False))
        except InputError as error:
            findings.append(Finding("error", str(error)))
    files = spelt_alike(read)
    if not findings:
        preparation.require_known([document for file in files for document in file.documents])
    described = []
    splits: dict[str, list[list[Document]]] = {split: [] for split in _SPLITS}
    for file, split in zip(files, _splits_of([file.path for file in files]), strict=True):
        documents = preparation.apply(file.documents)
        described.append({**_described(file, documents), "split": split})
        for what, count in file.source.repairs.items():
            findings.append(Finding("warning", f"{file.source.place(file.source.first_line[what])}: {count} x {what}."))
        try:
            selected = task.select(documents, str(file.path)) if task else documents
        except InputError as error:
            findings.append(Finding("error", str(error)))
            continue
        if not documents:
            findings.append(Finding("error", f"{file.path}: it holds no documents. Name a file that does."))
        if task and len(selected) < len(documents):
            place = next(document.place for document in documents if not task.takes_part(document))
            message = f"{len(documents) - len(selected)} irrelevant or unlabelled documents take no part"
            findings.append(Finding("info", f"{place}: {message} in '{task.name}'."))
        splits[split].append(selected)
    train, dev = ([document for documents in splits[name] for document in documents] for name in ("train", "dev"))
    findings += find_all(Data(task, train, dev, splits["test"])) if train else []
    return {"files": described, "findings": [finding._asdict() for finding in findings]}


def _splits_of(paths: Sequence[Path]) -> list[str]:
    """By their names; else the first is train, the second dev, and the rest test. Some file is always train."""
    words = [set(re.split(r"[^a-z]+", path.name.lower())) for path in paths]
    named = [next((split for split, names in _SPLITS.items() if own & set(names.split("|"))), None) for own in words]
    free = iter([split for split in ("train", "dev") if split not in named])
    splits = [split or next(free, "test") for split in named]
    return splits if "train" in splits or not splits else ["train", *splits[1:]]


def _described(file: DataFile, documents: Sequence[Document]) -> dict[str, Any]:
    opinions = [opinion for document in documents for opinion in document.opinions or ()]
    lengths = sorted(len(document.text.split()) for document in documents) or [0]
    counts = {
        "relevance": Counter(str(d.relevant).lower() for d in documents if d.relevant is not None),
        "polarity": Counter(document.polarity for document in documents if document.polarity),
        "categories": Counter(opinion.category for opinion in opinions),
        "opinion_polarities": Counter(opinion.polarity for opinion in opinions if opinion.polarity),
    }
    return {
        "path": str(file.path),
        "format": file.format.name,
        "columns": file.source.layout or None,
        "documents": len(documents),
        "opinions": len(opinions),
        "spans": sum(opinion.end is not None for opinion in opinions),
        "labels": {name: dict(found.most_common()) for name, found in counts.items() if found},
        "words": {f"p{share}": lengths[(len(lengths) - 1) * share // 100] for share in _PERCENTILES},
        "tasks": [name for name, task in TASKS.items() if _can_learn(task, documents)],
    }


def _can_learn(task: Task, documents: Sequence[Document]) -> bool:
    with suppress(InputError):
        labels = set()
        for document in filter(task.takes_part, documents):
            labels |= {item.label for item in task.items(document)}
            if len(labels) > (task.kind == "label"):
                return True
    return False
