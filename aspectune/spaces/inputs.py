"""Everything that a sweep file names, read and checked before any compute is spent."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from aspectune.data.document import Document, categories_in
from aspectune.data.prepare import Preparation
from aspectune.data.read import DataFile, read_labelled, spelt_alike
from aspectune.data.split import hold_out
from aspectune.errors import InputError, brief
from aspectune.models.encoder import Encoder, load_tokenizer, resolve
from aspectune.models.tokens import seen_ids, tokenize
from aspectune.spaces import defaults
from aspectune.spaces.dimensions import Space
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.tasks import get_task
from aspectune.tasks.base import Scheme, Task
from aspectune.tasks.checks import Data, find_all

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Splits:
    """The documents that take part in the task."""

    train: list[Document]
    dev: list[Document]
    test: dict[str, list[Document]]
    files: list[DataFile]
    preparation: Preparation


@dataclass(frozen=True)
class Texts:
    """The training rows as one encoder's tokens."""

    lengths: list[int]  # descending
    seen: int  # distinct token ids
    dev_lengths: list[int]

    @property
    def longest(self) -> int:
        return max(self.lengths[0], *self.dev_lengths)


@dataclass(frozen=True)
class Inputs:
    task: Task
    splits: Splits
    scheme: Scheme
    encoders: dict[str, Encoder]
    texts: dict[str, Texts]  # by encoder
    spaces: dict[str, Space]  # by encoder, with the defaults filled in
    objective: str

    @property
    def networks(self) -> int:
        """How many a trial trains."""
        return len(self.task.parts(self.scheme)) or 1

    @property
    def model_bytes(self) -> int:
        """The size of the largest saved model."""
        return 4 * self.networks * max(encoder.parameters for encoder in self.encoders.values())


def read_inputs(
    spec: SweepSpec, find: Callable[[str], Encoder] = resolve, read: Callable[[Path], DataFile] | None = None
) -> Inputs:
    task = get_task(spec.task)
    splits = read_splits(spec, read or partial(read_labelled, reading=spec.reading))
    encoders = {name: find(name) for name in spec.models}
    scheme = task.scheme(splits.train, spec.phrases)
    texts = {name: _measure(encoder, task, scheme, splits) for name, encoder in encoders.items()}
    longest = max(found.longest for found in texts.values())
    lengths = defaults.default_lengths(list(encoders.values()), longest)
    spaces = {name: defaults.full_space(task, encoder, lengths, spec.space) for name, encoder in encoders.items()}
    if spec.search.sampler == "grid":
        spaces = {name: defaults.grid(space, spec.space) for name, space in spaces.items()}
    return Inputs(task, splits, scheme, encoders, texts, spaces, spec.search.objective)


def _measure(encoder: Encoder, task: Task, scheme: Scheme, splits: Splits) -> Texts:
    tokenizer, limit = load_tokenizer(encoder.folder), encoder.max_length + 1  # tells a cut text from one that fits
    train, dev = (
        list(chain.from_iterable(tokenize(tokenizer, [task.example(d, asked) for d in documents], limit)))
        for documents, asked in ((splits.train, scheme), (splits.dev, task.asking(scheme, categories_in(splits.dev))))
    )
    return Texts(sorted(map(len, train), reverse=True), len(seen_ids(train)), [len(row) for row in dev])


def read_splits(spec: SweepSpec, read: Callable[[Path], DataFile]) -> Splits:
    task, paths = get_task(spec.task), list(dict.fromkeys(spec.files))
    _warn_of_shared_files(spec)
    files = dict(zip(paths, spelt_alike(map(read, paths)), strict=True))
    everything = [document for file in files.values() for document in file.documents]
    spec.preparation.require_known(everything)
    for category in sorted(spec.phrases.keys() - categories_in(everything)):
        log.warning("data.phrases: no file has the category %s", brief(category))

    def select(paths: Sequence[Path]) -> list[Document]:
        return [d for path in paths for d in task.select(spec.preparation.apply(files[path].documents), str(path))]

    train, dev = select(spec.train), select(spec.dev)
    if not spec.dev:
        train, dev = hold_out(train)
        if not task.labels(train) or not task.labels(dev):
            raise InputError(
                f"{spec.train[0]}: too few documents have {task.needs} to hold out a dev set. "
                "Add documents, or name a file with --dev."
            )
        log.info("No dev file: %d documents are held out, and %d train", len(dev), len(train))
    if task.kind == "label" and len(labels := task.scheme(train, {}).labels) < 2:
        raise InputError(f"{spec.train[0]}: every training example is '{labels[0]}'. Add the other labels.")
    test = {name: select([path]) for name, path in spec.test.items()}
    for finding in find_all(Data(task, train, dev, list(test.values()))):
        log.warning("%s", finding.message)
    return Splits(train, dev, test, [files[path] for path in spec.files], spec.preparation)


def _warn_of_shared_files(spec: SweepSpec) -> None:
    trained = {path.resolve() for path in (*spec.train, *spec.dev)}
    for path in spec.test.values():
        if path.resolve() in trained:
            log.warning("%s is also used for training or choosing, so its test score is too high", path)
