"""One fine-tune in this process, without Ray, Optuna or MLflow."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from aspectune.data.read import read_labelled
from aspectune.errors import InputError
from aspectune.files import new_folder, require_unused
from aspectune.inference import caveats
from aspectune.inference.predictor import Predictor
from aspectune.models.config import Config
from aspectune.models.encoder import resolve
from aspectune.planning.encoder_choice import with_encoders
from aspectune.planning.inputs import Inputs, read_inputs
from aspectune.planning.memory_check import MemoryCheck, resources_on
from aspectune.planning.resources import this_machine
from aspectune.result import Result
from aspectune.spaces.defaults import centre
from aspectune.spaces.dimensions import fixed_values
from aspectune.spaces.spec import Budget, SweepSpec
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.objective import Objective
from aspectune.trainables.job import Job, Run, TrialUpdate

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedModel(Result):
    params: Config
    model: Path
    epoch: int
    dev: Metrics
    test: dict[str, Metrics]
    warnings: list[str]


def train_one(
    spec: SweepSpec, objective: Objective | None, out: Path, on_update: Callable[[TrialUpdate], None]
) -> TrainedModel:
    """Train the config that `spec` fixes, with the default space's centre for the rest, and save it."""
    require_unused(out)
    searched = [name for name in spec.space if name not in fixed_values(spec.space)]
    if searched:
        raise InputError(
            f"`train` runs one config, but the space searches {', '.join(searched)}. "
            f"Fix each, as in --set space.{searched[0]}=VALUE, or run `aspectune sweep`."
        )
    find_encoder, read_file = cache(resolve), cache(partial(read_labelled, options=spec.data.read_options))
    spec = with_encoders(spec, find_encoder, read_file, only_the_quickest=True)
    inputs = read_inputs(spec, objective, find_encoder=find_encoder, read_file=read_file)
    # torch is imported only now, so that a bad file fails at once
    from aspectune.models.torch_settings import restored_afterwards
    from aspectune.trainables.fine_tune import fine_tune
    from aspectune.trainables.worker_cache import WorkerCache

    run = Run(centre(inputs.spaces[spec.encoder_names[0]]), spec.seed)
    check = _memory_check(run, spec, inputs)
    job = Job.of(inputs, check.resources, check.precision, in_ray=False)
    with new_folder(out.resolve(), is_output=True) as folder, restored_afterwards(uses_gpu=bool(job.resources.gpus)):
        for update in fine_tune(WorkerCache(job), run, folder):
            on_update(update)

    predictor, data = Predictor(out, allow_gpu=bool(check.resources.gpus)), inputs.data
    warnings = caveats.of_trained_model(
        predictor, train=data.train, dev=data.dev, predicted=predictor.answer(data.dev), tests=inputs.tests
    )
    for warning in warnings:
        log.warning("%s", warning)
    return TrainedModel(
        params=run.config,
        model=out.resolve(),
        epoch=predictor.metadata.epoch,
        dev=predictor.metadata.dev,
        test={name: predictor.evaluate(gold, inputs.objective) for name, gold in inputs.tests.items()},
        warnings=warnings,
    )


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
