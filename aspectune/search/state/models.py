"""The models in a sweep's folder."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from aspectune.models.config import Config
from aspectune.search.state.trial import ON_DEV, Trial
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE

CONFIG_FILE = "config.yaml"
WEAK_FILE = "weak-{}.json"  # with a hash
_FIRST_STAGE_PREFIX = "first-stage-"
_PREFIX, _RUN_PREFIX, _FINAL_PREFIX = "trial-", "run-", "final-"


@dataclass(frozen=True)
class SweepModel:
    """A set of weights that a sweep has made, whether or not it is still on disk.

    What is measured on a model belongs to its `key`, and not to a trial: a model need not be one run's.
    """

    key: str  # in the study's attributes
    path: Path

    @property
    def exists(self) -> bool:
        return self.path.is_dir()

    @property
    def config_file(self) -> Path:
        """The sweep file from which `train` makes this model again."""
        return self.path / CONFIG_FILE


class SweepModels:
    def __init__(self, path: Path) -> None:
        self._path = path

    def of(self, trial: Trial) -> SweepModel:
        """The model of a trial's best epoch."""
        if trial.kind == "first stage":
            return self.first_stage_of(trial)
        if trial.kind not in ON_DEV:
            return self._named(self.left_by(trial).name)
        return SweepModel(str(trial.number), self._path / f"{_PREFIX}{trial.number}")

    def left_by(self, trial: Trial) -> Path:
        """The folder with the outputs of a run in a race, and with any weak labels that it has written."""
        return self._path / f"{_RUN_PREFIX}{trial.number}"

    def first_stage(self, config: Config, weak_file: str | None = None) -> SweepModel:
        """The model that a config with weak labels goes on from."""
        key = json.dumps([config.model, config.weak_epochs, weak_file])
        return self._named(_FIRST_STAGE_PREFIX + hashlib.sha256(key.encode()).hexdigest()[:8])

    def first_stage_of(self, trial: Trial) -> SweepModel:
        """The model that a trial goes on from, or that it makes if it is a first stage."""
        epochs = trial.config.epochs if trial.run.is_first_stage else trial.config.weak_epochs
        return self.first_stage(trial.config.replace(weak_epochs=epochs), trial.run.weak_file)

    def lacks_first_stage(self, config: Config, weak_file: str | None = None) -> bool:
        return bool(config.weak_epochs) and not self.first_stage(config, weak_file).exists

    def final(self, number: int) -> SweepModel:
        return self._named(f"{_FINAL_PREFIX}{number}")

    def _named(self, name: str) -> SweepModel:
        return SweepModel(name, self._path / name)

    def tidy_after_finish(self, final: SweepModel, trials: Sequence[Trial], weak_file: str | None) -> None:
        """Delete earlier final models and the runs' weights.

        For a later command, a fold's outputs and weak labels stay. So do the first stages on the sweep's own weak
        labels and on those in `weak_file`.
        """
        spent = [
            trial for trial in trials if trial.kind == "first stage" and trial.run.weak_file not in (None, weak_file)
        ]
        spent += [trial for trial in trials if trial.kind == "refit"]
        earlier = [path for path in self._path.glob(f"{_FINAL_PREFIX}*") if path != final.path]
        for path in (*(self.of(trial).path for trial in spent), *earlier, *self._path.glob(".*.partial")):
            shutil.rmtree(path, ignore_errors=True)
        for file in list(self._path.glob(f"{_RUN_PREFIX}*/*")):
            if file.name != CHECKED_OUTPUTS_FILE and not file.match(WEAK_FILE.format("*")):
                file.unlink()

    def with_weights(self) -> list[Path]:
        """The folders of all models but a race's runs, which `tidy_after_finish` sees to."""
        prefixes = (_PREFIX, _FIRST_STAGE_PREFIX, _FINAL_PREFIX)
        return sorted(path for prefix in prefixes for path in self._path.glob(f"{prefix}*") if path.is_dir())

    @staticmethod
    def trial_number(model: Path) -> int:
        """The trial that has trained a model of the search."""
        return int(model.name.removeprefix(_PREFIX))

    def saved_trials(self) -> list[int]:
        """The numbers of the trials whose models are on disk."""
        numbers = (path.name.removeprefix(_PREFIX) for path in self._path.glob(f"{_PREFIX}*"))
        return sorted(int(number) for number in numbers if number.isdecimal())

    def keep_only(self, trial_numbers: Iterable[int]) -> None:
        """Delete every other trial's model, and whatever a crash left half written."""
        others = [self._path / f"{_PREFIX}{number}" for number in set(self.saved_trials()) - set(trial_numbers)]
        for path in (*others, *self._path.glob(f".{_PREFIX}*.partial")):
            shutil.rmtree(path, ignore_errors=True)
