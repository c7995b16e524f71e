"""The driver and its MLflow record, with a fake objective."""

import math
import time
from contextlib import closing
from itertools import permutations

import pytest
from helpers import SAMPLE, TINY, finish, play, random_encoder
from processes import check_record

from aspectune import InputError
from aspectune.search import results, store
from aspectune.search.mirror import Mirror
from aspectune.search.sampler import Sampler
from aspectune.search.study import Study
from aspectune.search.tracking import connect
from aspectune.search.trial import Trial
from aspectune.spaces.defaults import priors
from aspectune.spaces.dimensions import Choice, Range
from aspectune.trainables.job import Report


def test_the_baseline_is_trial_0_within_what_the_user_fixed(start):
    driver = start(**{"space.epochs": 2, "space.batch_size": [4, 8], "budget.trials": 3})
    baseline, *others = finish(driver, lambda _: 0.5)
    assert baseline.number == 0
    paper = {"model": TINY, "learning_rate": 5e-5, "batch_size": 32, "max_length": 256, "warmup": 0, "threshold": 0.5}
    assert baseline.params.items() >= {**paper, "epochs": 2}.items()
    assert [(a.params["epochs"], a.params["batch_size"] in (4, 8)) for a in others] == [(2, True)] * 2
    assert [trial.baseline for trial in driver.study.trials()] == [True, False, False]


def test_the_baseline_can_be_switched_off(start):
    driver = start(baseline=False, **{"budget.trials": 1})
    assert finish(driver, lambda _: 0.5)[0].params["learning_rate"] > 5e-5
    assert results.best(driver.folder.path)["baseline"] is None


def test_time_runs_out_for_every_trial(start):
    driver = start(**{"budget.time": "1h"})
    assert 3500 < driver.next_trial().deadline - time.time() <= 3600
    driver.limit.started -= 3600
    assert driver.next_trial() is None


def test_the_sampler_learns_and_is_seeded(start):
    def objective(assignment):
        return math.exp(-abs(math.log(assignment.params["learning_rate"] / 1e-2)) / 3)

    settings = {"space.learning_rate": {"low": 1e-6, "high": 1e-1, "log": True}, "budget.trials": 30}
    first, second = (finish(start(name, **settings), objective) for name in "ab")
    assert first == second
    assert sum(map(objective, first[-10:])) / 10 > 0.55  # random draws average 0.39


@pytest.mark.parametrize("sampler", ["tpe", "gp", "random", "grid"])
def test_a_small_space_is_tried_once_and_ends_the_sweep(start, sampler):
    fixed = {"warmup": 0, "weight_decay": 0, "dropout": 0.1, "head_learning_rate": None, "pooling": "cls"}
    space = {"model": TINY, "learning_rate": [1e-4, 1e-3], "epochs": {"low": 1, "high": 3}, "batch_size": [8, 16]}
    fixed["max_length"] = [128, 512]  # neither cuts a text of the sample
    driver = start(space=space | fixed, baseline=False, **{"budget.trials": 20, "search.sampler": sampler})
    configs = [
        tuple((a.params | {"max_length": 0}).items()) for a in finish(driver, lambda a: a.params["learning_rate"])
    ]
    assert len(configs) == len(set(configs)) == 12
    assert driver.strategy.is_exhausted


def test_each_encoder_keeps_to_its_own_space(start, tokenizer, tmp_path):
    larger = random_encoder(tmp_path / "larger", tokenizer, "bert", intermediate_size=40000).name
    driver = start(baseline=False, **{"space.model": [TINY, larger], "budget.trials": 20})
    configs = [assignment.params for assignment in finish(driver, lambda a: a.params["dropout"])]
    assert {config["model"] for config in configs} == {TINY, larger}
    assert driver.spaces[TINY]["learning_rate"] != driver.spaces[larger]["learning_rate"]
    assert all(value in driver.spaces[c["model"]][name] for c in configs for name, value in c.items())


def test_a_grid_varies_only_what_is_listed(start):
    space = {"model": TINY, "learning_rate": {"low": 1e-5, "high": 1e-3, "log": True}, "batch_size": [8, 16]}
    driver = start(space=space, baseline=False, **{"search.sampler": "grid", "budget.trials": 50})
    found = sorted((a.params["learning_rate"], a.params["batch_size"]) for a in finish(driver, lambda _: 0.5))
    assert found == [(rate, size) for rate in (1e-5, 1e-4, 1e-3) for size in (8, 16)]


def test_priors_come_first_unless_switched_off(start):
    for wanted in (True, False):
        driver = start(str(wanted), **{"search.priors": wanted})
        expected, found = priors(driver.spaces[TINY]), [a.params for a in finish(driver, lambda _: 0.5)]
        assert (found[1 : 1 + len(expected)] == expected) == wanted


def test_a_warm_start_retrains_only_the_earlier_winner(start, tmp_path):
    def rates(name, **settings):
        space = {"model": TINY, "learning_rate": [n / 1e4 for n in range(1, 8)]}
        driver = start(name, space=space, baseline=False, **{"search.sampler": "grid", "budget.trials": 4, **settings})
        return [a.params["learning_rate"] for a in finish(driver, lambda a: a.params["learning_rate"])]

    first = rates("first")
    second = rates("second", **{"search.warm_start": tmp_path / "first"})
    assert (second[0], len({*first, *second})) == (max(first), 7)
    other_data = rates("third", **{"search.warm_start": tmp_path / "first", "data.dev": SAMPLE / "test.jsonl"})
    assert other_data[:3] == sorted(first, reverse=True)[:3]


