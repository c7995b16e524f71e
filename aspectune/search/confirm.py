"""Running the finalists and the baseline again on fresh seeds."""

import time
from collections.abc import Sequence
from pathlib import Path

from aspectune.errors import InputError
from aspectune.search.driver import Observer
from aspectune.search.finishing.plan import unfinished_plan
from aspectune.search.locking import require_ended_search
from aspectune.search.reopening import Reopening
from aspectune.search.session import phases_of_confirm
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.ranking import counting_reruns, with_reruns
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial, ranked
from aspectune.trainables.job import Run

_SEED_COUNT = 2**32


def confirm_sweep(path: Path, reopening: Reopening, observers: Sequence[Observer], *, top: int, seeds: int) -> None:
    """Rerun the `top` configs and the baseline. Reruns that exist are not repeated."""
    configs = top + 1

    def confirm(folder: SweepFolder, study: Study, _started: float) -> None:
        require_ended_search(folder, [trial for trial in study.trials() if trial.kind == "search"])
        if (plan := unfinished_plan(study)) and plan.begins_on_dev:
            raise InputError(f"{folder.path}: its race has not ended. Run `aspectune resume` first.")
        session = reopening.session(folder, study, new_models=configs + 1, trials=configs * seeds)
        add_reruns(folder, study, top=top, seeds=seeds)
        session.run(folder, study, observers, phases_of_confirm())

    reopening.for_each_task(path, confirm, time.monotonic())


def add_reruns(folder: SweepFolder, study: Study, *, top: int, seeds: int) -> None:
    """Add the missing reruns, as waiting trials. Every config that was ever rerun gets the same seeds."""
    study.repair()
    trials = study.trials()
    reruns = counting_reruns(trials)
    rerun_before = with_reruns(trials, reruns)
    leaders = [trial for trial in ranked(trials) if not trial.baseline][:top]
    baselines = [trial for trial in ranked(trials) if trial.baseline]
    finalists = {trial.number: trial for trial in (*leaders, *baselines, *(earlier.trial for earlier in rerun_before))}
    existing = {(rerun.confirms, rerun.run.seed) for rerun in reruns}
    seed_count = max([seeds, *(len(earlier.reruns) for earlier in rerun_before)])

    started = time.time()
    for offset in range(1, seed_count + 1):
        for trial in finalists.values():
            run = Run(trial.config, (trial.run.seed + offset) % _SEED_COUNT)
            if (trial.number, run.seed) not in existing:
                rerun = Trial(run=run, started=started, objective=trial.objective, confirms=trial.number)
                study.add(rerun, folder.spaces)
