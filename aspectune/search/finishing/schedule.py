"""How many candidates and folds the time allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from aspectune.data.split import FOLDS
from aspectune.planning.cost import CostModel, Workers
from aspectune.planning.training_data import TrainingData
from aspectune.search.state.final import Candidate

_ENOUGH_HELD_OUT = 800  # texts; more would narrow the estimate by little
_FOLDS_TO_COMPARE = 2


@dataclass(frozen=True)
class Scheduler:
    data: TrainingData
    costs: CostModel
    parallel: int

    def choose(self, groups: Sequence[Sequence[Candidate]], seconds: float) -> tuple[list[Candidate], int]:
        """The candidates to try within the time, and the number of folds to try them on."""
        candidates = list(groups[0])
        if not self.data.has_folds:
            return candidates, 0
        most_folds = min(FOLDS, math.ceil(_ENOUGH_HELD_OUT * FOLDS / len(self.data.train)))
        for group in groups[1:]:
            has_stronger_teacher = len(group) > 1  # whose gain is likely enough for a single fold
            least_folds = 1 if has_stronger_teacher else min(_FOLDS_TO_COMPARE, most_folds)
            if self.duration([*candidates, *group], least_folds) <= seconds:
                candidates += group
        in_time = (count for count in range(most_folds, 0, -1) if self.duration(candidates, count) <= seconds)
        return candidates, next(in_time, 0)

    def duration(self, candidates: Sequence[Candidate], fold_count: int) -> float:
        """Students wait for their teachers, and the refit for the comparison."""
        untaught: list[float] = []
        students: list[float] = []
        for index, candidate in enumerate(candidates):
            stage = untaught if candidate.teacher is None else students
            stage += [self.run_seconds(candidates, index, fold=0)] * fold_count
        refit = self.refit_seconds(candidates)
        stages = [[*untaught, refit]] if len(candidates) == 1 else [untaught, students, [refit]]
        return sum(map(self._side_by_side, stages))

    def _side_by_side(self, runs: Sequence[float]) -> float:
        workers = Workers(self.parallel)
        for seconds in sorted(runs, reverse=True):
            workers.add(seconds)
        return workers.end

    def refit_seconds(self, candidates: Sequence[Candidate]) -> float:
        allowed = (index for index, candidate in enumerate(candidates) if candidate.is_allowed)
        return max(self.run_seconds(candidates, index, fold=None) for index in allowed)

    def run_seconds(self, candidates: Sequence[Candidate], index: int, fold: int | None) -> float:
        data, candidate = self.data, candidates[index]
        learnt, labelled = len(data.learnt_in(fold)), len(data.checked_on(fold))
        if candidate.teacher is not None:
            learnt += len(data.unlabelled)
        if fold is not None and any(other.teacher == index for other in candidates):
            labelled += len(data.labelled) + len(data.unlabelled)
        size = len(data.train)
        return self.costs.run_seconds(candidate.config, learnt=learnt / size, labelled=labelled / size)
