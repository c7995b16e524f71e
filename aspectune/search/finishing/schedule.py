"""How many approaches and folds the time allows."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

from aspectune.data.split import FOLDS
from aspectune.planning.inputs import TrainingData
from aspectune.search.state.final import Approach
from aspectune.search.strategy.costs import Costs

_ENOUGH_HELD_OUT = 800  # texts; more would narrow the estimate by little
_FOLDS_TO_COMPARE = 2


@dataclass(frozen=True)
class Scheduler:
    data: TrainingData
    costs: Costs
    parallel: int

    def choose(self, groups: Sequence[Sequence[Approach]], seconds: float) -> tuple[list[Approach], int]:
        """The approaches to try within the time, and the number of folds to try them on."""
        approaches, most_folds = list(groups[0]), self._most_folds()
        for group in groups[1:] if most_folds else ():
            has_stronger_teacher = len(group) > 1  # whose gain is likely enough for a single fold
            least_folds = 1 if has_stronger_teacher else min(_FOLDS_TO_COMPARE, most_folds)
            if self.duration([*approaches, *group], least_folds) <= seconds:
                approaches += group
        in_time = (count for count in range(most_folds, 0, -1) if self.duration(approaches, count) <= seconds)
        return approaches, next(in_time, 0)

    def duration(self, approaches: Sequence[Approach], fold_count: int) -> float:
        """Students wait for their teachers, and the refit for the comparison."""
        on_folds = [(own, self.run_seconds(approaches, place, 0)) for place, own in enumerate(approaches)] * fold_count
        untaught = [seconds for own, seconds in on_folds if own.teacher is None]
        taught = [seconds for own, seconds in on_folds if own.teacher is not None]
        if len(approaches) == 1:
            return self._side_by_side([*untaught, self.refit_seconds(approaches)])
        return self._side_by_side(untaught) + self._side_by_side(taught) + self.refit_seconds(approaches)

    def refit_seconds(self, approaches: Sequence[Approach]) -> float:
        return max(self.run_seconds(approaches, place, None) for place, own in enumerate(approaches) if own.is_allowed)

    def run_seconds(self, approaches: Sequence[Approach], place: int, fold: int | None) -> float:
        data, approach = self.data, approaches[place]
        learnt, labelled = len(data.learnt_in(fold)), len(data.checked_on(fold))
        if approach.teacher is not None:
            learnt += len(data.unlabelled)
        if fold is not None and any(other.teacher == place for other in approaches):
            labelled += len(data.labelled) + len(data.unlabelled)
        return self.costs.seconds(approach.config, learnt=learnt / len(data.train), labelled=labelled / len(data.train))

    def _most_folds(self) -> int:
        if not self.data.has_folds:
            return 0
        return min(FOLDS, math.ceil(_ENOUGH_HELD_OUT * FOLDS / len(self.data.train)))

    def _side_by_side(self, runs: Sequence[float]) -> float:
        busy_until = [0.0] * self.parallel  # a heap
        for seconds in sorted(runs, reverse=True):
            heapq.heapreplace(busy_until, busy_until[0] + seconds)
        return max(busy_until)
