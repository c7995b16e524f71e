"""The life of a trial, from being handed out to being recorded. A policy says which is next. It knows no Ray."""

import logging
import shutil
import time
from collections import ChainMap, Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from aspectune.errors import SweepError
from aspectune.files import new_folder, write_text
from aspectune.inference.integrity import write_checksums
from aspectune.planning.memory import DoesNotFit
from aspectune.planning.memory_check import MemoryCheck
from aspectune.search.policies.base import Policy
from aspectune.search.policies.first_stage import FirstStagePolicy
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.models import CONFIG_FILE
from aspectune.search.state.study import Study
from aspectune.search.state.trial import ON_DEV, Trial
from aspectune.trainables.job import Run, TrialRequest, TrialUpdate, snapshot_folder
from aspectune.trainables.storage import Storage

log = logging.getLogger(__name__)

_FAILURES_IN_A_ROW = 3
_TOO_BIG_IN_A_ROW = 100
_RETRIES = 3  # of a trial that loses its worker and gets no further

FetchModel = Callable[[Path], None]
"""Copies a trial's model from its worker into a folder."""


class Observer(Protocol):
    """Follows a sweep. It is called in the driver's loop, so it must not block."""

    def begin(self, trials: Sequence[Trial], budget: int | None) -> None:
        """Learn of the trials from before a resume, and of how many there may be in all."""

    def update(self, trial: Trial, progress: float) -> None:
        """Learn that a trial has been proposed, has moved on or has ended."""


