"""Which run of `finish` is next. Each follows from the plan and the study, so a kill loses no finished one."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import replace

from aspectune.inference.stored_outputs import pack_outputs, unpack_outputs
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory_check import MemoryCheck
from aspectune.search.base_driver import BaseDriver, Observer
from aspectune.search.finishing.evidence import Evidence, weigh_evidence
from aspectune.search.finishing.runs import PlannedRuns
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.state.final import FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.tasks.teaching import mean_output
from aspectune.trainables.job import LESSONS_FILE, Run, TrialRequest

log = logging.getLogger(__name__)

_MOST_REFITS = 6  # whose weights are averaged; more add next to nothing
_REFITS_WITHOUT_TIME = 2


class FinishDriver(BaseDriver):
    def __init__(
        self,
        folder: SweepFolder,
        study: Study,
        memory_check: MemoryCheck,
        observers: Sequence[Observer],
        *,
        limit: TimeLimit,
        inputs: Inputs,
        plan: FinishPlan,
        scheduler: Scheduler,
    ) -> None:
        super().__init__(folder, study, memory_check, observers, limit=limit, finishes=True)
        self._inputs, self._plan, self._scheduler = inputs, plan, scheduler
        self._evidence: tuple[list[list[int]], Evidence | None] | None = None  # with the folds that it is of
        self._is_waiting = False  # for a run to end
        self._begin(budget=None)
        for number in [number for number in self._queue if number <= plan.after_trial]:
            self._queue.remove(number)
            self._end(replace(self.trials[number], state="pruned", error="a later plan of `finish` does not need it"))

    @property
    def runs(self) -> PlannedRuns:
        return PlannedRuns(self.folder, self._plan, self.trials.values())

    def evidence(self) -> Evidence | None:
        """What the folds that have ended say."""
        runs = self.runs
        folds = [list(runs.finished_folds(place)) for place in range(len(self._plan.approaches))]
        if self._evidence is None or self._evidence[0] != folds:
            self._evidence = folds, weigh_evidence(self.folder, self._inputs, runs)
        return self._evidence[1]

    @property
    def _may_propose(self) -> bool:
        if not self._is_waiting and self._next_run() is None:
            self._is_waiting = True
        return not self._is_waiting

    def _propose(self) -> Trial | None:
        run = self._next_run()
        return self._add(Trial(number=0, state="waiting", run=run, started=time.time())) if run else None

    def _next_run(self) -> Run | None:
        runs, places = self.runs, range(len(self._plan.approaches))
        refitted = next((place for place in places if runs.refits(place)), None)
        if len(places) == 1:  # there is nothing to compare, so the refit need not wait
            first_refit = None if runs.refits(0) else self._next_refit(runs, 0)
            return first_refit or self._next_on_fold(runs, reserve=0) or self._next_refit(runs, 0)
        if refitted is not None and runs.refits(refitted)[-1].number > self._plan.after_trial:
            return self._next_refit(runs, refitted)
        on_fold = self._next_on_fold(runs, reserve=self._scheduler.refit_seconds(self._plan.approaches))
        if on_fold or any(not trial.ended for trial in self.trials.values()):
            return on_fold
        evidence = self.evidence()
        return self._next_refit(runs, evidence.best if evidence else 0)

    def _next_on_fold(self, runs: PlannedRuns, reserve: float) -> Run | None:
        """The longest run that is ready, so that short ones fill the gaps. It must leave `reserve` seconds."""
        ready = []
        for fold in range(self._plan.fold_count):
            for place in range(len(self._plan.approaches)):
                run, seconds = runs.on_fold(place, fold), self._scheduler.run_seconds(self._plan.approaches, place, 0)
                if (
                    run
                    and not runs.trial_of(run)
                    and not self._has_failed(run)
                    and seconds + reserve <= self.limit.training_left
                ):
                    ready.append((seconds, run))
        return max(ready, key=lambda pair: pair[0])[1] if ready else None

    def _next_refit(self, runs: PlannedRuns, place: int) -> Run | None:
        """Time that is left goes to further seeds."""
        count, left = len(runs.refits(place)), self.limit.training_left
        most = _REFITS_WITHOUT_TIME if left == math.inf else _MOST_REFITS
        if count >= most or self._scheduler.run_seconds(self._plan.approaches, place, None) > left:
            return None
        run = runs.refit(place, count)
        return None if self._has_failed(run) else run

    def _has_failed(self, run: Run) -> bool:
        """Whether a run of the same config has failed under this plan, so that this one would too."""
        own = (trial for trial in self.trials.values() if trial.number > self._plan.after_trial)
        return any(trial.state == "failed" and not trial.was_lost and trial.config == run.config for trial in own)

    def _request(self, trial: Trial) -> TrialRequest:
        assert trial.run.finishing is not None
        teachers = [self.folder.models.of(self.trials[number]).path for number in trial.run.finishing.teachers]
        by_teacher = [unpack_outputs((teacher / LESSONS_FILE).read_bytes()) for teacher in teachers]
        lessons = pack_outputs(list(map(mean_output, zip(*by_teacher, strict=True)))) if teachers else None
        return replace(super()._request(trial), lessons=lessons)

    def _keeps_model(self, trial: Trial) -> bool:
        return not trial.cut_short

    def _after_end(self, trial: Trial) -> None:
        self._is_waiting = False

    def _has_model(self) -> bool:
        return True  # the search's
