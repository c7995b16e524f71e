"""The sweep's decisions: which trial is next, what a result means, and when to stop. It knows no Ray."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Protocol

from aspectune.files import new_folder, write_text
from aspectune.search.folder import SweepFolder
from aspectune.search.study import Study
from aspectune.search.trial import State, Trial, ranked
from aspectune.spaces.defaults import centre
from aspectune.spaces.fit import Fit
from aspectune.spaces.memory import DoesNotFit
from aspectune.trainables.job import Assignment, Epoch, Report

_FAILURES_IN_A_ROW = 3
_TOO_BIG_IN_A_ROW = 100


class Observer(Protocol):
    def update(self, trial: Trial, progress: float) -> None:
        """A trial has started, moved on or ended. Called in the driver's loop, so it must not block."""


class Driver:
    def __init__(self, folder: SweepFolder, study: Study, fit: Fit, observers: Sequence[Observer]) -> None:
        self.folder = folder
        self.study = study
        self.fit = fit
        self.observers = observers
        self.spec = folder.spec
        self.spaces = folder.spaces
        self.trials = {trial.number: trial for trial in study.trials()}
        self.deadline = time.monotonic() + self.spec.time if self.spec.time else None
        self._failed = self._too_big = 0  # since the last success
        baseline = folder.manifest.baseline
        first = [baseline] if baseline else []
        self._opening = first + [start for space in self.spaces.values() if (start := centre(space)) != baseline]

    @property
    def failing(self) -> bool:
        return self._failed >= _FAILURES_IN_A_ROW or self._too_big >= _TOO_BIG_IN_A_ROW

    def next_trial(self) -> Assignment | None:
        """The next trial to run, or None when the budget is spent."""
        seconds = None if self.deadline is None else self.deadline - time.monotonic()
        spent = sum(not trial.too_big for trial in self.trials.values())
        if spent == self.spec.max_trials or (spent > 0 and seconds is not None and seconds <= 0):
            return None
        while not self.failing:
            count = len(self.trials)
            given = self._opening[count] if count < len(self._opening) else None
            trial = self.study.propose(self.spaces, self.spec.seed, given, count == 0 and self.spec.baseline)
            self._publish(trial, 0.0)
            try:
                self.fit.layout(trial.params)
            except DoesNotFit as reason:
                self.on_failure(trial.number, str(reason), too_big=True)
            else:
                return Assignment(trial.number, trial.params, trial.seed, None if trial.baseline else seconds)
        return None

    def on_report(self, number: int, report: Report, fetch_model: Callable[[Path], None]) -> None:
        trial = self.trials[number]
        if report.error:
            self.on_failure(number, report.error, report.too_big)
            return
        if report.epoch:
            trial = _with_epoch(trial, report.epoch)
        if report.done:
            trial = replace(trial, state="complete", finished=time.time())
            kept = self._kept({**self.trials, number: trial})
            if number in kept:  # the model first: the study never names a winner that is not on disk
                with new_folder(self.folder.model(number)) as scratch:
                    fetch_model(scratch)
                    config = self.spec.fixed_to(trial.params).to_yaml()
                    write_text(scratch / self.folder.config(number).name, config)
            self.study.record(trial)
            self.folder.keep_models(kept)
            self._failed = self._too_big = 0
        elif report.epoch:
            self.study.record(trial)
        self._publish(trial, report.progress)

    def on_failure(self, number: int, error: str, too_big: bool = False) -> None:
        """A config that is too big counts as pruned, because the sampler learns nothing from failed trials."""
        state: State = "pruned" if too_big else "failed"
        trial = replace(self.trials[number], state=state, finished=time.time(), error=error, too_big=too_big)
        self.study.record(trial)
        self._too_big += too_big
        self._failed += not too_big
        self._publish(trial, 1.0)

    def interrupt(self) -> None:
        """Record that the trials under way are no longer running."""
        for trial in self.study.trials():
            if trial.state == "running":
                trial = replace(trial, state="waiting")
                self.study.record(trial)
                self._publish(trial, 0.0)

    def _kept(self, trials: dict[int, Trial]) -> set[int]:
        complete = ranked(trials.values())
        return {trial.number for place, trial in enumerate(complete) if place < self.spec.keep or trial.baseline}

    def _publish(self, trial: Trial, progress: float) -> None:
        self.trials[trial.number] = trial
        for observer in self.observers:
            observer.update(trial, progress)


def _with_epoch(trial: Trial, epoch: Epoch) -> Trial:
    brief = replace(epoch, dev={name: value for name, value in epoch.dev.items() if name != "per_label"})
    trial = replace(trial, epochs=[*trial.epochs, asdict(brief)])
    if trial.score is None or epoch.dev["f1"] > trial.score:
        return replace(trial, best_epoch=epoch.number, dev=epoch.dev)
    return trial