class Driver:
    def __init__(
        self,
        folder: SweepFolder,
        study: Study,
        memory_check: MemoryCheck,
        observers: Sequence[Observer],
        policy: Policy,
    ) -> None:
        """Take over a phase, new or interrupted."""
        self.folder, self.study, self.memory_check, self.policy = folder, study, memory_check, policy
        self.spec, self.spaces = folder.spec, folder.spaces
        self._first_stages = FirstStagePolicy(folder, study, policy.limit, memory_check.encoders)
        self.trials, self.limit = ChainMap(policy.trials, self._first_stages.trials), policy.limit
        self.storage = Storage(self.spec.storage, folder.manifest.id) if self.spec.storage else None
        self.under_way: set[int] = set()
        self._queue: list[int] = []
        self._held: list[int] = []  # trials that wait for their first stage
        self._observers = observers
        self._failures_in_a_row = self._too_big_in_a_row = 0
        self._lost_workers: Counter[tuple[int, int]] = Counter()  # by trial and the epochs it had reached
        study.repair()
        for observer in observers:
            observer.begin(list(policy.trials.values()), policy.trial_budget)
        self.record_interruption()
        for trial in list(policy.trials.values()):
            if not trial.ended and policy.is_obsolete(trial):
                self._end(replace(trial, state="pruned", error="a later plan does not need it"))
        self._queue = [number for number, trial in policy.trials.items() if not trial.ended]
        awaited = [self._first_stages.awaited_by(self.trials[number]) for number in self._queue]
        for stage in [stage for stage in self._first_stages.trials.values() if stage not in awaited]:
            self._end(replace(stage, state="pruned", error="no trial needs it any more"))
            del self._first_stages.trials[stage.number]

    # What to do next

    @property
    def keeps_failing(self) -> bool:
        return self._failures_in_a_row >= _FAILURES_IN_A_ROW or self._too_big_in_a_row >= _TOO_BIG_IN_A_ROW

    @property
    def has_work(self) -> bool:
        has_room = len(self._held) < self.memory_check.resources.parallel
        return not self.keeps_failing and (bool(self._queue) or (has_room and self.policy.may_propose))

    def next_trial(self) -> TrialRequest | None:
        """An interrupted trial, else a new one; None when the budget is spent."""
        while self.has_work:
            trial = self.trials[self._queue.pop(0)] if self._queue else self._add_proposed()
            if trial is None:
                break
            try:
                self.memory_check.micro_batch_plan(trial.config)
            except DoesNotFit as reason:
                self._refuse_as_too_big(trial, str(reason))
                continue
            if first_stage := self._first_stages.awaited_by(trial):
                self._hold(trial, first_stage)
                continue
            self.under_way.add(trial.number)
            goes_on_from = self.folder.models.first_stage_of(trial).path if trial.config.weak_epochs else None
            return replace(self._policy_of(trial).request(trial), first_stage=goes_on_from)
        return None

    @property
    def cores_per_trial(self) -> int:
        """On one machine, the trials under way may share the cores of the workers that have nothing to do."""
        resources = self.memory_check.resources
        if resources.gpus or not self.policy.shares_idle_cores or not self.under_way or self.has_work:
            return resources.cpus
        return resources.cpus * resources.parallel // len(self.under_way)

    def _policy_of(self, trial: Trial) -> Policy:
        return self._first_stages if trial.kind == "first stage" else self.policy

    def _hold(self, trial: Trial, first_stage: Trial | Run) -> None:
        """Keep a trial back until its first stage has ended, and see to it that this is run."""
        if isinstance(first_stage, Run):
            first_stage = self.study.add(Trial(run=first_stage, started=time.time()), self.spaces)
            self._publish(first_stage, progress=0.0)
        if first_stage.ended:
            self._fail(trial, f"trial {first_stage.number} could not learn the weak labels ({first_stage.error})")
            return
        self._held.append(trial.number)
        if first_stage.number not in (*self._queue, *self.under_way):
            self._queue.insert(0, first_stage.number)

    def _add_proposed(self) -> Trial | None:
        unnumbered = self.policy.propose()
        if unnumbered is None:
            return None
        trial = self.study.add(unnumbered, self.spaces)
        self._publish(trial, progress=0.0)
        self.policy.tell(trial)
        return trial

    # What the workers say

    def on_start(self, number: int) -> None:
        """Forget a restarted trial's epochs. Its worker reports each again, also those from a snapshot."""
        trial = self.trials[number]
        self._record(replace(trial, state="running", attempts=trial.attempts + 1, epochs=[], best_epoch=None, dev=None))

    def on_update(self, number: int, update: TrialUpdate, fetch_model: FetchModel, host: str = "") -> None:
        trial = replace(self.trials[number], host=host)
        if update.warning:
            log.warning("trial %d: %s", number, update.warning)
        if update.error:
            self._on_error(trial, update.error, update)
        elif update.epoch is None:
            self._publish(trial, update.progress)
        else:
            self._on_epoch(replace(trial.with_epoch(update.epoch), cut_short=update.cut_short), update, fetch_model)

    def on_lost(self, number: int, reason: str) -> None:
        """Run a trial again whose worker or node has died, unless that keeps happening."""
        trial = self.trials[number]
        point = (number, len(trial.epochs))
        self._lost_workers[point] += 1
        if self._lost_workers[point] > _RETRIES:
            error = f"its worker died {self._lost_workers[point]} times at the same epoch ({reason})"
            self._fail(replace(trial, was_lost=True), error)
        else:
            log.warning("trial %d lost its worker and will run again (%s)", number, reason)
            self._queue_again(trial)

    def _on_error(self, trial: Trial, error: str, update: TrialUpdate) -> None:
        if update.fault == "node":  # not the trial's doing, so it stays to be resumed
            raise SweepError(f"the node {trial.host} cannot run trials ({error}). Mend that, then resume the sweep.")
        if update.fault == "too big":
            self._refuse_as_too_big(trial, error)
        else:
            self._fail(trial, error)

    def _on_epoch(self, trial: Trial, update: TrialUpdate, fetch_model: FetchModel) -> None:
        if update.done:
            self._complete(trial, update.files, fetch_model)
        elif not update.replayed and self._policy_of(trial).is_hopeless(trial):
            self._end(replace(trial, state="pruned"))
            self._failures_in_a_row = self._too_big_in_a_row = 0
        else:
            self._record(trial, update.progress)

    # Ending and interrupting trials

    def is_overdue(self, number: int) -> bool:
        """Whether the time limit has overtaken this trial. It does not bind the reruns of `confirm`."""
        if self.trials[number].kind == "rerun" or self.limit.training_left > 0:
            return False
        has_model = self.policy.has_model
        is_too_late_to_start = has_model and number not in self.under_way
        return is_too_late_to_start or self.limit.is_over(has_model)

    def give_up_overdue(self) -> bool:
        """End the trials that the time limit has overtaken, and say whether a worker had any of them.

        Like those that it cuts short, they are trained again if the sweep gets more time.
        """
        overdue = [number for number in (*self._queue, *self._held, *self.under_way) if self.is_overdue(number)]
        self._held = [number for number in self._held if number not in overdue]
        had_worker = not self.under_way.isdisjoint(overdue)
        for number in sorted(overdue):
            error = "the time ran out before its worker answered"
            self._end(replace(self.trials[number], state="pruned", cut_short=True, error=error))
        self._queue = [number for number in self._queue if number not in overdue]
        return had_worker

    def hand_out_again(self) -> None:
        """Queue the trials under way, whose workers were let go through no fault of theirs."""
        for number in sorted(self.under_way):
            self._queue_again(self.trials[number])

    def record_interruption(self) -> None:
        """Record that no trial is running."""
        for trial in self.study.all_trials():
            if trial.state == "running" and trial.number in self.trials:
                self._record(replace(trial, state="waiting"))

    def _queue_again(self, trial: Trial) -> None:
        self._record(replace(trial, state="waiting"))
        self._queue.append(trial.number)

    def _complete(self, trial: Trial, files: dict[str, bytes], fetch_model: FetchModel) -> None:
        """Complete a trial, its model first: the study never names a winner that is not on disk."""
        trial = replace(trial, state="complete")
        if self._policy_of(trial).keeps_model(trial):
            self._save_model(trial, fetch_model)
        for name, content in files.items():
            self.folder.models.left_by(trial).mkdir(parents=True, exist_ok=True)
            (self.folder.models.left_by(trial) / name).write_bytes(content)
        self._end(trial)
        self._failures_in_a_row = self._too_big_in_a_row = 0

    def _save_model(self, trial: Trial, fetch_model: FetchModel) -> None:
        started = time.monotonic()
        shutil.rmtree(self.folder.models.of(trial).path, ignore_errors=True)  # that of a killed attempt
        with new_folder(self.folder.models.of(trial).path) as scratch:
            fetch_model(scratch)
            write_checksums(scratch)
            if trial.kind in ON_DEV:  # `train` could repeat no other
                write_text(scratch / CONFIG_FILE, self.spec.fixed_to(trial.config, trial.run.seed).to_yaml())
        if self.limit.training_left <= 0:
            self.limit.fetching_seconds += time.monotonic() - started

    def _fail(self, trial: Trial, error: str) -> None:
        self._end(replace(trial, state="failed", error=error))
        self._failures_in_a_row += 1

    def _refuse_as_too_big(self, trial: Trial, error: str) -> None:
        """End a trial as pruned, because the sampler would learn nothing from a failed one."""
        self._end(replace(trial, state="pruned", error=error, too_big=True))
        self._too_big_in_a_row += 1

    # Writing it down

    def _end(self, trial: Trial) -> None:
        trial = replace(trial, finished=time.time())
        self._record(trial, progress=1.0)
        self._policy_of(trial).tell(trial)
        if trial.kind == "first stage":
            self._queue, self._held = [*self._held, *self._queue], []
            self.policy.reconsider()
        if self.storage:
            self.storage.remove(snapshot_folder(trial.number, trial.config))

    def _record(self, trial: Trial, progress: float = 0.0) -> None:
        self.study.record(trial)
        if self.limit.is_budget and (self.limit.seconds or trial.ended):
            self.study.write(attributes.SECONDS_SPENT, self.limit.spent)
        if trial.state != "running":
            self.under_way.discard(trial.number)
        self._publish(trial, progress)

    def _publish(self, trial: Trial, progress: float) -> None:
        self._policy_of(trial).trials[trial.number] = trial
        for observer in self._observers:
            observer.update(trial, progress)
