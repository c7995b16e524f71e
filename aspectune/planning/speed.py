"""How long training steps and a sweep's closing work take."""

from collections.abc import Sequence
from dataclasses import dataclass

from aspectune.models.encoder import Encoder
from aspectune.planning.inputs import Inputs

TRAINING_PASSES = 3  # a forward pass, and a backward pass of twice its cost
_EFFICIENCY = 0.6  # the share of the matrix-product rate that a whole network reaches
_ASSUMED_GPU_RATE = {"fp32": 8e12, "bf16": 30e12, "fp16": 30e12}  # operations a second
_ASSUMED_SECONDS_PER_LAYER = 0.003  # in each step on a GPU, however few its tokens
_CLOSING_SECONDS = 5.0  # for stopping Ray, loading the finalists and writing to MLflow
_FETCHED_BYTES_PER_SECOND = 100e6  # from a worker, with hashing
_COMPARED_ON_DEV = 3  # the winner, the runner-up and the baseline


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


def closing_seconds(inputs: Inputs, *, allow_gpu: bool, parallel: int) -> float:
    """The time that a sweep needs after its last trial, most of it for scoring the finalists on this machine."""
    import torch

    from aspectune.models.fast.linear import operations_per_second

    has_gpu = allow_gpu and torch.cuda.device_count() > 0
    rate = _ASSUMED_GPU_RATE["fp32"] if has_gpu else operations_per_second(torch.device("cpu"))
    on_dev = max(
        forward_operations(encoder, inputs.token_counts[name].dev_lengths) for name, encoder in inputs.encoders.items()
    )
    tests_over_dev = sum(map(len, inputs.tests.values())) / len(inputs.data.dev)
    scored_on_test = 1 + len(inputs.encoders)  # the baseline, and each encoder's best
    operations = inputs.networks_per_run * on_dev * (_COMPARED_ON_DEV + scored_on_test * tests_over_dev)
    fetching = parallel * inputs.model_bytes / _FETCHED_BYTES_PER_SECOND
    return _CLOSING_SECONDS + fetching + operations / (rate * _EFFICIENCY)
