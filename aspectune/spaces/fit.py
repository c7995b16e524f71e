"""Which of a sweep's configs fit in memory, as far as can be known before a worker has measured."""

import math
from dataclasses import dataclass
from typing import Any

from aspectune.errors import InputError
from aspectune.spaces.inputs import Inputs
from aspectune.spaces.memory import Footprint, HeadSize, Layout, estimate, lay_out
from aspectune.spaces.resources import Machine, Share, share_machine
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.units import MIB, format_size


@dataclass(frozen=True)
class Fit:
    inputs: Inputs
    precision: str
    share: Share
    in_ray: bool = True

    @property
    def likely_precision(self) -> str:
        """bf16 stands for fp16 too, which takes the same memory."""
        return self.precision if self.precision != "auto" else "bf16" if self.share.gpus else "fp32"

    def footprint(self, params: dict[str, Any]) -> Footprint:
        inputs, model = self.inputs, params["model"]
        head = HeadSize.of(inputs.task, inputs.scheme, inputs.splits.dev, crf=params.get("crf", False))
        seen = inputs.texts[model].seen
        return estimate(inputs.encoders[model], self.share.device, self.likely_precision, head, seen, self.in_ray)

    def longest(self, params: dict[str, Any]) -> int:
        return int(min(params["max_length"], self.inputs.texts[params["model"]].lengths[0]))

    def layout(self, params: dict[str, Any]) -> Layout:
        """Raises `DoesNotFit`."""
        return lay_out(self.footprint(params), self.share.memory, self.longest(params))

    def corners(self, end: int) -> list[dict[str, Any]]:
        """For each encoder, the config that needs least (`end` is 0) or most (-1). Batch size plays no part."""
        return [
            {name: space[name].landmarks()[end] for name in ("model", "max_length", "crf") if name in space}
            for space in self.inputs.spaces.values()
        ]

    def require_some(self) -> None:
        """Refuse a sweep none of whose configs can run."""
        if self.precision == "fp16" and not self.share.gpus:
            raise InputError("precision fp16 needs a GPU. Use fp32 or bf16 on a CPU.")
        for encoder in self.inputs.encoders.values():
            if self.precision in ("bf16", "fp16") and not encoder.allows_mixed_precision:
                raise InputError(
                    f"model '{encoder.name}' is DeBERTa version 1, which overflows in {self.precision}. "
                    "Set precision to auto or fp32, or use DeBERTa-v3."
                )
        least = min(self.footprint(params).least(self.longest(params)) for params in self.corners(0))
        if least > self.share.memory:
            enough = math.ceil(least / MIB / 50 + 1) * 50
            or_no_crf = ", or no CRF" if self.corners(0)[0].get("crf") else ""
            raise InputError(
                f"no config fits in {format_size(self.share.memory)}: the smallest needs resources.memory="
                f"{enough}MiB. Raise it or free memory, or choose a smaller encoder or max_length{or_no_crf}."
            )


def wanted_memory(spec: SweepSpec, inputs: Inputs) -> float:
    """The RAM with which every config runs on a CPU without checkpointing."""
    on_cpu = Fit(inputs, spec.precision, Share(1, 0.0, 0, 1))
    return max(on_cpu.footprint(params).peak([on_cpu.longest(params)]) for params in on_cpu.corners(-1))


def fit_machine(spec: SweepSpec, inputs: Inputs, machine: Machine, trials: int | None) -> Fit:
    return Fit(inputs, spec.precision, share_machine(spec, machine, trials, wanted_memory(spec, inputs)))
