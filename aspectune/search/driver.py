"""The sweep's decisions: which trial is next, what a result means, and when to stop. It knows no Ray."""

import logging
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from aspectune.errors import SweepError
from aspectune.files import new_folder, write_text
from aspectune.search.folder import SweepFolder
from aspectune.search.study import Study
from aspectune.search.trial import State, Trial, best_by_encoder, ranked
from aspectune.spaces.defaults import centre
from aspectune.spaces.dimensions import every_config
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
    def __init__(self, folder: SweepFolder, study: Study, fit: Fit, observers: Sequence[Observer]) -> None:
        self.folder, self.study, self.fit, self.observers = folder, study, fit, observers
        self.spec, self.spaces = folder.spec, folder.spaces
        self.storage = Storage(self.spec.storage, folder.manifest.id) if self.spec.storage else None
        study.repair()
        self.trials = {trial.number: trial for trial in study.trials()}
        self.under_way: set[int] = set()
        self.began = time.monotonic() - (study.note(SECONDS_SPENT) or 0)
        self._queue = [number for number, trial in self.trials.items() if not trial.ended]
        self._failed = self._too_big = 0  # since the last success
        self._losses: Counter[tuple[int, int]] = Counter()  # by trial and the epochs it had reached
        baseline = folder.manifest.baseline
        first = [baseline] if baseline else []
        self._opening = first + [start for space in self.spaces.values() if (start := centre(space)) != baseline]
        self.untried = every_config(self.spaces.values())  # None if the space is too large to run out
        self._strike_off(self.trials.values())
        for observer in observers:
            observer.begin(list(self.trials.values()), self.spec.max_trials)
        self.interrupt()
        self._drop_trailing_models()

    @property
    def failing(self) -> bool:
        return self._failed >= _FAILURES_IN_A_ROW or self._too_big >= _TOO_BIG_IN_A_ROW

    @property
    def seconds_left(self) -> float | None:
        return self.spec.time and self.spec.time - (time.monotonic() - self.began)

    @property
    def has_work(self) -> bool:
        spent = sum(not trial.too_big for trial in self.trials.values())
        out_of_time = spent > 0 and (left := self.seconds_left) is not None and left <= 0
        may_propose = not out_of_time and self.untried != [] and spent < (self.spec.max_trials or spent + 1)
        return not self.failing and bool(self._queue or may_propose)

    def next_trial(self) -> Assignment | None:
        """An interrupted trial, else a new one; None when the budget is spent."""
        while self.has_work:
            trial = self.trials[self._queue.pop(0)] if self._queue else self._propose()
            try:
                self.fit.layout(trial.params)
            except DoesNotFit as reason:
                self._fail(trial, str(reason), too_big=True)
            else:
                self.under_way.add(trial.number)
                left = None if trial.baseline else self.seconds_left
                return Assignment(trial.number, trial.params, trial.seed, None if left is None else time.time() + left)
        return None

    def _propose(self) -> Trial:
        count = len(self.trials)

        def choose(sample: Callable[[], dict[str, Any]]) -> dict[str, Any]:
            """All trials share a seed, so the same config would give the same model again."""
            params = self._opening[count] if count < len(self._opening) else sample()
            if self.untried is not None and count >= len(self._opening) and params not in self.untried:
                return random.Random(f"{self.spec.seed} {count}").choice(self.untried)
            return params

        trial = self.study.propose(self.spaces, self.spec.seed, choose, count == 0 and self.spec.baseline)
        self._strike_off([trial])
        self._publish(trial, 0.0)
        return trial

    def _strike_off(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            if self.untried and trial.params in self.untried:
                self.untried.remove(trial.params)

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
        elif report.done:
            self._complete(trial.with_epoch(report.epoch), fetch_model)
        else:
            self._record(trial.with_epoch(report.epoch), report.progress)

    def on_lost(self, number: int, error: str) -> None:
        """The trial's worker or node has died."""
        trial = self.trials[number]
        self._losses[where := (number, len(trial.epochs))] += 1
        if self._losses[where] > _RETRIES:
            self._fail(trial, f"its worker died {self._losses[where]} times at the same epoch ({error})")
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
        if leads := trial.number in self._kept([*self.trials.values(), trial]):
            with new_folder(self.folder.model(trial.number)) as scratch:
                fetch_model(scratch)
                config = self.spec.fixed_to(trial.params).to_yaml()
                write_text(scratch / self.folder.config(trial.number).name, config)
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

    def _kept(self, trials: Sequence[Trial]) -> set[int]:
        leaders = [trial for place, trial in enumerate(ranked(trials)) if place < self.spec.keep or trial.baseline]
        return {trial.number for trial in (*leaders, *best_by_encoder(trials).values())}

    def _drop_trailing_models(self) -> None:
        self.folder.keep_models(self._kept(list(self.trials.values())))

    def _record(self, trial: Trial, progress: float = 0.0) -> None:
        self.study.record(trial)
        if self.spec.time or trial.ended:
            self.study.set_note(SECONDS_SPENT, time.monotonic() - self.began)
        if trial.state != "running":
            self.under_way.discard(trial.number)
        if trial.ended and self.storage:
            self.storage.remove(trial_folder(trial.number, trial.params))
        self._publish(trial, progress)

    def _publish(self, trial: Trial, progress: float) -> None:
        self.trials[trial.number] = trial
        for observer in self.observers:
            observer.update(trial, progress)
