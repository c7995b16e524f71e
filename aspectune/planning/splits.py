"""The documents that take part in a sweep's task, read from its files and split."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aspectune.checks.learnable import learnable_split
from aspectune.checks.rules import CheckedSplits, find_all
from aspectune.data.document import Document, categories_in
from aspectune.data.read import LabelledData, spelt_alike
from aspectune.data.split import fold_numbers, group_numbers
from aspectune.errors import brief
from aspectune.files import sha256
from aspectune.planning.training_data import TrainingData
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks import get_task

log = logging.getLogger(__name__)

ReadFile = Callable[[Path], LabelledData]


@dataclass(frozen=True)
class Splits:
    data: TrainingData
    tests: dict[str, list[Document]]


@dataclass(frozen=True)
class FileRecord:
    """What a sweep remembers of a data file."""

    path: str
    sha256: str
    documents: int
    repairs: dict[str, int] = field(default_factory=dict)


def read_files(spec: SweepSpec, read_file: ReadFile) -> dict[Path, LabelledData]:
    paths = list(dict.fromkeys(spec.data.files))
    return dict(zip(paths, spelt_alike(map(read_file, paths)), strict=True))


def record_of(path: Path, file: LabelledData) -> FileRecord:
    return FileRecord(str(path.resolve()), sha256(path), len(file.documents), dict(file.origin.repairs.counts))


def split_files(spec: SweepSpec, files: dict[Path, LabelledData]) -> Splits:
    """Select and split the documents, and warn of what `check` would. Without a dev file, dev is held out of train."""
    task, settings = get_task(spec.task), spec.data
    everything = [document for file in files.values() for document in file.documents]
    settings.preparation.require_known(everything)
    for category in sorted(settings.phrases.keys() - categories_in(everything)):
        log.warning("data.phrases: no file has the category %s", brief(category))
    _warn_of_shared_files(spec)

    def selected(paths: Sequence[Path]) -> list[Document]:
        by_file = (task.select(settings.preparation.apply(files[path].documents), files[path].name) for path in paths)
        return [document for documents in by_file for document in documents]

    train, dev = learnable_split(task, selected(settings.train), selected(settings.dev), files[settings.train[0]].name)
    if not settings.dev:
        log.info("No dev file: %d documents are held out, and %d train", len(dev), len(train))
    tests = {name: selected([path]) for name, path in settings.test.items()}
    for finding in find_all(CheckedSplits(task, train, dev, list(tests.values()))):
        log.warning("%s", finding.message)
    return Splits(TrainingData.of(spec, train, dev, fold_numbers(group_numbers(train))), tests)


def _warn_of_shared_files(spec: SweepSpec) -> None:
    trained_on = {path.resolve() for path in (*spec.data.train, *spec.data.dev)}
    for path in spec.data.test.values():
        if path.resolve() in trained_on:
            log.warning("%s is also used for training or choosing, so its test score is too high", path)
