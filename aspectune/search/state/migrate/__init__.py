"""Bringing a sweep of formats 1 to 3 up to date. Such a sweep read its files anew at each resume.

Its trials compare only on the documents that its own release found there. So they are found once more, by the rules
of that release, and stored. Nothing outside this package knows those rules.

The rules here state only where they differ from today's. `tests/stored/readings/` holds what each release really read,
so a change to the reader that would move an old reading fails a test, and needs its undoing here.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aspectune.data.read import LabelledData
from aspectune.errors import InputError
from aspectune.planning.splits import Splits, read_files
from aspectune.planning.training_data import TrainingData
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.manifest import FORMAT
from aspectune.search.state.migrate.old_reading import read_as_then
from aspectune.search.state.migrate.old_split import split_as_then
from aspectune.search.state.same_data import with_data_found
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial, ranked
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks.metrics import PER_LABEL


def splits_of(folder: SweepFolder, spec: SweepSpec | None = None) -> Splits:
    """The documents of a sweep of any format. It writes nothing. `spec` may name other paths for the files."""
    if folder.manifest.format == FORMAT:
        return folder.read_splits()
    spec = spec or with_data_found(folder, folder.spec)
    return split_as_then(spec, _read(folder, spec))


def migrate(folder: SweepFolder, spec: SweepSpec, study: Study) -> None:
    """The caller holds the folder's lock. The format is raised last, so a killed migration is simply done again."""
    if folder.manifest.format == FORMAT:
        return
    files = _read(folder, spec)
    splits = split_as_then(spec, files)
    counts = [len(files[path].documents) for path in spec.data.files]
    has_same_counts = counts == [record.documents for record in folder.manifest.data]
    if not has_same_counts or not _has_same_dev(splits.data, study.trials()):
        raise InputError(
            f"{folder.path}: its files no longer give the documents that its trials ran on. Nothing was changed, and "
            "its models still work. Go on with the release that began it, or start a new sweep."
        )
    if (
        folder.spec.precision == "auto" and study.read(attributes.RAN_ON_GPUS) is False
    ):  # which then meant fp32 on any CPU
        folder.save_spec(folder.spec.replace(precision="fp32"))
    plan, final = study.read(attributes.FINISH_PLAN), study.read(attributes.FINAL)
    is_interrupted = plan and not (final and final.plan == plan)
    if plan and is_interrupted and any(candidate.teacher is not None for candidate in plan.candidates):
        study.write(attributes.FINISH_PLAN, replace(plan, basis=""))  # it has students, so `finish` plans anew
    folder.save_splits(splits)
    folder.save_manifest(replace(folder.manifest, format=FORMAT))


def _has_same_dev(data: TrainingData, trials: Sequence[Trial]) -> bool:
    """Each trial has recorded how often dev has each label."""
    supports = Counter(item.label for document in data.dev for item in data.task.annotations.items(document))
    return all(
        supports == Counter({label: row["support"] for label, row in trial.dev[PER_LABEL].items()})
        for trial in ranked(trials)
        if trial.dev
    )


def _read(folder: SweepFolder, spec: SweepSpec) -> dict[Path, LabelledData]:
    return read_files(spec, lambda path: read_as_then(path, spec.data.read_options, folder.manifest.format))
