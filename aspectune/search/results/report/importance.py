"""Which settings tell the good trials from the rest, as far as that does not hang on a single trial."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from aspectune.search.state.trial import Trial
from aspectune.search.strategy.sampler import ConfigSampler
from aspectune.spaces.dimensions import Space

_MOST_LEFT_OUT = 12  # of the best trials, on which the measure rests
_FEWEST_TRIALS = 15
_SHUFFLES, _OUTLIERS_IGNORED = 19, 1  # so noise gets through one time in ten at most
_STEADY = 0.5  # of its share, which a setting must keep whichever trial is left out


class Share(NamedTuple):
    of_all: float
    least: float
    most: float


def stable_importances(spaces: dict[str, Space], trials: Sequence[Trial]) -> dict[str, Share]:
    """The shares that outlast leaving out a trial, and that are larger than those which shuffled scores give."""

    def importances(some: Iterable[Trial]) -> dict[str, float]:
        return ConfigSampler("random", spaces, some).importances()

    of_all = importances(trials) if len(trials) >= _FEWEST_TRIALS else {}
    if not of_all:
        return {}
    best = sorted(trials, key=lambda trial: -(trial.score or 0))[:_MOST_LEFT_OUT]
    without_one = [importances(trial for trial in trials if trial is not left_out) for left_out in best]
    by_chance = sorted(max(importances(_shuffled(trials, seed)).values(), default=0) for seed in range(_SHUFFLES))
    stable = {}
    for name, share in _as_shares(of_all).items():
        others = [_as_shares(fewer).get(name, 0.0) for fewer in without_one]
        if min(others) >= _STEADY * share and of_all[name] > by_chance[-_OUTLIERS_IGNORED - 1]:
            stable[name] = Share(share, min(share, *others), max(share, *others))
    return stable


def _as_shares(importances: dict[str, float]) -> dict[str, float]:
    total = sum(importances.values()) or 1.0
    return {name: value / total for name, value in importances.items()}


def _shuffled(trials: Sequence[Trial], seed: int) -> list[Trial]:
    """Each trial with another's config."""
    others = random.Random(seed).sample(trials, len(trials))
    return [replace(trial, run=other.run) for trial, other in zip(trials, others, strict=True)]
