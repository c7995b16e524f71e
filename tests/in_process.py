"""Running a sweep's trials one after another in this process. All is real but Ray, which is slow to start."""

import gc
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from helpers import SMALLEST, TINY, sample

import aspectune
from aspectune.search.runners.local import LocalRunner
from aspectune.trainables.requests import train_request
from aspectune.trainables.worker_cache import WorkerCache

ONE_AT_A_TIME = {"resources.cpus": 1, "resources.parallel": 1}
ONE_WORKER = [f"--set={key}={value}" for key, value in ONE_AT_A_TIME.items()]


@contextmanager
def without_ray(before_trial=lambda request: None):
    def run(self, driver, job):
        cache = WorkerCache(job)
        gc.freeze()  # each run collects garbage, and would walk through all that has just been imported
        while request := driver.next_trial():
            before_trial(request)
            driver.on_start(request.number)
            with TemporaryDirectory() as folder:
                for update in train_request(cache, request, Path(folder)):
                    if update.epoch:
                        driver.on_update(
                            request.number, update, lambda to: shutil.copytree(folder, to, dirs_exist_ok=True)
                        )
                    if request.number not in driver.under_way:
                        break

    with patch.object(LocalRunner, "run", run):
        yield


def quick_auto(out, **options):
    """A race of two encoders over two folds, which ends in the mean of two refits."""
    settings = {"space.epochs": 4, "space.adversarial": 0, "budget.trials": 2, **ONE_AT_A_TIME}
    with (
        without_ray(),
        patch("aspectune.search.finishing.plan._ENOUGH_HELD_OUT", 30),
        patch("aspectune.search.policies.finish._MOST_REFITS", 2),
    ):
        given = {"model": [SMALLEST, TINY], "time": "1h", "settings": settings, "progress": False, **options}
        aspectune.auto(sample("train")[:100], out=out, **given)
    return aspectune.open(out)
