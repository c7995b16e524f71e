"""The Optuna study on disk: the one true record of the trials."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import URL
from sqlalchemy.exc import DatabaseError

from aspectune.errors import InputError, is_disk_full
from aspectune.search.sampler import searched
from aspectune.search.trial import Trial
from aspectune.spaces.dimensions import Space

_RECORD = "aspectune"
_END_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class Study:
    NAME = "sweep"

    def __init__(self, path: Path) -> None:
        try:
            self._storage = optuna.storages.RDBStorage(URL.create("sqlite", database=str(path)).render_as_string())
        except DatabaseError as error:
            if is_disk_full(error):
                raise
            raise InputError(f"{path} cannot be opened ({error.orig}). Restore it from a copy.") from None
        try:  # loading writes nothing, so it never waits for a running driver
            self._study = optuna.load_study(storage=self._storage, study_name=self.NAME)
        except KeyError:
            self._study = optuna.create_study(
                storage=self._storage, study_name=self.NAME, direction="maximize", load_if_exists=True
            )
        self._unrecorded: list[int] = []
        self._id = self._storage.get_study_id_from_name(self.NAME)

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

    def add(self, trial: Trial, spaces: dict[str, Space]) -> Trial:
        """Record a new trial under the next number."""
        number = self._unrecorded.pop(0) if self._unrecorded else self._study.ask().number
        self.record(added := replace(trial, number=number))
        trial_id = self._trial_id(number)
        for name, distribution in searched(spaces, trial.params).items():  # for Optuna's own tools
            self._storage.set_trial_param(
                trial_id, name, distribution.to_internal_repr(trial.params[name]), distribution
            )
        return added

    def record(self, trial: Trial) -> None:
        """Store a trial's new state. Once it has ended, it cannot change."""
        trial_id = self._trial_id(trial.number)
        self._storage.set_trial_user_attr(trial_id, _RECORD, asdict(trial))
        if trial.ended:
            values = None if trial.score is None else [trial.score]
            self._storage.set_trial_state_values(trial_id, _END_STATES[trial.state], values)
        elif trial.epochs:
            self._storage.set_trial_intermediate_value(trial_id, trial.epochs_run, trial.curve[-1])

    def note(self, key: str) -> Any:
        return self._study.user_attrs.get(key)

    def set_note(self, key: str, value: object) -> None:
        self._study.set_user_attr(key, value)


def _from_optuna(frozen: FrozenTrial) -> Trial:
    return Trial(**frozen.user_attrs[_RECORD])
