"""The Optuna study: it proposes configs, and is the one true record of the trials."""

import time
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import URL

from aspectune.search.trial import Trial
from aspectune.spaces.defaults import readable
from aspectune.spaces.dimensions import Choice, Dimension, Space

_NAME = "sweep"
_RECORD = "aspectune"
_RANDOM_TRIALS = 5
_END_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Study:
    def __init__(self, path: Path) -> None:
        self._storage = optuna.storages.RDBStorage(URL.create("sqlite", database=str(path)).render_as_string())
        self._study = optuna.create_study(
            storage=self._storage, study_name=_NAME, direction="maximize", load_if_exists=True
        )
        self._id = self._storage.get_study_id_from_name(_NAME)

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()

    def trials(self) -> list[Trial]:
        frozen = self._study.get_trials(deepcopy=False)
        return [_from_optuna(trial) for trial in frozen if _RECORD in trial.user_attrs]

    def propose(self, spaces: dict[str, Space], seed: int, given: dict[str, Any] | None, baseline: bool) -> Trial:
        """Start a trial: the `given` config, or one that the sampler draws."""
        trial = self._study.ask()
        # Seeded by the trial's number, because a reopened study would otherwise repeat its first draw.
        with warnings.catch_warnings(action="ignore"):
            self._study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=_RANDOM_TRIALS, seed=hash((seed, trial.number)) % 2**32, group=True
            )
        if given:
            self._study.sampler = _Given(given)

        def draw(name: str, dimension: Dimension) -> Any:
            if given and given[name] not in dimension:
                return given[name]  # the baseline may lie outside the space; the sampler must not learn there
            return _draw(trial, name, dimension)

        model = draw("model", Choice(tuple(spaces)))
        params = {name: model if name == "model" else draw(name, d) for name, d in spaces[model].items()}
        proposed = Trial(trial.number, "running", given or params, seed, time.time(), baseline)
        self.record(proposed)
        return proposed

    def record(self, trial: Trial) -> None:
        """Store a trial's new state. Once it has ended, it cannot change."""
        trial_id = self._storage.get_trial_id_from_study_id_trial_number(self._id, trial.number)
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


class _Given(optuna.samplers.RandomSampler):
    """Answers with set values. Unlike `enqueue_trial`, it leaves nothing half done in the study."""

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__()
        self._params = params

    def sample_independent(self, study: object, trial: object, param_name: str, param_distribution: object) -> Any:
        return self._params[param_name]


def _draw(trial: optuna.Trial, name: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        values = dimension.values
        return trial.suggest_categorical(name, values) if len(values) > 1 else values[0]
    if isinstance(dimension.low, int):
        return trial.suggest_int(name, dimension.low, int(dimension.high), log=dimension.log)
    return readable(trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log), dimension)


def _from_optuna(frozen: FrozenTrial) -> Trial:
    return Trial(**frozen.user_attrs[_RECORD])
