"""Pruning, confirming and picking, on scripted curves."""

import json
from pathlib import Path

import optuna
from helpers import play
from processes import check_record

from aspectune.inference.measuring import SizeAndLatency
from aspectune.models.config import Config
from aspectune.search.results.picking import Constraints, best_trade_offs, pick
from aspectune.search.state.trial import Trial
from aspectune.trainables.job import Epoch, Run


def test_the_best_epoch_wins_everywhere(start, cli, tmp_path):
    driver = start(baseline=False)
    for scores in ([0.6, 0.9, 0.5], [0.7, 0.7, 0.7]):
        play(driver, driver.next_trial(), scores)
    path = driver.folder.path
    assert "winner (trial 0, epoch 2)     0.9000" in cli("best", path)[1]
    best = optuna.load_study(study_name=None, storage=f"sqlite:///{driver.folder.study_file}").best_trial
    assert (best.number, best.value, best.user_attrs["aspectune"]["best_epoch"]) == (0, 0.9, 2)
    parent = check_record(path).data
    assert (parent.metrics["score"], parent.tags["best.trial"], parent.tags["best.epoch"]) == (0.9, "0", "2")
    assert cli("export", path, "--out", tmp_path / "model")[0] == 0
    assert (tmp_path / "model" / "weights").read_text() == "0"
    assert "epoch 2 of trial 0" in (tmp_path / "model" / "README.md").read_text()


def test_picks_under_a_constraint(start, cli):
    driver = start(keep=1)
    for score, seconds, gib in ((0.1, 1, 1), (0.8, 100, 4), (0.795, 50, 3), (0.7, 10, 2)):
        play(driver, driver.next_trial(), [score], seconds=seconds, memory=gib * 2**30)

    def pick(*flags):
        return json.loads(cli("best", driver.folder.path, *flags, "--json")[1])

    assert [pick(f"--within={margin}")["trial"] for margin in (0, 0.01, 0.1)] == [1, 2, 3]
    assert (pick("--max-memory=2GiB")["trial"], pick("--max-memory=2GiB")["model"]) == (3, None)
    assert "task: aspects" in Path(pick("--within=0.01")["config"]).read_text()
    assert "the least that a trial took is 1.00GiB" in cli("best", driver.folder.path, "--max-memory=1MiB")[2]


def test_within_prefers_the_cheapest_to_use_and_lets_no_noise_decide():
    def picked(*trials):
        """Each is a score, MB, ms, and seconds of training."""
        costs, listed = {}, []
        for number, (score, size, latency, seconds) in enumerate(trials):
            costs[str(number)] = {"64": SizeAndLatency(size, latency)}
            run, epoch = Run(Config(model=str(number), max_length=64), 1), Epoch(1, 0, {}, seconds, 0, 0)
            listed.append(Trial(number=number, state="complete", run=run, started=0, dev={"f1": score}, epochs=[epoch]))
        return pick(listed, costs, Constraints(within=0.02)).number

    assert picked((0.8, 500, 40, 10), (0.79, 90, 9, 100), (0.7, 20, 2, 1)) == 1
    assert picked((0.8, 470, 9, 10), (0.79, 90, 10, 10)) == 1
    assert picked((0.8, 90, 10, 12), (0.79, 90, 9, 10)) == 0
    assert picked((0.8, 90, 10, 30), (0.79, 90, 10, 10)) == 1


def test_a_best_trade_off_is_beaten_by_nothing_as_cheap():
    assert best_trade_offs([(5, 0.7), (1, 0.5), (1, 0.6), (3, 0.6), (9, 0.65)]) == [(1, 0.6), (5, 0.7)]
