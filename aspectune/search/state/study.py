"""The Optuna study on disk: the one true record of the trials."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import optuna
from optuna.trial import TrialState
from pydantic import TypeAdapter
from sqlalchemy import URL
from sqlalchemy.exc import DatabaseError

from aspectune.errors import InputError, is_disk_full
from aspectune.result import to_json
from aspectune.search.state.attributes import RACE_WINNER, Attribute, Value
from aspectune.search.state.distributions import searched_settings
from aspectune.search.state.trial import ON_DEV, Trial
from aspectune.spaces.dimensions import Space

STUDY_NAME = "sweep"
_TRIAL_ATTRIBUTE = "aspectune"
_END_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def create_quietly(storage: optuna.storages.BaseStorage | None = None) -> optuna.Study:
    """A study that maximises. Optuna would announce it, and its verbosity is the user's to set."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(storage=storage, study_name=STUDY_NAME, direction="maximize", load_if_exists=True)
    finally:
        optuna.logging.set_verbosity(verbosity)


class Study:
    def __init__(self, path: Path | None) -> None:
        """Open the study in this file, or make it. Without a path, it is an empty one in memory."""
        url = URL.create("sqlite", database=str(path) if path else ":memory:")
        try:
            self._storage = optuna.storages.RDBStorage(url.render_as_string())
        except DatabaseError as error:
            if is_disk_full(error):
                raise
            raise InputError(f"{path} cannot be opened ({error.orig}). Restore it from a copy.") from None
        try:  # loading writes nothing, so it never waits for a running driver
            self._study = optuna.load_study(storage=self._storage, study_name=STUDY_NAME)
        except KeyError:
            self._study = create_quietly(self._storage)
        self._id = self._storage.get_study_id_from_name(STUDY_NAME)
        self._unused_numbers: list[int] = []  # where an earlier release was killed between two writes
        self._next_number = 0  # as far as is known, so that one write adds a trial
        self._trial_id = cache(partial(self._storage.get_trial_id_from_study_id_trial_number, self._id))

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()

    def trials(self) -> list[Trial]:
        """The search's trials, and the reruns of `confirm`."""
        return [trial for trial in self.all_trials() if trial.kind in ON_DEV]

    def finishing_runs(self) -> list[Trial]:
        return [trial for trial in self.all_trials() if trial.kind in ("fold", "refit")]

    def all_trials(self) -> list[Trial]:
        user_attrs = (frozen.user_attrs for frozen in self._study.get_trials(deepcopy=False))
        trials = [Trial.from_stored(stored[_TRIAL_ATTRIBUTE]) for stored in user_attrs if _TRIAL_ATTRIBUTE in stored]
        winner = self.read(RACE_WINNER)
        return [replace(trial, has_won_race=True) if trial.number == winner else trial for trial in trials]

    def repair(self) -> None:
        """Finish what a killed driver left half written. Only the next driver may call it."""
        self._unused_numbers, self._next_number = [], len(self._study.get_trials(deepcopy=False))
        for frozen in self._study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            if _TRIAL_ATTRIBUTE not in frozen.user_attrs:
                self._unused_numbers.append(frozen.number)
                continue
            trial = Trial.from_stored(frozen.user_attrs[_TRIAL_ATTRIBUTE])
            if trial.ended:
                self.record(trial)

    def add(self, trial: Trial, spaces: dict[str, Space]) -> Trial:
        """Record a new trial, and return it with its number."""
        searched = searched_settings(spaces, trial.config)  # for Optuna's own tools
        values = {name: getattr(trial.config, name) for name in searched}
        if self._unused_numbers:
            added = replace(trial, number=self._unused_numbers.pop(0))
            self.record(added)
            return added
        added = replace(trial, number=self._next_number)
        template = optuna.create_trial(state=TrialState.RUNNING, user_attrs={_TRIAL_ATTRIBUTE: added.to_stored()})
        template.params, template.distributions = values, searched
        number = self._storage.get_trial_number_from_id(self._storage.create_new_trial(self._id, template))
        self._next_number = number + 1
        if number != added.number:
            added = replace(trial, number=number)
            self.record(added)
        return added

    def record(self, trial: Trial) -> None:
        """Store a trial's new state. Once it has ended, it cannot change."""
        trial_id = self._trial_id(trial.number)
        self._storage.set_trial_user_attr(trial_id, _TRIAL_ATTRIBUTE, trial.to_stored())
        if trial.ended:
            values = None if trial.score is None else [trial.score]
            state = TrialState.PRUNED if trial.kind not in ON_DEV else _END_STATES[trial.state]  # as it has no score
            self._storage.set_trial_state_values(trial_id, state, values)
        elif trial.curve:
            self._storage.set_trial_intermediate_value(trial_id, trial.epochs_run, trial.curve[-1])

    def read(self, attribute: Attribute[Value]) -> Value | None:
        stored = self._study.user_attrs.get(attribute.key)
        adapter: TypeAdapter[Value] = TypeAdapter(attribute.value_type)
        return None if stored is None else adapter.validate_python(stored)

    def write(self, attribute: Attribute[Value], value: Value) -> None:
        self._study.set_user_attr(attribute.key, to_json(value))
