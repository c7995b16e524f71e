"""One fine-tune in this process, without Ray, Optuna or MLflow."""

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


def train(spec: SweepSpec, out: Path, on_report: Callable[[Report], None]) -> dict[str, Any]:
    """Train the config that `spec` fixes, with the default space's centre for the rest, and save it."""
    require_unused(out)
    if searched := [name for name in spec.space if name not in fixed_values(spec.space)]:
        raise InputError(
            f"`train` runs one config, but the space searches {', '.join(searched)}. "
            f"Fix each, as in --set space.{searched[0]}=VALUE, or run `aspectune sweep`."
        )
    inputs = read_inputs(spec)
    # torch is imported only now, so that bad input fails at once
    from aspectune.models.predictor import Predictor
    from aspectune.trainables.loop import fine_tune
    from aspectune.trainables.workshop import Workshop

    params = centre(inputs.spaces[spec.models[0]])
    fit = fit_machine(spec, replace(inputs, spaces={params["model"]: spec.fixed_to(params).space}), this_machine(), 1)
    fit = replace(fit, in_ray=False)
    fit.require_some()
    with new_folder(out.resolve()) as folder:
        for report in fine_tune(Workshop(Job.of(fit)), Params(**params), spec.seed, folder):
            on_report(report)
    predictor = Predictor(out)
    return {
        "params": params,
        "model": str(out.resolve()),
        "epoch": predictor.description.epoch,
        "dev": predictor.description.dev,
        "test": {name: predictor.evaluate(gold) for name, gold in inputs.splits.test.items()},
    }
