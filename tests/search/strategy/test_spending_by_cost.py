"""Which trials a timed sweep starts, where a run costs ten seconds an epoch."""

import time

import pytest
from helpers import driver_of, finish

from aspectune.trainables.job import Epoch, TrialUpdate


class TenSecondsAnEpoch:
    def learn(self, timings):
        pass

    def run_seconds(self, config):
        return 10 * config.epochs


def timed(start, seconds, **settings):
    first = start(**{"budget.time": f"{seconds}s", "budget.trials": 50, **settings})
    return driver_of(first.folder, first.study, first.memory_check, costs=TenSecondsAnEpoch())


def test_after_a_first_model_no_trial_starts_that_cannot_end(start):
    driver = timed(start, 300, baseline=False)
    first, *others = (request.run.config for request in finish(driver, lambda _: 0.5))
    assert (first, first.epochs) == (driver.folder.default_config, 32)
    assert others
    assert max(config.epochs for config in others) <= 30


def test_the_baseline_gets_a_fifth_of_the_time_and_the_search_goes_on_without_it(start):
    driver = timed(start, 1500)
    assert driver.next_trial().deadline - time.time() == pytest.approx(300, abs=5)
    update = TrialUpdate(0.1, Epoch(1, 0.5, {"f1": 0.1}, 1, 1, 1), done=True, cut_short=True)
    driver.on_update(0, update, lambda _: None)
    following = driver.next_trial()
    assert following.run.config == driver.folder.default_config
    assert following.deadline - time.time() > 1400
