"""Pruning, confirming and picking, on scripted curves."""

import json

import optuna
import pytest
from helpers import finish, play, sample
from processes import check_record

from aspectune.search import results, store
from aspectune.search.driver import Driver
from aspectune.search.sweep import _add_reruns
from aspectune.search.tracking import connect
from aspectune.search.verdict import in_words
from aspectune.tasks import TASKS
from aspectune.tasks.bootstrap import gain_interval
from aspectune.trainables.job import Epoch, Report

USUAL = [0.60, 0.68, 0.71, 0.72, 0.72, 0.72]


def test_the_best_epoch_wins_everywhere(start, cli, tmp_path):
    driver = start(baseline=False)
    for scores in ([0.6, 0.9, 0.5], [0.7, 0.7, 0.7]):
        play(driver, driver.next_trial(), scores)
    path = driver.folder.path
    assert "winner (trial 0, epoch 2)  0.9000" in cli("best", path)[1]
    best = optuna.load_study(study_name=None, storage=f"sqlite:///{driver.folder.study_file}").best_trial
    assert (best.number, best.value, best.user_attrs["aspectune"]["best_epoch"]) == (0, 0.9, 2)
    parent = check_record(path).data
    assert (parent.metrics["score"], parent.tags["best.trial"], parent.tags["best.epoch"]) == (0.9, "0", "2")
    assert cli("export", path, "--out", tmp_path / "model")[0] == 0
    assert (tmp_path / "model" / "weights").read_text() == "0"
    assert "epoch 2 of trial 0" in (tmp_path / "model" / "README.md").read_text()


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
    run = connect(store.chosen_uri(), "aspectune")[0].get_run(results.status(driver.folder.path)["trials"][3]["run_id"])
    assert (run.info.run_name, run.data.tags["aspectune.state"]) == ("sweep-3-pruned", "pruned")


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
    assert (trial.state, results.best(driver.folder.path)["trial"]) == ("complete", 3)


def test_pruning_can_be_switched_off(start):
    assert after_usual_trials(start, [0.1] * 6, **{"search.prune": False})[1].state == "complete"


def confirm(driver, top, seeds, scores):
    """`scores` lists each trial's on the fresh seeds."""
    _add_reruns(driver.folder, driver.study, top, seeds)
    driver = Driver(driver.folder, driver.study, driver.fit, [], searches=False)
    return finish(driver, lambda a: scores[driver.trials[a.number].confirms][a.seed - 43])


def test_confirm_ranks_by_the_mean_on_fresh_seeds(start, cli):
    driver = start(**{"budget.trials": 5})
    finish(driver, lambda a: [0.3, 0.9, 0.8, 0.7, 0.1][a.number])
    path, scores = driver.folder.path, {0: [0.3, 0.31, 0.29], 1: [0.6, 0.8, 0.7], 2: [0.75, 0.78, 0.72]}
    assert len(confirm(driver, 2, 2, scores)) == 6
    assert [assignment.seed for assignment in confirm(driver, 1, 3, scores)] == [45] * 3
    best, status = results.best(path), results.status(path)
    assert [(row["trial"], round(row["mean"], 6)) for row in best["confirmed"]] == [(2, 0.75), (1, 0.7), (0, 0.3)]
    assert (best["trial"], best["seed"], best["dev"]["f1"]) == (2, 44, 0.78)
    assert "seed: 44" in cli("best", path)[1]
    assert (len(status["trials"]), len(status["reruns"])) == (5, 9)
    assert check_record(path).data.tags["best.trial"] == "2"
    words = " ".join(in_words(best))
    assert "0.450 over the baseline, trial 0, is more than the choice of seeds explains" in words
    assert "0.050 over the runner-up, trial 1, is within noise" in words
    assert best["comparisons"]["runner_up"]["seeds"] == pytest.approx([-0.1754, 0.2754], abs=0.01)


def test_an_unfinished_confirm_changes_nothing(start):
    driver = start(**{"budget.trials": 2})
    finish(driver, lambda a: a.number / 2)
    path = driver.folder.path
    _add_reruns(driver.folder, driver.study, 1, 2)
    assert results.best(path)["confirmed"] == []
    confirm(driver, 1, 2, {0: [0.6, 0.6], 1: [0.4, 0.5]})
    _add_reruns(driver.folder, driver.study, 1, 3)
    assert results.best(path)["trial"] == results.best(path, memory=2**40)["trial"] == 0
    assert "Not all reruns are complete: 2 waiting. See `aspectune status`." in in_words(results.best(path))


def test_a_rerun_whose_workers_die_is_made_up_for_and_not_scored(start):
    driver = start(baseline=False, **{"budget.trials": 1})
    finish(driver, lambda _: 0.5)
    _add_reruns(driver.folder, driver.study, 1, 1)
    rerunning = Driver(driver.folder, driver.study, driver.fit, [], searches=False)
    while assignment := rerunning.next_trial():
        rerunning.on_lost(assignment.number, "preempted")
    confirm(driver, 1, 1, {0: [0.4]})
    assert results.best(driver.folder.path)["confirmed"][0]["scores"] == [0.4]


def test_with_more_time_a_trial_that_was_cut_short_is_trained_in_full(start):
    driver = start(**{"budget.time": "1h"})
    first, epoch = driver.next_trial(), Epoch(1, 0.5, {"f1": 0.1}, 1, 1, 1)
    driver.on_report(0, Report(0.1, epoch, done=True, cut_short=True), lambda _: None)
    assert "Time ran out while the winner trained" in " ".join(in_words(results.best(driver.folder.path)))
    driver = Driver(driver.folder, driver.study, driver.fit, [])
    again, *others = finish(driver, lambda _: 0.5)
    assert (again.params, driver.trials[1].baseline) == (first.params, True)
    assert first.params not in [assignment.params for assignment in others]


def test_picks_under_a_constraint(start, cli):
    driver = start(keep=1)
    for score, seconds, gib in ((0.1, 1, 1), (0.8, 100, 4), (0.795, 50, 3), (0.7, 10, 2)):
        play(driver, driver.next_trial(), [score], seconds=seconds, memory=gib * 2**30)

    def pick(*flags):
        return json.loads(cli("best", driver.folder.path, *flags, "--json")[1])

    assert [pick(f"--within={margin}")["trial"] for margin in (0, 0.01, 0.1)] == [1, 2, 3]
    assert (pick("--max-memory=2GiB")["trial"], pick("--max-memory=2GiB")["model"]) == (3, None)
    assert "task: aspects" in cli("best", driver.folder.path, "--within=0.01")[1]
    assert "the least that a trial took is 1.00GiB" in cli("best", driver.folder.path, "--max-memory=1MiB")[2]


@pytest.mark.parametrize("macro", [False, True])
def test_the_bootstrap_tells_a_real_gap_from_one_document(macro):
    task, gold = TASKS["aspects"], [document for document in sample("train") if document.opinions]
    assert gain_interval(task, gold, gold, gold, macro) == (0, 0)
    assert gain_interval(task, gold, gold, [gold[-1], *gold[1:]], macro)[0] == 0
    shifted = gold[50:] + gold[:50]
    low, high = gain_interval(task, gold, gold, shifted, macro)
    assert 0 < low < 1 - task.score(shifted, gold)["f1_macro" if macro else "f1"] < high < low + 0.2
