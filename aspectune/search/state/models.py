"""The models in a sweep's folder."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from aspectune.search.state.trial import ON_DEV, Trial
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE, LESSONS_FILE

CONFIG_FILE = "config.yaml"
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
        if trial.kind not in ON_DEV:
            return self._named(f"{_RUN_PREFIX}{trial.number}")
        return SweepModel(str(trial.number), self._path / f"{_PREFIX}{trial.number}")

    def final(self, number: int) -> SweepModel:
        return self._named(f"{_FINAL_PREFIX}{number}")

    def _named(self, name: str) -> SweepModel:
        return SweepModel(name, self._path / name)

    def tidy_after_finish(self, final: SweepModel, runs: Iterable[Trial]) -> None:
        """Delete earlier final models and the runs' weights. A fold's outputs stay, for a later `finish`."""
        refits = [self.of(trial).path for trial in runs if trial.kind == "refit"]
        earlier = [path for path in self._path.glob(f"{_FINAL_PREFIX}*") if path != final.path]
        for path in (*refits, *earlier, *self._path.glob(".*.partial")):
            shutil.rmtree(path, ignore_errors=True)
        for file in list(self._path.glob(f"{_RUN_PREFIX}*/*")):
            if file.name not in (CHECKED_OUTPUTS_FILE, LESSONS_FILE):
                file.unlink()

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
