"""One command's work on a sweep: from taking its lock to closing its MLflow run."""

import logging
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from aspectune.errors import InputError, SweepError, is_disk_full
from aspectune.models.cards import release_cards
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory_check import MemoryCheck
from aspectune.planning.resources import TrialResources
from aspectune.planning.speed import closing_seconds
from aspectune.search.base_driver import BaseDriver, Observer
from aspectune.search.driver import Driver
from aspectune.search.finishing.driver import FinishDriver
from aspectune.search.finishing.final_model import make_final_model
from aspectune.search.finishing.limits import measure_limits
from aspectune.search.finishing.plan import is_outdone_already, settle_plan, unfinished_plan
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.results.final_scores import score_finalists
from aspectune.search.results.summary import summarise
from aspectune.search.runners.base import Runner
from aspectune.search.state import notes, suite
from aspectune.search.state.final import MeasuredLimits
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial, ranked
from aspectune.search.strategy.costs import Costs
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.search.tracking.sync import MlflowSync
from aspectune.spaces.spec import SweepSpec
from aspectune.trainables.job import Job
from aspectune.trainables.storage import Storage
from aspectune.units import format_duration

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Session:
    """A task's checked inputs, with the place and the resources for its trials."""

    spec: SweepSpec
    inputs: Inputs
    runner: Runner
    memory_check: MemoryCheck
    limits: MeasuredLimits

    @classmethod
    def prepare(
        cls, spec: SweepSpec, inputs: Inputs, runner: Runner, limits: MeasuredLimits | None = None
    ) -> "Session":
        """Settle the resources, and refuse a sweep that cannot run with them."""
        memory_check = MemoryCheck.of(inputs, spec.precision, runner.assign_resources(spec, inputs))
        memory_check.require_some_config()
        return cls(
            spec=spec,
            inputs=inputs,
            runner=runner,
            memory_check=memory_check,
            limits=measure_limits(inputs, spec.finish, limits),
        )

    @property
    def resources(self) -> TrialResources:
        return self.memory_check.resources

    def frozen(self, spec: SweepSpec) -> SweepSpec:
        """The spec to store. It states the precision, and on CPUs the thread count, as both move a score a little."""
        spec = spec.replace(precision=self.memory_check.precision)
        if self.resources.gpus:
            return spec
        return spec.replace(resources=spec.resources.replace(cpus=self.resources.cpus))

    def run(
        self, folder: SweepFolder, study: Study, observers: Sequence[Observer], *, started: float, searches: bool = True
    ) -> None:
        """Run the search's trials, and go on with `finish` where that is due. Then score the finalists."""
        spec, unfinished = folder.spec, unfinished_plan(study) if searches else None
        is_auto = searches and spec.finish.auto
        has_searched = is_auto and study.read(notes.AUTO_SEARCHED_WITHIN) == spec.budget.time
        with self._recorded(folder, study, observers) as observers:
            driver = self._search(folder, study, observers, started, searches=searches and not has_searched)
            if driver.keeps_failing or not ranked(driver.trials.values()):
                self._tidy_and_score(folder, study)
                raise SweepError(_why_it_failed(driver))
            if is_auto and (not has_searched or (unfinished and unfinished.is_autos)):
                self._finish(folder, study, observers, replace(driver.limit, is_the_sweeps=True))
            elif unfinished:
                own_time = TimeLimit(unfinished.seconds, time.monotonic(), is_the_sweeps=False)
                self._finish(folder, study, observers, own_time)
            self._tidy_and_score(folder, study)

    def finish(
        self, folder: SweepFolder, study: Study, observers: Sequence[Observer], *, seconds: float | None, started: float
    ) -> None:
        """Make the final model within `seconds` of `started`. An interrupted `finish` keeps its time."""
        if seconds is None and (unfinished := unfinished_plan(study)) and not unfinished.is_autos:
            seconds = unfinished.seconds
        with self._recorded(folder, study, observers) as observers:
            self._finish(folder, study, observers, TimeLimit(seconds, started, is_the_sweeps=False))
            self._tidy_and_score(folder, study)

    @cached_property
    def _costs(self) -> Costs:
        return Costs(self.inputs, self.memory_check)

    @contextmanager
    def _recorded(self, folder: SweepFolder, study: Study, observers: Sequence[Observer]) -> Iterator[list[Observer]]:
        """Yield the observers with MLflow's among them. However the block ends, the study and MLflow are told."""
        from aspectune.search.tracking.client import our_settings  # slow to import

        study.write(notes.STATUS, "KILLED")  # stays so unless the sweep gets to say otherwise
        study.write(notes.RAN_ON_GPUS, bool(self.resources.gpus))
        study.write(notes.MEASURED_LIMITS, self.limits)
        status: notes.RunStatus = "FAILED"
        with our_settings():
            sync = MlflowSync(folder)
            try:
                yield [sync, *observers]
                if folder.spec.storage:
                    Storage(folder.spec.storage, folder.manifest.id).remove()
                status = "FINISHED"
            except KeyboardInterrupt:
                status = "KILLED"
                raise
            finally:
                with suppress(Exception):  # `status` and `resume` make up for this, and the first error matters more
                    study.write(notes.STATUS, status)
                    sync.close(status, study.all_trials(), summarise(folder, study))

    def _search(
        self, folder: SweepFolder, study: Study, observers: Sequence[Observer], started: float, searches: bool
    ) -> Driver:
        costs = self._costs if searches and self.spec.budget.time else None
        driver = Driver(folder, study, self.memory_check, observers, searches=searches, started=started, costs=costs)
        if searches and self.spec.budget.time:
            driver.limit.closing_seconds = self._closing_seconds(finishes=self.spec.finish.auto)
        self._drive(driver, self.inputs)
        if searches and driver.proposer.is_exhausted:
            log.info("Every config of the space has been tried, so the search ends here")
        return driver

    def _finish(self, folder: SweepFolder, study: Study, observers: Sequence[Observer], limit: TimeLimit) -> None:
        inputs = self.inputs.with_unlabelled(folder.read_unlabelled())
        if limit.seconds and not limit.closing_seconds:
            limit.closing_seconds = self._closing_seconds(finishes=True)
        self._costs.learn(study.trials())
        scheduler = Scheduler(inputs.data, self._costs, self.resources.parallel)
        plan = settle_plan(folder, study, inputs, scheduler, limit, self.limits.allowed)
        if limit.is_the_sweeps and limit.seconds:
            study.write(notes.AUTO_SEARCHED_WITHIN, limit.seconds)
        if is_outdone_already(folder, study, plan):
            log.info("The final model stays as it is. Only more time, trials or unlabelled texts could improve it")
            return
        driver = FinishDriver(
            folder, study, self.memory_check, observers, limit=limit, inputs=inputs, plan=plan, scheduler=scheduler
        )
        self._drive(driver, inputs)
        if driver.keeps_failing:
            log.warning("the runs of `finish` keep failing; `aspectune status` says why")
        log.info("Making the final model")
        make_final_model(folder, study, inputs, driver.runs, driver.evidence())

    def _drive(self, driver: BaseDriver, inputs: Inputs) -> None:
        try:
            driver.give_up_overdue()
            if driver.has_work:
                log.info("Running %s, in %s", self.resources, self.memory_check.precision)
                self.runner.run(driver, Job.of(inputs, self.resources, self.memory_check.precision, in_ray=True))
            driver.give_up_overdue()
        finally:
            with suppress(Exception):  # the next driver does it too, and the first error matters more
                driver.record_interruption()

    def _tidy_and_score(self, folder: SweepFolder, study: Study) -> None:
        final = study.read(notes.FINAL)
        if final and not unfinished_plan(study):  # every command tidies, as an earlier one may have been killed at it
            folder.models.tidy_after_finish(folder.models.final(final.number), study.finishing_runs())
        score_finalists(folder, study, self.inputs, allow_gpu=self.spec.resources.allows_gpu)
        release_cards()

    def _closing_seconds(self, *, finishes: bool) -> float:
        allow_gpu, parallel = self.spec.resources.allows_gpu, self.resources.parallel
        return closing_seconds(self.inputs, allow_gpu=allow_gpu, parallel=parallel, finishes=finishes)


