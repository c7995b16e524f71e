"""Which of a sweep's configs fit in memory, as far as can be known before a worker has measured."""

import logging
import math
from dataclasses import dataclass, replace

from aspectune.errors import InputError
from aspectune.models.config import Config
from aspectune.models.encoder import Encoder
from aspectune.planning.inputs import Inputs, TokenCounts
from aspectune.planning.memory import Footprint, HeadSize, MicroBatchPlan, estimate, plan_micro_batches
from aspectune.planning.resources import UNKNOWN_MEMORY, Machine, TrialResources, share_machine
from aspectune.spaces.dimensions import Space
from aspectune.spaces.spec import SweepSpec
from aspectune.units import MIB, format_size

log = logging.getLogger(__name__)

_SETTINGS_THAT_TAKE_MEMORY = ("model", "max_length", "crf")  # not the batch size: a step can always be cut
_ADVISED_STEP_MIB = 50
_ROOM_ON_A_SHARED_GPU = 1.5
_NARROWEST_FOR_BF16_ON_CPU = 256  # in narrower encoders, the casts cost what the products gain


@dataclass(frozen=True, kw_only=True)
class MemoryCheck:
    """It holds only sizes, and none of the data."""

    encoders: dict[str, Encoder]
    token_counts: dict[str, TokenCounts]
    spaces: dict[str, Space]
    head: HeadSize
    precision: str  # `auto` only on GPUs, where each worker or encoder needs its own
    resources: TrialResources
    in_ray: bool = True

    @classmethod
    def of(cls, inputs: Inputs, precision: str, resources: TrialResources, *, in_ray: bool = True) -> "MemoryCheck":
        """The check for these resources. It settles a precision of `auto`, where that can be known."""
        check = cls(
            encoders=inputs.encoders,
            token_counts=inputs.token_counts,
            spaces=inputs.spaces,
            head=HeadSize.of(inputs.task, inputs.schema, inputs.data.dev),
            precision=precision,
            resources=resources,
            in_ray=in_ray,
        )
        return replace(check, precision=check._best_precision()) if precision == "auto" else check

    def _best_precision(self) -> str:
        encoders, has_bf16 = self.encoders.values(), self.resources.has_bf16
        is_allowed = all(encoder.allows_mixed_precision for encoder in encoders)
        if self.resources.gpus:
            if has_bf16 is None or not is_allowed:
                return "auto"
            return "bf16" if has_bf16 else "fp16"
        is_faster = has_bf16 and any(encoder.hidden >= _NARROWEST_FOR_BF16_ON_CPU for encoder in encoders)
        in_bf16 = replace(self, precision="bf16")  # which holds a second copy of the weights
        fits = all(in_bf16.least_memory(self.heaviest_config(name)) <= self.resources.memory for name in self.spaces)
        return "bf16" if is_allowed and is_faster and fits else "fp32"

    @property
    def likely_precision(self) -> str:
        """The precision that trials will use. bf16 stands for fp16 too, which takes the same memory."""
        return "bf16" if self.precision == "auto" else self.precision

    def footprint(self, config: Config) -> Footprint:
        return estimate(
            self.encoders[config.model],
            replace(self.head, crf=config.crf),
            device=self.resources.device,
            precision=self.likely_precision,
            distinct_ids=self.token_counts[config.model].distinct_ids,
            in_ray=self.in_ray,
        )

    def longest_row(self, config: Config) -> int:
        return min(config.max_length, self.token_counts[config.model].train_lengths[0])

    def least_memory(self, config: Config) -> float:
        return self.footprint(config).least_limit(self.longest_row(config))

    def micro_batch_plan(self, config: Config) -> MicroBatchPlan:
        """How this config's steps are cut. Raises `DoesNotFit`."""
        return plan_micro_batches(self.footprint(config), self.resources.memory, self.longest_row(config))

    def lightest_config(self, encoder_name: str) -> Config:
        return self._extreme_config(encoder_name, landmark=0)

    def heaviest_config(self, encoder_name: str) -> Config:
        return self._extreme_config(encoder_name, landmark=-1)

    def _extreme_config(self, encoder_name: str, landmark: int) -> Config:
        space = self.spaces[encoder_name]
        return Config(
            **{name: space[name].landmarks()[landmark] for name in _SETTINGS_THAT_TAKE_MEMORY if name in space}
        )

    def require_some_config(self) -> None:
        """Refuse a sweep none of whose configs can run."""
        if self.precision == "fp16" and not self.resources.gpus:
            raise InputError("precision fp16 needs a GPU. Use fp32 or bf16 on a CPU.")
        if self.precision == "bf16" and not self.resources.gpus and self.resources.has_bf16 is False:
            log.warning("bf16 may be many times slower than fp32 on this CPU. To avoid that, --set precision=fp32")
        for encoder in self.encoders.values():
            if self.precision in ("bf16", "fp16") and not encoder.allows_mixed_precision:
                raise InputError(
                    f"model '{encoder.name}' is DeBERTa version 1, which overflows in {self.precision}. "
                    "Set precision to auto or fp32, or use DeBERTa-v3."
                )
        lightest = min(map(self.lightest_config, self.spaces), key=self.least_memory)
        if self.least_memory(lightest) > self.resources.memory:
            enough = math.ceil(self.least_memory(lightest) / MIB / _ADVISED_STEP_MIB + 1) * _ADVISED_STEP_MIB
            or_no_crf = ", or no CRF" if lightest.crf else ""
            raise InputError(
                f"no config fits in {format_size(self.resources.memory)}: the smallest needs resources.memory="
                f"{enough}MiB. Raise it or free memory, or choose a smaller encoder or max_length{or_no_crf}."
            )


def comfortable_memory(spec: SweepSpec, inputs: Inputs, *, on_gpu: bool) -> float:
    """The memory with which every config runs without checkpointing; on a GPU, also with each step in one pass."""
    resources = TrialResources(cpus=1, gpus=1.0 if on_gpu else 0.0, memory=UNKNOWN_MEMORY, parallel=1, has_bf16=True)
    check, peaks = MemoryCheck.of(inputs, spec.precision, resources), []
    for name, space in inputs.spaces.items():
        config = check.heaviest_config(name)
        row_count = space["batch_size"].landmarks()[-1] if on_gpu else 1
        longest = [min(length, config.max_length) for length in inputs.token_counts[name].train_lengths[:row_count]]
        peaks.append(check.footprint(config).peak(longest))
    return max(peaks) * (_ROOM_ON_A_SHARED_GPU if on_gpu else 1)


def resources_on(machine: Machine, spec: SweepSpec, inputs: Inputs) -> TrialResources:
    """What each of the sweep's trials gets of one machine."""
    memory = comfortable_memory(spec, inputs, on_gpu=machine.gpu_count > 0 and spec.resources.allows_gpu)
    return share_machine(machine, spec.resources, spec.budget.most_trials, memory)
