"""One fine-tune in this process, without Ray, Optuna or MLflow."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from aspectune.errors import InputError
from aspectune.files import new_folder, require_unused
from aspectune.models.params import Params
from aspectune.spaces.defaults import centre
from aspectune.spaces.dimensions import fixed_values
from aspectune.spaces.fit import fit_machine
from aspectune.spaces.inputs import read_inputs
from aspectune.spaces.resources import this_machine
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.trainables.job import Job, Report

log = logging.getLogger(__name__)


def train(spec: SweepSpec, out: Path, on_report: Callable[[Report], None]) -> dict[str, Any]:
    """Train the config that `spec` fixes, with the default space's centre for the rest, and save it."""
    require_unused(out)
    if searched := [name for name in spec.space if name not in fixed_values(spec.space)]:
        raise InputError(
            f"`train` runs one config, but the space searches {', '.join(searched)}. "
            f"Fix each, as in --set space.{searched[0]}=VALUE, or run `aspectune sweep`."
        )
    inputs = read_inputs(spec)
    # torch is imported only now, so that a bad file fails at once
    from aspectune.models import caveats
    from aspectune.models.predictor import Predictor
    from aspectune.trainables.loop import fine_tune
    from aspectune.trainables.workshop import Workshop

    params = centre(inputs.spaces[spec.models[0]])
    machine = this_machine(use_cards=spec.gpus != 0)
    if spec.cpus and spec.cpus > machine.cores:  # as in the best config of a sweep on a larger machine
        log.warning(
            "resources.cpus is %d, but there are %d cores: scores may differ a little", spec.cpus, machine.cores
        )
        spec = replace(spec, cpus=machine.cores)
    inputs = replace(inputs, spaces={params["model"]: spec.fixed_to(params).space})
    fit = replace(fit_machine(spec, inputs, machine, trials=1), in_ray=False)
    fit.require_some()
    with new_folder(out.resolve()) as folder:
        for report in fine_tune(Workshop(Job.of(fit)), Params(**params), spec.seed, folder):
            on_report(report)
    predictor = Predictor(out, allow_gpu=bool(fit.share.gpus))
    dev = inputs.splits.dev
    warnings = caveats.of_trained_model(predictor, inputs.splits.train, dev, predictor.answer(dev))
    for warning in warnings:
        log.warning("%s", warning)
    return {
        "params": params,
        "model": str(out.resolve()),
        "epoch": predictor.description.epoch,
        "dev": predictor.description.dev,
        "test": {name: predictor.evaluate(gold) for name, gold in inputs.splits.test.items()},
        "warnings": warnings,
    }
