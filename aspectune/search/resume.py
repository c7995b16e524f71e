"""Continuing an interrupted sweep, or extending a finished one."""

from collections.abc import Sequence
from pathlib import Path

from aspectune.search.base_driver import Observer
from aspectune.search.reopening import LOCK_SECONDS, Reopening, changed_spec, require_budget_left
from aspectune.search.session import driving, for_each_task
from aspectune.search.state import suite
from aspectune.search.state.folder import SweepFolder


def resume_sweep(path: Path, reopening: Reopening, observers: Sequence[Observer], started: float) -> None:
    """Finish the budget, which the overrides may raise."""
    reopening.require_possible(path)
    if reopening.overrides:
        for member in suite.members(path):  # all at once, so that an interruption loses no task's new budget
            _store_budget(SweepFolder(member), reopening)

    def resume(sweep: Path, started: float) -> None:
        folder = SweepFolder(sweep)
        with driving(folder, LOCK_SECONDS) as study, reopening.session(folder, study) as session:
            session.run(folder, study, observers, started=started)

    for_each_task(path, resume, started)


def _store_budget(folder: SweepFolder, reopening: Reopening) -> None:
    with driving(folder, LOCK_SECONDS) as study:
        spec = changed_spec(folder, reopening.overrides)
        require_budget_left(spec, folder.spec, study)
        folder.save_spec(folder.spec.replace(budget=spec.budget))
