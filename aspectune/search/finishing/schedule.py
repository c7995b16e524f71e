"""How long the runs of a race take."""

from collections.abc import Iterable
from functools import cache

from aspectune.data.split import DEV_FOLD
from aspectune.models.config import Config
from aspectune.planning.cost import CostModel, Workers
from aspectune.planning.training_data import TrainingData
from aspectune.search.state.final import Candidate, FinishPlan
from aspectune.search.state.models import SweepModels
from aspectune.search.state.trial import Trial, timings

_ROOM_FOR_A_REFIT = 1.08  # as one that the time cuts short is of no use


class Scheduler:
    def __init__(self, data: TrainingData, costs: CostModel, parallel: int, models: SweepModels) -> None:
        self.data, self.costs, self.parallel, self._models = data, costs, parallel, models
        self._learnt = cache(lambda fold: len(data.learnt_in(fold)) / len(data.train))
        self._checked = cache(lambda fold: len(data.checked_on(fold)) / len(data.train))

    def learn(self, trials: Iterable[Trial]) -> None:
        """Correct the times by the epochs that these trials have taken so far."""
        self.costs.learn(timings(trials, learnt=lambda trial: self._learnt(_fold_of(trial))))

    def fold_seconds(self, candidate: Candidate, teacher: Candidate | None = None) -> float:
        """With a teacher, each fold takes its run and a first stage too."""
        seconds = self._run_seconds(candidate.config, fold=0)
        if teacher:
            labelled = self._checked(0) + len(self.data.unlabelled) / len(self.data.train)
            seconds += self.costs.run_seconds(teacher.config, learnt=self._learnt(0), labelled=labelled)
            seconds += self.costs.first_stage_seconds(candidate.config, candidate.weak_texts)
        return seconds

    def refit_seconds(self, candidate: Candidate) -> float:
        return _ROOM_FOR_A_REFIT * self._run_seconds(candidate.config, fold=None)

    def wait_seconds(self, candidate: Candidate) -> float:
        """For a first stage that all its runs share, if that is yet to end."""
        if candidate.teacher is not None:
            return 0.0
        return self._first_stage_seconds(candidate.config, candidate.weak_file, candidate.weak_texts)

    def seconds_left(self, trial: Trial, plan: FinishPlan) -> float:
        config, weak_file = trial.config, trial.run.weak_file
        wait = self._first_stage_seconds(config, weak_file, plan.weak_text_count(config, weak_file))
        return wait + (1 - trial.epochs_run / config.epochs) * self._run_seconds(config, _fold_of(trial))

    def workers_with(self, unfinished: Iterable[Trial], plan: FinishPlan) -> Workers:
        """The workers, each busy for as long as it needs for these trials."""
        workers = Workers(self.parallel)
        for trial in unfinished:
            workers.add(self.seconds_left(trial, plan))
        return workers

    def _first_stage_seconds(self, config: Config, weak_file: str | None, text_count: int | None) -> float:
        is_lacking = self._models.lacks_first_stage(config, weak_file)
        return self.costs.first_stage_seconds(config, text_count) if is_lacking else 0.0

    def _run_seconds(self, config: Config, fold: int | None) -> float:
        return self.costs.run_seconds(config, learnt=self._learnt(fold), labelled=self._checked(fold))


def _fold_of(trial: Trial) -> int | None:
    return trial.run.finishing.fold if trial.run.finishing else DEV_FOLD
