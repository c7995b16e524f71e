"""`confirm`, on scripted scores."""

import pytest
from helpers import best_of, driver_of, finish, status_of
from processes import check_record

import aspectune
from aspectune.search.confirm import add_reruns
from aspectune.search.policies.confirm import ConfirmPolicy
from aspectune.search.results.verdict import verdict_on_search


def confirm(driver, top, seeds, scores):
    """`scores` lists each trial's on the fresh seeds."""
    add_reruns(driver.folder, driver.study, top=top, seeds=seeds)
    driver = driver_of(driver.folder, driver.study, driver.memory_check, ConfirmPolicy)
    return finish(driver, lambda a: scores[driver.trials[a.number].confirms][a.run.seed - 43])


def test_confirm_ranks_by_the_mean_on_fresh_seeds(start, cli):
    driver = start(**{"budget.trials": 5})
    finish(driver, lambda a: [0.5, 0.9, 0.8, 0.7, 0.1][a.number])
    path, scores = driver.folder.path, {0: [0.5, 0.51, 0.49], 1: [0.6, 0.8, 0.7], 2: [0.75, 0.78, 0.72]}
    assert len(confirm(driver, 2, 2, scores)) == 6
    assert [request.run.seed for request in confirm(driver, 1, 3, scores)] == [45] * 3
    best, status = best_of(path), status_of(path)
    assert [(row["trial"], round(row["mean"], 6)) for row in best["confirmed"]] == [(2, 0.75), (1, 0.7), (0, 0.5)]
    assert (best["trial"], best["seed"], best["dev"]["f1"]) == (2, 44, 0.78)
    assert "seed: 44" in aspectune.open(path).best().config.read_text()
    assert "by its mean over fresh seeds. That is within noise." in cli("best", path)[1]
    assert (len(status["trials"]), len(status["reruns"])) == (5, 9)
    assert check_record(path).data.tags["best.trial"] == "2"
    words = " ".join(verdict_on_search(aspectune.open(path).best()))
    assert "The baseline, the paper's recipe, is 0.250 behind." in words
    assert words.startswith("The gain of 0.050 over the default config, trial 1, is within noise")
    assert "So the search bought nothing" in words
    assert best["comparisons"]["runner_up"]["seeds"] == pytest.approx([-0.1754, 0.2754], abs=0.01)


def test_an_unfinished_confirm_changes_nothing(start):
    driver = start(**{"budget.trials": 2})
    finish(driver, lambda a: a.number / 2)
    path = driver.folder.path
    add_reruns(driver.folder, driver.study, top=1, seeds=2)
    assert best_of(path)["confirmed"] == []
    confirm(driver, 1, 2, {0: [0.6, 0.6], 1: [0.4, 0.5]})
    add_reruns(driver.folder, driver.study, top=1, seeds=3)
    assert best_of(path)["trial"] == best_of(path, max_memory="1TiB")["trial"] == 0
    assert "Not all reruns are complete: 2 waiting. See `aspectune status`." in verdict_on_search(
        aspectune.open(path).best()
    )


def test_a_rerun_whose_workers_die_is_made_up_for_and_not_scored(start):
    driver = start(baseline=False, **{"budget.trials": 1})
    finish(driver, lambda _: 0.5)
    add_reruns(driver.folder, driver.study, top=1, seeds=1)
    rerunning = driver_of(driver.folder, driver.study, driver.memory_check, ConfirmPolicy)
    while request := rerunning.next_trial():
        rerunning.on_lost(request.number, "preempted")
    confirm(driver, 1, 1, {0: [0.4]})
    assert best_of(driver.folder.path)["confirmed"][0]["scores"] == [0.4]
