"""The sweep's decisions: which trial is next, what a result means, and when to stop. It knows no Ray."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from aspectune.errors import SweepError
from aspectune.files import new_folder, write_text
from aspectune.models.integrity import write_checksums
from aspectune.search.folder import SweepFolder
from aspectune.search.pruning import is_hopeless
from aspectune.search.selection import models_to_keep
from aspectune.search.strategy import Strategy
from aspectune.search.study import Study
from aspectune.search.time_limit import TimeLimit
from aspectune.search.trial import State, Trial
from aspectune.spaces.fit import Fit
from aspectune.spaces.memory import DoesNotFit
from aspectune.trainables.job import Assignment, Report, trial_folder
from aspectune.trainables.storage import Storage

log = logging.getLogger(__name__)

_FAILURES_IN_A_ROW = 3
_TOO_BIG_IN_A_ROW = 100
_RETRIES = 3  # of a trial that loses its worker and gets no further
SECONDS_SPENT = "seconds_spent"


class Observer(Protocol):
    """Called in the driver's loop, so it must not block."""

    def begin(self, trials: Sequence[Trial], budget: int | None) -> None:
        """The trials from before a resume, and how many there may be in all."""

    def update(self, trial: Trial, progress: float) -> None:
        """A trial has been proposed, has moved on or has ended."""


