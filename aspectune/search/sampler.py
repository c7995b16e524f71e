"""Optuna's samplers, over an in-memory copy of what is known. They are rebuilt from the study at each start."""

import warnings
from collections.abc import Iterable
from typing import Any

import optuna
from optuna import distributions, samplers
from optuna.trial import TrialState

from aspectune.search.trial import Trial
from aspectune.spaces.defaults import centre, readable
from aspectune.spaces.dimensions import Choice, Dimension, Range, Space

STARTUP_TRIALS = 3
_POSITION = distributions.FloatDistribution(0, 1)

optuna.logging.set_verbosity(optuna.logging.WARNING)


def _distribution(dimension: Dimension) -> distributions.BaseDistribution | None:
    """None for a fixed value."""
    if isinstance(dimension, Choice):
        return distributions.CategoricalDistribution(dimension.values) if len(dimension.values) > 1 else None
    if isinstance(dimension.low, int):
        return distributions.IntDistribution(dimension.low, int(dimension.high), dimension.log)
    return distributions.FloatDistribution(dimension.low, dimension.high, dimension.log)


def searched(spaces: dict[str, Space], params: dict[str, Any]) -> dict[str, distributions.BaseDistribution]:
    """Those of a config's values that lie in the space. The baseline's may not, and no sampler must go there."""
    space = spaces[params["model"]] | {"model": Choice(tuple(spaces))}
    return {name: found for name, d in space.items() if (found := _distribution(d)) and params[name] in d}


class _Axes:
    """The dimensions as the sampler sees them.

    Grouped TPE keeps the first range that it meets under a name. So where the encoders' ranges differ, the sampler
    sees a position from 0 to 1 within each encoder's own.
    """

    def __init__(self, spaces: dict[str, Space]) -> None:
        self._spaces = spaces

    def _is_relative(self, name: str) -> bool:
        dimensions = {space[name] for space in self._spaces.values()}
        return len(dimensions) > 1 and all(isinstance(dimension, Range) for dimension in dimensions)

    def distribution(self, name: str, dimension: Dimension) -> distributions.BaseDistribution | None:
        return _POSITION if self._is_relative(name) else _distribution(dimension)

    def point(self, params: dict[str, Any]) -> optuna.trial.FrozenTrial:
        """A config as a running trial of the sampler's study."""
        axes = searched(self._spaces, params)
        values = {name: params[name] for name in axes}
        for name, dimension in self._spaces[params["model"]].items():
            if name in axes and isinstance(dimension, Range) and self._is_relative(name):
                axes[name], values[name] = _POSITION, dimension.position_of(params[name])
        return optuna.create_trial(state=TrialState.RUNNING, params=values, distributions=axes)

    def value(self, name: str, dimension: Dimension, drawn: Any) -> Any:
        """What a draw on this axis means for the config."""
        if not isinstance(dimension, Range):
            return drawn
        value = dimension.value_at(drawn) if self._is_relative(name) else drawn
        return readable(value, dimension) if isinstance(value, float) else value


class Sampler:
    def __init__(self, kind: str, spaces: dict[str, Space], known: Iterable[Trial] = ()) -> None:
        self._kind = kind
        self._spaces = dict(sorted(spaces.items()))  # so that the order of the encoders plays no part
        self._axes = _Axes(self._spaces)
        self._storage = optuna.storages.InMemoryStorage()
        self._study = optuna.create_study(storage=self._storage, direction="maximize")
        self._running: dict[int, int] = {}
        for trial in known:
            self.tell(trial)

    def tell(self, trial: Trial) -> None:
        """Of a trial that has been proposed, so that others avoid it; or of one that has ended."""
        if trial.number not in self._running:
            self._study.add_trial(self._axes.point(trial.params))
            self._running[trial.number] = self._study.get_trials(deepcopy=False)[-1].number
        if trial.ended:
            # A pruned trial's score is a little low, which says truly that its config is not the one.
            score = None if trial.cut_short else 0.0 if trial.too_big and self._kind == "gp" else trial.score
            state = (
                TrialState.COMPLETE if score is not None else TrialState.PRUNED if trial.too_big else TrialState.FAIL
            )
            values = None if score is None else [score]
            self._storage.set_trial_state_values(self._running.pop(trial.number), state, values)

    def draw(self, seed: int, at_random: bool = False) -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore"):
            return self._draw(samplers.RandomSampler(seed) if at_random else self._new(seed))

    def _new(self, seed: int) -> samplers.BaseSampler:
        if self._kind == "tpe":
            return samplers.TPESampler(n_startup_trials=STARTUP_TRIALS, seed=seed, group=True)
        if self._kind == "gp":
            return samplers.GPSampler(n_startup_trials=STARTUP_TRIALS, seed=seed, warn_independent_sampling=False)
        return samplers.RandomSampler(seed)

    def _draw(self, sampler: samplers.BaseSampler) -> dict[str, Any]:
        study = self._comparable() if self._kind == "gp" else self._study
        study.ask()
        blank = study.get_trials(deepcopy=False)[-1]
        joint = sampler.sample_relative(study, blank, sampler.infer_relative_search_space(study, blank))

        def draw(name: str, dimension: Dimension) -> Any:
            distribution = self._axes.distribution(name, dimension)
            if distribution is None:
                return dimension.options()[0]
            drawn = joint[name] if name in joint else sampler.sample_independent(study, blank, name, distribution)
            return self._axes.value(name, dimension, drawn)

        model = draw("model", Choice(tuple(self._spaces)))
        params = {name: draw(name, dimension) for name, dimension in self._spaces[model].items()}
        study.tell(blank.number, state=TrialState.FAIL)  # samplers ignore it; `tell` adds what was really proposed
        return params

    def _comparable(self) -> optuna.Study:
        """The trials that have a value for every dimension. The GP models only those dimensions that all have."""
        trials = self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE, TrialState.RUNNING])
        fewest = min(len(searched(self._spaces, centre(space))) for space in self._spaces.values())
        study = optuna.create_study(direction="maximize")
        study.add_trials(trial for trial in trials if len(trial.params) >= fewest)
        return study

    def importances(self) -> dict[str, float]:
        """How much each dimension tells the good trials from the rest. Empty while there are too few."""
        study = self._comparable()
        if len(study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])) < 2 * STARTUP_TRIALS:
            return {}
        with warnings.catch_warnings(action="ignore"):
            return optuna.importance.get_param_importances(study)
