"""Continuing an interrupted sweep, or extending a finished one."""

from collections.abc import Sequence
from pathlib import Path

from aspectune.search.driver import Observer
from aspectune.search.reopening import Reopening
from aspectune.search.session import phases_of_sweep
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study


def resume_sweep(path: Path, reopening: Reopening, observers: Sequence[Observer], started: float) -> None:
    """Finish the budget, which the overrides may raise."""

    def resume(folder: SweepFolder, study: Study, started: float) -> None:
        reopening.session(folder, study).run(folder, study, observers, phases_of_sweep(folder.spec, study, started))

    reopening.store_budgets(path)
    reopening.for_each_task(path, resume, started)
