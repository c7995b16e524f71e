"""Which trials a timed sweep starts, where a run costs ten seconds an epoch and twice that with an adversary."""

import time

import pytest
from helpers import driver_of, finish, play

from aspectune.search.policies.auto import AutoPolicy
from aspectune.trainables.job import Epoch, TrialUpdate


class TenSecondsAnEpoch:
    def learn(self, timings):
        pass

    def run_seconds(self, config):
        return 10 * config.epochs * (2 if config.adversarial else 1)


def timed(start, seconds, **settings):
    first = start(**{"budget.time": f"{seconds}s", "budget.trials": 50, **settings})
    policy = AutoPolicy if first.spec.finish.auto else None
    return driver_of(first.folder, first.study, first.memory_check, policy, costs=TenSecondsAnEpoch())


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


@pytest.mark.parametrize(("seconds", "adversarial"), [(3600, True), (1500, False)])
def test_auto_adds_an_adversary_where_its_share_of_the_time_allows(start, seconds, adversarial):
    driver = timed(start, seconds, baseline=False, **{"finish.auto": True})
    default, *others = (request.run.config for request in finish(driver, lambda _: 0.5))
    assert (default.replace(adversarial=1.0) in others) == adversarial


@pytest.mark.parametrize(("gain", "trial_count"), [(0.001, 5), (0.06, 12)])
def test_auto_stops_tuning_where_configs_differ_by_noise(start, gain, trial_count):
    driver = timed(start, 3600, baseline=False, **{"finish.auto": True, "budget.trials": 12})
    while request := driver.next_trial():
        play(driver, request, [gain * request.number])
    assert len(driver.trials) == trial_count
