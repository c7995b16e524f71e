"""The runs that a plan asks for, and the trials that have made them."""

from collections.abc import Iterable

from aspectune.search.state.final import FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.trial import Trial
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE, Finishing, Run

_SEED_COUNT = 2**32


class PlannedRuns:
    """A run that an earlier plan has made already is not made again."""

    def __init__(self, folder: SweepFolder, plan: FinishPlan, trials: Iterable[Trial]) -> None:
        self._folder, self.plan, self._trials = folder, plan, list(trials)

    def on_fold(self, index: int, fold: int) -> Run | None:
        """The run of a candidate on a fold. None while its teacher has not ended."""
        candidate = self.plan.candidates[index]
        teacher = None if candidate.teacher is None else self.finished(self.on_fold(candidate.teacher, fold))
        if candidate.teacher is not None and teacher is None:
            return None
        teaches = any(other.teacher == index for other in self.plan.candidates)
        seed = self._folder.spec.seed
        finishing = Finishing(fold, seed, (teacher.number,) if teacher else (), self.plan.lessons if teaches else None)
        return Run(candidate.config, (seed + 1 + fold) % _SEED_COUNT, finishing)

    def refit(self, index: int, repeat: int) -> Run:
        """A run on all labelled texts. The teachers of all folds teach it together."""
        candidate, seed = self.plan.candidates[index], self._folder.spec.seed
        teachers = {} if candidate.teacher is None else self.finished_folds(candidate.teacher)
        finishing = Finishing(None, seed, tuple(trial.number for trial in teachers.values()))
        return Run(candidate.config, (seed + 100 + repeat) % _SEED_COUNT, finishing)

    def trial_of(self, run: Run | None) -> Trial | None:
        """The latest trial of this run, whatever its state. One whose files are gone does not count."""
        latest = next((trial for trial in reversed(self._trials) if trial.run == run), None)
        if latest is None or (latest.number <= self.plan.after_trial and not self._is_usable(latest)):
            return None
        return latest

    def finished(self, run: Run | None) -> Trial | None:
        trial = self.trial_of(run)
        return trial if trial and self._is_usable(trial) else None

    def finished_folds(self, index: int) -> dict[int, Trial]:
        trials = {fold: self.finished(self.on_fold(index, fold)) for fold in range(self.plan.fold_count)}
        return {fold: trial for fold, trial in trials.items() if trial}

    def refits(self, index: int) -> list[Trial]:
        """The trials of a candidate's refits, whatever their state."""
        trials: list[Trial] = []
        while trial := self.trial_of(self.refit(index, len(trials))):
            trials.append(trial)
        return trials

    def _is_usable(self, trial: Trial) -> bool:
        return trial.state == "complete" and (self._folder.models.of(trial).path / CHECKED_OUTPUTS_FILE).is_file()
