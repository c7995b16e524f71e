"""How fast the hardware runs a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from aspectune.models.encoder import Encoder

TRAINING_PASSES = 3  # a forward pass, and a backward pass of twice its cost
_CPU_SECONDS_PER_STEP, _CPU_SECONDS_PER_WEIGHT = 0.02, 2e-9  # for Python; for casts and the optimiser
_EFFICIENCY = 0.6  # the share of the matrix-product rate that a whole network reaches
_ASSUMED_GPU_RATE = {"fp32": 8e12, "bf16": 30e12, "fp16": 30e12}  # operations a second
_ASSUMED_SECONDS_PER_LAYER = 0.003  # in each step on a GPU, however few its tokens


@dataclass(frozen=True)
class Speed:
    """A step takes a fixed time, plus a time for its arithmetic."""

    seconds_per_step: float
    seconds_per_operation: float


def forward_operations(encoder: Encoder, lengths: Sequence[int]) -> float:
    """The operations of one forward pass over rows with these numbers of tokens."""
    attention = 2 * encoder.layers * encoder.hidden
    return sum(2 * length * (encoder.body_parameters + length * attention) for length in lengths)


def assumed_gpu_speed(encoder: Encoder, precision: str, share_of_gpu: float) -> Speed:
    rate = _ASSUMED_GPU_RATE[precision] * _EFFICIENCY * share_of_gpu
    return Speed(encoder.layers * _ASSUMED_SECONDS_PER_LAYER, 1 / rate)


def rough_rate(*, on_gpu: bool, in_bf16: bool, cores: int) -> float:
    """The operations a second that a network's layers reach on a whole GPU, or on some of this machine's cores."""
    if on_gpu:
        return _ASSUMED_GPU_RATE["bf16"] * _EFFICIENCY
    return cores * _rate_of_a_core(in_bf16) * _EFFICIENCY


def rough_speed(encoder: Encoder, precision: str, cores: int, share_of_gpu: float) -> Speed:
    """A guess that takes under a second, where `plan` times real steps."""
    if share_of_gpu:
        return assumed_gpu_speed(encoder, precision, share_of_gpu)
    per_step = _CPU_SECONDS_PER_STEP + _CPU_SECONDS_PER_WEIGHT * encoder.body_parameters / cores
    return Speed(per_step, 1 / rough_rate(on_gpu=False, in_bf16=precision == "bf16", cores=cores))


@cache
def _rate_of_a_core(in_bf16: bool) -> float:
    import torch

    from aspectune.models.fast.linear import operations_per_second
    from aspectune.models.torch_settings import threads

    with threads(1), torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
        return operations_per_second(torch.device("cpu"))


@cache
def scoring_rate(*, allow_gpu: bool) -> float:
    """The operations a second with which this process scores a model."""
    import torch

    from aspectune.models.fast.linear import operations_per_second

    has_gpu = allow_gpu and torch.cuda.device_count() > 0
    return _EFFICIENCY * (_ASSUMED_GPU_RATE["fp32"] if has_gpu else operations_per_second(torch.device("cpu")))
