"""The policy of `finish`: the candidates race over folds, and the leader is refitted on all labelled texts.

Each run follows from the plan and the study, so a kill loses no finished one.
"""

import logging
import math
import shutil
import time
from collections.abc import Iterable
from functools import cache, cached_property

from aspectune.planning.inputs import Inputs
from aspectune.search.finishing.final_model import refits_in
from aspectune.search.finishing.held_out import held_out
from aspectune.search.finishing.race import Race
from aspectune.search.finishing.runs import PlannedRuns
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.finishing.timetable import Timetable
from aspectune.search.policies.base import Policy
from aspectune.search.state import attributes
from aspectune.search.state.final import Candidate, FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.trainables.job import Run

log = logging.getLogger(__name__)

_MOST_REFITS = 6  # whose weights are averaged; more add next to nothing
_REFITS_WITHOUT_TIME = 2
_REFITS_IN_AN_OPEN_RACE = 2  # by workers that would else be idle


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
        searched = study.trials() if plan.begins_on_dev else []
        super().__init__(sorted([*searched, *study.finishing_runs()], key=lambda trial: trial.number), limit)
        self._folder, self._inputs, self._plan, self._scheduler = folder, inputs, plan, scheduler
        self.runs = PlannedRuns(folder, plan, self.trials.values())
        self._earlier_final = study.read(attributes.FINAL)
        self._unfinished = {number for number, trial in self.trials.items() if not trial.ended}
        self._saved_refits = {number for number, trial in self.trials.items() if trial.kind == "refit" and trial.ended}
        self._fold_sizes = [len(inputs.data.checked_on(fold)) for fold in plan.folds]
        self._score = cache(self._held_out_score)
        self._is_waiting = False  # for a run to end
        self._due: Run | None = None  # the next run, once it has been chosen
        self._told_leader: Candidate | None = None
        scheduler.learn(self.trials.values())

    # The race

    @property
    def candidates(self) -> list[Candidate]:
        """All that have been considered, also those that are out of the race."""
        return self._plan.candidates

    def _entrants(self) -> list[Candidate]:
        return self._plan.candidates

    @cached_property
    def race(self) -> Race:
        """As it stands. A candidate that fails on its first fold is out, unless all do."""
        entrants = self._entrants()
        sound = [one for one in entrants if not any(trial.has_failed for trial in self.runs.begun_folds(one)[:1])]
        entrants = sound if any(candidate.is_allowed for candidate in sound) else entrants
        fold_counts = {candidate: len(self.runs.finished_folds(candidate)) for candidate in entrants}
        return Race(fold_counts, self._score, self._fold_sizes)

    def _held_out_score(self, candidate: Candidate, fold_count: int) -> float:
        on_folds = self.runs.finished_folds(candidate)[:fold_count]
        return held_out(self._folder, self._inputs, candidate, on_folds).fair_score(self._inputs.objective.name)

    def _contenders(self) -> list[Candidate]:
        """Those that are worth another fold. Those with the fewest come first, and of them the best."""
        race = self.race
        begun = {candidate: len(self.runs.begun_folds(candidate)) for candidate in race.ranking}
        begun_kinds = {candidate.kind for candidate in begun if begun[candidate]}
        promising = {candidate.kind for candidate in begun if race.fold_counts[candidate] and race.may_win(candidate)}
        has_one_kind = len({candidate.kind for candidate in begun}) == 1

        def is_worth_a_fold(candidate: Candidate) -> bool:
            if begun[candidate]:
                return race.may_win(candidate)
            if candidate.kind in begun_kinds:  # the first of its kind has to show that the kind may win
                return has_one_kind or candidate.kind in promising
            teacher = self.runs.teacher_of(candidate)
            return not teacher or (teacher in race.fold_counts and race.lead(teacher, race.leader) >= 0)

        return sorted(filter(is_worth_a_fold, race.ranking), key=begun.__getitem__)

    # What to run

    @property
    def may_propose(self) -> bool:
        if self._due is None and not self._is_waiting:
            self._scheduler.learn(self._unfinished_trials)
            self._due = self._next_run(self._timetable())
            self._is_waiting = self._due is None
        return self._due is not None

    def propose(self) -> Trial | None:
        run = self._due if self.may_propose else None
        if run is None:
            return None
        self._due = None
        is_baseline = self._plan.begins_on_dev and run == self._first_run_of_baseline()
        return Trial(run=run, started=time.time(), baseline=is_baseline, objective=self._inputs.objective.name)

    def _first_run_of_baseline(self) -> Run | None:
        config = self._folder.manifest.baseline
        return self.runs.on_fold(Candidate.of(config), self._plan.folds[0]) if config else None

    def _timetable(self) -> Timetable:
        return Timetable(
            seconds_left=self.limit.training_left,
            workers=self._scheduler.workers_with(self._unfinished_trials, self._plan),
            leader=self.race.leader,
            runs=self.runs,
            scheduler=self._scheduler,
            has_refit=self._has_refit,
        )

    def _next_run(self, timetable: Timetable) -> Run | None:
        contenders = self._contenders()
        for candidate in contenders:
            most_at_once = math.inf if candidate == self.race.leader else self._scheduler.parallel // len(contenders)
            run = self._next_on_fold(candidate, most_at_once)
            if run and self._is_in_time(candidate, timetable):
                return run
        return self._next_refit(timetable, is_race_open=any(map(self._is_undecided, contenders)))

    def _next_on_fold(self, candidate: Candidate, most_at_once: float) -> Run | None:
        """Its next run, or the run of its teacher that this needs."""
        runs = self.runs
        begun = runs.begun_folds(candidate)
        under_way = len([trial for trial in begun if not trial.ended])
        must_wait = under_way and (under_way >= most_at_once or self._scheduler.wait_seconds(candidate))
        has_stopped = any(trial.ended and not runs.finished(trial.run) for trial in begun)
        if len(begun) == len(self._plan.folds) or must_wait or has_stopped:
            return None
        fold, teacher = self._plan.folds[len(begun)], runs.teacher_of(candidate)
        run = runs.on_fold(candidate, fold) or (runs.on_fold(teacher, fold) if teacher else None)
        return None if runs.trial_of(run) else run

    def _is_in_time(self, candidate: Candidate, timetable: Timetable) -> bool:
        return timetable.allows_fold(candidate)

    def _is_undecided(self, candidate: Candidate) -> bool:
        """Whether a run of this challenger, or of its teacher, is under way."""
        own = filter(None, (candidate, self.runs.teacher_of(candidate)))
        is_running = any(not trial.ended for one in own for trial in self.runs.begun_folds(one))
        return is_running and candidate != self.race.leader

    def _next_refit(self, timetable: Timetable, is_race_open: bool) -> Run | None:
        """Of the leader; or, if no refit of that can end, of the best that is close to it."""
        most = _MOST_REFITS if self.limit.seconds else _REFITS_WITHOUT_TIME
        wanted = min(most, _REFITS_IN_AN_OPEN_RACE if self.limit.seconds else 0) if is_race_open else most
        for candidate in self._finalists():
            is_in_time, refits = timetable.allows_refit(candidate), self.runs.refits(candidate)
            has_failed = any(trial.has_failed for trial in (*refits, *self.runs.begun_folds(candidate)[:1]))
            if is_in_time and len(refits) < wanted and not has_failed and self._earlier_refits(candidate) < most:
                return self.runs.refit(candidate, len(refits))
            if is_in_time or self._has_refit(candidate):
                break
        return None

    def _finalists(self) -> list[Candidate]:
        return [self.race.leader, *filter(self.race.is_close, self.race.ranking[1:])]

    def _has_refit(self, candidate: Candidate) -> bool:
        return bool(self.runs.refits(candidate) or self._earlier_refits(candidate))

    def _earlier_refits(self, candidate: Candidate) -> int:
        return refits_in(self._folder, self._earlier_final, candidate, self._plan)

    def _finished_refits(self, candidate: Candidate) -> int:
        return max(len(self.runs.finished_refits(candidate)), self._earlier_refits(candidate))

    @property
    def _unfinished_trials(self) -> Iterable[Trial]:
        return (self.trials[number] for number in sorted(self._unfinished))

    # What has come of it

    @property
    def winner(self) -> Candidate:
        """The leader, unless it has no refit and one that is close has."""
        return next(filter(self._finished_refits, self._finalists()), self.race.leader)

    def on_more_time(self) -> str | None:
        """What more time would bring, in words. None without a time."""
        if not self.limit.seconds:
            return None
        if use := self._use_of_more_time():
            command = "resume" if self.limit.is_budget else "finish"
            return f"No further run would end in time. {use} `aspectune {command} DIR --time T` gives it more."
        return self._on_time_to_spare()

    def _use_of_more_time(self) -> str | None:
        """None if the race has run its course."""
        contenders = self._contenders()
        untried = [one.name for one in contenders if one != self.winner and not self.runs.finished_folds(one)]
        if untried:
            return f"With more, it would try {'; '.join(untried)}."
        if any(len(self.runs.finished_folds(one)) < len(self._plan.folds) for one in contenders):
            return "With more, the candidates would answer more held-out texts."
        if self._finished_refits(self.winner) < _MOST_REFITS:
            return "More would only add refits to the average, which gains little."
        return None

    def _on_time_to_spare(self) -> str:
        return "More time would not help."

    def is_obsolete(self, trial: Trial) -> bool:
        """Whether an earlier plan asked for it."""
        return trial.number <= self._plan.after_trial

    def keeps_model(self, trial: Trial) -> bool:
        """Of the runs on folds, the first stands in where no refit ends."""
        assert trial.run.finishing is not None
        return not trial.cut_short and trial.run.finishing.fold in (None, *self._plan.folds[:1])

    def tell(self, trial: Trial) -> None:
        self.runs.tell(trial)
        self.reconsider()
        if not trial.ended:
            self._unfinished.add(trial.number)
            return
        self._unfinished.discard(trial.number)
        if trial.kind == "refit":
            self._saved_refits.add(trial.number)
        self._scheduler.learn([trial])
        vars(self).pop("race", None)
        self._delete_refits_of_losers()
        leader, fold_counts = self.race.leader, self.race.fold_counts
        if leader != self._told_leader and len([count for count in fold_counts.values() if count]) > 1:
            self._told_leader = leader
            log.info("In the lead, on %d texts: %s", sum(self._fold_sizes[: fold_counts[leader]]), leader.name)

    def reconsider(self) -> None:
        self._is_waiting, self._due = False, None

    def _delete_refits_of_losers(self) -> None:
        if self._finished_refits(self.race.leader):
            contenders = filter(self.race.may_win, self.race.ranking)
            wanted = {trial.number for candidate in contenders for trial in self.runs.refits(candidate)}
            for number in self._saved_refits - wanted:
                shutil.rmtree(self._folder.models.left_by(self.trials[number]), ignore_errors=True)
            self._saved_refits &= wanted

    @property
    def has_model(self) -> bool:
        return True  # the search's
