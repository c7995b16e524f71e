"""What `auto` runs and when, on a simulated clock, with scores that the test makes up."""

import heapq
import random
import shutil
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import pytest
from helpers import SAMPLE, SMALLEST, TINY, play

from aspectune.data.split import DEV_FOLD
from aspectune.planning.inputs import read_inputs
from aspectune.planning.memory_check import MemoryCheck
from aspectune.planning.resources import TrialResources
from aspectune.search.driver import Driver
from aspectune.search.finishing.plan import settle_plan
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.policies.auto import AutoPolicy
from aspectune.search.state.final import Candidate
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.spaces.overrides import Override
from aspectune.spaces.sweep_file import load_spec
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE, TrialUpdate

SMALL, LARGE = str(SMALLEST), TINY
SECONDS = {SMALL: 60, LARGE: 300}  # of the default config on a fold


@dataclass
class Clock(TimeLimit):
    now: float = 0.0

    @property
    def spent(self):
        return self.now


@dataclass
class Auto:
    """`truth` gives a config's score, which each fold shows with some `noise`."""

    path: object
    seconds: float
    truth: object = lambda config: 0.5
    workers: int = 2
    noise: float = 0.0
    settings: dict = field(default_factory=dict)
    fails: object = lambda run: False
    busy_seconds: float = 0.0

    def __post_init__(self):
        given = {"task": "aspects", "data.train": SAMPLE / "train.jsonl", "space.model": [SMALL, LARGE]}
        given |= {"finish.auto": True, "baseline": False, "budget.time": f"{self.seconds}s", **self.settings}
        spec = load_spec(None, [Override(key, value, "test") for key, value in given.items()])
        self.inputs = read_inputs(spec)
        self.folder = SweepFolder.create(self.path, spec, self.inputs, tracking_uri="", address="local")
        self.study, self.clock = Study(None), Clock(self.seconds, 0, is_budget=True)
        self.epochs = {name: self.inputs.usual_config(name, 0).epochs for name in self.inputs.encoders}

    def learn(self, timings):
        pass

    def run_seconds(self, config, learnt=1.0, labelled=0.0):
        length = learnt * config.epochs / self.epochs[config.model]
        return SECONDS[config.model] * length * (2 if config.adversarial else 1)

    def seconds_left(self, trial, plan):
        return self.ends.get(trial.number, self.clock.now) - self.clock.now

    def score(self, config, folds):
        anywhere = config.replace(model=Path(config.model).name)
        noise = sum(random.Random(f"{anywhere} {fold}").gauss(0, self.noise) for fold in folds)
        return self.truth(config) + noise / len(folds)

    def run(self, until=lambda trials: False):
        inputs, self.ends, simulated = self.inputs, {}, self
        scheduler = Scheduler(inputs.data, self, self.workers, self.folder.models)
        scheduler.seconds_left = self.seconds_left
        plan = settle_plan(self.folder, self.study, inputs, scheduler, self.clock, list(inputs.encoders))

        class Policy(AutoPolicy):
            def _held_out_score(self, candidate, fold_count):
                return simulated.score(candidate.config, plan.folds[:fold_count])

        self.policy = Policy(self.folder, self.study, self.clock, inputs=inputs, plan=plan, scheduler=scheduler)
        resources = TrialResources(cpus=1, gpus=0, memory=2**34, parallel=self.workers)
        self.driver = Driver(self.folder, self.study, MemoryCheck.of(inputs, "fp32", resources), [], self.policy)
        under_way, order = [], count()
        while not until(self.policy.trials.values()):
            while len(under_way) < self.workers and (request := self.driver.next_trial()):
                learnt = len(inputs.data.learnt_in(request.run.finishing.fold)) / len(inputs.data.train)
                seconds = self.run_seconds(request.run.config, learnt)
                self.ends[request.number] = self.clock.now + seconds
                self.busy_seconds += seconds
                heapq.heappush(under_way, (self.ends[request.number], next(order), request))
            if not under_way:
                break
            self.clock.now, _, request = heapq.heappop(under_way)
            if self.fails(request.run):
                self.driver.on_update(request.number, TrialUpdate(0, done=True, error="it broke"), pytest.fail)
                continue
            play(self.driver, request, [self.score(request.run.config, [DEV_FOLD])], files={CHECKED_OUTPUTS_FILE: b""})
        return self

    @property
    def winner(self):
        return self.policy.winner.config

    def folds_of(self, is_meant):
        trials = [trial for trial in self.policy.trials.values() if is_meant(trial.config)]
        return [trial.run.finishing.fold for trial in trials]


@pytest.fixture
def auto(tmp_path):
    yield lambda *given, **named: Auto(tmp_path / "sweep", *given, **named)
    shutil.rmtree(tmp_path / "sweep")


def larger_gains(gain):
    return lambda config: 0.5 + gain * (config.model == LARGE)


def test_the_folds_are_equal_and_hold_every_labelled_text_once(auto):
    run = auto(3600).run(until=lambda trials: True)
    data = run.inputs.data
    folds = [data.checked_on(fold) for fold in run.policy.runs.plan.folds]
    assert sorted(text.id for fold in folds for text in fold) == sorted(text.id for text in data.labelled)
    assert (len(folds), max(map(len, folds)) - min(map(len, folds)) <= 1) == (5, True)


