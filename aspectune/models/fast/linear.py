"""Linear layers on the faster of the CPU's two matrix libraries."""

import time
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from aspectune.models import cpu


def _product(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
    return result


class _OneDnnLinear(torch.autograd.Function):
    """The public way in, `to_mkldnn`, keeps two more copies of every activation."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(values, weight)
        return _product(values, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        values, weight = ctx.saved_tensors
        bias_gradient = gradient.sum(0) if ctx.needs_input_grad[2] else None
        return _product(gradient, weight.T), _weight_gradient(gradient, values, weight), bias_gradient


def _weight_gradient(gradient: Tensor, values: Tensor, weight: Tensor) -> Tensor:
    return torch.mkldnn_linear_backward_weights(gradient.contiguous().to_mkldnn(), values.to_mkldnn(), weight, False)[0]


def compute_type(device: torch.device) -> torch.dtype:
    """The type in which matrices are multiplied now."""
    return torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else torch.float32


def linear(values: Tensor, *layers: nn.Linear) -> Tensor:
    """The outputs of the layers, side by side."""
    weight: Tensor = layers[0].weight
    bias: Tensor = layers[0].bias
    if len(layers) > 1:
        weight, bias = torch.cat([layer.weight for layer in layers]), torch.cat([layer.bias for layer in layers])
    if cpu.USE_ONEDNN and values.is_cpu and not torch.is_autocast_enabled("cpu"):
        result: Tensor = _OneDnnLinear.apply(values, weight, bias)
        return result
    return functional.linear(values, weight, bias)


@torch.no_grad()
def operations_per_second(device: torch.device) -> float:
    """The best rate of a large matrix product, with the present threads and autocast."""
    number_type = compute_type(device)
    layer = nn.Linear(768, 3072, device=device, dtype=number_type)
    values = torch.ones(2048, 768, device=device, dtype=number_type)
    fastest = float("inf")
    for _ in range(6):
        started = time.perf_counter()
        linear(values, layer)[0, 0].item()
        fastest = min(fastest, time.perf_counter() - started)
    return 2 * values.numel() * layer.out_features / fastest
