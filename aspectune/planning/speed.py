"""How long training steps and a sweep's closing work take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from aspectune.models.encoder import Encoder
from aspectune.planning.inputs import Inputs

TRAINING_PASSES = 3  # a forward pass, and a backward pass of twice its cost
RUNS_IN_A_ROW = 3.5  # that an encoder needs time for: one in the search, one on a fold and a refit, with their overhead
_CPU_SECONDS_PER_STEP, _CPU_SECONDS_PER_WEIGHT = 0.02, 2e-9  # for Python; for casts and the optimiser
_EFFICIENCY = 0.6  # the share of the matrix-product rate that a whole network reaches
_ASSUMED_GPU_RATE = {"fp32": 8e12, "bf16": 30e12, "fp16": 30e12}  # operations a second
_ASSUMED_SECONDS_PER_LAYER = 0.003  # in each step on a GPU, however few its tokens
_CLOSING_SECONDS = 5.0  # for stopping Ray, loading the finalists and writing to MLflow
_FINAL_MODEL_SECONDS = 5.0  # for its estimate, its timing and the report
_FETCHED_BYTES_PER_SECOND = 100e6  # from a worker, with hashing
_COMPARED_ON_DEV = 3  # the winner, and its rivals, some of which are smaller


@dataclass(frozen=True)
class Speed:
    """A step takes a fixed time, plus a time for its arithmetic."""

    seconds_per_step: float
    seconds_per_operation: float


def forward_operations(encoder: Encoder, lengths: Sequence[int]) -> float:
    """The operations of one forward pass over rows with these numbers of tokens."""
    attention = 2 * encoder.layers * encoder.hidden
    return sum(2 * length * (encoder.body_parameters + length * attention) for length in lengths)


def assumed_gpu_speed(encoder: Encoder, precision: str, share_of_card: float) -> Speed:
    rate = _ASSUMED_GPU_RATE[precision] * _EFFICIENCY * share_of_card
    return Speed(encoder.layers * _ASSUMED_SECONDS_PER_LAYER, 1 / rate)


def rough_rate(*, on_gpu: bool, in_bf16: bool, cores: int) -> float:
    """The operations a second that a network's layers reach on a whole GPU, or on some of this machine's cores."""
    if on_gpu:
        return _ASSUMED_GPU_RATE["bf16"] * _EFFICIENCY
    return cores * _rate_of_a_core(in_bf16) * _EFFICIENCY


def rough_speed(encoder: Encoder, precision: str, cores: int, share_of_card: float) -> Speed:
    """A guess that takes under a second, where `plan` times real steps."""
    if share_of_card:
        return assumed_gpu_speed(encoder, precision, share_of_card)
    per_step = _CPU_SECONDS_PER_STEP + _CPU_SECONDS_PER_WEIGHT * encoder.body_parameters / cores
    return Speed(per_step, 1 / rough_rate(on_gpu=False, in_bf16=precision == "bf16", cores=cores))


@cache
def _rate_of_a_core(in_bf16: bool) -> float:
    import torch

    from aspectune.models.fast.linear import operations_per_second
    from aspectune.models.torch_settings import threads

    with threads(1), torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
        return operations_per_second(torch.device("cpu"))


def closing_seconds(inputs: Inputs, *, allow_gpu: bool, parallel: int, finishes: bool = False) -> float:
    """The time that a sweep needs after its last trial, most of it for scoring the finalists on this machine."""
    import torch

    from aspectune.models.fast.linear import operations_per_second

    has_gpu = allow_gpu and torch.cuda.device_count() > 0
    rate = _ASSUMED_GPU_RATE["fp32"] if has_gpu else operations_per_second(torch.device("cpu"))
    on_dev = [forward_operations(own, inputs.token_counts[name].dev_lengths) for name, own in inputs.encoders.items()]
    tests_over_dev = sum(map(len, inputs.tests.values())) / len(inputs.data.dev)
    # Each encoder's best is tested, and so are the baseline and the default config, which have the first encoder.
    operations = _COMPARED_ON_DEV * max(on_dev) + tests_over_dev * (sum(on_dev) + 2 * on_dev[0])
    seconds = _CLOSING_SECONDS + parallel * inputs.model_bytes / _FETCHED_BYTES_PER_SECOND
    if finishes:
        operations += max(on_dev) * (tests_over_dev + len(inputs.data.checked_on(None)) / len(inputs.data.dev))
        seconds += _FINAL_MODEL_SECONDS + inputs.model_bytes / _FETCHED_BYTES_PER_SECOND
    return seconds + inputs.networks_per_run * operations / (rate * _EFFICIENCY)
