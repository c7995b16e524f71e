"""How fast the hardware runs a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from aspectune.models.encoder import Encoder
from aspectune.planning.resources import CoreRates, TrialResources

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


def assumed_gpu_speed(layers: int, precision: str, share_of_gpu: float) -> Speed:
    rate = _ASSUMED_GPU_RATE[precision] * _EFFICIENCY * share_of_gpu
    return Speed(layers * _ASSUMED_SECONDS_PER_LAYER, 1 / rate)


def rough_speed(layers: int, body_parameters: float, precision: str, resources: TrialResources) -> Speed:
    """A guess that takes under a second, where `plan` times real steps."""
    if resources.gpus:
        return assumed_gpu_speed(layers, precision, resources.gpus)
    rates = resources.core_rates
    core_rate = getattr(rates, precision) if rates else _rate_of_a_core(in_bf16=precision == "bf16")
    per_step = _CPU_SECONDS_PER_STEP + _CPU_SECONDS_PER_WEIGHT * body_parameters / resources.cpus
    return Speed(per_step, 1 / (_EFFICIENCY * resources.cpus * core_rate))


def scoring_rate(resources: TrialResources) -> float:
    """The operations a second with which a model is scored: by one of a cluster's workers, or else by this process."""
    if resources.gpus:
        return _EFFICIENCY * _ASSUMED_GPU_RATE["fp32"]
    return _EFFICIENCY * (resources.cpus * resources.core_rates.fp32 if resources.core_rates else _rate_of_process())


def measure_core_rates() -> CoreRates:
    """Those of this machine."""
    from aspectune.models.cpu import HAS_FAST_BF16  # torch

    return CoreRates(fp32=_rate_of_a_core(in_bf16=False), bf16=_rate_of_a_core(in_bf16=HAS_FAST_BF16))


@cache
def _rate_of_a_core(*, in_bf16: bool) -> float:
    import torch

    from aspectune.models.fast.linear import operations_per_second
    from aspectune.models.torch_settings import threads

    with threads(1), torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
        return operations_per_second(torch.device("cpu"))


@cache
def _rate_of_process() -> float:
    import torch

    from aspectune.models.fast.linear import operations_per_second

    return operations_per_second(torch.device("cpu"))
