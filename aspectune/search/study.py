"""The Optuna study: it proposes configs, and is the one true record of the trials."""

import time
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna
from optuna import distributions
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import URL
from sqlalchemy.exc import DatabaseError

from aspectune.errors import InputError, is_disk_full
from aspectune.search.trial import Trial
from aspectune.spaces.defaults import readable
from aspectune.spaces.dimensions import Choice, Dimension, Range, Space

_NAME = "sweep"
_RECORD = "aspectune"
_RANDOM_TRIALS = 5
_END_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}

Chooser = Callable[[Callable[[], dict[str, Any]]], dict[str, Any]]

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Study:
    def __init__(self, path: Path) -> None:
        try:
            self._storage = optuna.storages.RDBStorage(URL.create("sqlite", database=str(path)).render_as_string())
        except DatabaseError as error:
            if is_disk_full(error):
                raise
            raise InputError(f"{path} cannot be opened ({error.orig}). Restore it from a copy.") from None
        try:  # loading writes nothing, so it never waits for a running driver
            self._study = optuna.load_study(storage=self._storage, study_name=_NAME)
        except KeyError:
            self._study = optuna.create_study(
                storage=self._storage, study_name=_NAME, direction="maximize", load_if_exists=True
            )
        self._unrecorded: list[int] = []
        self._id = self._storage.get_study_id_from_name(_NAME)

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()

    def trials(self) -> list[Trial]:
        frozen = self._study.get_trials(deepcopy=False)
        return [_from_optuna(trial) for trial in frozen if _RECORD in trial.user_attrs]

    def repair(self) -> None:
        """Finish what a killed driver left half written. Only the next driver may call it."""
        for frozen in self._study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            if _RECORD not in frozen.user_attrs:
                self._unrecorded.append(frozen.number)  # the next proposal takes its number
            elif (trial := _from_optuna(frozen)).ended:
                self.record(trial)

    def _trial_id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._id, number)

    def propose(self, spaces: dict[str, Space], seed: int, choose: Chooser, baseline: bool) -> Trial:
        """Add a trial. `choose` has the last word on its config, and is given a way to ask the sampler."""
        number = self._unrecorded.pop(0) if self._unrecorded else self._study.ask().number
        trial_id = self._trial_id(number)
        frozen = self._storage.get_trial(trial_id)
        params = choose(lambda: self._sample(frozen, spaces, seed))
        for name, dimension in (spaces[params["model"]] | {"model": Choice(tuple(spaces))}).items():
            # The baseline may lie outside the space, and the sampler must not learn to go there.
            if (distribution := _distribution(dimension)) and params[name] in dimension and name not in frozen.params:
                self._storage.set_trial_param(trial_id, name, distribution.to_internal_repr(params[name]), distribution)
        proposed = Trial(number, "waiting", params, seed, time.time(), baseline)
        self.record(proposed)
        return proposed

    def _sample(self, trial: FrozenTrial, spaces: dict[str, Space], seed: int) -> dict[str, Any]:
        """Seeded by the trial's number, because a reopened study would otherwise repeat its first draw."""
        with warnings.catch_warnings(action="ignore"):
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=_RANDOM_TRIALS, seed=hash((seed, trial.number)) % 2**32, group=True
            )
        joint = sampler.sample_relative(self._study, trial, sampler.infer_relative_search_space(self._study, trial))

        def draw(name: str, dimension: Dimension) -> Any:
            if (distribution := _distribution(dimension)) is None:
                return dimension.options()[0]
            is_drawn = name in joint and joint[name] in dimension  # another encoder may have another range
            value = joint[name] if is_drawn else sampler.sample_independent(self._study, trial, name, distribution)
            return readable(value, dimension) if isinstance(dimension, Range) and isinstance(value, float) else value

        model = draw("model", Choice(tuple(spaces)))
        return {name: draw(name, dimension) for name, dimension in spaces[model].items()}

    def record(self, trial: Trial) -> None:
        """Store a trial's new state. Once it has ended, it cannot change."""
        trial_id = self._trial_id(trial.number)
        self._storage.set_trial_user_attr(trial_id, _RECORD, asdict(trial))
        if trial.ended:
            values = None if trial.score is None else [trial.score]
            self._storage.set_trial_state_values(trial_id, _END_STATES[trial.state], values)
        elif trial.epochs:
            last = trial.epochs[-1]
            self._storage.set_trial_intermediate_value(trial_id, last["number"], last["dev"]["f1"])

    def note(self, key: str) -> Any:
        return self._study.user_attrs.get(key)

    def set_note(self, key: str, value: object) -> None:
        self._study.set_user_attr(key, value)


def _distribution(dimension: Dimension) -> distributions.BaseDistribution | None:
    """None for a fixed value."""
    if isinstance(dimension, Choice):
        return distributions.CategoricalDistribution(dimension.values) if len(dimension.values) > 1 else None
    if isinstance(dimension.low, int):
        return distributions.IntDistribution(dimension.low, int(dimension.high), dimension.log)
    return distributions.FloatDistribution(dimension.low, dimension.high, dimension.log)


def _from_optuna(frozen: FrozenTrial) -> Trial:
    return Trial(**frozen.user_attrs[_RECORD])
