"""Bringing a sweep of formats 1 to 3 up to date. Such a sweep read its files anew at each resume.

Its trials compare only on the documents that its own release found there. So they are found once more, by the rules
of that release, and stored. Nothing else knows those rules, and they must never change.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from aspectune.data.document import Document, Opinion
from aspectune.data.read import LabelledData, read_labelled
from aspectune.data.split import fold_numbers, shuffled_numbers, split_by_groups
from aspectune.errors import InputError
from aspectune.planning.inputs import training_data
from aspectune.planning.splits import Splits, read_files
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.manifest import FORMAT
from aspectune.search.state.same_data import with_data_found
from aspectune.search.state.trial import Trial, ranked
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks import get_task
from aspectune.tasks.metrics import PER_LABEL
from aspectune.tasks.opinions.annotations import without_lost_terms
from aspectune.tasks.opinions.kinds import kinds_in

_DEV_SHARE = 0.15


def splits_of(folder: SweepFolder, spec: SweepSpec | None = None) -> Splits:
    """The documents of a sweep of any format. It writes nothing. `spec` may name other places for the files."""
    if folder.manifest.format == FORMAT:
        return folder.read_splits()
    spec = spec or with_data_found(folder, folder.spec)
    return _split(spec, _read(folder, spec))


def migrate(folder: SweepFolder, spec: SweepSpec, trials: Sequence[Trial]) -> None:
    """The caller holds the folder's lock. The format is raised last, so a killed migration is simply done again."""
    if folder.manifest.format == FORMAT:
        return
    files = _read(folder, spec)
    splits = _split(spec, files)
    counts = [len(files[path].documents) for path in spec.data.files]
    if counts != [record.documents for record in folder.manifest.data] or not _has_same_dev(spec, splits, trials):
        raise InputError(
            f"{folder.path}: its files no longer give the documents that its trials ran on. Nothing was changed, and "
            "its models still work. Go on with the release that began it, or start a new sweep."
        )
    folder.save_splits(splits)
    folder.save_manifest(replace(folder.manifest, format=FORMAT))


def _has_same_dev(spec: SweepSpec, splits: Splits, trials: Sequence[Trial]) -> bool:
    """Each trial has recorded how often dev has each label."""
    data = training_data(spec, splits)
    supports = Counter(item.label for document in data.dev for item in data.task.annotations.items(document))
    return all(
        supports == Counter({label: row["support"] for label, row in trial.dev[PER_LABEL].items()})
        for trial in ranked(trials)
        if trial.dev
    )


def _read(folder: SweepFolder, spec: SweepSpec) -> dict[Path, LabelledData]:
    options = replace(spec.data.read_options, rules=folder.manifest.format)
    return read_files(spec, partial(read_labelled, options=options, log_reading=False))


def _split(spec: SweepSpec, files: dict[Path, LabelledData]) -> Splits:
    def selected(paths: Sequence[Path]) -> list[Document]:
        return [document for path in paths for document in _select(spec, files[path])]

    train, dev = selected(spec.data.train), selected(spec.data.dev)
    if not dev:
        groups = _groups(train)
        shuffled = shuffled_numbers(len(set(groups)))
        train, dev = split_by_groups(train, groups, shuffled[: math.ceil(_DEV_SHARE * len(shuffled))])
    tests = {name: selected([path]) for name, path in spec.data.test.items()}
    return Splits(train=train, dev=dev, tests=tests, folds=fold_numbers(_groups(train)))


def _groups(documents: Sequence[Document]) -> list[int]:
    """Only exact copies stayed together, and only those without a group."""
    numbers: dict[tuple[bool, str], int] = {}
    keys = ((document.group is None, document.group or document.text) for document in documents)
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _select(spec: SweepSpec, file: LabelledData) -> list[Document]:
    documents = spec.data.preparation.apply(file.documents)
    if spec.task != "opinions":
        return get_task(spec.task).select(documents, file.name)
    documents = _without_copied_labels(list(map(without_lost_terms, documents)))
    kinds = kinds_in(documents)
    return [replace(document, kinds_in_file=kinds) for document in documents]


def _without_copied_labels(documents: list[Document]) -> list[Document]:
    """The texts' polarities were dropped even where some texts had nothing else."""
    with_both = [document for document in documents if document.polarity and document.opinions]
    if not with_both:
        return documents
    is_lone_column = all(document.opinions == (Opinion(document.polarity or ""),) for document in with_both)
    if is_lone_column and all(re.fullmatch(r"[+-]?\d+([.,]\d+)?", document.polarity or "") for document in with_both):
        return [replace(document, opinions=None) for document in documents]
    is_shared = all(
        {opinion.polarity for opinion in document.opinions or ()} == {document.polarity} for document in with_both
    )
    return [replace(document, polarity=None) for document in documents] if is_lone_column or is_shared else documents
