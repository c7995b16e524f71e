"""How many candidates and folds the time allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aspectune.data.split import FOLDS
from aspectune.planning.cost import CostModel, Workers
from aspectune.planning.training_data import TrainingData
from aspectune.search.state.final import Candidate
from aspectune.search.state.models import SweepModels

_ENOUGH_HELD_OUT = 800  # texts; more would narrow the estimate by little
_FOLDS_TO_COMPARE = 2


@dataclass(frozen=True)
class Scheduler:
    data: TrainingData
    costs: CostModel
    parallel: int
    models: SweepModels

    def choose(self, groups: Sequence[Sequence[Candidate]], seconds: float) -> tuple[list[Candidate], int]:
        """The candidates to try within the time, and the number of folds to try them on."""
        candidates = list(groups[0])
        if not self.data.has_folds:
            return candidates, 0
        most_folds = min(FOLDS, math.ceil(_ENOUGH_HELD_OUT * FOLDS / len(self.data.train)))
        for group in groups[1:]:
            group = [
                one if one.teacher is None else replace(one, teacher=one.teacher + len(candidates)) for one in group
            ]
            differs_much = _weak_labels_of(group[-1]) != _weak_labels_of(candidates[0])  # so a single fold can tell
            least_folds = 1 if differs_much else min(_FOLDS_TO_COMPARE, most_folds)
            if self.duration([*candidates, *group], least_folds) <= seconds:
                candidates += group
        in_time = (count for count in range(most_folds, 0, -1) if self.duration(candidates, count) <= seconds)
        return candidates, next(in_time, 0)

    def duration(self, candidates: Sequence[Candidate], fold_count: int) -> float:
        """A run waits for its teacher and its first stage, and the refit for the comparison."""
        at_once: list[float] = []
        later: list[float] = []
        for index, candidate in enumerate(candidates):
            run, wait = self.run_seconds(candidates, index, fold=0), self.wait_seconds(candidate)
            if candidate.teacher is not None:  # each fold has a teacher of its own, and so a first stage too
                later += [wait + run] * fold_count
            elif wait:
                at_once.append(wait)
                later += [run] * fold_count
            else:
                at_once += [run] * fold_count
        refit = self.refit_seconds(candidates)
        stages = [[*at_once, *later, refit]] if len(candidates) == 1 else [at_once, later, [refit]]
        return sum(map(self._side_by_side, stages))

    def wait_seconds(self, candidate: Candidate) -> float:
        """For a first stage that is yet to be trained."""
        if candidate.teacher is None and not self.models.lacks_first_stage(candidate.config, candidate.weak_file):
            return 0.0
        return self.costs.first_stage_seconds(candidate.config, candidate.weak_texts)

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
        if fold is not None and any(other.teacher == index for other in candidates):
            labelled += len(data.unlabelled)
        size = len(data.train)
        return self.costs.run_seconds(candidate.config, learnt=learnt / size, labelled=labelled / size)


def _weak_labels_of(candidate: Candidate) -> tuple[bool, str | None, int | None]:
    return bool(candidate.config.weak_epochs), candidate.weak_file, candidate.teacher
