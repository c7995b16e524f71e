"""Choosing a trial by a trade-off between its score and what its model costs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aspectune.errors import InputError
from aspectune.inference.measuring import SizeAndLatency
from aspectune.search.state.costs import Costs, cost_of
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.trial import Trial, ranked
from aspectune.units import format_size

_ROUNDING = 1e-12
# Up to these multiples of the least, a cost counts as the same.
_SAME_LATENCY, _SAME_SIZE, _SAME_TRAINING_TIME = 1.25, 1.05, 1.5


@dataclass(frozen=True, kw_only=True)
class Constraints:
    within: float | None = None  # of the top score
    max_memory: int | None = None  # in training
    max_size: int | None = None
    max_latency: float | None = None

    @property
    def limits_use(self) -> bool:
        return bool(self.max_size or self.max_latency)

    def allows(self, cost: SizeAndLatency | None) -> bool:
        return cost.is_within(self.max_size, self.max_latency) if cost else not self.limits_use


def pick(trials: Sequence[Trial], costs: Costs, constraints: Constraints) -> Trial:
    """The best trial under the limits, or the cheapest `within` a margin of that, by the search's own scores."""
    ranks = {entry.trial.number: rank for rank, entry in enumerate(ranking_of(trials))}
    complete = sorted(ranked(trials), key=lambda trial: ranks.get(trial.number, len(ranks)))
    usable = _within_use_limits(complete, costs, constraints)
    fitting = _within_memory(usable, constraints.max_memory)
    if constraints.within is None:
        return fitting[0]
    lowest = (fitting[0].score or 0.0) - constraints.within - _ROUNDING
    near = [trial for trial in fitting if (trial.score or 0.0) >= lowest]
    return _cheapest([trial for trial in near if not trial.cut_short] or near, costs)


def _within_use_limits(trials: Sequence[Trial], costs: Costs, constraints: Constraints) -> list[Trial]:
    usable = [trial for trial in trials if constraints.allows(cost_of(trial.config, costs))]
    if not usable:
        measured = "; ".join(f"{encoder} takes {min(by_length.values())}" for encoder, by_length in costs.items())
        raise InputError(
            f"no trial keeps to --max-size and --max-latency: {measured or 'none has a model to measure'}. "
            "Raise the limit, or see what `aspectune export --format onnx` makes of the model."
        )
    return usable


def _within_memory(trials: Sequence[Trial], max_memory: int | None) -> list[Trial]:
    fitting = [trial for trial in trials if max_memory is None or trial.peak_memory <= max_memory]
    if not fitting:
        least = format_size(min(trial.peak_memory for trial in trials))
        raise InputError(
            f"--max-memory: the least that a trial took is {least}. Raise it; or train the winner's config with "
            "--set resources.memory=SIZE, which cuts its steps to fit."
        )
    return fitting


def _cheapest(trials: Sequence[Trial], costs: Costs) -> Trial:
    """To use, and then to train. Of equals it is the first."""
    measured = {trial.number: cost for trial in trials if (cost := cost_of(trial.config, costs))}
    if len(measured) == len(trials):
        trials = _about_least(trials, lambda trial: measured[trial.number].latency, _SAME_LATENCY)
        trials = _about_least(trials, lambda trial: measured[trial.number].size, _SAME_SIZE)
    return _about_least(trials, lambda trial: trial.seconds, _SAME_TRAINING_TIME)[0]


def _about_least(trials: Sequence[Trial], cost: Callable[[Trial], float], multiple: float) -> list[Trial]:
    least = min(map(cost, trials))
    return [trial for trial in trials if cost(trial) <= multiple * least]


def best_trade_offs(costs_and_scores: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Those that no other beats at the same cost or less, from the cheapest on."""
    front: list[tuple[float, float]] = []
    for cost, score in sorted(costs_and_scores, key=lambda point: (point[0], -point[1])):
        if not front or score > front[-1][1]:
            front.append((cost, score))
    return front
