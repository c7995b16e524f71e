"""Making the final model of a sweep whose search has ended."""

from collections.abc import Sequence
from pathlib import Path

from aspectune.data.in_memory import Data
from aspectune.data.unlabelled import read_unlabelled
from aspectune.search.base_driver import Observer
from aspectune.search.reopening import LOCK_SECONDS, Reopening
from aspectune.search.session import driving, for_each_task, require_ended_search
from aspectune.search.state.folder import SweepFolder

_RUNS_AT_ONCE = 16  # at most
_MODELS_ON_DISK = 8  # of the largest encoder


def finish_sweep(
    path: Path,
    reopening: Reopening,
    observers: Sequence[Observer],
    *,
    unlabelled: Data,
    seconds: float | None,
    started: float,
) -> None:
    """Finish each task. Unlabelled texts and limits that are not given stay as they were last time."""
    reopening.require_possible(path)

    def finish(sweep: Path, started: float) -> None:
        folder = SweepFolder(sweep)
        data = folder.spec.data
        texts = None if unlabelled is None else read_unlabelled(unlabelled, data.read_options, data.preparation)
        with driving(folder, LOCK_SECONDS) as study:
            require_ended_search(folder, study.trials())
            with reopening.session(folder, study, new_models=_MODELS_ON_DISK, trials=_RUNS_AT_ONCE) as session:
                if texts:
                    folder.save_unlabelled(texts)
                session.finish(folder, study, observers, seconds=seconds, started=started)

    for_each_task(path, finish, started)
