"""Optuna's samplers, over an in-memory copy of what is known. They are rebuilt from the study at each start."""

import heapq
import warnings
from collections.abc import Container, Iterable
from typing import Any

import optuna
from optuna import distributions, samplers
from optuna.trial import TrialState

from aspectune.models.config import Config
from aspectune.search.state.distributions import searched_settings, to_distribution
from aspectune.search.state.study import create_quietly
from aspectune.search.state.trial import Trial
from aspectune.spaces.defaults import centre
from aspectune.spaces.dimensions import Choice, Dimension, Range, Space

STARTUP_TRIALS = 3
_BEST_SEEN, _LATEST_SEEN = 25, 150
_POSITION = distributions.FloatDistribution(0, 1)


class _Axes:
    """The dimensions as the sampler sees them.

    Grouped TPE keeps the first range that it meets under a name. So where the encoders' ranges differ, the sampler
    sees a position from 0 to 1 within each encoder's own.
    """

    def __init__(self, spaces: dict[str, Space]) -> None:
        self._spaces = spaces

    def distribution(self, name: str, dimension: Dimension) -> distributions.BaseDistribution | None:
        return _POSITION if self._is_relative(name) else to_distribution(dimension)

    def point(self, config: Config) -> optuna.trial.FrozenTrial:
        """A config as a running trial of the sampler's study."""
        axes = searched_settings(self._spaces, config)
        values = {name: getattr(config, name) for name in axes}
        for name, dimension in self._spaces[config.model].items():
            if name in axes and isinstance(dimension, Range) and self._is_relative(name):
                axes[name], values[name] = _POSITION, dimension.position_of(values[name])
        return optuna.create_trial(state=TrialState.RUNNING, params=values, distributions=axes)

    def value(self, name: str, dimension: Dimension, drawn: Any) -> Any:
        """What a draw on this axis means for the config."""
        if not isinstance(dimension, Range):
            return drawn
        value = dimension.value_at(drawn) if self._is_relative(name) else drawn
        return dimension.rounded(value) if isinstance(value, float) else value

    def _is_relative(self, name: str) -> bool:
        dimensions = {space[name] for space in self._spaces.values()}
        return len(dimensions) > 1 and all(isinstance(dimension, Range) for dimension in dimensions)


class _History(optuna.storages.InMemoryStorage):
    """While `is_bounded`, it shows only the best trials and the latest, so that a draw's cost does not grow."""

    is_bounded = False

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[optuna.trial.FrozenTrial]:
        trials = super().get_all_trials(study_id, deepcopy, states)
        if not self.is_bounded:
            return trials
        complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        others = [trial for trial in trials if trial.state in (TrialState.RUNNING, TrialState.PRUNED)]
        best = heapq.nlargest(_BEST_SEEN, complete[:-_LATEST_SEEN], key=lambda trial: trial.values[0])
        return sorted([*best, *complete[-_LATEST_SEEN:], *others[-_LATEST_SEEN:]], key=lambda trial: trial.number)


class ConfigSampler:
    def __init__(self, kind: str, spaces: dict[str, Space], known: Iterable[Trial] = ()) -> None:
        self._kind = kind
        self._spaces = dict(sorted(spaces.items()))  # so that the order of the encoders plays no part
        self._axes = _Axes(self._spaces)
        self._storage = _History()
        self._study = create_quietly(self._storage)
        self._running: dict[int, int] = {}  # each unfinished trial's number in the sampler's study
        for trial in known:
            self.tell(trial)

    def tell(self, trial: Trial) -> None:
        """Learn of a trial that has been proposed, so that others avoid it; or of one that has ended."""
        if trial.number not in self._running:
            self._study.add_trial(self._axes.point(trial.config))
            self._running[trial.number] = self._study.get_trials(deepcopy=False)[-1].number
        if trial.ended:
            self._storage.set_trial_state_values(self._running.pop(trial.number), *self._outcome(trial))

    def _outcome(self, trial: Trial) -> tuple[TrialState, list[float] | None]:
        """What an ended trial teaches. Samplers ignore a failed one."""
        if trial.too_big and self._kind == "gp":  # which ignores pruned trials too
            return TrialState.COMPLETE, [0.0]
        if trial.too_big:
            return TrialState.PRUNED, None
        if trial.cut_short or trial.score is None:
            return TrialState.FAIL, None
        return TrialState.COMPLETE, [trial.score]  # a pruned trial's is a little low, which says truly that it lost

    def draw(self, seed: int, at_random: bool = False) -> Config:
        self._storage.is_bounded = True
        try:
            with warnings.catch_warnings(action="ignore"):
                return self._draw(samplers.RandomSampler(seed) if at_random else self._new_sampler(seed))
        finally:
            self._storage.is_bounded = False

    def importances(self) -> dict[str, float]:
        """How much each dimension tells the good trials from the rest. Empty while there are too few."""
        study = self._trials_with_every_dimension()
        if len(study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])) < 2 * STARTUP_TRIALS:
            return {}
        with warnings.catch_warnings(action="ignore"):
            return optuna.importance.get_param_importances(study, normalize=False)

    def _new_sampler(self, seed: int) -> samplers.BaseSampler:
        if self._kind == "tpe":
            return samplers.TPESampler(n_startup_trials=STARTUP_TRIALS, seed=seed, group=True)
        if self._kind == "gp":
            return samplers.GPSampler(n_startup_trials=STARTUP_TRIALS, seed=seed, warn_independent_sampling=False)
        return samplers.RandomSampler(seed)

    def _draw(self, sampler: samplers.BaseSampler) -> Config:
        study = self._trials_with_every_dimension() if self._kind == "gp" else self._study
        study.ask()
        blank = study.get_trials(deepcopy=False)[-1]
        joint = sampler.sample_relative(study, blank, sampler.infer_relative_search_space(study, blank))

        def draw(name: str, dimension: Dimension) -> Any:
            distribution = self._axes.distribution(name, dimension)
            if distribution is None:
                return dimension.options()[0]
            drawn = joint[name] if name in joint else sampler.sample_independent(study, blank, name, distribution)
            return self._axes.value(name, dimension, drawn)

        encoder_name = draw("model", Choice(tuple(self._spaces)))
        config = Config(**{name: draw(name, dimension) for name, dimension in self._spaces[encoder_name].items()})
        study.tell(blank.number, state=TrialState.FAIL)  # samplers ignore it; `tell` adds what was really proposed
        return config

    def _trials_with_every_dimension(self) -> optuna.Study:
        """A study of those alone, because the GP models only the dimensions that all its trials have."""
        trials = self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE, TrialState.RUNNING])
        fewest = min(len(searched_settings(self._spaces, centre(space))) for space in self._spaces.values())
        study = create_quietly()
        study.add_trials(trial for trial in trials if len(trial.params) >= fewest)
        return study
