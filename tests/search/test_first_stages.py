"""Weak labels in a sweep: one first stage for each encoder, which stays only if it wins."""

import random
import shutil
from dataclasses import replace

import pytest
from helpers import SMALLEST, TINY, play, reopened, sample, saved
from in_process import ONE_AT_A_TIME, without_ray
from processes import check_record

import aspectune
from aspectune.data.in_memory import write_copy
from aspectune.trainables.job import TrialUpdate

OWN, WEAK, DEV = sample("train")[:48], sample("train")[48:], sample("dev")[:20]


@pytest.fixture
def driver(start, tmp_path):
    write_copy(sample("train")[:100], tmp_path / "own.jsonl")
    write_copy(sample("train")[100:], tmp_path / "weak.jsonl")
    files = {"data.train": tmp_path / "own.jsonl", "data.weak": tmp_path / "weak.jsonl"}
    return start(**files, **{"budget.trials": 6, "resources.cpus": 1})


def test_trials_wait_for_one_first_stage_and_meanwhile_the_baseline_runs(driver):
    baseline, stage = driver.next_trial(), driver.next_trial()
    assert (baseline.run.config.weak_epochs, stage.run.is_first_stage, bool(stage.weak_labels)) == (0, True, True)
    play(driver, baseline, [0.1])
    assert (driver.next_trial(), len(driver.trials)) == (None, 4)  # one waits for each worker, and no more
    play(driver, stage, [0.9])
    while request := driver.next_trial():
        assert (request.first_stage / "weights").read_text() == str(stage.number)
        play(driver, request, [0.2])
    kinds = [trial.kind for trial in driver.study.all_trials()]
    assert (kinds.count("search"), kinds.count("first stage")) == (6, 1)


def test_a_resume_takes_up_an_interrupted_first_stage_and_keeps_a_finished_one(driver):
    play(driver, driver.next_trial(), [0.1])
    stage = driver.next_trial()
    driver.on_start(stage.number)
    resumed = reopened(driver)
    again = resumed.next_trial()
    assert (again.number, again.run) == (stage.number, stage.run)
    play(resumed, again, [0.9])
    assert reopened(resumed).next_trial().first_stage.is_dir()


def test_trials_fail_with_their_first_stage_and_say_why(driver):
    play(driver, driver.next_trial(), [0.1])
    stage = driver.next_trial()
    driver.on_update(stage.number, TrialUpdate(0, done=True, error="it diverged"), pytest.fail)
    assert (driver.next_trial(), driver.keeps_failing) == (None, True)
    assert driver.trials[1].error == f"trial {stage.number} could not learn the weak labels (it diverged)"


def test_a_sweep_trains_one_first_stage_for_each_encoder_and_train_repeats_its_winner(tmp_path, cli):
    other = shutil.copytree(SMALLEST, tmp_path / "other")
    settings = {"space.epochs": 1, "space.weak_epochs": 1, "baseline": False, **ONE_AT_A_TIME}
    with without_ray():
        options = {"train": OWN, "dev": DEV, "weak": WEAK[:40], "model": [SMALLEST, other], "progress": False}
        aspectune.sweep(out=tmp_path / "s", trials=3, settings=settings, **options)
        sweep = aspectune.open(tmp_path / "s")
        best = sweep.resume(trials=4, progress=False)
    status = sweep.status()
    assert [len(status.trials), *(stage.params.model for stage in status.first_stages)] == [
        4,
        str(SMALLEST),
        str(other),
    ]
    assert "(on weak labels)" in cli("status", sweep.path)[1]
    check_record(sweep.path)
    again = aspectune.train(best.config, out=tmp_path / "again", progress=False).model
    assert (again / "model.safetensors").read_bytes() == (best.model / "model.safetensors").read_bytes()


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_auto_keeps_weak_labels_only_if_they_win(tmp_path, monkeypatch, is_shuffled):
    monkeypatch.setattr("aspectune.search.finishing.plan._ENOUGH_HELD_OUT", 24)
    monkeypatch.setattr("aspectune.search.policies.finish._MOST_REFITS", 1)
    weak = WEAK
    if is_shuffled:
        names = ["ambience", "drinks", "food", "location", "price", "service"]
        draw = random.Random(0)
        weak = [
            replace(one, opinions=[aspectune.Opinion(name, "neutral") for name in draw.sample(names, 3)])
            for one in WEAK
        ]
    settings = {"space.adversarial": 0, "space.weak_epochs": 8, "budget.trials": 2, **ONE_AT_A_TIME}
    settings |= {"space.epochs": 12 if is_shuffled else 3}
    with without_ray():
        options = {"dev": DEV, "weak": weak, "model": TINY, "task": "aspects", "settings": settings, "progress": False}
        aspectune.auto(OWN, time="1h", out=tmp_path / "s", **options)
    final = aspectune.open(tmp_path / "s").best().final
    assert bool(final.params.weak_epochs) == bool(saved(final.model).metadata.weak_texts) == (not is_shuffled)
    assert ("The weak labels were not used: they did not win on held-out texts." in final.warnings) == is_shuffled
    assert len(final.tried) == 2
    for trial in aspectune.open(tmp_path / "s").status().trials:  # so that `train` repeats each
        config = (tmp_path / "s" / "models" / f"trial-{trial.number}" / "config.yaml").read_text()
        assert f"weak_epochs: {trial.params.weak_epochs}\n" in config
