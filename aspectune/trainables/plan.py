"""What a sweep would do and cost. A few steps are timed on random weights, so none are downloaded."""

import heapq
import math
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, islice, product, repeat
from statistics import fmean
from typing import Any

from aspectune.errors import InputError
from aspectune.models.encoder import resolve
from aspectune.models.params import Params
from aspectune.models.tokens import OVERLAP
from aspectune.spaces.defaults import baseline, centre, priors
from aspectune.spaces.dimensions import plain_space
from aspectune.spaces.fit import Fit, fit_machine
from aspectune.spaces.inputs import Inputs, read_inputs
from aspectune.spaces.memory import DoesNotFit, precision_for
from aspectune.spaces.resources import this_machine
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.tasks.sampling import Sampler
from aspectune.trainables.timing import Speed, assumed_gpu_speed, closing_seconds, forward_operations, measure_speed

_START_SECONDS = 25
_KEPT_BY_PRUNING = 0.75  # of the epochs of a trial that the sampler proposes
_LOW, _HIGH = 0.6, 1.6  # the sampler may favour quick or slow configs, and trials side by side slow each other


def make_plan(spec: SweepSpec, card_memory: int | None = None) -> dict[str, Any]:
    """With `card_memory`, or with a GPU and its memory named in the sweep file, that GPU need not be here."""
    inputs = read_inputs(spec, partial(resolve, weights=False))
    machine = this_machine(use_cards=spec.gpus != 0 and card_memory is None)
    if card_memory is None and spec.gpus and not machine.cards:
        if not spec.memory:
            raise InputError("this machine has no GPU. Say how much memory yours has, as in --gpu 16GiB.")
        card_memory = math.ceil(spec.memory / spec.gpus) + 1
    if card_memory:
        machine = replace(machine, cards=1, card_memory=card_memory, cores=max(machine.cores, spec.cpus or 1))
    fit = fit_machine(spec, inputs, machine, spec.max_trials)
    fit.require_some()
    is_assumed = bool(card_memory and fit.share.gpus)
    speeds = {model: _speed(fit, model, is_assumed) for model in inputs.spaces}
    drawn = {model: _drawn(inputs, centre(space)) for model, space in inputs.spaces.items()}
    crfs = {corner["model"]: corner.get("crf", False) for corner in fit.corners(-1)}
    shapes = [
        _shape(
            fit, {"model": model, "batch_size": size, "max_length": length}, crfs[model], speeds[model], drawn[model]
        )
        for model, space in inputs.spaces.items()
        for size, length in product(space["batch_size"].landmarks(), space["max_length"].landmarks())
    ]
    trials, seconds = _duration(spec, fit, speeds, shapes)
    most = spec.time or math.inf
    models = min(trials, spec.models_kept + fit.share.parallel) + 1  # MLflow holds a copy of the winner
    return {
        "spaces": {model: plain_space(space) for model, space in inputs.spaces.items()},
        "resources": {**asdict(fit.share), "precision": fit.likely_precision, "summary": str(fit.share)},
        "shapes": shapes,
        "trials": trials,
        "seconds": min(seconds, most),
        "seconds_range": [min(_LOW * seconds, most), min(_HIGH * seconds, most)] if spec.max_trials else [most, most],
        "speed_measured": not is_assumed,
        "disk": models * inputs.model_bytes,
    }


def _speed(fit: Fit, model: str, is_assumed: bool) -> Speed:
    encoder, space = fit.inputs.encoders[model], fit.inputs.spaces[model]
    if is_assumed:
        return assumed_gpu_speed(encoder, precision_for(encoder, fit.likely_precision), fit.share.gpus)
    likely = priors(space)[0]
    smallest = next(corner for corner in fit.corners(0) if corner["model"] == model)
    for config in (likely, likely | smallest):
        with suppress(DoesNotFit):
            fit.layout(config)
            return measure_speed(fit, config)
    return Speed(0, 0)  # none of its configs will run


def _duration(spec: SweepSpec, fit: Fit, speeds: dict[str, Speed], shapes: list[dict[str, Any]]) -> tuple[int, float]:
    """How many trials run, and for how many seconds. The first configs are known, and the sampler's are averaged."""
    inputs = fit.inputs

    def seconds_of(config: dict[str, Any]) -> float:
        shape = _shape(fit, config, config.get("crf", False), speeds[config["model"]], _drawn(inputs, config))
        return float(shape.get("epoch_seconds", 0) * config["epochs"])

    opening = [baseline(inputs.task, inputs.encoders[spec.models[0]], spec.space)] if spec.baseline else []
    if spec.search.priors:
        opening += chain.from_iterable(zip(*map(priors, inputs.spaces.values()), strict=True))
    sampled = (_KEPT_BY_PRUNING if spec.search.prune else 1) * fmean(
        shape["epoch_seconds"] * fmean(inputs.spaces[shape["model"]]["epochs"].landmarks())
        for shape in shapes
        if shape["fits"]
    )
    overhead = _START_SECONDS + closing_seconds(inputs, bool(fit.share.gpus), fit.share.parallel)
    busy_until, trials = [0.0] * fit.share.parallel, 0  # for each worker
    for seconds in islice(chain(map(seconds_of, opening), repeat(sampled)), spec.max_trials):
        if trials and spec.time and overhead + busy_until[0] >= spec.time:
            break
        heapq.heapreplace(busy_until, busy_until[0] + seconds)
        trials += 1
    return trials, overhead + max(busy_until)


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


def _shape(fit: Fit, params: dict[str, Any], crf: bool, speed: Speed, drawn: float) -> dict[str, Any]:
    encoder, texts = fit.inputs.encoders[params["model"]], fit.inputs.texts[params["model"]]
    limit, batch_size = params["max_length"], params["batch_size"]
    in_windows = fit.inputs.task.kind == "tags"
    shape = {**params, "truncated": 0.0 if in_windows else fmean(length > limit for length in texts.lengths)}
    params = params | {"crf": crf}
    try:
        layout = fit.layout(params)
    except DoesNotFit:
        return {**shape, "fits": False, "peak_memory": int(fit.footprint(params).least(fit.longest(params)))}

    def rows(lengths: list[int]) -> list[int]:
        """A text that is read in windows takes several."""
        windows = (math.ceil((n - limit) / (limit * (1 - OVERLAP))) if in_windows and n > limit else 0 for n in lengths)
        return [min(length, limit) for length, more in zip(lengths, windows, strict=True) for _ in range(1 + more)]

    train, dev = rows(texts.lengths), rows(texts.dev_lengths)

    checkpointing, worst = layout.footprint.checkpointing, train[:batch_size]
    operations = (3 + checkpointing) * drawn * forward_operations(encoder, train)
    operations += fit.inputs.networks * forward_operations(encoder, dev)
    steps = math.ceil(drawn * len(train) / batch_size)
    return {
        **shape,
        "fits": True,
        "peak_memory": int(layout.peak(worst)),
        "micro_batches": [len(worst[group]) for group in layout.passes(worst)],
        "checkpointing": checkpointing,
        "epoch_seconds": operations * speed.seconds_per_operation + steps * speed.seconds_per_step,
    }
