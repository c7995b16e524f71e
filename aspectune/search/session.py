"""One command's work on a sweep: its phases in turn, and then the scoring of the finalists."""

import logging
import shlex
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from aspectune.errors import SweepError
from aspectune.inference.predictor import Predictor
from aspectune.models.gpus import release_gpus
from aspectune.planning.cost import CostModel
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory_check import MemoryCheck
from aspectune.planning.resources import TrialResources
from aspectune.search.driver import Driver, Observer
from aspectune.search.finishing.final_model import Outcome, best_saved_trial, make_final_model
from aspectune.search.finishing.held_out import store_fold_scores
from aspectune.search.finishing.limits import measure_limits
from aspectune.search.finishing.plan import settle_plan, unfinished_plan
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.policies.auto import AutoPolicy
from aspectune.search.policies.base import Policy
from aspectune.search.policies.confirm import ConfirmPolicy
from aspectune.search.policies.finish import FinishPolicy
from aspectune.search.policies.search import SearchPolicy
from aspectune.search.results.final_scores import score_finalists
from aspectune.search.runners.base import Runner
from aspectune.search.state import attributes
from aspectune.search.state.final import MeasuredLimits
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.state.trial import ranked
from aspectune.search.strategy.time_limit import TimeLimit, budget_limit
from aspectune.search.tracking.sync import MlflowSync
from aspectune.spaces.spec import SweepSpec
from aspectune.trainables.job import Job
from aspectune.trainables.storage import Storage
from aspectune.units import format_duration

log = logging.getLogger(__name__)


class Phase(Enum):
    """Each has a policy in `policies/`, which decides what is trained. The study records when it has ended."""

    SEARCH = auto()  # ends when the budget is spent. `auto` has none, as it searches within its race
    CONFIRM = auto()  # ends when no rerun is waiting
    FINISH = auto()  # ends when `FINAL` has the plan in `FINISH_PLAN`


Phases = Iterable[tuple[Phase, TimeLimit]]


def phases_of_sweep(spec: SweepSpec, study: Study, started: float) -> Phases:
    """What `sweep`, `auto` and `resume` have left to do. `started` is when the command began."""
    budget, interrupted = budget_limit(spec, study, started), unfinished_plan(study)
    if not spec.finish.auto:
        yield Phase.SEARCH, budget
    elif any(trial.kind == "rerun" and not trial.ended for trial in study.trials()):
        yield from phases_of_confirm()  # a search would take these along
    has_new_time = study.read(attributes.AUTO_PLANNED_FOR) != spec.budget.time
    if spec.finish.auto and (has_new_time or (interrupted and interrupted.shares_budget)):
        yield Phase.FINISH, budget
    elif interrupted:
        yield Phase.FINISH, TimeLimit(interrupted.seconds, time.monotonic())


def phases_of_confirm() -> Phases:
    yield Phase.CONFIRM, TimeLimit(None, time.monotonic())


def phases_of_finish(study: Study, seconds: float | None, started: float) -> Phases:
    """Without `seconds`, an interrupted `finish` keeps the time that it had."""
    interrupted = unfinished_plan(study)
    if seconds is None and interrupted and not interrupted.shares_budget:
        seconds = interrupted.seconds
    yield Phase.FINISH, TimeLimit(seconds, started)


