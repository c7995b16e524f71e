import time

import pytest
from helpers import driver_of, finish, play

import aspectune
from aspectune.search.results.verdict import verdict_on_search
from aspectune.trainables.job import Epoch, TrialUpdate


def test_the_time_counts_from_the_command_and_leaves_room_for_closing(start):
    first = start(baseline=False, **{"budget.time": "1h"})
    driver = driver_of(first.folder, first.study, first.memory_check, started=time.monotonic() - 600)
    driver.limit.closing_seconds = 100
    assert driver.next_trial().deadline - time.time() == pytest.approx(2900, abs=5)


def test_at_its_time_a_sweep_gives_up_its_trials_and_with_more_it_trains_them(start):
    driver = start(**{"budget.time": "1h", "budget.trials": 3})
    play(driver, driver.next_trial(), [0.5])
    silent, waiting = driver.next_trial(), driver.next_trial()
    driver.on_lost(waiting.number, "killed")
    assert not driver.give_up_overdue()
    driver.limit.started -= 3600
    assert (driver.give_up_overdue(), driver.has_work) == (True, False)
    assert [(trial.state, trial.cut_short) for trial in driver.study.trials()[1:]] == [("pruned", True)] * 2
    driver.limit.seconds *= 2
    assert [a.run.config for a in finish(driver, lambda _: 0.5)[:2]] == [silent.run.config, waiting.run.config]


def test_time_runs_out_for_every_trial(start):
    driver = start(baseline=False, **{"budget.time": "1h"})
    assert 3500 < driver.next_trial().deadline - time.time() <= 3600
    driver.limit.started -= 3600
    assert driver.next_trial() is None


def test_with_more_time_a_trial_that_was_cut_short_is_trained_in_full(start):
    driver = start(**{"budget.time": "1h"})
    first, epoch = driver.next_trial(), Epoch(1, 0.5, {"f1": 0.1}, 1, 1, 1)
    driver.on_update(0, TrialUpdate(0.1, epoch, done=True, cut_short=True), lambda _: None)
    assert "Time ran out while the winner trained" in " ".join(
        verdict_on_search(aspectune.open(driver.folder.path).best())
    )
    driver = driver_of(driver.folder, driver.study, driver.memory_check)
    again, *others = finish(driver, lambda _: 0.5)
    assert (again.run.config, driver.trials[1].baseline) == (first.run.config, True)
    assert first.run.config not in [request.run.config for request in others]


def test_a_trial_that_was_cut_short_is_not_proposed_again_in_the_same_command(start):
    driver = start(baseline=False, **{"budget.time": "1h"})
    update = TrialUpdate(0.1, Epoch(1, 0.5, {"f1": 0.1}, 1, 1, 1), done=True, cut_short=True)
    driver.on_update(driver.next_trial().number, update, lambda _: None)
    assert driver.next_trial() is None