def _why_it_failed(driver: Driver) -> str:
    failed = [trial for trial in driver.trials.values() if trial.error and not trial.cut_short]
    if failed and (driver.keeps_failing or driver.limit.training_left > 0):
        last = max(failed, key=lambda trial: trial.finished or 0)
        return f"the sweep stopped because its trials keep failing. Trial {last.number}: {last.error}"
    return (
        f"the time ran out after {format_duration(driver.limit.spent)}, before any trial had a model. "
        f"Give the sweep more: aspectune resume {shlex.quote(str(driver.folder.path))} --time DURATION"
    )


def require_ended_search(folder: SweepFolder, trials: Sequence[Trial]) -> None:
    """Refuse to build on these trials unless all have ended and one is complete."""
    if not ranked(trials) or not all(trial.ended for trial in trials):
        raise InputError(f"{folder.path}: the search is not finished. Run `aspectune resume` first.")


@contextmanager
def driving(folder: SweepFolder, wait_seconds: float) -> Iterator[Study]:
    """Be the folder's one driver for the length of the block."""
    with folder.lock(wait_seconds) as is_ours:
        if not is_ours:
            raise InputError(
                f"{folder.path} is in use by another aspectune process, or cannot be written. "
                "Watch it with `aspectune status`, or stop that process first."
            )
        with open_study(folder, for_writing=True) as study:
            yield study


def for_each_task(path: Path, work: Callable[[Path, float], None], started: float) -> None:
    """Work on a sweep, or on each of a suite's in turn, and say how to go on if that ends early.

    `work` gets the sweep's folder, and the moment from which its time counts.
    """
    resume_command = f"aspectune resume {shlex.quote(str(path.resolve()))}"
    try:
        if suite.members(path):
            _for_each_member(path, work, started)
        else:
            work(path, started)
    except KeyboardInterrupt:
        log.info("Every finished trial is kept. To go on: %s", resume_command)
        raise
    except Exception as error:
        if is_disk_full(error):
            advice = f"Every finished trial is kept. Free some space, then run: {resume_command}"
            raise SweepError(f"the disk is full. {advice}") from None
        raise


def _for_each_member(path: Path, work: Callable[[Path, float], None], started: float) -> None:
    failures = []
    for member in suite.members(path):
        log.info("Task %s", member.name)
        try:
            work(member, started)
        except SweepError as error:  # the other tasks may do better
            failures.append(f"{member.name}: {error}")
        started = time.monotonic()  # each task gets the whole time
    if failures:
        raise SweepError("\n".join(failures))
