"""Timing real training steps, for `plan`."""

import time
from dataclasses import replace
from itertools import cycle
from statistics import fmean, median

import numpy as np
import torch

from aspectune.models.config import Config
from aspectune.planning.inputs import Inputs
from aspectune.planning.resources import UNKNOWN_MEMORY, TrialResources
from aspectune.planning.speed import TRAINING_PASSES, Speed, forward_operations
from aspectune.trainables.device import within_memory
from aspectune.trainables.job import Job, Run
from aspectune.trainables.stepper import Stepper, targets_of_rows
from aspectune.trainables.worker_cache import WorkerCache

_TIMED_TOKENS = {"cpu": 512, "cuda": 8192}
_TIMED_SECONDS = 1.0


def measure_speed(inputs: Inputs, resources: TrialResources, precision: str, config: Config) -> Speed:
    """Time steps of two sizes, on the sweep's own texts and random weights."""
    unlimited = replace(resources, memory=UNKNOWN_MEMORY)  # the limit is a worker's, and this process may hold more
    cache = WorkerCache(Job.of(inputs, unlimited, precision, in_ray=False), is_pretrained=False)
    if cache.task.parts(cache.schema):
        cache = cache.for_part(0)
    torch.set_num_threads(resources.cpus)
    network, rows, targets = cache.new_network(Run(config, seed=0)), cache.train_rows(config), cache.targets(config)
    stepper = Stepper(network, config, rows, cache.micro_batch_plan(network, config), cache.precision(config.model))
    order = cycle(np.random.default_rng(0).permutation(len(rows)))

    def time_step(row_count: int) -> tuple[float, float]:
        """The seconds and the operations of a step. Its first run, which allocates and compiles, is left out."""
        batch = [next(order) for _ in range(row_count)]
        batch_rows, batch_targets = [rows[index] for index in batch], targets_of_rows(targets, batch)
        timings: list[float] = []
        while sum(timings[1:]) < _TIMED_SECONDS:
            started = time.perf_counter()
            stepper.step(batch_rows, batch_targets, rate_factor=0, seed=[0]).item()  # which waits for a GPU
            timings.append(time.perf_counter() - started)
        operations = forward_operations(inputs.encoders[config.model], [len(row) for row in batch_rows])
        return median(timings[1:]), TRAINING_PASSES * operations

    many = max(4, round(_TIMED_TOKENS[resources.device] / fmean(map(len, rows))))
    with within_memory(cache.device, cache.memory_limit, stepper.plan, sorted(map(len, rows), reverse=True)[:many]):
        large_seconds, large_operations = time_step(many)
        small_seconds, small_operations = time_step(many // 4)
    at_most = large_seconds / large_operations
    slope = (large_seconds - small_seconds) / max(large_operations - small_operations, 1)
    slope = min(max(slope, at_most / 10), at_most)  # a noisy timing must not make either part negative
    return Speed(large_seconds - slope * large_operations, slope / (resources.gpus or 1))
