"""Running one config in this process, without Ray, Optuna or MLflow. torch is imported late, as it is slow."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from aspectune.errors import InputError
from aspectune.inference import caveats
from aspectune.inference.predictor import Predictor
from aspectune.models.config import Config
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory_check import MemoryCheck, resources_on
from aspectune.planning.resources import this_machine
from aspectune.result import Result
from aspectune.spaces.dimensions import fixed_values
from aspectune.spaces.spec import Budget, SweepSpec
from aspectune.tasks.metrics import Metrics
from aspectune.trainables.job import Job, Run, TrialUpdate, is_worth_telling

if TYPE_CHECKING:
    from aspectune.trainables.worker_cache import WorkerCache

log = logging.getLogger(__name__)

OnUpdate = Callable[[TrialUpdate], None]


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedModel(Result):
    params: Config
    model: Path
    epoch: int
    dev: Metrics
    test: dict[str, Metrics]
    warnings: list[str]

    @classmethod
    def of(cls, predictor: Predictor, config: Config, inputs: Inputs, warnings: list[str]) -> "TrainedModel":
        """Test a model that has just been saved, and log its warnings."""
        warnings = [*warnings, *caveats.of_learnt_texts(predictor, inputs.tests)]
        for warning in warnings:
            log.warning("%s", warning)
        return cls(
            params=config,
            model=predictor.folder.resolve(),
            epoch=predictor.metadata.epoch,
            dev=predictor.metadata.dev,
            test={name: predictor.evaluate(gold, inputs.objective) for name, gold in inputs.tests.items()},
            warnings=warnings,
        )


def require_one_config(spec: SweepSpec, command: str) -> None:
    searched = [name for name in spec.space if name not in fixed_values(spec.space)]
    if searched:
        raise InputError(
            f"`{command}` runs one config, but the space searches {', '.join(searched)}. "
            f"Fix each, as in --set space.{searched[0]}=VALUE, or run `aspectune sweep`."
        )


@contextmanager
def worker_here(run: Run, spec: SweepSpec, inputs: Inputs) -> Iterator["WorkerCache"]:
    """Yield a worker that has this machine to itself. torch's settings are the user's again afterwards."""
    from aspectune.models.torch_settings import restored_afterwards
    from aspectune.trainables.worker_cache import WorkerCache

    check = _memory_check(run, spec, inputs)
    with restored_afterwards(uses_gpu=bool(check.resources.gpus)):
        yield WorkerCache(Job.of(inputs, check.resources, check.precision, in_ray=False))


def run_to_the_end(worker: "WorkerCache", run: Run, out: Path, on_update: OnUpdate, deadline: float = math.inf) -> bool:
    """Returns whether the deadline has cut it short. Of very many epochs, only some are passed on."""
    from aspectune.trainables.fine_tune import fine_tune

    for update in fine_tune(worker, run, out, deadline=deadline):
        if not update.epoch or is_worth_telling(update.epoch.number, run.config.epochs):
            on_update(update)
    return update.cut_short


def without_scores(update: TrialUpdate) -> TrialUpdate:
    """For a run that holds nothing out, whose scores say nothing."""
    return replace(update, epoch=update.epoch and replace(update.epoch, dev={}))


def _memory_check(run: Run, spec: SweepSpec, inputs: Inputs) -> MemoryCheck:
    """What one run gets of this machine, and its precision. Refuses a run that does not fit."""
    asked, machine = spec.resources, this_machine(allow_gpu=spec.resources.allows_gpu)
    if asked.cpus and asked.cpus > machine.cores:  # as in the best config of a sweep on a larger machine
        log.warning(
            "resources.cpus is %d, but there are %d cores: scores may differ a little", asked.cpus, machine.cores
        )
        asked = asked.replace(cpus=machine.cores)
    alone = spec.fixed_to(run.config, run.seed).replace(resources=asked, budget=Budget(trials=1))
    inputs = replace(inputs, spaces={run.config.model: alone.space})
    check = MemoryCheck.of(inputs, spec.precision, resources_on(machine, alone, inputs), in_ray=False)
    check.require_some_config()
    return check
