"""The driver, with a fake objective."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
from helpers import TINY, best_of, play
from processes import check_record

from aspectune.models.config import Config
from aspectune.search.state.study import Study
from aspectune.trainables.job import TrialUpdate


def test_another_objective_picks_epoch_and_winner(start):
    driver = start(**{"search.objective": "f1_macro"})  # which `play` makes 1 - f1
    for scores in ([0.9], [0.5, 0.25, 0.75]):
        play(driver, driver.next_trial(), scores)
    best = best_of(driver.folder.path)
    assert (best["trial"], best["epoch"], check_record(driver.folder.path).data.metrics["score"]) == (1, 2, 0.75)


def test_a_trial_scores_its_best_epoch_and_only_leading_models_stay(start):
    driver = start(keep=1)
    for scores in ([0.1], [0.7, 0.7, 0.7], [0.6, 0.9, 0.5], [0.8]):
        play(driver, driver.next_trial(), scores)
    best = best_of(driver.folder.path)
    assert (best["trial"], best["epoch"], best["dev"]["f1"]) == (2, 2, 0.9)
    assert sorted(path.read_text() for path in driver.folder.path.glob("models/*/weights")) == [
        "0",
        "1",
        "2",
    ]  # 1 is the default


def test_a_failed_trial_never_wins_and_repeated_failures_end_the_sweep(start):
    driver = start()
    play(driver, driver.next_trial(), [0.2])
    while request := driver.next_trial():
        play(driver, request, [0.9], done=False)
        driver.on_update(request.number, TrialUpdate(0, done=True, error="diverged"), None)
    assert [trial.state for trial in driver.study.trials()] == ["complete", "failed", "failed", "failed"]
    assert best_of(driver.folder.path)["trial"] == 0


def test_the_study_is_plain_optuna(start):
    import optuna

    driver = start()
    play(driver, driver.next_trial(), [0.6, 0.9, 0.5])
    with closing(Study(driver.folder.study_file)) as reopened:
        assert reopened.trials() == driver.study.trials()
    assert optuna.load_study(study_name=None, storage=f"sqlite:///{driver.folder.study_file}").best_value == 0.9


@pytest.fixture
def long_texts(tmp_path):
    records = ({"text": f"{n} " + "soup " * 600 * (n % 4 > 0), "opinions": [{"category": "food"}]} for n in range(80))
    (path := tmp_path / "long.jsonl").write_text("\n".join(map(json.dumps, records)))
    return path


def test_configs_that_cannot_fit_are_not_dispatched_cost_no_budget_and_teach_the_sampler(start, long_texts):
    driver = start(**{"data.train": long_texts, "space.max_length": {"low": 16, "high": 512}, "budget.trials": 30})
    limit = driver.memory_check.footprint(Config(model=TINY)).least_limit(200)
    driver.memory_check = replace(driver.memory_check, resources=replace(driver.memory_check.resources, memory=limit))
    lengths = []
    while request := driver.next_trial():
        lengths.append(request.run.config.max_length)
        play(driver, request, [0.5])
    assert (len(lengths), max(lengths) <= 200) == (30, True)
    trials = driver.study.trials()
    assert (trials[0].state, "needs" in trials[0].error) == ("pruned", True)  # the baseline, at 256
    assert sum(trial.too_big for trial in trials[-20:]) <= 4  # of random draws, 12 would be
    assert best_of(driver.folder.path)["baseline"] is None


def test_a_config_that_the_worker_finds_too_big_gives_its_place_back(start):
    driver = start(**{"budget.trials": 1})
    driver.on_update(driver.next_trial().number, TrialUpdate(0, done=True, error="needs more", fault="too big"), None)
    assert driver.next_trial().number == 1
    assert driver.next_trial() is None