class Driver:
    def __init__(
        self,
        folder: SweepFolder,
        study: Study,
        fit: Fit,
        observers: Sequence[Observer],
        searches: bool = True,
        started: float | None = None,
    ) -> None:
        """One that does not `search` only finishes the trials that are waiting. The time counts from `started`."""
        self._searches = searches
        self.folder, self.study, self.fit, self.observers = folder, study, fit, observers
        self.spec, self.spaces = folder.spec, folder.spaces
        self.storage = Storage(self.spec.storage, folder.manifest.id) if self.spec.storage else None
        study.repair()
        self.trials = {trial.number: trial for trial in study.trials()}
        self.under_way: set[int] = set()
        self.limit = TimeLimit(self.spec.time, started or time.monotonic(), study.note(SECONDS_SPENT) or 0)
        self._queue = [number for number, trial in self.trials.items() if not trial.ended]
        self._failed = self._too_big = 0  # since the last success
        self._losses: Counter[tuple[int, int]] = Counter()  # by trial and the epochs it had reached
        longest = {model: texts.longest for model, texts in fit.inputs.texts.items()}
        earlier = folder.manifest.earlier or {"trials": [], "do_compare": False}
        known = [Trial(**record) for record in earlier["trials"]]
        self.strategy = Strategy(
            self.spec.search,
            self.spaces,
            longest,
            self.spec.seed,
            folder.manifest.baseline,
            known,
            earlier["do_compare"],
        )
        for trial in self.trials.values():
            self._teach(trial)
        budget = self.spec.max_trials if searches else self._spent
        for observer in observers:
            observer.begin(list(self.trials.values()), budget)
        self.interrupt()
        self._drop_trailing_models()

    @property
    def failing(self) -> bool:
        return self._failed >= _FAILURES_IN_A_ROW or self._too_big >= _TOO_BIG_IN_A_ROW

    @property
    def _spent(self) -> int:
        return sum(trial.is_in_budget for trial in self.trials.values())

    @property
    def has_work(self) -> bool:
        spent = self._spent
        has_time = self.limit.training_left > 0 or (spent == 0 and not self.limit.is_over(has_model=False))
        has_budget = self._searches and has_time and spent < (self.spec.max_trials or spent + 1)
        return not self.failing and bool(self._queue or (has_budget and not self.strategy.is_exhausted))

    def is_overdue(self, number: int) -> bool:
        """Whether the time limit has overtaken this trial. It does not bind the reruns of `confirm`."""
        if self.trials[number].confirms is not None or self.limit.training_left > 0:
            return False
        has_model = any(trial.state == "complete" for trial in self.trials.values())
        is_too_late_to_start = has_model and number not in self.under_way
        return is_too_late_to_start or self.limit.is_over(has_model)

    def give_up_overdue(self) -> bool:
        """End the search's trials that the time limit has overtaken, and say whether a worker had any of them.

        Like those that it cuts short, they are trained again if the sweep gets more time.
        """
        overdue = [number for number in (*self._queue, *self.under_way) if self.is_overdue(number)]
        had_worker = not self.under_way.isdisjoint(overdue)
        for number in sorted(overdue):
            error = "the time ran out before its worker answered"
            self._record(
                replace(self.trials[number], state="pruned", cut_short=True, error=error, finished=time.time())
            )
        self._queue = [number for number in self._queue if number not in overdue]
        return had_worker

    def hand_out_again(self) -> None:
        """The workers were let go through no fault of their trials."""
        for number in sorted(self.under_way):
            self._record(replace(self.trials[number], state="waiting"))
            self._queue.append(number)

    def next_trial(self) -> Assignment | None:
        """An interrupted trial, else a new one; None when the budget is spent."""
        while self.has_work and (trial := self.trials[self._queue.pop(0)] if self._queue else self._propose()):
            try:
                self.fit.layout(trial.params)
            except DoesNotFit as reason:
                self._fail(trial, str(reason), too_big=True)
            else:
                self.under_way.add(trial.number)
                is_timed = self.spec.time and trial.confirms is None
                seconds = self.limit.training_left if is_timed else None
                return Assignment(
                    trial.number, trial.params, trial.seed, None if seconds is None else time.time() + seconds
                )
        return None

    def _propose(self) -> Trial | None:
        if (params := self.strategy.propose()) is None:
            return None
        is_baseline = params == self.folder.manifest.baseline  # also where time cut its first run short
        objective = self.spec.search.objective
        trial = Trial(0, "waiting", params, self.spec.seed, time.time(), is_baseline, objective=objective)
        trial = self.study.add(trial, self.spaces)
        self._teach(trial)
        self._publish(trial, 0.0)
        return trial

    def _teach(self, trial: Trial) -> None:
        if trial.confirms is None:
            self.strategy.tell(trial)

    def on_start(self, number: int) -> None:
        """The worker reports every epoch from the first, also those that it takes from a snapshot."""
        trial = self.trials[number]
        self._record(replace(trial, state="running", attempts=trial.attempts + 1, epochs=[], best_epoch=None, dev=None))

    def on_report(self, number: int, report: Report, fetch_model: Callable[[Path], None], host: str = "") -> None:
        trial = replace(self.trials[number], host=host)
        if report.warning:
            log.warning("trial %d: %s", number, report.warning)
        if report.error and report.fault == "node":  # not the trial's doing, so it stays to be resumed
            raise SweepError(f"the node {host} cannot run trials ({report.error}). Mend that, then resume the sweep.")
        if report.error:
            self._fail(trial, report.error, too_big=report.fault == "too big")
        elif report.epoch is None:
            self._publish(trial, report.progress)
        else:
            trial = replace(trial.with_epoch(report.epoch), cut_short=report.cut_short)
            if report.done:
                self._complete(trial, fetch_model)
            elif self.spec.search.prune and not report.replayed and is_hopeless(trial, self.trials.values()):
                self._record(replace(trial, state="pruned", finished=time.time()), 1.0)
                self._failed = self._too_big = 0
            else:
                self._record(trial, report.progress)

    def on_lost(self, number: int, error: str) -> None:
        """The trial's worker or node has died."""
        trial = self.trials[number]
        self._losses[where := (number, len(trial.epochs))] += 1
        if self._losses[where] > _RETRIES:
            self._fail(
                replace(trial, was_lost=True),
                f"its worker died {self._losses[where]} times at the same epoch ({error})",
            )
            return
        log.warning("trial %d lost its worker and will run again (%s)", number, error)
        self._record(replace(trial, state="waiting"))
        self._queue.append(number)

    def interrupt(self) -> None:
        """Record that no trial is running."""
        for trial in self.study.trials():
            if trial.state == "running":
                self._record(replace(trial, state="waiting"))

    def _complete(self, trial: Trial, fetch_model: Callable[[Path], None]) -> None:
        """The model first: the study never names a winner that is not on disk."""
        trial = replace(trial, state="complete", finished=time.time())
        if leads := trial.number in models_to_keep((self.trials | {trial.number: trial}).values(), self.spec.keep):
            started = time.monotonic()
            with new_folder(self.folder.model(trial.number)) as scratch:
                fetch_model(scratch)
                write_checksums(scratch)
                config = replace(self.spec.fixed_to(trial.params), seed=trial.seed).to_yaml()
                write_text(scratch / self.folder.config(trial.number).name, config)
            if self.limit.training_left <= 0:
                self.limit.fetching_seconds += time.monotonic() - started
        self._record(trial, 1.0)
        self._failed = self._too_big = 0
        if leads:
            self._drop_trailing_models()

    def _fail(self, trial: Trial, error: str, too_big: bool = False) -> None:
        """A config that is too big counts as pruned, because the sampler learns nothing from failed trials."""
        state: State = "pruned" if too_big else "failed"
        self._record(replace(trial, state=state, finished=time.time(), error=error, too_big=too_big), 1.0)
        self._too_big += too_big
        self._failed += not too_big

    def _drop_trailing_models(self) -> None:
        self.folder.keep_models(models_to_keep(self.trials.values(), self.spec.keep))

    def _record(self, trial: Trial, progress: float = 0.0) -> None:
        self.study.record(trial)
        if self._searches and (self.spec.time or trial.ended):
            self.study.set_note(SECONDS_SPENT, self.limit.spent)
        if trial.state != "running":
            self.under_way.discard(trial.number)
        if trial.ended:
            self._teach(trial)
        if trial.ended and self.storage:
            self.storage.remove(trial_folder(trial.number, trial.params))
        self._publish(trial, progress)

    def _publish(self, trial: Trial, progress: float) -> None:
        self.trials[trial.number] = trial
        for observer in self.observers:
            observer.update(trial, progress)
