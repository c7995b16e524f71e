"""The documents that take part in a sweep's task, read from its files and split."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

from aspectune.checks.learnable import learnable_split
from aspectune.checks.rules import CheckedSplits, find_all
from aspectune.data.document import Document, categories_in
from aspectune.data.read import LabelledData, file_reader, read_labelled, spelt_alike
from aspectune.data.spelling import folded, names_in
from aspectune.data.split import DEV_SHARE, SHARE_OF_A_FOLD, folds_of
from aspectune.errors import InputError, brief, listed
from aspectune.files import sha256
from aspectune.planning.going_on import EarlierModel, announce, earlier_models, kept_categories, learnt_among
from aspectune.planning.training_data import TrainingData
from aspectune.planning.weak_labels import usable_weak_labels
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks import get_task
from aspectune.tasks.phrases import Descriptions

log = logging.getLogger(__name__)

ReadFile = Callable[[Path], LabelledData]


@dataclass(frozen=True)
class Splits:
    data: TrainingData
    tests: dict[str, list[Document]]
    weak: list[Document] = field(default_factory=list)


@dataclass(frozen=True)
class FileRecord:
    """What a sweep remembers of a data file."""

    path: str
    sha256: str
    documents: int
    repairs: dict[str, int] = field(default_factory=dict)


def read_files(spec: SweepSpec, read_file: ReadFile) -> dict[Path, LabelledData]:
    paths = list(dict.fromkeys(spec.data.gold_files))
    files = dict(zip(paths, spelt_alike(map(read_file, paths)), strict=True))
    for document in (document for file in files.values() for document in file.documents if document.model_labelled_by):
        raise InputError(
            f"{document.location}: this text is model-labelled, and such labels never score anything. Pass the file "
            "with --weak. If you have checked a text's labels, empty its `model_labelled_by`."
        )
    weak = (path for path in spec.data.weak if path not in files)
    shared = {header: own for file in files.values() for header, own in file.origin.shared_decisions.items()}
    read_weak = partial(read_labelled, options=spec.data.read_options, is_weak=True, shared_decisions=shared)
    return files | {path: read_weak(path) for path in weak}


def record_of(path: Path, file: LabelledData) -> FileRecord:
    return FileRecord(str(path.resolve()), sha256(path), len(file.documents), dict(file.origin.repairs.counts))


def split_files(spec: SweepSpec, files: dict[Path, LabelledData]) -> Splits:
    """Select and split the documents, and warn of what `check` would. Without a dev file, dev is held out of train."""
    task, settings = get_task(spec.task), spec.data
    if not settings.train:
        raise InputError(
            "trials are compared on your own labels, and no --train is given. "
            "On weak labels alone, `aspectune train` and `aspectune auto` make a model."
        )
    everything = [document for file in files.values() for document in file.documents]
    settings.preparation.require_known(everything)
    for category in sorted(settings.phrases.keys() - categories_in(everything)):
        log.warning("data.phrases: no file has the category %s", brief(category))
    _warn_of_shared_files(spec)
    if settings.unseen_aspects:
        log.warning("data.unseen_aspects has no effect. For new categories, use a start and --categories")

    def selected(paths: Sequence[Path]) -> list[Document]:
        by_file = (task.select(settings.preparation.apply(files[path].documents), files[path].name) for path in paths)
        return [document for documents in by_file for document in documents]

    earlier = earlier_models(spec.encoder_names)
    train, dev = _without_learnt_in_dev(selected(settings.train), selected(settings.dev), earlier)
    share = SHARE_OF_A_FOLD if spec.finish.auto else DEV_SHARE
    train, dev = learnable_split(task, train, dev, files[settings.train[0]].name, learnt_among(train, earlier), share)
    if not settings.dev and not spec.finish.auto:
        log.info("No dev file: %d documents are held out, and %d train", len(dev), len(train))
    tests = {name: selected([path]) for name, path in settings.test.items()}
    checked = CheckedSplits(task, train, dev, list(tests.values()))
    if spec.finish.auto and not settings.dev:
        checked = replace(checked, train=[*train, *dev], dev=[], is_cross_validated=True)
    for finding in find_all(checked):
        log.warning("%s", finding.message)
    learnt = learnt_among(train, earlier)
    _report_learnt(len(learnt), tests, earlier)
    descriptions = _descriptions(spec, categories_in([*train, *dev]), earlier)
    data = TrainingData.of(spec, train, dev, folds_of(train, learnt), descriptions)
    for model in earlier:
        announce(model, task, data.whole_schema)
    if unlabelled := data.whole_schema.without_examples:
        log.info("Kept without an example in this data: %s", listed(unlabelled, most=len(unlabelled)))
    if task.examples.is_paired and (unasked := sorted(descriptions.keys() - set(data.whole_schema.categories))):
        log.info("A pair model is asked about %s only where `predict` gets --categories too", listed(unasked))
    splits = Splits(data, tests)
    return replace(splits, weak=weak_labels_for(splits, spec, [files[path] for path in settings.weak]))


def weak_labels_for(splits: Splits, spec: SweepSpec, files: Sequence[LabelledData]) -> list[Document]:
    data = splits.data
    return usable_weak_labels(
        files,
        data.task,
        data.preparation,
        categories={*categories_in(data.labelled), *data.whole_schema.categories, *spec.data.categories},
        labelled=list(chain(data.labelled, *splits.tests.values())),
    )


def only_weak_splits(spec: SweepSpec) -> Splits:
    """For a run whose training data is the weak labels. Where categories are listed, others are dropped."""
    task, settings = get_task(spec.task), spec.data
    files = read_files(spec, file_reader(settings.read_options))
    settings.preparation.require_known([document for file in files.values() for document in file.documents])
    categories = settings.categories or None
    weak_files = spelt_alike(files[path] for path in settings.weak)
    names = list(categories or names_in(document for file in weak_files for document in file.documents))
    tests = {
        name: task.select(settings.preparation.apply(files[path].spelt_as(names).documents), files[path].name)
        for name, path in settings.test.items()
    }
    gold = list(chain(*tests.values()))
    weak = usable_weak_labels(weak_files, task, settings.preparation, categories=categories, labelled=gold)
    data = TrainingData.of(spec, weak, [], [], settings.categories)
    return Splits(data.learning_all_of(weak), tests)


def _without_learnt_in_dev(
    train: list[Document], dev: list[Document], earlier: Sequence[EarlierModel]
) -> tuple[list[Document], list[Document]]:
    """The texts of a dev file that an earlier model has learnt go to train."""
    learnt = learnt_among(dev, earlier)
    if learnt and len(learnt) == len(dev):
        raise InputError(
            f"{dev[0].location}: the model that it goes on from has learnt all {len(dev)} dev texts, so they cannot "
            "score it. Name another file with --dev, leave --dev out, or use another --model."
        )
    if learnt:
        log.warning("%d of the %d dev texts are learnt already, so they go to train", len(learnt), len(dev))
    return [*train, *(dev[index] for index in sorted(learnt))], [d for i, d in enumerate(dev) if i not in learnt]


def _report_learnt(in_train: int, tests: dict[str, list[Document]], earlier: Sequence[EarlierModel]) -> None:
    if in_train:
        log.info("%d labelled texts are learnt already, so they are never held out", in_train)
    for name, gold in tests.items():
        if learnt := learnt_among(gold, earlier):
            log.warning(
                "%s: %d of its %d texts are learnt already, which flatters its score", name, len(learnt), len(gold)
            )


def _descriptions(spec: SweepSpec, in_data: set[str], earlier: Sequence[EarlierModel]) -> Descriptions:
    """The categories that are listed or carried over, spelt as in the data."""
    task = get_task(spec.task)
    if spec.data.categories and not in_data:
        raise InputError(
            f"{spec.data.train[0]}: no text is labelled with a category, so none can be learnt. Leave out "
            "--categories. To find categories without any labels, give that file to `predict` with a start."
        )
    kept = kept_categories(earlier, task, in_data) if task.examples.takes_descriptions else {}
    dropped = set(map(folded, spec.data.drop))
    kept = {name: description for name, description in kept.items() if folded(name) not in dropped}
    spellings = {folded(name): name for name in (*kept, *spec.data.categories, *sorted(in_data))}
    descriptions: dict[str, str | None] = {}
    for name, description in (*kept.items(), *spec.data.categories.items()):
        spelling = spellings[folded(name)]
        descriptions[spelling] = description or descriptions.get(spelling)
    return descriptions


def _warn_of_shared_files(spec: SweepSpec) -> None:
    trained_on = {path.resolve() for path in (*spec.data.train, *spec.data.dev)}
    for path in spec.data.test.values():
        if path.resolve() in trained_on:
            log.warning("%s is also used for training or choosing, so its test score is too high", path)
