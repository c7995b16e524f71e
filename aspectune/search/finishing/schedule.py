"""How long the runs of a race take."""

from collections.abc import Iterable
from functools import cache

from aspectune.data.split import DEV_FOLD
from aspectune.planning.cost import CostModel, Timing, Workers
from aspectune.planning.training_data import TrainingData
from aspectune.search.state.final import Candidate
from aspectune.search.state.models import SweepModels
from aspectune.search.state.trial import Trial

_ROOM_FOR_A_REFIT = 1.08  # as one that the time cuts short is of no use


class Scheduler:
    def __init__(self, data: TrainingData, costs: CostModel, parallel: int, models: SweepModels) -> None:
        self.data, self.costs, self.parallel, self._models = data, costs, parallel, models
        self._learnt = cache(lambda fold: len(data.learnt_in(fold)) / len(data.train))
        self._checked = cache(lambda fold: len(data.checked_on(fold)) / len(data.train))

    def learn(self, trials: Iterable[Trial]) -> None:
        """Correct the times by the epochs that these trials have taken so far."""
        self.costs.learn(
            {
                trial.number: Timing(trial.config, trial.epochs_run, trial.seconds, self._learnt(_fold_of(trial)))
                for trial in trials
                if trial.epochs and not trial.cut_short
            }
        )

    def fold_seconds(self, candidate: Candidate, teacher: Candidate | None = None) -> float:
        """With a teacher, each fold takes its run and a first stage too."""
        seconds = self._run_seconds(candidate, fold=0)
        if teacher:
            labelled = self._checked(0) + len(self.data.unlabelled) / len(self.data.train)
            seconds += self.costs.run_seconds(teacher.config, learnt=self._learnt(0), labelled=labelled)
            seconds += self.costs.first_stage_seconds(candidate.config, candidate.weak_texts)
        return seconds

    def refit_seconds(self, candidate: Candidate) -> float:
        return _ROOM_FOR_A_REFIT * self._run_seconds(candidate, fold=None)

    def wait_seconds(self, candidate: Candidate) -> float:
        """For a first stage that all its runs share, if that is yet to end."""
        if candidate.teacher is not None or not self._models.lacks_first_stage(candidate.config, candidate.weak_file):
            return 0.0
        return self.costs.first_stage_seconds(candidate.config, candidate.weak_texts)

    def seconds_left(self, trial: Trial) -> float:
        candidate = Candidate(name="", config=trial.config, weak_file=trial.run.weak_file)
        share_left = 1 - trial.epochs_run / trial.config.epochs
        return self.wait_seconds(candidate) + share_left * self._run_seconds(candidate, _fold_of(trial))

    def workers_with(self, unfinished: Iterable[Trial]) -> Workers:
        """The workers, each busy for as long as it needs for these trials."""
        workers = Workers(self.parallel)
        for trial in unfinished:
            workers.add(self.seconds_left(trial))
        return workers

    def _run_seconds(self, candidate: Candidate, fold: int | None) -> float:
        return self.costs.run_seconds(candidate.config, learnt=self._learnt(fold), labelled=self._checked(fold))


def _fold_of(trial: Trial) -> int | None:
    return trial.run.finishing.fold if trial.run.finishing else DEV_FOLD
