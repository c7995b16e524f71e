"""The policy of `finish`: the candidates run on folds, and the best is refitted on all labelled texts.

Each run follows from the plan and the study, so a kill loses no finished one.
"""

import math
import time

from aspectune.planning.inputs import Inputs
from aspectune.search.finishing.cross_validation import CrossValidation, cross_validate
from aspectune.search.finishing.runs import PlannedRuns
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.policies.base import Policy
from aspectune.search.state.final import FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.trainables.job import Run

_MOST_REFITS = 6  # whose weights are averaged; more add next to nothing
_REFITS_WITHOUT_TIME = 2


class FinishPolicy(Policy):
    def __init__(
        self,
        folder: SweepFolder,
        study: Study,
        limit: TimeLimit,
        *,
        inputs: Inputs,
        plan: FinishPlan,
        scheduler: Scheduler,
    ) -> None:
        super().__init__(study.finishing_runs(), limit)
        self._folder, self._inputs, self._plan, self._scheduler = folder, inputs, plan, scheduler
        self._indices = range(len(plan.candidates))
        self._validated_folds: list[list[int]] | None = None  # of each candidate
        self._validation: CrossValidation | None = None
        self._is_waiting = False  # for a run to end

    @property
    def runs(self) -> PlannedRuns:
        return PlannedRuns(self._folder, self._plan, self.trials.values())

    def cross_validation(self) -> CrossValidation | None:
        """What the folds that have ended say."""
        runs = self.runs
        folds = [list(runs.finished_folds(index)) for index in self._indices]
        if folds != self._validated_folds:
            self._validated_folds, self._validation = folds, cross_validate(self._folder, self._inputs, runs)
        return self._validation

    @property
    def may_propose(self) -> bool:
        self._is_waiting = self._is_waiting or self._next_run() is None
        return not self._is_waiting

    def propose(self) -> Trial | None:
        run = self._next_run()
        return Trial(run=run, started=time.time()) if run else None

    def _next_run(self) -> Run | None:
        runs = self.runs
        if len(self._indices) == 1:  # there is nothing to compare, so the refit need not wait
            first_refit = None if runs.refits(0) else self._next_refit(runs, 0)
            return first_refit or self._next_on_fold(runs, reserve=0) or self._next_refit(runs, 0)
        refitted = next((index for index in self._indices if runs.refits(index)), None)
        if refitted is not None and not self.is_obsolete(runs.refits(refitted)[-1]):  # the choice then stands
            return self._next_refit(runs, refitted)
        on_fold = self._next_on_fold(runs, reserve=self._scheduler.refit_seconds(self._plan.candidates))
        if on_fold or any(not trial.ended for trial in self.trials.values()):
            return on_fold
        validation = self.cross_validation()
        return self._next_refit(runs, validation.best if validation else 0)

    def _next_on_fold(self, runs: PlannedRuns, reserve: float) -> Run | None:
        """The longest run that is ready, so that short ones fill the gaps. It must leave `reserve` seconds."""
        scheduler, candidates = self._scheduler, self._plan.candidates
        seconds = [
            scheduler.wait_seconds(candidates[index]) + scheduler.run_seconds(candidates, index, fold=0)
            for index in self._indices
        ]
        in_time = [index for index in self._indices if seconds[index] + reserve <= self.limit.training_left]
        ready = []
        for fold in range(self._plan.fold_count):
            for index in in_time:
                run = runs.on_fold(index, fold)
                if run and not runs.trial_of(run) and not self._would_fail(run):
                    ready.append((seconds[index], run))
        return max(ready, key=lambda pair: pair[0])[1] if ready else None

    def _next_refit(self, runs: PlannedRuns, index: int) -> Run | None:
        """Time that is left goes to more seeds."""
        count, left = len(runs.refits(index)), self.limit.training_left
        most = _REFITS_WITHOUT_TIME if left == math.inf else _MOST_REFITS
        if count >= most or self._scheduler.run_seconds(self._plan.candidates, index, fold=None) > left:
            return None
        run = runs.refit(index, count)
        return None if self._would_fail(run) else run

    def _would_fail(self, run: Run) -> bool:
        """Whether a run of the same config has failed under this plan."""
        failed = (trial for trial in self.trials.values() if trial.state == "failed" and not trial.was_lost)
        return any(trial.config == run.config and not self.is_obsolete(trial) for trial in failed)

    def is_obsolete(self, trial: Trial) -> bool:
        """Whether an earlier plan asked for it."""
        return trial.number <= self._plan.after_trial

    def keeps_model(self, trial: Trial) -> bool:
        return not trial.cut_short

    def tell(self, trial: Trial) -> None:
        self._is_waiting = False

    @property
    def has_model(self) -> bool:
        return True  # the search's
