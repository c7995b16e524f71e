"""The driver, as Ray Tune sees it: a searcher that hands out trials and a stopper that relays results."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.search import Searcher

from aspectune.errors import SweepError, cause, causes
from aspectune.search.driver import Driver
from aspectune.search.runners.ray_session import ray_logs_to
from aspectune.search.runners.watchdog import Watchdog
from aspectune.trainables import heartbeat
from aspectune.trainables.job import Job
from aspectune.trainables.model_shipping import CHUNK_BYTES, pack_model
from aspectune.trainables.shipping import Shipment
from aspectune.trainables.trainable import FineTuneTrainable

_PROGRESS_REPORTS_PER_SECOND = 5  # from all workers together
_CHECK_SECONDS = 5.0
_START_SECONDS = 300.0


class _Unsaved:
    """Keeps nothing when Tune pickles it, because the study is our state."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Searcher(_Unsaved, Searcher):
    """Proposes a trial only when there is room for it, so that the sampler has seen every result it can."""

    def __init__(self, driver: Driver, slots: Callable[[], int], *, sends_models: bool) -> None:
        Searcher.__init__(self)
        self._driver, self._slots = driver, slots
        self._pack_model = cache(pack_model) if sends_models else None

    def suggest(self, trial_id: str) -> Any:
        slots, busy = self._slots(), len(self._driver.under_way)
        if busy >= slots:
            return None
        request = self._driver.next_trial()
        if request and request.first_stage and self._pack_model:
            request = replace(request, first_stage_files=self._pack_model(request.first_stage))
        if request:
            interval = max(request.seconds_between_updates, slots / _PROGRESS_REPORTS_PER_SECOND)
            return {"request": replace(request, seconds_between_updates=interval)}
        return None if busy else Searcher.FINISHED  # a trial under way may yet need another worker

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Do nothing, as the driver knows already."""


class _ResultRelay(_Unsaved, tune.Stopper):
    """Takes each result to the driver. Tune asks it before any callback, and stops the trial if the driver has."""

    def __init__(self, driver: Driver, *, is_local: bool) -> None:
        self._driver, self._is_local = driver, is_local

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        is_too_late = partial(self._driver.is_overdue, result["number"])
        number, worker = result["number"], result.pop("worker")
        fetch = partial(_fetch_model, worker, is_too_late)
        try:
            self._driver.on_update(number, result.pop("update"), fetch, result["hostname"])
        except ray.exceptions.RayError as error:  # the worker died before its model was fetched
            self._driver.on_lost(number, cause(error))
        goes_on = number in self._driver.under_way
        if goes_on and self._is_local and self._driver.policy.shares_idle_cores:
            worker.use_cores.remote(self._driver.cores_per_trial)
        return not goes_on

    def stop_all(self) -> bool:
        return False


class _LetWorkersGo(Exception):
    """Ends the Tuner. A new one takes up the trials that are left, if any are."""


class _Callback(_Unsaved, tune.Callback):
    """Tells the driver of starts and deaths, and ends workers that make no progress or outlast the time."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._watchdog = Watchdog()
        self._checked = time.monotonic()
        self._without_workers = 0.0  # seconds
        self._killed: dict[str, str] = {}  # why, by Tune's trial id

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._driver.on_start(trial.config["request"].number)

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any) -> None:
        self._watchdog.on_report(trial.trial_id)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        reason = "no cause given"
        with suppress(OSError, TypeError, IndexError):  # Tune's getter looks for a copy that is not made yet
            reason = Path(trial.error_file).read_text(errors="replace").strip().splitlines()[-1][:300]
        self._driver.on_lost(trial.config["request"].number, self._killed.get(trial.trial_id, reason))

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if self._driver.give_up_overdue():
            for worker in _workers(trials).values():
                ray.kill(worker)
            raise _LetWorkersGo
        elapsed = time.monotonic() - self._checked
        if elapsed > _CHECK_SECONDS:
            self._checked = time.monotonic()
            self._check(_workers(trials), min(elapsed, 2 * _CHECK_SECONDS))  # the driver may have been the one asleep

    def _check(self, workers: dict[str, Any], seconds: float) -> None:
        for trial_id, worker in workers.items():
            if reason := self._watchdog.check(trial_id, heartbeat.last_beat(worker), seconds):
                self._killed[trial_id] = reason
                ray.kill(worker)
        self._without_workers = 0.0 if workers else self._without_workers + seconds
        if self._without_workers > _START_SECONDS:  # Tune hands us no worker that freezes as it starts
            raise _LetWorkersGo


