"""The policy of `sweep`: which config is tried next, which trials are pruned, and when the search ends."""

import time
from collections import deque
from dataclasses import replace
from itertools import islice

from aspectune.models.config import Config
from aspectune.planning.cost import CostModel
from aspectune.planning.inputs import TokenCounts
from aspectune.planning.memory_check import MemoryCheck
from aspectune.search.policies.base import Policy
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.ranking import trials_with_kept_models
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial, timings
from aspectune.search.strategy.proposer import Proposer
from aspectune.search.strategy.pruning import RECENT, is_hopeless
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.spaces.dimensions import listed_values
from aspectune.trainables.job import Run, TrialRequest

_BASELINES_SHARE = 0.2  # of a time limit, at most
_LEAST_FOR_BASELINE = 30.0  # seconds, of which a new worker needs some to start
_MUCH_LONGER = 1.5


def proposer_for(folder: SweepFolder, token_counts: dict[str, TokenCounts]) -> Proposer:
    return Proposer(
        folder.spec.search,
        folder.spaces,
        longest_texts={name: counts.longest for name, counts in token_counts.items()},
        listed=listed_values(folder.spec.space),
        seed=folder.spec.seed,
        baseline=folder.manifest.baseline,
        earlier=folder.manifest.earlier,
    )


class SearchPolicy(Policy):
    def __init__(
        self, folder: SweepFolder, study: Study, memory: MemoryCheck, limit: TimeLimit, costs: CostModel | None = None
    ) -> None:
        """With `costs`, no trial starts that cannot end in time."""
        super().__init__(study.trials(), limit)
        self._folder, self._spec, self._memory, self._costs = folder, folder.spec, memory, costs
        self.proposer = proposer_for(folder, memory.token_counts)
        self._has_cut_a_trial = self._has_cut_the_baseline = False
        self._is_waiting = False  # no config could end in time; the end of a trial may change that
        for trial in self.trials.values():
            if trial.kind == "search":
                self.proposer.tell(trial)
        self._in_budget = {number for number, trial in self.trials.items() if trial.is_in_budget}
        self._leading = dict(self.trials)  # all that decide which models stay, so that no step looks at every trial
        self._latest = deque((trial for trial in self.trials.values() if trial.state == "complete"), RECENT)
        self._delete_trailing_models()

    @property
    def trial_budget(self) -> int | None:
        return self._spec.budget.most_trials

    @property
    def trials_spent(self) -> int:
        return len(self._in_budget)

    @property
    def is_exhausted(self) -> bool:
        """Whether every config has been tried."""
        return self.proposer.is_exhausted

    @property
    def may_propose(self) -> bool:
        if self._is_waiting or self.is_exhausted:
            return False
        if self.trial_budget is not None and self.trials_spent >= self.trial_budget:
            return False
        if self.trials_spent == 0:  # a first model is worth the time that was kept for closing
            return not self.limit.is_over(has_model=False)
        return self.limit.training_left > 0 and not self._has_cut_a_trial

    def propose(self) -> Trial | None:
        has_first_model_coming = any(trial.is_in_budget and not trial.baseline for trial in self.trials.values())
        if self._costs and has_first_model_coming:
            self._costs.learn(timings(islice(reversed(self.trials.values()), RECENT)))
            config = self._next_config_in_time(self._costs)
        else:
            config = self.proposer.propose(self._is_worth_a_run)
        if config is None:
            self._is_waiting = True
            return None
        is_baseline = config == self._folder.manifest.baseline  # also where time cut its first run short
        run, objective = Run(config, self._spec.seed), self._spec.search.objective_name
        return Trial(run=run, started=time.time(), baseline=is_baseline, objective=objective)

    def _next_config_in_time(self, costs: CostModel) -> Config | None:
        seconds = self.limit.training_left

        def can_end(config: Config) -> bool:
            return (
                self._is_worth_a_run(config)
                and self._wait_seconds(config, costs) + costs.run_seconds(config) <= seconds
            )

        return self.proposer.propose(can_end)

    def _wait_seconds(self, config: Config, costs: CostModel) -> float:
        """For a first stage that is yet to end."""
        return costs.first_stage_seconds(config) if self._folder.models.lacks_first_stage(config) else 0.0

    def _is_worth_a_run(self, config: Config) -> bool:
        """A baseline that its share of the time has cut short runs again only with a much larger share."""
        earlier = [trial for trial in self.trials.values() if trial.baseline and trial.config == config]
        if not earlier or not self.limit.seconds:
            return True
        share = _BASELINES_SHARE * self.limit.seconds
        return not self._has_cut_the_baseline and share > _MUCH_LONGER * earlier[-1].seconds

    def request(self, trial: Trial) -> TrialRequest:
        request = super().request(trial)
        if trial.baseline and request.deadline and self.limit.seconds and self.trial_budget != 1:
            share = max(_BASELINES_SHARE * self.limit.seconds, _LEAST_FOR_BASELINE)
            return replace(request, deadline=min(request.deadline, time.time() + share))
        return request

    def is_hopeless(self, trial: Trial) -> bool:
        if trial.config == self._folder.default_config:  # the winner is measured against it
            return False
        compared = self._leading | {other.number: other for other in self._latest}
        return self._spec.search.prune and is_hopeless(trial, compared.values())

    def keeps_model(self, trial: Trial) -> bool:
        return trial.number in self._kept(self._leading | {trial.number: trial})

    def tell(self, trial: Trial) -> None:
        self._is_waiting = False
        if trial.kind == "search":
            self.proposer.tell(trial)
        if trial.is_in_budget:
            self._in_budget.add(trial.number)
        else:
            self._in_budget.discard(trial.number)
        if trial.kind == "rerun":
            self._leading |= {
                number: self.trials[number] for number in (trial.confirms, trial.number) if number is not None
            }
        if trial.state != "complete":
            return
        self._latest.append(trial)
        if trial.cut_short and trial.baseline:
            self._has_cut_the_baseline = True
        elif trial.cut_short:
            self._has_cut_a_trial = True
        if self._folder.models.of(trial).exists:
            self._leading[trial.number] = trial
            self._delete_trailing_models()

    def _kept(self, trials: dict[int, Trial]) -> set[int]:
        return trials_with_kept_models(trials.values(), self._spec.keep, self._folder.default_config)

    def _delete_trailing_models(self) -> None:
        kept = self._kept(self._leading)
        self._folder.models.keep_only(kept)
        kept |= {
            number
            for trial in self._leading.values()
            if trial.confirms is not None
            for number in (trial.number, trial.confirms)
        }
        self._leading = {number: trial for number, trial in self._leading.items() if number in kept}
