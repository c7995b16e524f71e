"""Keeping MLflow in step with the study, from a thread of its own so that no trial waits for it."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from aspectune.errors import cause
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.run_ids import RunIds
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.search.tracking.ownership import claim_runs, has_lost_its_runs
from aspectune.search.tracking.standing import Standing

if TYPE_CHECKING:
    from aspectune.search.tracking.runs import MlflowRuns

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5.0
_SECONDS_PER_RUNNING_TRIAL = 0.25  # between two writes of their curves, so that many workers cost no more than a few


class MlflowSync:
    """An observer of the driver."""

    def __init__(self, folder: SweepFolder) -> None:
        from aspectune.search.tracking.runs import MlflowRuns  # MLflow is slow to import

        self._open_runs = lambda: MlflowRuns(folder)
        self._runs: MlflowRuns | None = None  # None while the store does not answer
        self._folder = folder
        self._run_ids = replace(RunIds.read(folder), is_in_step=False)
        self._run_ids.write(folder)
        self._unsent: dict[int, Trial] = {}
        self._unsent_lock = threading.Lock()
        self._ending: Standing | None = None
        self._has_warned = False
        self._curves_due = 0.0  # by `time.monotonic`
        self._has_news, self._is_closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._send_until_closed, daemon=True)
        self._thread.start()

    def begin(self, trials: Sequence[Trial], budget: int | None) -> None:
        self._queue(trials)

    def update(self, trial: Trial, progress: float) -> None:
        self._queue([trial])

    def close(self, status: attributes.RunStatus, study: Study) -> None:
        """Bring MLflow up to the study, in one last attempt."""
        self._ending = Standing.read(self._folder, study, status)
        self._is_closing.set()
        self._has_news.set()
        self._thread.join()
        if not self._run_ids.is_in_step:
            log.warning("MLflow's record is incomplete. `aspectune status` completes it once the store answers.")

    def _queue(self, trials: Sequence[Trial]) -> None:
        with self._unsent_lock:  # a trial gets its run when a worker takes it up
            self._unsent |= {trial.number: trial for trial in trials if trial.attempts or trial.ended}
        self._has_news.set()

    def _send_until_closed(self) -> None:
        while True:
            self._has_news.clear()
            ending = self._ending
            try:
                self._send(ending)
            except Exception as error:  # whatever is wrong with the store, training goes on
                self._runs = None  # a write may have arrived without its answer, so look again
                self._warn_once(error)
            if ending:
                return
            if self._runs:
                self._has_news.wait(max(self._curves_due - time.monotonic(), 0) if self._unsent else None)
            else:
                self._is_closing.wait(_RETRY_SECONDS)

    def _warn_once(self, error: Exception) -> None:
        if not self._has_warned:
            uri = self._folder.manifest.tracking_uri
            log.warning("MLflow at %s failed (%.200s). The sweep's folder keeps every trial.", uri, cause(error))
        self._has_warned = True

    def _send(self, ending: Standing | None) -> None:
        if self._runs is None:
            self._runs = self._open_runs()
            if not ending:
                self._runs.write_sweep("RUNNING", None)
        runs = self._runs
        with self._unsent_lock:
            trials = ending.trials if ending else list(self._unsent.values())
        running = [trial for trial in trials if trial.state == "running" and not ending]
        if time.monotonic() < self._curves_due:
            trials = [trial for trial in trials if trial.state != "running" or ending]
        elif running:
            self._curves_due = time.monotonic() + _SECONDS_PER_RUNNING_TRIAL * len(running)
        for trial in trials:
            runs.write_trial(trial)
            with self._unsent_lock:
                if self._unsent.get(trial.number) is trial:
                    del self._unsent[trial.number]
        if ending:
            runs.write_sweep(ending.status, ending.best)
        if ending and ending.best:
            runs.write_standing(ending, ending.best)
        self._remember(runs, is_in_step=False)
        if ending:
            runs.upload_files(ending.best)  # last, because a store that takes no files should still get every run
            self._remember(runs, is_in_step=True)

    def _remember(self, runs: "MlflowRuns", is_in_step: bool) -> None:
        by_trial = {str(number): run_id for number, run_id in runs.trial_run_ids.items()}
        run_ids = RunIds(runs.run_id, by_trial, is_in_step)
        if run_ids != self._run_ids:
            run_ids.write(self._folder)
            self._run_ids = run_ids


def repair_mlflow(folder: SweepFolder) -> None:
    """Write to MLflow what it lacks of the study. A running sweep does that itself, and is left alone."""
    with folder.lock() as is_idle:
        run_ids = RunIds.read(folder)
        if not is_idle or (run_ids.is_in_step and not has_lost_its_runs(folder)):
            return
        with open_study(folder, for_writing=True) as study, suppress(OSError):  # a full disk must not hide the trials
            from aspectune.search.tracking.client import our_settings  # slow to import

            claim_runs(folder)
            status = study.read(attributes.STATUS) or "KILLED"
            with our_settings():
                MlflowSync(folder).close(status, study)
