"""The runs that a plan asks for, and the trials that have made them."""

from collections.abc import Iterable

from aspectune.search.state.final import FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.models import WEAK_FILE
from aspectune.search.state.trial import Trial
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE, Finishing, Run

_SEED_COUNT = 2**32


class PlannedRuns:
    """A run that an earlier plan has made already is not made again."""

    def __init__(self, folder: SweepFolder, plan: FinishPlan, trials: Iterable[Trial]) -> None:
        self._folder, self.plan, self._trials = folder, plan, list(trials)

    def on_fold(self, index: int, fold: int) -> Run | None:
        """The run of a candidate on a fold. None while its teacher has written no labels."""
        candidate, seed = self.plan.candidates[index], self._folder.spec.seed
        weak_file = candidate.weak_file
        if candidate.teacher is not None and not (weak_file := self._written_by(candidate.teacher, fold)):
            return None
        teaches = any(other.teacher == index for other in self.plan.candidates)
        finishing = Finishing(fold, seed, teaches=WEAK_FILE.format(self.plan.more_texts) if teaches else None)
        return Run(candidate.config, (seed + 1 + fold) % _SEED_COUNT, finishing, weak_file)

    def _written_by(self, teacher: int, fold: int) -> str | None:
        """The weak labels of the teacher that has not learnt this fold, so that nothing flatters a score on it."""
        if trial := self.finished(self.on_fold(teacher, fold)):
            file = self._folder.models.of(trial).path / WEAK_FILE.format(self.plan.more_texts)
            return file.relative_to(self._folder.path).as_posix() if file.is_file() else None
        return None

    def refit(self, index: int, repeat: int) -> Run:
        """A run on all labelled texts. It goes on from the same first stage as the first run on a fold."""
        candidate, seed = self.plan.candidates[index], self._folder.spec.seed
        weak_file = candidate.weak_file
        if candidate.teacher is not None:
            weak_file = next((trial.run.weak_file for trial in self.finished_folds(index).values()), None)
        return Run(candidate.config, (seed + 100 + repeat) % _SEED_COUNT, Finishing(None, seed), weak_file)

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