def test_another_objective_picks_epoch_and_winner(start):
    driver = start(**{"search.objective": "f1_macro"})  # which `play` makes 1 - f1
    for scores in ([0.9], [0.5, 0.25, 0.75]):
        play(driver, driver.next_trial(), scores)
    best = results.best(driver.folder.path)
    assert (best["trial"], best["epoch"], check_record(driver.folder.path).data.metrics["score"]) == (1, 2, 0.75)


def test_a_trial_scores_its_best_epoch_and_only_leading_models_stay(start):
    driver = start(keep=1)
    for scores in ([0.1], [0.7, 0.7, 0.7], [0.6, 0.9, 0.5], [0.8]):
        play(driver, driver.next_trial(), scores)
    best = results.best(driver.folder.path)
    assert (best["trial"], best["epoch"], best["dev"]["f1"]) == (2, 2, 0.9)
    assert sorted(path.read_text() for path in driver.folder.path.glob("models/*/weights")) == ["0", "2"]


def test_a_failed_trial_never_wins_and_repeated_failures_end_the_sweep(start):
    driver = start()
    play(driver, driver.next_trial(), [0.2])
    while assignment := driver.next_trial():
        play(driver, assignment, [0.9], done=False)
        driver.on_report(assignment.number, Report(0, done=True, error="diverged"), None)
    assert [trial.state for trial in driver.study.trials()] == ["complete", "failed", "failed", "failed"]
    assert results.best(driver.folder.path)["trial"] == 0


def test_awkward_labels_reach_mlflow_without_colliding(start):
    labels = ["FOOD#QUALITY", "FOOD_QUALITY", "FOOD:QUALITY", "Atmosphäre:negative", "Atmospha\u0308re:negative"]
    labels += ["../..", "(a+b), c & d", "x" * 300, "x" * 301]
    driver = start()
    per_label = {label: {"f1": number / 10} for number, label in enumerate(labels)}
    play(driver, driver.next_trial(), [0.5], per_label)
    (trial,) = results.status(driver.folder.path)["trials"]
    metrics = connect(store.chosen_uri(), "aspectune")[0].get_run(trial["run_id"]).data.metrics
    assert {label: {"f1": metrics[f"label_f1/{store.metric_part(label)}"]} for label in labels} == per_label


def test_writing_the_record_again_doubles_nothing(start):
    driver = start()
    play(driver, driver.next_trial(), [0.6, 0.9, 0.5])
    for _ in range(2):
        Mirror(driver.folder).close("FINISHED", driver.study.trials(), results.best(driver.folder.path))
    status = results.status(driver.folder.path)
    client, experiment = connect(status["tracking_uri"], "aspectune")
    (run,) = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{status['run_id']}'")
    history = client.get_metric_history(run.info.run_id, "dev_f1")
    assert [(metric.step, metric.value) for metric in history] == [(1, 0.6), (2, 0.9), (3, 0.5)]
    assert run.data.metrics["score"] == 0.9


def test_the_tracking_uri(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///runs.db")
    assert store.chosen_uri() == f"sqlite:///{tmp_path}/runs.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:secret@127.0.0.1:5000")
    assert store.chosen_uri() == "http://127.0.0.1:5000"
    assert "secret" in store.with_password(store.chosen_uri())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "./mlruns")
    with pytest.raises(InputError, match="no database or server"):
        store.chosen_uri()


def test_the_study_is_plain_optuna(start):
    import optuna

    driver = start()
    play(driver, driver.next_trial(), [0.6, 0.9, 0.5])
    with closing(Study(driver.folder.study_file)) as reopened:
        assert reopened.trials() == driver.study.trials()
    assert optuna.load_study(study_name=None, storage=f"sqlite:///{driver.folder.study_file}").best_value == 0.9


def test_the_order_of_the_encoders_does_not_decide_the_search():
    spaces = {
        "small": {"model": Choice(("small",)), "learning_rate": Range(6e-5, 3e-4, log=True), "epochs": Range(4, 8)},
        "base": {"model": Choice(("base",)), "learning_rate": Range(2e-5, 1e-4, log=True), "epochs": Range(3, 5)},
    }

    def small_rates(order, seed):
        sampler, rates = Sampler("tpe", {name: spaces[name] for name in order}), []
        for number in range(25):
            params = sampler.draw(1000 * seed + number)
            best, top = {"small": (2e-4, 1.0), "base": (4e-5, 0.9)}[params["model"]]
            score = top - abs(math.log(params["learning_rate"] / best)) / 4
            sampler.tell(Trial(number, "complete", params, 0, 0, dev={"f1": score}))
            rates += [params["learning_rate"]] if params["model"] == "small" else []
        return rates

    first, second = ([rate for seed in range(4) for rate in small_rates(order, seed)] for order in permutations(spaces))
    assert first == second
    assert sum(rate < 1.03e-4 for rate in first) / len(first) < 1 / 3  # its lowest third, far from its best
