"""The policy of `auto`: one race, in which the search's trials are the runs on the first fold.

The planned candidates differ in what matters most, and so they come first. Optuna gets the workers that they leave.
"""

from aspectune.data.split import DEV_FOLD
from aspectune.models.config import Config
from aspectune.planning.inputs import Inputs
from aspectune.search.finishing.candidates import as_searched, with_teacher_bias
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.finishing.timetable import Timetable
from aspectune.search.policies.finish import FinishPolicy
from aspectune.search.policies.search import proposer_for
from aspectune.search.state.final import Candidate, FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.ranking import trials_with_kept_models
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.pruning import is_hopeless
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.trainables.job import Run

_PATIENCE = 6  # tuned configs in a row that do not take the lead
_PATIENCE_PER_WORKER = 2
_CLEARLY_TOO_LONG = 1.2


class AutoPolicy(FinishPolicy):
    shares_idle_cores = True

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
        super().__init__(folder, study, limit, inputs=inputs, plan=plan, scheduler=scheduler)
        self._proposer = proposer_for(folder, inputs.token_counts)
        self._planned = {candidate.config for candidate in plan.candidates if candidate.has_no_new_labels}
        self._encoders = {candidate.config.model for candidate in plan.candidates if candidate.is_allowed}
        self._tuned: dict[int, Candidate] = {}  # by trial
        for trial in self.trials.values():
            self._note(trial)

    # The race

    @property
    def candidates(self) -> list[Candidate]:
        return [*self._plan.candidates, *self._tuned.values()]

    def _entrants(self) -> list[Candidate]:
        """A tuned config stays in the race as long as its model is kept."""
        saved = (self._tuned[number] for number in self._folder.models.saved_trials() if number in self._tuned)
        return [*self._plan.candidates, *saved]

    def _candidate_of(self, trial: Trial) -> Candidate:
        return with_teacher_bias(as_searched(trial), self._inputs)

    def _is_tuned(self, trial: Trial) -> bool:
        is_first_fold = trial.kind == "search" and trial.run.finishing is not None
        return is_first_fold and trial.config not in self._planned and trial.config.model in self._encoders

    # What to run

    def _next_run(self, timetable: Timetable) -> Run | None:
        return super()._next_run(timetable) or self._next_tuned(timetable)

    def _next_on_fold(self, candidate: Candidate, most_at_once: float) -> Run | None:
        run = super()._next_on_fold(candidate, most_at_once)
        is_new_trial = run is not None and Trial(run=run, started=0).kind == "search"
        return None if is_new_trial and self._is_budget_spent and candidate != self.race.leader else run

    def _is_in_time(self, candidate: Candidate, timetable: Timetable) -> bool:
        """A first model is trained even if the time will cut it short."""
        if not any(trial.is_in_budget for trial in self.trials.values()):
            return not self.limit.is_over(has_model=False)
        return super()._is_in_time(candidate, timetable)

    def _next_tuned(self, timetable: Timetable) -> Run | None:
        """Optuna's next config of a kind that may win. Once tuning has stopped gaining, it only fills gaps."""
        if not self.limit.is_budget or self._is_budget_spent:
            return None
        race = self.race
        kinds = {candidate.kind for candidate in race.ranking if race.is_close(candidate)} | {race.leader.kind}
        others = (trial for trial in self._unfinished_trials if not self._is_tuned(trial))
        gap = max(map(self._seconds_left, others), default=0.0)  # until the last of them ends
        has_stopped_gaining = self._has_stopped_gaining

        def is_worth_a_run(config: Config) -> bool:
            candidate = Candidate.of(config)
            if candidate.kind not in kinds or config in self._planned or self._scheduler.wait_seconds(candidate):
                return False
            if has_stopped_gaining and timetable.fold_seconds(candidate) > gap:
                return False
            return timetable.allows_all_folds(candidate)

        if has_stopped_gaining and not gap:
            return None
        config = self._proposer.propose(is_worth_a_run)
        return self.runs.on_fold(Candidate.of(config), DEV_FOLD) if config else None

    def _seconds_left(self, trial: Trial) -> float:
        return self._scheduler.seconds_left(trial, self._plan)

    @property
    def _tuned_in_vain(self) -> int:
        """How many tuned configs have ended since the leader's was proposed."""
        first = next(iter(self.runs.begun_folds(self.race.leader)), None)
        later = (trial for trial in self.trials.values() if first and trial.number > first.number and trial.ended)
        return len([trial for trial in later if self._is_tuned(trial) and trial.state != "failed"])

    @property
    def _has_stopped_gaining(self) -> bool:
        return self._tuned_in_vain >= max(_PATIENCE, _PATIENCE_PER_WORKER * self._scheduler.parallel)

    @property
    def _is_budget_spent(self) -> bool:
        most = self._folder.spec.budget.trials
        return most is not None and len([trial for trial in self.trials.values() if trial.is_in_budget]) >= most

    def is_hopeless(self, trial: Trial) -> bool:
        """A tuned trial is pruned as in a sweep. Any run ends once its own epochs show that it cannot end in time."""
        self._scheduler.learn([trial])
        if self.has_model and self._seconds_left(trial) > _CLEARLY_TOO_LONG * self.limit.training_left:
            return True
        return self._is_tuned(trial) and self._folder.spec.search.prune and is_hopeless(trial, self.trials.values())

    # What has come of it

    def on_more_time(self) -> str | None:
        if self._is_budget_spent:
            return "It has run all the trials of `budget.trials`."
        return super().on_more_time()

    def _on_time_to_spare(self) -> str:
        if self._proposer.is_exhausted or not self.limit.is_budget:
            return super()._on_time_to_spare()
        if self._has_stopped_gaining:
            return f"More time would not help: {self._tuned_in_vain} tuned configs in a row have not taken the lead."
        return "No further config could win in the time. More would go to tuning, which seldom gains a point."

    def keeps_model(self, trial: Trial) -> bool:
        if trial.kind != "search":
            return super().keeps_model(trial)
        race = self.race
        if not self._is_tuned(trial) or not race.fold_counts[race.leader]:
            return True
        is_ahead = (trial.score or 0) - self._candidate_of(trial).teacher_bias > race.score(race.leader, 1)
        return is_ahead or trial.number in self._kept_by_a_sweep(self.trials | {trial.number: trial})

    def tell(self, trial: Trial) -> None:
        self._note(trial)
        super().tell(trial)
        if trial.state == "complete" and trial.kind in ("search", "fold"):
            self._delete_models_that_are_out()

    def _note(self, trial: Trial) -> None:
        if trial.kind == "search":
            self._proposer.tell(trial)
        if trial.state == "complete" and not trial.cut_short and self._is_tuned(trial):
            self._tuned[trial.number] = self._candidate_of(trial)

    def _kept_by_a_sweep(self, trials: dict[int, Trial]) -> set[int]:
        return trials_with_kept_models(trials.values(), self._folder.spec.keep, self._folder.default_config)

    def _delete_models_that_are_out(self) -> None:
        race, kept = self.race, self._kept_by_a_sweep(self.trials)
        for candidate in race.fold_counts:
            if candidate in self._plan.candidates or race.may_win(candidate):
                kept |= {trial.number for trial in self.runs.begun_folds(candidate)[:1]}
        self._folder.models.keep_only(kept)

    @property
    def has_model(self) -> bool:
        return any(trial.state == "complete" and trial.kind == "search" for trial in self.trials.values())
