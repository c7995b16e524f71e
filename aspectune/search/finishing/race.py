"""Which candidate leads a race over folds, and which may still win.

All get the folds in the same order, so any two compare on the folds that both have answered.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from aspectune.search.state.final import Candidate
from aspectune.search.strategy.noise import SEED_NOISE, score_noise

_HEAD_START = SEED_NOISE  # of a favoured candidate


@dataclass(frozen=True)
class Race:
    fold_counts: dict[Candidate, int]  # that each has answered. Of equals, the earlier leads
    score: Callable[[Candidate, int], float]  # on so many of the first folds together
    fold_sizes: Sequence[int]

    def lead(self, candidate: Candidate, rival: Candidate) -> float:
        """On the folds that both have answered; 0 if there is none."""
        count = self._shared(candidate, rival)
        return self.score(candidate, count) - self.score(rival, count) if count else 0.0

    @cached_property
    def ranking(self) -> list[Candidate]:
        """The candidates within the limits, best first."""
        others = sorted((one for one in self.fold_counts if one.is_allowed), key=lambda one: -self.fold_counts[one])
        ranking = []
        while others:
            best = others[0]
            for candidate in others[1:]:
                best = candidate if self._overtakes(candidate, best) else best
            ranking.append(best)
            others.remove(best)
        return ranking

    @property
    def leader(self) -> Candidate:
        return self.ranking[0]

    def may_win(self, candidate: Candidate) -> bool:
        """One of the leader's kind must be ahead of it. One of another kind may trail by a standard error.

        A larger encoder may trail a smaller by two, as one unlucky fold would else lose the largest gain to be had.
        """
        if candidate == self.leader or not self._shared(candidate, self.leader):
            return True
        if candidate.kind == self.leader.kind:
            return self._edge(candidate, self.leader) > 0
        return self._trails_by_less_than(2 if candidate.is_larger and not self.leader.is_larger else 1, candidate)

    def is_close(self, candidate: Candidate) -> bool:
        """Whether the folds show it within a standard error of the leader."""
        return self._trails_by_less_than(1, candidate)

    def _trails_by_less_than(self, standard_errors: int, candidate: Candidate) -> bool:
        count = self._shared(candidate, self.leader)
        if not count:
            return False
        return self._edge(candidate, self.leader) > -standard_errors * score_noise(sum(self.fold_sizes[:count])) / 2

    def _may_lead_early(self, candidate: Candidate, rival: Candidate) -> bool:
        """Whether it can overtake with fewer folds. Within one kind, an early lead is most often chance."""
        return candidate.kind != rival.kind or (candidate.is_favoured and not rival.is_favoured)

    def _overtakes(self, candidate: Candidate, rival: Candidate) -> bool:
        has_enough = self.fold_counts[candidate] >= self.fold_counts[rival] or self._may_lead_early(candidate, rival)
        return has_enough and self._shared(candidate, rival) > 0 and self._edge(candidate, rival) > 0

    def _edge(self, candidate: Candidate, rival: Candidate) -> float:
        return self.lead(candidate, rival) + _HEAD_START * (candidate.is_favoured - rival.is_favoured)

    def _shared(self, candidate: Candidate, rival: Candidate) -> int:
        return min(self.fold_counts[candidate], self.fold_counts[rival])
