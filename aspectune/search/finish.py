"""Making the final model of a sweep whose search has ended."""

from collections.abc import Sequence
from pathlib import Path

from aspectune.data.in_memory import Data, read_data, split_into_parts
from aspectune.data.unlabelled import read_unlabelled
from aspectune.planning.splits import Splits, weak_labels_for
from aspectune.search.driver import Observer
from aspectune.search.locking import require_ended_search
from aspectune.search.reopening import Reopening
from aspectune.search.session import phases_of_finish
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study

_RUNS_AT_ONCE = 16  # at most
_MODELS_ON_DISK = 8  # of the largest encoder


def finish_sweep(
    path: Path,
    reopening: Reopening,
    observers: Sequence[Observer],
    *,
    unlabelled: Data,
    weak: Data,
    seconds: float | None,
    started: float,
) -> None:
    """Finish each task. Unlabelled texts, weak labels and limits that are not given stay as they were last time."""

    def finish(folder: SweepFolder, study: Study, started: float) -> None:
        data = folder.spec.data
        texts = None if unlabelled is None else read_unlabelled(unlabelled, data.read_options, data.preparation)
        require_ended_search(folder, study.trials())
        session = reopening.session(folder, study, new_models=_MODELS_ON_DISK, trials=_RUNS_AT_ONCE)
        if weak is not None:
            files = [read_data(part, "weak", data.read_options, is_weak=True) for part in split_into_parts(weak)]
            splits = Splits(session.inputs.data, session.inputs.tests)
            folder.save_weak_labels(weak_labels_for(splits, folder.spec, files))
        if texts:
            folder.save_unlabelled([document.text for document in texts])
        session.run(folder, study, observers, phases_of_finish(study, seconds, started))

    reopening.for_each_task(path, finish, started)
