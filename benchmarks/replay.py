"""Replays search strategies on the learning curves that `curves.py` has recorded.

A proposal gets the curve of the nearest recorded config that the run has not used. Compute is the recorded time of
the epochs that ran, the baseline's included, as a share of what 20 full random trials take.
"""

import argparse
import json
import math
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna

from aspectune.models.config import Config
from aspectune.search.state.distributions import searched_settings
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.proposer import Proposer
from aspectune.search.strategy.pruning import is_hopeless
from aspectune.spaces.defaults import priors
from aspectune.spaces.dimensions import Choice, parse_space
from aspectune.spaces.entries import from_python
from aspectune.spaces.spec import SearchSettings
from aspectune.tasks import get_task
from aspectune.trainables.job import Epoch, Run

FOLDER = Path(__file__).with_name("curves")
HELD_OUT = "laptops-aspect-polarity"
SHARES = np.arange(1, 301) / 300
STRATEGIES = {
    "default": SearchSettings(),
    "no priors": SearchSettings(priors=False),
    "no pruning": SearchSettings(prune=False),
    "sampler: random": SearchSettings(sampler="random"),
    "sampler: gp": SearchSettings(sampler="gp"),
}


class Case:
    def __init__(self, name):
        head, *self.records = map(json.loads, (FOLDER / f"{name}.jsonl").read_text().splitlines())
        self.space = parse_space(from_python(head["space"], "space", name), get_task(head["task"]))
        self.spaces = {head["space"]["model"]: self.space}
        self.pool = [record for record in self.records if record["kind"] == "random"]
        recorded = [record["params"] for record in self.records]
        assert all(prior.to_json() in recorded for prior in priors(self.space)), (
            "the priors have changed: run curves.py"
        )
        draws = [random.Random(seed).sample(self.pool, 20) for seed in range(2000)]
        self.target = np.mean([max(max(record["scores"]) for record in drawn) for drawn in draws])
        self.budget = np.mean([sum(sum(record["seconds"]) for record in drawn) for drawn in draws])

    def distance(self, one, other):
        def gap(dimension, a, b):
            if isinstance(dimension, Choice):
                return 0.5 * (a != b)
            scale = math.log if dimension.log else float
            return (scale(a) - scale(b)) / (scale(dimension.high) - scale(dimension.low))

        return sum(gap(dimension, one[name], other[name]) ** 2 for name, dimension in self.space.items())

    def take(self, config, unused):
        """The recorded baseline or prior itself, or else the nearest random config."""
        for record in self.records:
            if record["params"] == config and record["kind"] != "random":
                return record
        unused.remove(record := min(unused, key=lambda record: self.distance(config, record["params"])))
        return record


def ours(case, search, seed):
    """Yields each trial's cost, and its score if it is complete."""
    baseline, unused, trials = case.records[0]["params"], list(case.pool), []
    proposer = Proposer(
        search, case.spaces, longest_texts=dict.fromkeys(case.spaces, 128), seed=seed, baseline=Config(**baseline)
    )
    while unused:
        record = case.take(proposer.propose().to_json(), unused)
        run = Run(Config(**record["params"]), seed)
        trial = Trial(number=len(trials), state="complete", run=run, started=0, baseline=not trials)
        for number, (score, seconds) in enumerate(zip(record["scores"], record["seconds"], strict=True), 1):
            trial = trial.with_epoch(Epoch(number, 0, {"f1": score}, seconds, 0, 0))
            if search.prune and is_hopeless(trial, trials):
                trial = replace(trial, state="pruned")
                break
        trials.append(trial)
        proposer.tell(trial)
        yield trial.seconds, trial.score if trial.state == "complete" else 0


def stock(case, seed):
    sampler, unused = optuna.samplers.TPESampler(seed=seed), list(case.pool)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=optuna.pruners.MedianPruner())
    while unused:
        trial = study.ask(searched_settings(case.spaces, Config(**unused[0]["params"])))
        record = case.take(unused[0]["params"] | trial.config, unused)
        for number, score in enumerate(record["scores"], 1):
            trial.report(score, number)
            if is_pruned := number < len(record["scores"]) and trial.should_prune():
                break
        best = max(record["scores"])
        study.tell(trial, state=optuna.trial.TrialState.PRUNED) if is_pruned else study.tell(trial, best)
        yield sum(record["seconds"][:number]), 0 if is_pruned else best


def at_random(case, seed):
    for record in random.Random(seed).sample(case.pool, len(case.pool)):
        yield sum(record["seconds"]), max(record["scores"])


def best_by_compute(case, trials, most):
    spent, curve = 0.0, np.zeros(len(SHARES))
    for seconds, score in trials:
        if (spent := spent + seconds / case.budget) > most:
            break
        curve[spent <= SHARES] = max(curve[-1], score)
    return curve


def report(case, name, run, seeds, most=1.0):
    curves = np.array([best_by_compute(case, run(seed), most) for seed in range(seeds)])
    mean, error = curves.mean(0), curves.std(0) / math.sqrt(seeds)
    reached = next((f"{share:.0%}" for share in SHARES[mean >= case.target]), f"over {most:.0%}")
    scores = (f"{mean[i]:.4f} ±{error[i]:.4f}" if SHARES[i] <= most else " " * 14 for i in (99, -1))
    print(f"  {name:28} {reached:>9}   {'   '.join(scores)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=sorted((path.stem for path in FOLDER.iterdir()), reverse=True))
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--only", action="append", choices=STRATEGIES)
    args = parser.parse_args()
    for case_name in args.cases:
        case = Case(case_name)
        print(f"{case_name}{' (held out)' * (case_name == HELD_OUT)}: 20 random trials reach {case.target:.4f}")
        print(f"  {'':28} {'needs':>9}   {'at a third':14}   at equal compute")
        report(case, "random search", lambda seed, case=case: at_random(case, seed), args.seeds)
        report(case, "stock TPE, median pruner", lambda seed, case=case: stock(case, seed), args.seeds)
        for title in args.only or STRATEGIES:
            search = STRATEGIES[title]
            most = 0.34 if search.sampler == "gp" else 1.0  # each of its draws takes a fifth of a second
            report(case, title, lambda seed, case=case, search=search: ours(case, search, seed), args.seeds, most)
