"""What a sweep would do and cost. No weights are downloaded."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice, product, repeat
from statistics import fmean
from typing import Any

from aspectune.data.read import file_reader
from aspectune.errors import InputError
from aspectune.models.config import Config
from aspectune.models.encoder import resolve
from aspectune.planning.cost import START_SECONDS, CostModel, Workers, row_lengths
from aspectune.planning.encoder_choice import with_encoders
from aspectune.planning.inputs import Inputs, baseline_of, read_inputs
from aspectune.planning.memory import DoesNotFit, precision_for
from aspectune.planning.memory_check import MemoryCheck, resources_on
from aspectune.planning.resources import Machine, TrialResources, this_machine
from aspectune.planning.speed import Speed, assumed_gpu_speed
from aspectune.result import Result
from aspectune.spaces.defaults import centre, priors
from aspectune.spaces.dimensions import space_to_json
from aspectune.spaces.spec import SearchSettings, SweepSpec

_KEPT_BY_PRUNING = 0.75  # of the epochs of a trial that the sampler proposes
_LOW, _HIGH = 0.6, 1.6  # the sampler may favour quick or slow configs, and trials side by side slow each other

MeasureSpeed = Callable[[Inputs, TrialResources, str, Config], Speed]
"""Times real steps of a config, in a precision. Training lies above planning, so it is passed in."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PlannedShape(Result):
    """One encoder, batch size and length. The peak and the micro-batches are for a batch of the longest texts."""

    model: str
    batch_size: int
    max_length: int
    truncated: float  # the share of the training rows that are cut
    fits: bool
    peak_memory: int
    micro_batches: list[int] | None = None  # the examples in each; None, like the rest, where it does not fit
    checkpointing: bool | None = None
    epoch_seconds: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class PlannedResources(Result):
    cpus: int
    gpus: float
    memory: int
    parallel: int
    precision: str
    summary: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan(Result):
    spaces: dict[str, dict[str, Any]]  # by encoder, as in a sweep file
    resources: PlannedResources
    shapes: list[PlannedShape]
    trials: int
    seconds: float
    seconds_range: tuple[float, float]
    speed_measured: bool  # False for a GPU that is not here
    disk: int


def make_plan(spec: SweepSpec, measure_speed: MeasureSpeed, gpu_memory: int | None = None) -> Plan:
    """Plan a sweep. With `gpu_memory`, or with a GPU and its memory in the sweep file, that GPU need not be here."""
    without_function = spec.search.replace(objective=SearchSettings().objective)  # which costs the same to plan
    find_encoder = cache(partial(resolve, weights=False))
    read_file = file_reader(spec.data.read_options)
    machine, is_gpu_assumed = _planned_machine(spec, gpu_memory)
    spec = with_encoders(spec, find_encoder, read_file, lambda: machine)
    inputs = read_inputs(spec.replace(search=without_function), find_encoder=find_encoder, read_file=read_file)
    resources = resources_on(machine, spec, inputs)
    check = MemoryCheck.of(inputs, spec.precision, resources)
    check.require_some_config()
    is_measured = not (is_gpu_assumed and resources.gpus)
    speeds = {name: _speed(inputs, check, name, measure_speed if is_measured else None) for name in inputs.spaces}
    planner = _Planner(inputs, check, CostModel(inputs, resources, speeds))
    shapes = [shape for name in inputs.spaces for shape in planner.shapes_of(name)]
    trials, seconds = planner.duration(spec, shapes)

    limit = spec.budget.time or math.inf
    low, high = (_LOW * seconds, _HIGH * seconds) if spec.budget.most_trials else (limit, limit)
    models = min(trials, spec.models_kept + resources.parallel) + 1  # MLflow holds a copy of the winner
    return Plan(
        spaces={name: space_to_json(space) for name, space in inputs.spaces.items()},
        resources=PlannedResources(
            cpus=resources.cpus,
            gpus=resources.gpus,
            memory=resources.memory,
            parallel=resources.parallel,
            precision=check.likely_precision,
            summary=str(resources),
        ),
        shapes=shapes,
        trials=trials,
        seconds=min(seconds, limit),
        seconds_range=(min(low, limit), min(high, limit)),
        speed_measured=is_measured,
        disk=models * inputs.model_bytes,
    )


