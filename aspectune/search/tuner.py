"""The driver, as Ray Tune sees it: a searcher that hands out trials and a callback that takes results."""

from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.search import Searcher

from aspectune.errors import cause
from aspectune.search.driver import Driver
from aspectune.trainables.job import Job
from aspectune.trainables.trainable import FineTuneTrainable

_TRANSFER_BYTES = 32 * 2**20


class _Unsaved:
    """Tune pickles what it is given. The study is our state, so there is nothing to keep."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Proposer(_Unsaved, Searcher):
    """Proposes a trial only when a worker is free, so that the sampler has seen every result it can."""

    def __init__(self, driver: Driver, parallel: int) -> None:
        Searcher.__init__(self)
        self._driver = driver
        self._parallel = parallel
        self._running: set[str] = set()

    def suggest(self, trial_id: str) -> Any:
        if len(self._running) >= self._parallel:
            return None
        if assignment := self._driver.next_trial():
            self._running.add(trial_id)
            return {"assignment": assignment}
        return None if self._running else Searcher.FINISHED  # a running trial may yet give its place back

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        self._running.discard(trial_id)


class _Listener(_Unsaved, tune.Callback):
    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any) -> None:
        fetch = partial(_fetch_model, result.pop("worker"))
        self._driver.on_report(trial.config["assignment"].number, result.pop("report"), fetch)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        error = trial.get_pickled_error()
        self._driver.on_failure(trial.config["assignment"].number, f"its worker died ({cause(error)})")


def _fetch_model(worker: Any, folder: Path) -> None:
    """Copy the model from a worker, which waits for Tune's next order meanwhile."""
    for name, size in ray.get(worker.model_files.remote()).items():
        with (folder / name).open("wb") as stream:
            for offset in range(0, size, _TRANSFER_BYTES):
                stream.write(ray.get(worker.read_model.remote(name, offset, _TRANSFER_BYTES)))


def run_trials(driver: Driver, job: Job, scratch: Path) -> None:
    share = job.share
    trainable = tune.with_parameters(FineTuneTrainable, job=job)
    tune.Tuner(
        tune.with_resources(trainable, {"cpu": share.cpus, "gpu": share.gpus}),
        tune_config=tune.TuneConfig(
            search_alg=_Proposer(driver, share.parallel),
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name="tune",
            storage_path=str(scratch),
            callbacks=[_Listener(driver)],
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        ),
    ).fit()
