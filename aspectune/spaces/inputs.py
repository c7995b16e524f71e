"""Everything that a sweep file names, read and checked before any compute is spent."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from aspectune.data.document import Document
from aspectune.data.read import DataFile, read_labelled
from aspectune.data.split import hold_out
from aspectune.errors import InputError
from aspectune.models.encoder import Encoder, load_tokenizer, resolve
from aspectune.models.tokens import seen_ids, tokenize
from aspectune.spaces import defaults
from aspectune.spaces.dimensions import Space
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.tasks import get_task
from aspectune.tasks.base import Example, Task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Splits:
    """The documents that take part in the task."""

    train: list[Document]
    dev: list[Document]
    test: dict[str, list[Document]]
    files: list[DataFile]


@dataclass(frozen=True)
class Texts:
    """The training texts as one encoder's tokens."""

    lengths: list[int]  # descending
    seen: int  # distinct token ids
    dev_lengths: list[int]


@dataclass(frozen=True)
class Inputs:
    task: Task
    splits: Splits
    classes: int
    encoders: dict[str, Encoder]
    texts: dict[str, Texts]  # by encoder
    spaces: dict[str, Space]  # by encoder, with the defaults filled in

    @property
    def model_bytes(self) -> int:
        """The size of the largest saved model."""
        return 4 * max(encoder.parameters for encoder in self.encoders.values())


def read_inputs(spec: SweepSpec, find: Callable[[str], Encoder] = resolve) -> Inputs:
    task = get_task(spec.task)
    splits = read_splits(spec)
    encoders = {name: find(name) for name in spec.models}
    texts = {name: _measure(encoder, splits) for name, encoder in encoders.items()}
    longest = max(max(found.lengths[0], *found.dev_lengths) for found in texts.values())
    lengths = defaults.default_lengths(list(encoders.values()), longest)
    spaces = {name: defaults.full_space(task, encoder, lengths, spec.space) for name, encoder in encoders.items()}
    return Inputs(task, splits, task.classes(task.labels(splits.train)), encoders, texts, spaces)


def _measure(encoder: Encoder, splits: Splits) -> Texts:
    tokenizer = load_tokenizer(encoder.folder)
    train, dev = (  # one token past the limit tells a text that is cut from one that just fits
        tokenize(tokenizer, [Example(document.text) for document in documents], encoder.max_length + 1)
        for documents in (splits.train, splits.dev)
    )
    return Texts(sorted(map(len, train), reverse=True), len(seen_ids(train)), [len(row) for row in dev])


def read_splits(spec: SweepSpec) -> Splits:
    task = get_task(spec.task)
    _warn_of_shared_files(spec)
    files = {path: read_labelled(path) for path in dict.fromkeys(spec.files)}

    def select(paths: Sequence[Path]) -> list[Document]:
        return [document for path in paths for document in task.select(files[path].documents, str(path))]

    train, dev = select(spec.train), select(spec.dev)
    if not spec.dev:
        train, dev = hold_out(train)
        if not task.labels(train) or not task.labels(dev):
            raise InputError(
                f"{spec.train[0]}: too few documents have {task.needs} to hold out a dev set. "
                "Add documents, or name a file with --dev."
            )
        log.info("No dev file: %d documents are held out, and %d train", len(dev), len(train))
    if task.kind == "label" and len(labels := task.labels(train)) < 2:
        raise InputError(f"{spec.train[0]}: every training document is '{labels[0]}'. Add the other labels.")
    test = {name: select([path]) for name, path in spec.test.items()}
    seen = {document.text for document in train}
    for name, documents in (("dev", dev), *((f"the test set '{name}'", d) for name, d in test.items())):
        if shared := sum(document.text in seen for document in documents):
            log.warning("%d of the %d texts in %s also occur in train", shared, len(documents), name)
    return Splits(train, dev, test, [files[path] for path in spec.files])


def _warn_of_shared_files(spec: SweepSpec) -> None:
    trained = {path.resolve() for path in (*spec.train, *spec.dev)}
    for path in spec.test.values():
        if path.resolve() in trained:
            log.warning("%s is also used for training or choosing, so its test score is too high", path)
