"""Which configs are tried, with a fake objective."""

import math
from itertools import permutations

import pytest
from helpers import SAMPLE, TINY, best_of, finish, random_encoder

from aspectune.search.state.trial import Trial
from aspectune.search.strategy import sampler as sampler_module
from aspectune.search.strategy.sampler import ConfigSampler
from aspectune.spaces.defaults import priors
from aspectune.spaces.dimensions import Choice, Range
from aspectune.trainables.job import Run


def test_the_baseline_is_trial_0_within_what_the_user_fixed(start):
    driver = start(baseline=True, **{"space.epochs": 2, "space.batch_size": [4, 8], "budget.trials": 3})
    baseline, *others = finish(driver, lambda _: 0.5)
    assert baseline.number == 0
    paper = {"model": TINY, "learning_rate": 5e-5, "batch_size": 32, "max_length": 256, "warmup": 0, "threshold": 0.5}
    assert baseline.run.config.to_json().items() >= {**paper, "epochs": 2}.items()
    assert [(a.run.config.epochs, a.run.config.batch_size in (4, 8)) for a in others] == [(2, True)] * 2
    assert [trial.baseline for trial in driver.study.trials()] == [True, False, False]


def test_the_baseline_can_be_switched_off(start):
    driver = start(baseline=False, **{"budget.trials": 1})
    assert finish(driver, lambda _: 0.5)[0].run.config.learning_rate > 5e-5
    assert best_of(driver.folder.path)["baseline"] is None


@pytest.mark.parametrize(
    ("sizes", "trials", "has_baseline"), [([4, 8], 5, False), ([8, 32], 5, True), ([4, 8], 20, True)]
)
def test_unasked_the_baseline_takes_none_of_a_few_trials_from_the_users_lists(start, sizes, trials, has_baseline):
    driver = start(**{"space.batch_size": sizes, "budget.trials": trials})
    driver.next_trial()
    assert driver.trials[0].baseline == has_baseline


@pytest.mark.parametrize("trials", [2, 3])
def test_each_listed_value_is_tried_before_the_search_is_called_settled(start, cli, trials):
    lists = {"space.max_length": [8, 12, 16], "space.learning_rate": [1e-3, 3e-4]}
    driver = start(**lists, **{"budget.trials": trials})
    configs = [request.run.config for request in finish(driver, lambda _: 0.5)]
    assert [config.max_length for config in configs] == [8, 12, 16][:trials]
    assert {config.learning_rate for config in configs} == {1e-3, 3e-4}
    output = cli("best", driver.folder.path)[1]
    assert ("No trial has had max_length 16" in output, "More trials will not" in output) == (trials == 2, trials == 3)
    assert ("first config of your space" in output, "one `" in output) == (True, False)


def test_the_sampler_sees_only_the_best_and_the_latest_trials(start, monkeypatch):
    monkeypatch.setattr(sampler_module, "_BEST_SEEN", 2)
    monkeypatch.setattr(sampler_module, "_LATEST_SEEN", 3)
    spaces, seen = start().spaces, []
    sampler = ConfigSampler("tpe", spaces)
    for number, score in enumerate([0.9, 0.1, 0.8, 0.2, 0.3, 0.4, 0.5]):
        sampler.tell(
            Trial(number=number, run=Run(sampler.draw(number), 0), started=0, state="complete", dev={"f1": score})
        )
    monkeypatch.setattr(sampler, "_draw", lambda _: seen.extend(trial.value for trial in sampler._study.trials))
    sampler.draw(0)
    assert seen == [0.9, 0.8, 0.3, 0.4, 0.5]


def test_the_sampler_learns_and_is_seeded(start):
    def objective(request):
        return math.exp(-abs(math.log(request.run.config.learning_rate / 1e-2)) / 3)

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
    configs = [a.run.config.replace(max_length=0) for a in finish(driver, lambda a: a.run.config.learning_rate)]
    assert len(configs) == len(set(configs)) == 12
    assert driver.policy.proposer.is_exhausted


def test_each_encoder_keeps_to_its_own_space(start, tokenizer, tmp_path):
    larger = random_encoder(tmp_path / "larger", tokenizer, "bert", intermediate_size=40000).name
    driver = start(baseline=False, **{"space.model": [TINY, larger], "budget.trials": 20})
    configs = [request.run.config.to_json() for request in finish(driver, lambda a: a.run.config.dropout)]
    assert {config["model"] for config in configs} == {TINY, larger}
    assert driver.spaces[TINY]["learning_rate"] != driver.spaces[larger]["learning_rate"]
    assert all(value in driver.spaces[c["model"]][name] for c in configs for name, value in c.items())


def test_a_grid_varies_only_what_is_listed(start):
    space = {"model": TINY, "learning_rate": {"low": 1e-5, "high": 1e-3, "log": True}, "batch_size": [8, 16]}
    driver = start(space=space, baseline=False, **{"search.sampler": "grid", "budget.trials": 50})
    found = sorted((a.run.config.learning_rate, a.run.config.batch_size) for a in finish(driver, lambda _: 0.5))
    assert found == [(rate, size) for rate in (1e-5, 1e-4, 1e-3) for size in (8, 16)]


def test_priors_come_first_unless_switched_off(start):
    for wanted in (True, False):
        driver = start(str(wanted), **{"search.priors": wanted})
        expected, found = priors(driver.spaces[TINY]), [a.run.config for a in finish(driver, lambda _: 0.5)]
        assert (found[1 : 1 + len(expected)] == expected) == wanted


def test_a_warm_start_retrains_only_the_earlier_winner(start, tmp_path):
    def rates(name, **settings):
        space = {"model": TINY, "learning_rate": [n / 1e4 for n in range(1, 8)]}
        driver = start(name, space=space, baseline=False, **{"search.sampler": "grid", "budget.trials": 4, **settings})
        return [a.run.config.learning_rate for a in finish(driver, lambda a: a.run.config.learning_rate)]

    first = rates("first")
    second = rates("second", **{"search.warm_start": tmp_path / "first"})
    assert (second[0], len({*first, *second})) == (max(first), 7)
    other_data = rates("third", **{"search.warm_start": tmp_path / "first", "data.dev": SAMPLE / "test.jsonl"})
    assert other_data[:3] == sorted(first, reverse=True)[:3]


def test_the_order_of_the_encoders_does_not_decide_the_search():
    spaces = {
        "small": {"model": Choice(("small",)), "learning_rate": Range(6e-5, 3e-4, log=True), "epochs": Range(4, 8)},
        "base": {"model": Choice(("base",)), "learning_rate": Range(2e-5, 1e-4, log=True), "epochs": Range(3, 5)},
    }

    def small_rates(order, seed):
        sampler, rates = ConfigSampler("tpe", {name: spaces[name] for name in order}), []
        for number in range(25):
            config = sampler.draw(1000 * seed + number)
            best, top = {"small": (2e-4, 1.0), "base": (4e-5, 0.9)}[config.model]
            score = top - abs(math.log(config.learning_rate / best)) / 4
            sampler.tell(Trial(number=number, state="complete", run=Run(config, 0), started=0, dev={"f1": score}))
            rates += [config.learning_rate] if config.model == "small" else []
        return rates

    first, second = ([rate for seed in range(4) for rate in small_rates(order, seed)] for order in permutations(spaces))
    assert first == second
    assert sum(rate < 1.03e-4 for rate in first) / len(first) < 1 / 3  # its lowest third, far from its best
