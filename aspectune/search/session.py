"""One command's work on a sweep: from taking its lock to closing its MLflow run."""

import logging
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from aspectune.errors import InputError, SweepError, is_disk_full
from aspectune.models.cards import release_cards
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory_check import MemoryCheck
from aspectune.planning.resources import TrialResources
from aspectune.planning.speed import closing_seconds
from aspectune.search.driver import Driver, Observer
from aspectune.search.results.final_scores import score_finalists
from aspectune.search.results.summary import summarise
from aspectune.search.runners.base import Runner
from aspectune.search.state import notes, suite
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.study import Study
from aspectune.search.state.trial import ranked
from aspectune.search.tracking.sync import MlflowSync
from aspectune.spaces.spec import SweepSpec
from aspectune.trainables.job import Job
from aspectune.units import format_duration

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Session:
    """A task's checked inputs, with the place and the resources for its trials."""

    spec: SweepSpec
    inputs: Inputs
    runner: Runner
    memory_check: MemoryCheck

    @classmethod
    def prepare(cls, spec: SweepSpec, inputs: Inputs, runner: Runner) -> "Session":
        """Settle the resources, and refuse a sweep that cannot run with them."""
        memory_check = MemoryCheck.of(inputs, spec.precision, runner.assign_resources(spec, inputs))
        memory_check.require_some_config()
        return cls(spec=spec, inputs=inputs, runner=runner, memory_check=memory_check)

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
        """Run the trials and score the finalists. However that ends, the study and MLflow are told."""
        study.write(notes.STATUS, "KILLED")  # stays so unless the sweep gets to say otherwise
        study.write(notes.RAN_ON_GPUS, bool(self.resources.gpus))
        sync = MlflowSync(folder)
        driver = Driver(folder, study, self.memory_check, [sync, *observers], searches=searches, started=started)
        status: notes.RunStatus = "FAILED"
        try:
            self._run_trials(driver)
            if searches and driver.proposer.is_exhausted:
                log.info("Every config of the space has been tried, so the search ends here")
            score_finalists(folder, study, self.inputs, allow_gpu=self.spec.resources.allows_gpu)
            release_cards()
            if driver.keeps_failing or not ranked(driver.trials.values()):
                raise SweepError(_why_it_failed(driver))
            if driver.storage:
                driver.storage.remove()
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            with suppress(Exception):  # `status` and `resume` make up for this, and the first error matters more
                driver.record_interruption()
                study.write(notes.STATUS, status)
                sync.close(status, study.trials(), summarise(folder, study))

    def _run_trials(self, driver: Driver) -> None:
        if self.spec.budget.time:
            allow_gpu, parallel = self.spec.resources.allows_gpu, self.resources.parallel
            driver.limit.closing_seconds = closing_seconds(self.inputs, allow_gpu=allow_gpu, parallel=parallel)
        driver.give_up_overdue()
        if driver.has_work:
            log.info("Running %s", self.resources)
            self.runner.run(driver, Job.of(self.inputs, self.resources, self.memory_check.precision, in_ray=True))
        driver.give_up_overdue()


def _why_it_failed(driver: Driver) -> str:
    failed = [trial for trial in driver.trials.values() if trial.error and not trial.cut_short]
    if failed and (driver.keeps_failing or driver.limit.training_left > 0):
        last = max(failed, key=lambda trial: trial.finished or 0)
        return f"the sweep stopped because its trials keep failing. Trial {last.number}: {last.error}"
    return (
        f"the time ran out after {format_duration(driver.limit.spent)}, before any trial had a model. "
        f"Give the sweep more: aspectune resume {shlex.quote(str(driver.folder.path))} --time DURATION"
    )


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
