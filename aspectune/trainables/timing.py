"""How long training steps and a sweep's closing work take."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from statistics import fmean, median
from typing import Any

from aspectune.models.encoder import Encoder
from aspectune.models.params import Params
from aspectune.spaces.fit import Fit
from aspectune.spaces.inputs import Inputs
from aspectune.trainables.job import Job

_EFFICIENCY = 0.6  # the share of the matrix-product rate that a whole network reaches
_ASSUMED_GPU_RATE = {"fp32": 8e12, "bf16": 30e12, "fp16": 30e12}  # operations a second
_ASSUMED_SECONDS_PER_LAYER = 0.003  # in each step on a GPU, however few its tokens
_TIMED_TOKENS = {"cpu": 512, "cuda": 8192}
_TIMED_SECONDS = 1.0
_CLOSING_SECONDS = 5.0  # for stopping Ray, loading the finalists and writing to MLflow
_FETCHED_BYTES_PER_SECOND = 100e6  # from a worker, with hashing
_COMPARED_ON_DEV = 3  # the winner, the runner-up and the baseline


@dataclass(frozen=True)
class Speed:
    """A step takes a fixed time, plus a time for its arithmetic."""

    seconds_per_step: float
    seconds_per_operation: float


def forward_operations(encoder: Encoder, lengths: Sequence[int]) -> float:
    """Of one forward pass over texts with these numbers of tokens. Training takes three times as many."""
    attention = 2 * encoder.layers * encoder.hidden
    return sum(2 * length * (encoder.body_parameters + length * attention) for length in lengths)


def assumed_gpu_speed(encoder: Encoder, precision: str, share_of_card: float) -> Speed:
    rate = _ASSUMED_GPU_RATE[precision] * _EFFICIENCY * share_of_card
    return Speed(encoder.layers * _ASSUMED_SECONDS_PER_LAYER, 1 / rate)


def measure_speed(fit: Fit, config: dict[str, Any]) -> Speed:
    """Time real steps of two sizes, on the sweep's own texts and random weights."""
    import numpy as np
    import torch

    from aspectune.trainables.device import held_within
    from aspectune.trainables.stepper import Stepper
    from aspectune.trainables.workshop import Workshop

    workshop, params = Workshop(Job.of(fit), is_pretrained=False), Params(**config)
    if parts := workshop.task.parts(workshop.scheme):
        workshop = workshop.for_part(parts[0])
    torch.set_num_threads(fit.share.cpus)
    encoder, network = fit.inputs.encoders[params.model], workshop.network(params, seed=0)
    rows, targets = workshop.rows(params)[0], workshop.targets(params)
    stepper = Stepper(network, params, rows, workshop.layout(network, params), workshop.precision(params.model))
    order = cycle(np.random.default_rng(0).permutation(len(rows)))

    def time_step(examples: int) -> tuple[float, float]:
        """The seconds and the operations of a step. Its first run, which allocates and compiles, is left out."""
        batch = [next(order) for _ in range(examples)]
        chosen, wanted = [rows[index] for index in batch], [targets[index] for index in batch]
        stepper.step(chosen, wanted, factor=0, seed=[0])
        timings: list[float] = []
        while sum(timings) < _TIMED_SECONDS:
            started = time.perf_counter()
            stepper.step(chosen, wanted, factor=0, seed=[0])
            timings.append(time.perf_counter() - started)
        return median(timings), 3 * forward_operations(encoder, [len(row) for row in chosen])

    many = max(4, round(_TIMED_TOKENS[fit.share.device] / fmean(map(len, rows))))
    with held_within(workshop.device, workshop.memory, ceiling=workshop.memory, spare=0):
        large_seconds, large_operations = time_step(many)
        small_seconds, small_operations = time_step(many // 4)
    at_most = large_seconds / large_operations
    slope = (large_seconds - small_seconds) / max(large_operations - small_operations, 1)
    slope = min(max(slope, at_most / 10), at_most)  # a noisy timing must not make either part negative
    return Speed(large_seconds - slope * large_operations, slope / (fit.share.gpus or 1))


def closing_seconds(inputs: Inputs, allow_gpu: bool, parallel: int) -> float:
    """The time that a sweep needs after its last trial, most of it for scoring the finalists on this machine."""
    import torch

    from aspectune.models.linear import operations_per_second

    has_gpu = allow_gpu and torch.cuda.device_count() > 0
    rate = _ASSUMED_GPU_RATE["fp32"] if has_gpu else operations_per_second(torch.device("cpu"))
    on_dev = max(
        forward_operations(encoder, inputs.texts[name].dev_lengths) for name, encoder in inputs.encoders.items()
    )
    test_size = sum(map(len, inputs.splits.test.values())) / len(inputs.splits.dev)
    scored_on_test = 1 + len(inputs.encoders)  # the baseline, and each encoder's best
    operations = inputs.networks * on_dev * (_COMPARED_ON_DEV + scored_on_test * test_size)
    fetching = parallel * inputs.model_bytes / _FETCHED_BYTES_PER_SECOND
    return _CLOSING_SECONDS + fetching + operations / (rate * _EFFICIENCY)
