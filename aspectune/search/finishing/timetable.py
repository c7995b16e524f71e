"""Which further runs of a race fit in the time that is left."""

from collections.abc import Callable
from dataclasses import dataclass

from aspectune.planning.cost import Workers
from aspectune.search.finishing.runs import PlannedRuns
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.state.final import Candidate


@dataclass(frozen=True, kw_only=True)
class Timetable:
    """The race at one moment."""

    seconds_left: float
    workers: Workers  # each busy with what is under way
    leader: Candidate
    runs: PlannedRuns
    scheduler: Scheduler
    has_refit: Callable[[Candidate], bool]

    def allows_fold(self, candidate: Candidate) -> bool:
        """Whether another fold leaves it the time to win and be refitted, and the leader the time to end as well."""
        if candidate == self.leader:
            return self._end_of(candidate, self.workers, fold_count=1) <= self.seconds_left
        if candidate.kind == self.leader.kind:
            return self.allows_all_folds(candidate)
        # One of another kind may gain much, and then is worth a wider interval.
        can_end = self._end_of(candidate, self.workers, fold_count=1, must_win_first=True) <= self.seconds_left
        return can_end and not self._costs_leader_its_refit(candidate)

    def allows_all_folds(self, challenger: Candidate) -> bool:
        """Whether it could get all its folds and a refit, and the leader still gets its own after the next of them."""
        own_end = self._end_of(challenger, self.workers, self._folds_left(challenger), must_win_first=True)
        leaders_end = self._end_of(self.leader, self._with_fold_of(challenger), self._folds_left(self.leader))
        return max(own_end, leaders_end) <= self.seconds_left

    def allows_refit(self, candidate: Candidate) -> bool:
        return self.scheduler.wait_seconds(candidate) + self.scheduler.refit_seconds(candidate) <= self.seconds_left

    def fold_seconds(self, candidate: Candidate) -> float:
        return self.scheduler.fold_seconds(candidate, self.runs.teacher_of(candidate))

    def _costs_leader_its_refit(self, challenger: Candidate) -> bool:
        without_fold = self._end_of(self.leader, self.workers, fold_count=0)
        with_fold = self._end_of(self.leader, self._with_fold_of(challenger), fold_count=0)
        return without_fold <= self.seconds_left < with_fold

    def _end_of(self, candidate: Candidate, workers: Workers, fold_count: int, must_win_first: bool = False) -> float:
        """When these workers would have run so many more folds of a candidate, and a refit if it has none."""
        workers, ready = workers.copy(), self.scheduler.wait_seconds(candidate)
        end = max((workers.add(self.fold_seconds(candidate), ready) for _ in range(fold_count)), default=0.0)
        if self.has_refit(candidate):
            return end
        return max(end, workers.add(self.scheduler.refit_seconds(candidate), end if must_win_first else ready))

    def _with_fold_of(self, candidate: Candidate) -> Workers:
        workers = self.workers.copy()
        workers.add(self.fold_seconds(candidate))
        return workers

    def _folds_left(self, candidate: Candidate) -> int:
        return len(self.runs.plan.folds) - len(self.runs.begun_folds(candidate))
