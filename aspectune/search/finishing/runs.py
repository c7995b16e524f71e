"""The runs that a plan asks for, and the trials that have made them."""

from collections.abc import Iterable
from itertools import takewhile

from aspectune.data.split import DEV_FOLD
from aspectune.search.state.final import Candidate, FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.models import WEAK_FILE
from aspectune.search.state.trial import Trial
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE, Finishing, Run

_SEED_COUNT = 2**32


class PlannedRuns:
    """A run that an earlier plan has made already is not made again."""

    def __init__(self, folder: SweepFolder, plan: FinishPlan, trials: Iterable[Trial]) -> None:
        self._folder, self.plan = folder, plan
        self._latest = {trial.run: trial for trial in trials}

    def tell(self, trial: Trial) -> None:
        """Learn of a trial that has been added, or has ended."""
        self._latest[trial.run] = trial

    def teacher_of(self, candidate: Candidate) -> Candidate | None:
        return None if candidate.teacher is None else self.plan.candidates[candidate.teacher]

    def on_fold(self, candidate: Candidate, fold: int) -> Run | None:
        """The run of a candidate on a fold. None while its teacher has written no labels."""
        seed, weak_file, teacher = self._folder.spec.seed, candidate.weak_file, self.teacher_of(candidate)
        if teacher and not (weak_file := self._written_by(teacher, fold)):
            return None
        teaches = any(self.teacher_of(other) == candidate for other in self.plan.candidates)
        finishing = Finishing(fold, seed, teaches=WEAK_FILE.format(self.plan.more_texts) if teaches else None)
        own_seed = seed if fold == DEV_FOLD else (seed + 1 + fold) % _SEED_COUNT
        return Run(candidate.config, own_seed, finishing, weak_file)

    def _written_by(self, teacher: Candidate, fold: int) -> str | None:
        """The weak labels of the teacher that has not learnt this fold, so that nothing flatters a score on it."""
        if trial := self.finished(self.on_fold(teacher, fold)):
            file = self._folder.models.left_by(trial) / WEAK_FILE.format(self.plan.more_texts)
            return file.relative_to(self._folder.path).as_posix() if file.is_file() else None
        return None

    def refit(self, candidate: Candidate, repeat: int) -> Run:
        """A run on all labelled texts. It goes on from the same first stage as the first run on a fold."""
        seed, weak_file = self._folder.spec.seed, candidate.weak_file
        if candidate.teacher is not None:
            weak_file = next((trial.run.weak_file for trial in self.finished_folds(candidate)), None)
        return Run(candidate.config, (seed + 100 + repeat) % _SEED_COUNT, Finishing(None, seed), weak_file)

    def trial_of(self, run: Run | None) -> Trial | None:
        """The latest trial of this run, whatever its state. A refit or an earlier plan's counts only with its files."""
        latest = self._latest.get(run) if run else None
        if latest is None:
            return None
        is_whole_refit = latest.kind == "refit" and latest.state == "complete" and not latest.cut_short
        needs_files = is_whole_refit or latest.number <= self.plan.after_trial
        return None if needs_files and not self._is_usable(latest) else latest

    def finished(self, run: Run | None) -> Trial | None:
        trial = self.trial_of(run)
        return trial if trial and self._is_usable(trial) else None

    def begun_folds(self, candidate: Candidate) -> list[Trial]:
        """The trials of a candidate's first folds, whatever their state."""
        trials = (self.trial_of(self.on_fold(candidate, fold)) for fold in self.plan.folds)
        return list(filter(None, takewhile(bool, trials)))

    def finished_folds(self, candidate: Candidate) -> list[Trial]:
        """Those up to the first that has no outputs."""
        return list(takewhile(self._is_usable, self.begun_folds(candidate)))

    def refits(self, candidate: Candidate) -> list[Trial]:
        """The trials of a candidate's refits, whatever their state."""
        trials: list[Trial] = []
        while trial := self.trial_of(self.refit(candidate, len(trials))):
            trials.append(trial)
        return trials

    def finished_refits(self, candidate: Candidate) -> list[Trial]:
        return list(filter(self._is_usable, self.refits(candidate)))

    def _is_usable(self, trial: Trial) -> bool:
        return trial.state == "complete" and (self._folder.models.left_by(trial) / CHECKED_OUTPUTS_FILE).is_file()
