"""What a sweep would do and cost. Nothing is trained, and no weights are downloaded."""

import math
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

from aspectune.errors import InputError
from aspectune.models.encoder import resolve
from aspectune.models.params import Params
from aspectune.models.tokens import OVERLAP
from aspectune.spaces.defaults import baseline, centre
from aspectune.spaces.dimensions import plain_space
from aspectune.spaces.fit import Fit, fit_machine
from aspectune.spaces.inputs import Inputs, read_inputs
from aspectune.spaces.memory import DoesNotFit
from aspectune.spaces.resources import this_machine
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.tasks.sampling import Sampler

_START_SECONDS = 25
_EFFICIENCY = 0.75  # of the matrix-product rate
_SECONDS_PER_LAYER = 0.003  # in each step, however few its tokens
_ASSUMED_GPU_RATE = {"fp32": 8e12, "bf16": 30e12, "fp16": 30e12}


def make_plan(spec: SweepSpec, card_memory: int | None = None) -> dict[str, Any]:
    """With `card_memory`, or with a GPU and its memory named in the sweep file, that GPU need not be here."""
    inputs, machine = read_inputs(spec, partial(resolve, weights=False)), this_machine()
    if card_memory is None and spec.gpus and not machine.cards:
        if not spec.memory:
            raise InputError("this machine has no GPU. Say how much memory yours has, as in --gpu 16GiB.")
        card_memory = math.ceil(spec.memory / spec.gpus) + 1
    if card_memory:
        machine = replace(machine, cards=1, card_memory=card_memory, cores=max(machine.cores, spec.cpus or 1))
    fit = fit_machine(spec, inputs, machine, spec.max_trials)
    fit.require_some()
    is_assumed = bool(card_memory and fit.share.gpus)
    rate = (_ASSUMED_GPU_RATE[fit.likely_precision] if is_assumed else _measure_rate(fit)) * (fit.share.gpus or 1)
    drawn = {model: _drawn(inputs, centre(space)) for model, space in inputs.spaces.items()}
    shapes = [
        _shape(fit, {"model": model, "batch_size": batch_size, "max_length": max_length}, rate, drawn[model])
        for model, space in inputs.spaces.items()
        for batch_size, max_length in product(space["batch_size"].landmarks(), space["max_length"].landmarks())
    ]
    per_trial = fmean(
        shape["epoch_seconds"] * fmean(inputs.spaces[shape["model"]]["epochs"].landmarks())
        for shape in shapes
        if shape["fits"]
    )
    parallel = fit.share.parallel
    in_time = parallel * math.ceil(spec.time / per_trial) if spec.time else math.inf
    trials = int(min(spec.max_trials or math.inf, in_time))
    first = per_trial
    if spec.baseline:  # on all pairs, it can cost as much as ten trials
        recipe = baseline(inputs.task, inputs.encoders[spec.models[0]], spec.space)
        first = _shape(fit, recipe, rate, _drawn(inputs, recipe)).get("epoch_seconds", 0) * recipe["epochs"]
    training = max(first, (first + per_trial * (trials - 1)) / parallel, per_trial * ((trials - 1) // parallel))
    models = min(trials, spec.models_kept + parallel) + 1  # MLflow holds a copy of the winner
    return {
        "spaces": {model: plain_space(space) for model, space in inputs.spaces.items()},
        "resources": {**asdict(fit.share), "precision": fit.likely_precision, "summary": str(fit.share)},
        "shapes": shapes,
        "trials": trials,
        "seconds": _START_SECONDS + min(training, spec.time or math.inf),
        "speed_measured": not is_assumed,
        "disk": models * inputs.model_bytes,
    }


def _measure_rate(fit: Fit) -> float:
    import torch

    from aspectune.models.linear import operations_per_second
    from aspectune.trainables.device import autocast, choose_precision

    device = torch.device(fit.share.device)
    torch.set_num_threads(fit.share.cpus)
    with autocast(device, choose_precision(device, fit.precision)):
        return operations_per_second(device)


def _drawn(inputs: Inputs, config: dict[str, Any]) -> float:
    """How often an epoch goes through the training rows, over all networks."""
    params, train = Params(**config), inputs.splits.train
    if not (params.undersample or params.oversample):
        return inputs.networks
    drawn = 0.0
    for task in inputs.task.parts(inputs.scheme) or [inputs.task]:
        scheme = task.scheme(train, {})
        targets = [task.target(document, scheme) for document in train]
        targets = [[label] for target in targets for label in target] if task.is_paired else targets
        drawn += len(Sampler(targets, task.unrelated, params.undersample, params.oversample)) / len(targets)
    return drawn


def _shape(fit: Fit, params: dict[str, Any], rate: float, drawn: float) -> dict[str, Any]:
    encoder, texts = fit.inputs.encoders[params["model"]], fit.inputs.texts[params["model"]]
    limit, batch_size = params["max_length"], params["batch_size"]
    in_windows = fit.inputs.task.kind == "tags"
    shape = {**params, "truncated": 0.0 if in_windows else fmean(length > limit for length in texts.lengths)}
    try:
        layout = fit.layout(params)
    except DoesNotFit:
        return {**shape, "fits": False, "peak_memory": int(fit.footprint(params).least(fit.longest(params)))}

    def rows(lengths: list[int]) -> list[int]:
        """A text that is read in windows takes several."""
        windows = (math.ceil((n - limit) / (limit * (1 - OVERLAP))) if in_windows and n > limit else 0 for n in lengths)
        return [min(length, limit) for length, more in zip(lengths, windows, strict=True) for _ in range(1 + more)]

    train, dev = rows(texts.lengths), rows(texts.dev_lengths)

    def forward(lengths: list[int]) -> float:
        return sum(2 * n * (encoder.body_parameters + 2 * n * encoder.layers * encoder.hidden) for n in lengths)

    checkpointing, worst = layout.footprint.checkpointing, train[:batch_size]
    operations = (3 + checkpointing) * drawn * forward(train) + fit.inputs.networks * forward(dev)
    overhead = math.ceil(drawn * len(train) / batch_size) * encoder.layers * _SECONDS_PER_LAYER
    return {
        **shape,
        "fits": True,
        "peak_memory": int(layout.peak(worst)),
        "micro_batches": [len(worst[group]) for group in layout.passes(worst)],
        "checkpointing": checkpointing,
        "epoch_seconds": operations / (rate * _EFFICIENCY) + overhead,
    }