def test_a_better_encoder_answers_every_fold_and_is_refitted_within_the_last_tenth(auto):
    run = auto(1500, larger_gains(0.2)).run()
    assert run.winner.model == LARGE
    assert set(run.folds_of(lambda config: config == run.winner)) == {DEV_FOLD, 0, 1, 2, 3, None}
    assert 0.9 * 1500 < run.clock.now <= 1500 or "No further run would end in time" in run.policy.on_more_time()
    assert run.busy_seconds > 0.8 * 2 * run.clock.now


def test_an_encoder_that_loses_the_first_fold_clearly_gets_nothing_more(auto):
    run = auto(3600, larger_gains(-0.2)).run()
    assert run.folds_of(lambda config: config.model == LARGE) == [DEV_FOLD]


def test_a_larger_encoder_outlasts_one_unlucky_fold(auto):
    run = auto(3600, larger_gains(0.05))
    plain = run.score
    run.score = lambda config, folds: plain(config, folds) - 0.13 / len(folds) * (config.model == LARGE)
    assert run.run().winner.model == LARGE


def test_an_encoder_that_could_not_be_refitted_is_left_out_and_named(auto):
    run = auto(600, larger_gains(0.2)).run()
    assert run.folds_of(lambda config: config.model == LARGE) == []
    assert "With more, it would try bert_uncased_L-2_H-128_A-2" in run.policy.on_more_time()


def test_with_time_for_one_run_a_second_worker_refits_at_once(auto):
    assert auto(90).run().folds_of(lambda config: True) == [DEV_FOLD, None]


def test_with_a_dev_file_one_split_is_enough(auto):
    run = auto(3600, settings={"data.dev": SAMPLE / "dev.jsonl"}).run()
    assert set(run.folds_of(lambda config: True)) == {DEV_FOLD, None}


def test_where_configs_are_equal_it_ends_early_and_says_that_time_would_not_help(auto):
    run = auto(10**6, larger_gains(-0.2)).run()
    assert (run.winner.adversarial, run.folds_of(lambda config: config == run.winner).count(None)) == (1, 6)
    assert run.policy.on_more_time().startswith("More time would not help: ")


def test_tuning_goes_on_while_it_gains_and_the_winners_model_is_kept(auto):
    run = auto(10**6, lambda config: 0.5 + config.warmup - 0.2 * (config.model == LARGE)).run()
    assert run.winner.warmup > 0.15
    first, *_ = on_folds = run.policy.runs.finished_folds(run.policy.winner)
    assert (len(on_folds), run.folder.models.of(first).exists) == (5, True)
    assert len(run.folder.models.saved_trials()) <= 8


def test_on_many_workers_tuning_keeps_them_busy(auto):
    run = auto(10**6, larger_gains(-0.2), workers=24)
    run.run(until=lambda trials: len([trial for trial in trials if trial.ended]) >= 30)
    assert len(run.driver.under_way) >= 23
    assert len({trial.config for trial in run.policy.trials.values()}) > 15


@pytest.mark.parametrize("fold", [2, None])
def test_a_leader_whose_later_run_fails_still_wins(auto, fold):
    run = auto(3000, larger_gains(0.2), fails=lambda run: run.config.model == LARGE and run.finishing.fold == fold)
    assert run.run().winner.model == LARGE


def test_a_resume_tries_again_what_has_failed(auto):
    run = auto(3000, fails=lambda run: True).run()
    assert (run.driver.keeps_failing, run.policy.has_model) == (True, False)
    run.fails = lambda run: False
    assert run.run().policy.runs.finished_folds(run.policy.runs.plan.candidates[0])


def test_the_refits_of_an_overtaken_leader_are_deleted(auto):
    run = auto(10**6, lambda config: 0.5 + config.warmup - 0.2 * (config.model == LARGE)).run()
    refits = [trial for trial in run.policy.trials.values() if trial.kind == "refit"]
    assert len({trial.config for trial in refits}) > 1
    assert {trial.config for trial in refits if run.folder.models.of(trial).exists} == {run.winner}


def test_a_trial_that_waits_for_given_weak_labels_is_timed_by_their_number(auto):
    plan = auto(3600).run(until=lambda trials: True).policy.runs.plan
    config = plan.candidates[0].config.replace(weak_epochs=5)
    given, taught = {"weak_file": "weak-a.json", "weak_texts": 900}, {"teacher": 0, "weak_texts": 70}
    plan = replace(plan, candidates=[Candidate(name="", config=config, **own) for own in ({}, taught, given)])
    counts = [plan.weak_text_count(config, file) for file in (None, "weak-a.json", "models/run-1/weak-b.json")]
    assert counts == [None, 900, 70]


def test_the_last_run_gets_the_idle_workers_cores(auto):
    run = auto(90).run(until=lambda trials: any(trial.ended for trial in trials))
    assert (len(run.driver.under_way), run.driver.cores_per_trial) == (1, 2)


@pytest.mark.parametrize("seed", range(8))
def test_whatever_the_scores_and_the_time_it_ends_in_time_with_a_refit_and_repeats_no_run(auto, seed):
    draw = random.Random(seed)
    seconds, workers = draw.choice([200, 500, 900, 1800, 3000]), draw.choice([1, 2, 3])
    run = auto(seconds, larger_gains(draw.uniform(-0.1, 0.1)), workers=workers, noise=0.04)
    run.run(until=lambda trials: len([trial for trial in trials if trial.ended]) == 1 + seed).run()  # as after a kill
    runs = [trial.run for trial in run.policy.trials.values()]
    assert len(set(runs)) == len(runs)
    assert run.policy.runs.finished_refits(run.policy.winner)
    assert run.clock.now <= seconds + run.run_seconds(run.winner)  # what the kill has lost is run again
