"""Linear layers on the faster of the CPU's two matrix libraries."""

import time
from typing import Any

import torch
from torch import Tensor, nn

# MKL, torch's default, leaves half the speed of AMD's AVX-512 cores unused. oneDNN does not.
# The choice goes by the CPU's kind and not by a timing, so that it is the same in every run.
_CPU = torch.cpu.get_capabilities()
USE_ONEDNN = bool(
    "AMD" in _CPU.get("cpu_name", "") and _CPU.get("avx512_f") and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


def _product(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
    return result


class _OneDnnLinear(torch.autograd.Function):
    """The public way in, `to_mkldnn`, keeps two more copies of every activation."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(values, weight)
        return _product(values, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values, weight = ctx.saved_tensors
        return _product(gradient, weight.T), _weight_gradient(gradient, values, weight), gradient.sum(0)


def _weight_gradient(gradient: Tensor, values: Tensor, weight: Tensor) -> Tensor:
    return torch.mkldnn_linear_backward_weights(gradient.contiguous().to_mkldnn(), values.to_mkldnn(), weight, False)[0]


def linear(values: Tensor, layer: nn.Linear) -> Tensor:
    on_onednn = USE_ONEDNN and values.is_cpu and not torch.is_autocast_enabled("cpu")
    result: Tensor = _OneDnnLinear.apply(values, layer.weight, layer.bias) if on_onednn else layer(values)
    return result


@torch.no_grad()
def operations_per_second(device: torch.device) -> float:
    """The best rate of a large matrix product, with the present threads and autocast."""
    layer, values = nn.Linear(768, 3072, device=device), torch.ones(2048, 768, device=device)
    fastest = float("inf")
    for _ in range(6):
        started = time.perf_counter()
        linear(values, layer)[0, 0].item()
        fastest = min(fastest, time.perf_counter() - started)
    return 2 * values.numel() * layer.out_features / fastest