def _workers(trials: Any) -> dict[str, Any]:
    """The worker of each unfinished trial that has one, by Tune's trial id."""
    unfinished = (trial for trial in trials if not trial.is_finished())
    workers = {trial.trial_id: trial.temporary_state.ray_actor for trial in unfinished}
    return {trial_id: worker for trial_id, worker in workers.items() if worker}


def _fetch_model(worker: Any, is_too_late: Callable[[], bool], folder: Path) -> None:
    """Copy the model from a worker, which waits for Tune's next order meanwhile."""

    def wait_for(call: Any) -> Any:
        watchdog = Watchdog()
        watchdog.on_report(call)
        while not ray.wait([call], timeout=_CHECK_SECONDS)[0]:
            if watchdog.check(call, heartbeat.last_beat(worker), _CHECK_SECONDS) or is_too_late():
                ray.kill(worker)
                raise ray.exceptions.GetTimeoutError("it stopped sending its model")
        return ray.get(call)

    for name, size in wait_for(worker.model_files.remote()).items():
        with (folder / name).open("wb") as stream:
            for offset in range(0, size, CHUNK_BYTES):
                stream.write(wait_for(worker.read_model.remote(name, offset)))


def ship(driver: Driver, job: Job, *, with_encoders: bool) -> Shipment:
    """Pack the job for the workers."""
    storage = (driver.spec.storage, driver.folder.manifest.id) if driver.spec.storage else None
    return Shipment.pack(job, storage, with_encoders=with_encoders)


def run_name(driver: Driver) -> str:
    return f"aspectune-{driver.folder.manifest.id}"


def run_trials(
    driver: Driver, shipment: Shipment, scratch: Path, slots: Callable[[], int], trainable: type = FineTuneTrainable
) -> None:
    """Run Tune until the driver has no more work. `slots` says how many trials may be under way."""
    with ray_logs_to(logging.FileHandler(driver.folder.log_file, encoding="utf-8")):
        while driver.has_work:
            try:
                _tuner(driver, shipment, scratch, slots, trainable).fit()
                break
            except Exception as error:
                _recover(driver, error)
        heartbeat.forget_beats()


def _recover(driver: Driver, error: Exception) -> None:
    """Prepare for a new Tuner if the error allows one, as when Ray's memory monitor has killed a worker."""
    for link in causes(error):
        if isinstance(link, SweepError):
            raise link from None
        if isinstance(link, _LetWorkersGo):
            driver.hand_out_again()
            return
        if isinstance(link, ray.exceptions.OutOfMemoryError | ray.exceptions.NodeDiedError):
            for number in sorted(driver.under_way):
                driver.on_lost(number, cause(link))
            return
    raise error


def _tuner(driver: Driver, shipment: Shipment, scratch: Path, slots: Callable[[], int], trainable: type) -> tune.Tuner:
    resources = {"cpu": shipment.job.resources.cpus, "gpu": shipment.job.resources.gpus}
    is_local = not shipment.encoder_files
    return tune.Tuner(
        tune.with_resources(tune.with_parameters(trainable, shipment=shipment), resources),
        tune_config=tune.TuneConfig(
            search_alg=_Searcher(driver, slots, sends_models=not is_local),
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name=run_name(driver),
            storage_path=str(scratch),
            stop=_ResultRelay(driver, is_local=is_local),
            callbacks=[_Callback(driver)],
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        ),
    )