@dataclass(frozen=True, kw_only=True)
class Session:
    """A task's checked inputs, with the runner and the resources for its trials."""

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
        limits = measure_limits(inputs, spec.finish, limits)
        return cls(spec=spec, inputs=inputs, runner=runner, memory_check=memory_check, limits=limits)

    @property
    def resources(self) -> TrialResources:
        return self.memory_check.resources

    def frozen(self, spec: SweepSpec) -> SweepSpec:
        """The spec to store. It states the precision, and on CPUs the thread count, as both move a score a little."""
        spec = spec.replace(precision=self.memory_check.precision)
        if self.resources.gpus:
            return spec
        return spec.replace(resources=spec.resources.replace(cpus=self.resources.cpus))

    def run(self, folder: SweepFolder, study: Study, observers: Sequence[Observer], phases: Phases) -> None:
        steps = {Phase.SEARCH: self._search, Phase.CONFIRM: self._confirm, Phase.FINISH: self._finish}
        with self._recorded(folder, study, observers) as observers:
            for phase, limit in phases:
                steps[phase](folder, study, observers, limit)
            self._tidy_and_score(folder, study)

    def _search(self, folder: SweepFolder, study: Study, observers: Sequence[Observer], limit: TimeLimit) -> None:
        costs = self._costs if limit.seconds else None
        if costs:
            limit.closing_seconds = costs.closing_seconds(with_final_model=False)
        policy = SearchPolicy(folder, study, self.memory_check, limit, costs)
        driver = self._drive(folder, study, observers, policy, self.inputs)
        if policy.is_exhausted:
            log.info("Every config of the space has been tried, so the search ends here")
        self._require_success(driver)

    def _confirm(self, folder: SweepFolder, study: Study, observers: Sequence[Observer], limit: TimeLimit) -> None:
        policy = ConfirmPolicy(folder, study, self.memory_check, limit)
        self._require_success(self._drive(folder, study, observers, policy, self.inputs))

    def _finish(self, folder: SweepFolder, study: Study, observers: Sequence[Observer], limit: TimeLimit) -> None:
        inputs = self.inputs.with_unlabelled(folder.read_unlabelled())
        if limit.seconds:
            limit.closing_seconds = self._costs.closing_seconds(with_final_model=True)
        scheduler = Scheduler(inputs.data, self._costs, self.resources.parallel, folder.models)
        plan = settle_plan(folder, study, inputs, scheduler, limit, self.limits.allowed)
        if limit.is_budget and limit.seconds:
            study.write(attributes.AUTO_PLANNED_FOR, limit.seconds)
        if unfinished_plan(study) is None:
            log.info("The final model stays as it is. Only more time, trials or weak labels could improve it")
            return
        race_policy = AutoPolicy if plan.begins_on_dev else FinishPolicy
        policy = race_policy(folder, study, limit, inputs=inputs, plan=plan, scheduler=scheduler)
        driver = self._drive(folder, study, observers, policy, inputs)
        if best_saved_trial(folder, study.trials(), self.limits.allowed) is None:
            raise SweepError(_why_it_failed(driver))
        if driver.keeps_failing:
            log.warning("the runs keep failing; `aspectune status` says why")
        log.info("Making the final model")
        outcome = Outcome(
            runs=policy.runs, winner=policy.winner, candidates=policy.candidates, more_time=policy.on_more_time()
        )
        make_final_model(folder, study, inputs, outcome, self.limits.allowed, self._open_model)

    def _open_model(self, model: Path) -> Predictor:
        return self.runner.open_model(model, self.resources)

    def _tidy_and_score(self, folder: SweepFolder, study: Study) -> None:
        final = study.read(attributes.FINAL)
        if final and not unfinished_plan(study):  # every command tidies, as an earlier one may have been killed at it
            folder.models.tidy_after_finish(folder.models.final(final.number), study.all_trials(), folder.weak_file)
        score_finalists(folder, study, self.inputs, self._open_model)
        store_fold_scores(folder, study, self.inputs)
        release_gpus()

    @cached_property
    def _costs(self) -> CostModel:
        return CostModel.guessed(self.inputs, self.resources, self.memory_check.likely_precision)

    def _drive(
        self, folder: SweepFolder, study: Study, observers: Sequence[Observer], policy: Policy, inputs: Inputs
    ) -> Driver:
        """Run trials until the policy has no more."""
        driver = Driver(folder, study, self.memory_check, observers, policy)
        try:
            driver.give_up_overdue()
            if driver.has_work:
                log.info("Running %s, in %s", self.resources, self.memory_check.precision)
                self.runner.run(driver, Job.of(inputs, self.resources, self.memory_check.precision, in_ray=True))
            driver.give_up_overdue()
        finally:
            with suppress(Exception):  # the next driver does it too, and the first error matters more
                driver.record_interruption()
        return driver

    def _require_success(self, driver: Driver) -> None:
        if driver.keeps_failing or not ranked(driver.trials.values()):
            self._tidy_and_score(driver.folder, driver.study)
            raise SweepError(_why_it_failed(driver))

    @contextmanager
    def _recorded(self, folder: SweepFolder, study: Study, observers: Sequence[Observer]) -> Iterator[list[Observer]]:
        """Yield the observers with MLflow's among them. However the block ends, the study and MLflow are told."""
        from aspectune.search.tracking.client import our_settings  # slow to import

        study.write(attributes.STATUS, "KILLED")  # stays so unless the sweep gets to say otherwise
        study.write(attributes.RAN_ON_GPUS, bool(self.resources.gpus))
        study.write(attributes.MEASURED_LIMITS, self.limits)
        status: attributes.RunStatus = "FAILED"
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
                    study.write(attributes.STATUS, status)
                    sync.close(status, study)


def _why_it_failed(driver: Driver) -> str:
    failed = [trial for trial in driver.trials.values() if trial.error and not trial.cut_short]
    if failed and (driver.keeps_failing or driver.limit.training_left > 0):
        last = max(failed, key=lambda trial: trial.finished or 0)
        return f"the sweep stopped because its trials keep failing. Trial {last.number}: {last.error}"
    return (
        f"the time ran out after {format_duration(driver.limit.spent)}, before any trial had a model. "
        f"Give the sweep more: aspectune resume {shlex.quote(str(driver.folder.path))} --time DURATION"
    )
