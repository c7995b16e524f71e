"""Pruning, on scripted curves."""

import pytest
from helpers import best_of, finish, status_of

from aspectune.search.tracking.client import connect
from aspectune.search.tracking.uri import chosen_uri

USUAL = [0.60, 0.68, 0.71, 0.72, 0.72, 0.72]


def after_usual_trials(start, curve, **settings):
    """The state of a trial that follows a baseline and two usual ones."""
    driver = start(**{"space.epochs": len(curve), "budget.trials": 4, **settings})
    finish(driver, lambda a: [[0.01] * 6, USUAL, USUAL[:3], curve][a.number])
    return driver, driver.trials[3]


def test_a_hopeless_trial_is_pruned_and_shows_so_everywhere(start, cli):
    driver, trial = after_usual_trials(start, [0.3, 0.32, 0.33, 0.33, 0.33, 0.33])
    assert (trial.state, trial.epochs_run, driver.next_trial()) == ("pruned", 2, None)
    assert driver.study._study.trials[3].state.name == "PRUNED"
    assert "pruned" in cli("status", driver.folder.path)[1]
    run = connect(chosen_uri(), "aspectune")[0].get_run(status_of(driver.folder.path)["trials"][3]["run_id"])
    assert (run.info.run_name, run.data.tags["aspectune.state"]) == ("3-pruned", "pruned")


@pytest.mark.parametrize(
    "curve",
    [
        [0.1, 0.3, 0.55, 0.7, 0.78, 0.8],
        [0.0, 0.05, 0.3, 0.6, 0.75, 0.8],
        [0.2, 0.4, 0.8],
        [0.1, 0.1, 0.3, 0.6, 0.75, 0.8],
        [0.3, 0.45, 0.55, 0.6, 0.64, 0.67, 0.69, 0.71, 0.72, 0.73, 0.74, 0.75],
    ],
    ids=["slow", "slower", "short", "dormant", "long schedule"],
)
def test_a_slow_starter_that_ends_best_survives(start, curve):
    driver, trial = after_usual_trials(start, curve)
    assert (trial.state, best_of(driver.folder.path)["trial"]) == ("complete", 3)


def test_pruning_can_be_switched_off(start):
    assert after_usual_trials(start, [0.1] * 6, **{"search.prune": False})[1].state == "complete"