def _planned_machine(spec: SweepSpec, gpu_memory: int | None) -> tuple[Machine, bool]:
    """The machine to plan for, and whether its GPU is only assumed."""
    asked = spec.resources
    machine = this_machine(allow_gpu=asked.allows_gpu and gpu_memory is None)
    if gpu_memory is None and asked.gpus and not machine.gpu_count:
        if not asked.memory:
            raise InputError("this machine has no GPU. Say how much memory yours has, as in --gpu 16GiB.")
        gpu_memory = math.ceil(asked.memory / asked.gpus) + 1
    if not gpu_memory:
        return machine, False
    return replace(machine, gpu_count=1, gpu_memory=gpu_memory, cores=max(machine.cores, asked.cpus or 1)), True


def _speed(inputs: Inputs, check: MemoryCheck, encoder_name: str, measure: MeasureSpeed | None) -> Speed:
    encoder = inputs.encoders[encoder_name]
    if measure is None:
        return assumed_gpu_speed(encoder.layers, precision_for(encoder, check.likely_precision), check.resources.gpus)
    likely = priors(inputs.spaces[encoder_name])[0]
    for config in (likely, likely.replace(**check.lightest_config(encoder_name).to_json())):
        if check.least_memory(config) <= check.resources.memory:
            return measure(inputs, check.resources, check.precision, config)
    return Speed(0, 0)  # none of its configs will run


@dataclass(frozen=True)
class _Planner:
    inputs: Inputs
    check: MemoryCheck
    costs: CostModel

    def shapes_of(self, encoder_name: str) -> list[PlannedShape]:
        space = self.inputs.spaces[encoder_name]
        usual = centre(space).replace(crf=self.check.heaviest_config(encoder_name).crf)
        return [
            self._shape(usual.replace(batch_size=batch_size, max_length=max_length))
            for batch_size, max_length in product(space["batch_size"].landmarks(), space["max_length"].landmarks())
        ]

    def duration(self, spec: SweepSpec, shapes: list[PlannedShape]) -> tuple[int, float]:
        """How many trials run, and for how many seconds. The first configs are known, and the rest are averaged."""
        inputs, resources = self.inputs, self.check.resources
        opening = list(filter(None, [baseline_of(spec, inputs)]))
        if spec.search.priors:
            opening += chain.from_iterable(zip(*map(priors, inputs.spaces.values()), strict=True))
        sampled_seconds = (_KEPT_BY_PRUNING if spec.search.prune else 1) * fmean(
            shape.epoch_seconds * fmean(inputs.spaces[shape.model]["epochs"].landmarks())
            for shape in shapes
            if shape.epoch_seconds is not None
        )
        overhead = START_SECONDS + self.costs.closing_seconds(with_final_model=False)
        first_stages = Workers(resources.parallel)
        for space in inputs.spaces.values():
            first_stages.add(self.costs.first_stage_seconds(centre(space)))
        overhead += first_stages.end
        workers, trials = Workers(resources.parallel), 0
        for seconds in islice(chain(map(self._run_seconds, opening), repeat(sampled_seconds)), spec.budget.most_trials):
            if trials and spec.budget.time and overhead + workers.first_free >= spec.budget.time:
                break
            workers.add(seconds)
            trials += 1
        return trials, overhead + workers.end

    def _run_seconds(self, config: Config) -> float:
        return (self._shape(config).epoch_seconds or 0) * config.epochs

    def _shape(self, config: Config) -> PlannedShape:
        counts = self.inputs.token_counts[config.model]
        in_windows = self.inputs.task.examples.head_kind == "tags"
        cut_rows = [] if in_windows else [length for length in counts.train_lengths if length > config.max_length]
        too_big = PlannedShape(
            model=config.model,
            batch_size=config.batch_size,
            max_length=config.max_length,
            truncated=len(cut_rows) / len(counts.train_lengths),
            fits=False,
            peak_memory=int(self.check.least_memory(config)),
        )
        try:
            micro_batch_plan = self.check.micro_batch_plan(config)
        except DoesNotFit:
            return too_big

        longest_batch = row_lengths(counts.train_lengths, config.max_length, in_windows)[: config.batch_size]
        checkpointing = micro_batch_plan.footprint.checkpointing
        return replace(
            too_big,
            fits=True,
            peak_memory=int(micro_batch_plan.peak(longest_batch)),
            micro_batches=[len(longest_batch[group]) for group in micro_batch_plan.micro_batches(longest_batch)],
            checkpointing=checkpointing,
            epoch_seconds=self.costs.epoch_seconds(config, checkpointing=checkpointing),
        )
