"""The search's decisions: which trial is next, which are hopeless, and when to stop. It knows no Ray."""

import time
from collections.abc import Sequence
from dataclasses import replace

from aspectune.models.config import Config
from aspectune.planning.memory_check import MemoryCheck
from aspectune.search.base_driver import BaseDriver, Observer
from aspectune.search.state import notes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.ranking import trials_with_kept_models
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.costs import Costs
from aspectune.search.strategy.ladder import Ladder
from aspectune.search.strategy.proposer import Proposer
from aspectune.search.strategy.pruning import is_hopeless
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.trainables.job import Run, TrialRequest

_BASELINES_SHARE = 0.2  # of a time limit, at most
_LEAST_FOR_BASELINE = 30.0  # seconds, of which a new worker needs some to start


class Driver(BaseDriver):
    def __init__(
        self,
        folder: SweepFolder,
        study: Study,
        memory_check: MemoryCheck,
        observers: Sequence[Observer],
        *,
        searches: bool = True,
        started: float | None = None,
        costs: Costs | None = None,
    ) -> None:
        """Take over a sweep, new or interrupted.

        Args:
            searches: False to only finish the trials that are waiting, and propose none.
            started: When the command began, by `time.monotonic`. The time limit counts from there.
            costs: For a sweep with a time, so that it starts no trial that cannot end.
        """
        spent = study.read(notes.SECONDS_SPENT) or 0
        limit = TimeLimit(folder.spec.budget.time, started or time.monotonic(), spent, is_the_sweeps=searches)
        super().__init__(folder, study, memory_check, observers, limit=limit)
        self.proposer = Proposer(
            self.spec.search,
            self.spaces,
            longest_texts={name: counts.longest for name, counts in memory_check.token_counts.items()},
            seed=self.spec.seed,
            baseline=folder.manifest.baseline,
            earlier=folder.manifest.earlier,
        )
        self._searches, self._costs, self._ladder = searches, costs, None
        if costs and self.spec.finish.auto:
            counts = next(iter(memory_check.token_counts.values()))
            sizes = {"row_count": len(counts.train_lengths), "dev_count": len(counts.dev_lengths)}
            self._ladder = Ladder(self.spaces, self.spec.space, costs, **sizes)
        self._has_cut_a_trial = self._has_cut_the_baseline = False
        self._is_waiting = False  # no config could end in time; the end of a trial may change that
        for trial in self.trials.values():
            self._tell_proposer(trial)
        self._begin(self.spec.budget.most_trials if searches else self._trials_spent)
        self._delete_trailing_models()

    @property
    def _trials_spent(self) -> int:
        return len([trial for trial in self.trials.values() if trial.is_in_budget])

    @property
    def _may_propose(self) -> bool:
        if not self._searches or self._is_waiting or (self.proposer.is_exhausted and not self._ladder):
            return False
        spent, most = self._trials_spent, self.spec.budget.most_trials
        if most is not None and spent >= most:
            return False
        if spent == 0:  # a first model is worth the time that was kept for closing
            return not self.limit.is_over(has_model=False)
        return self.limit.training_left > 0 and not self._has_cut_a_trial

    def _propose(self) -> Trial | None:
        config = self._next_config()
        if config is None:
            self._is_waiting = True
            return None
        unnumbered = Trial(
            number=0,
            state="waiting",
            run=Run(config, self.spec.seed),
            started=time.time(),
            baseline=config == self.folder.manifest.baseline,  # also where time cut its first run short
            objective=self.spec.search.objective_name,
        )
        trial = self._add(unnumbered)
        self._tell_proposer(trial)
        return trial

    def _next_config(self) -> Config | None:
        trials, costs, seconds = list(self.trials.values()), self._costs, self.limit.training_left
        has_first_model_coming = any(trial.is_in_budget and not trial.baseline for trial in trials)
        if costs is None or not has_first_model_coming:
            return self.proposer.propose(self._is_worth_a_run)
        costs.learn(trials)
        if self._ladder:
            if rung := self._ladder.next_rung(trials, seconds, self._fits_in_memory):
                return rung
            seconds = self._ladder.seconds_for_tuning(trials, seconds=self.limit.seconds or 0, spent=self.limit.spent)
        return self.proposer.propose(lambda config: self._is_worth_a_run(config) and costs.seconds(config) <= seconds)

    def _is_worth_a_run(self, config: Config) -> bool:
        """A baseline that its share of the time has cut short runs again only with a much larger share."""
        earlier = [trial for trial in self.trials.values() if trial.baseline and trial.config == config]
        if not earlier or not self.limit.seconds:
            return True
        return not self._has_cut_the_baseline and 1.5 * earlier[-1].seconds < _BASELINES_SHARE * self.limit.seconds

    def _fits_in_memory(self, config: Config) -> bool:
        return self.memory_check.least_memory(config) <= self.memory_check.resources.memory

    def _request(self, trial: Trial) -> TrialRequest:
        request = super()._request(trial)
        if trial.baseline and request.deadline and self.limit.seconds and self.spec.budget.most_trials != 1:
            share = max(_BASELINES_SHARE * self.limit.seconds, _LEAST_FOR_BASELINE)
            return replace(request, deadline=min(request.deadline, time.time() + share))
        return request

    def _is_hopeless(self, trial: Trial) -> bool:
        """The default config is what the winner is measured against, and `auto` compares its rungs on folds."""
        is_needed = trial.config == self.folder.default_config or (self._ladder and self._ladder.is_rung(trial))
        return self.spec.search.prune and not is_needed and is_hopeless(trial, self.trials.values())

    def _keeps_model(self, trial: Trial) -> bool:
        return trial.number in self._kept(self.trials | {trial.number: trial})

    def _after_end(self, trial: Trial) -> None:
        self._is_waiting = False
        self._tell_proposer(trial)
        if trial.state == "complete":
            is_cut_by_limit = trial.cut_short and not trial.baseline
            self._has_cut_a_trial = self._has_cut_a_trial or is_cut_by_limit
            if trial.baseline and trial.cut_short:
                self._has_cut_the_baseline = True
            if self.folder.models.of(trial).exists:
                self._delete_trailing_models()

    def _kept(self, trials: dict[int, Trial]) -> set[int]:
        return trials_with_kept_models(trials.values(), self.spec.keep, self.folder.default_config)

    def _delete_trailing_models(self) -> None:
        self.folder.models.keep_only(self._kept(self.trials))

    def _tell_proposer(self, trial: Trial) -> None:
        if not trial.is_rerun:
            self.proposer.tell(trial)
