"""Which of a sweep's configs fit in memory, as far as can be known before a worker has measured."""

import math
from dataclasses import dataclass, replace

from aspectune.errors import InputError
from aspectune.models.config import Config
from aspectune.models.encoder import Encoder
from aspectune.planning.inputs import Inputs, TokenCounts
from aspectune.planning.memory import Footprint, HeadSize, MicroBatchPlan, estimate, plan_micro_batches
from aspectune.planning.resources import Machine, TrialResources, share_machine
from aspectune.spaces.dimensions import Space
from aspectune.spaces.spec import SweepSpec
from aspectune.units import MIB, format_size

_SETTINGS_THAT_TAKE_MEMORY = ("model", "max_length", "crf")  # not the batch size: a step can always be cut
_ADVISED_STEP_MIB = 50


@dataclass(frozen=True, kw_only=True)
class MemoryCheck:
    """It holds only sizes, and none of the data."""

    encoders: dict[str, Encoder]
    token_counts: dict[str, TokenCounts]
    spaces: dict[str, Space]
    head: HeadSize
    precision: str  # as the user set it
    resources: TrialResources
    in_ray: bool = True

    @classmethod
    def of(cls, inputs: Inputs, precision: str, resources: TrialResources, *, in_ray: bool = True) -> "MemoryCheck":
        return cls(
            encoders=inputs.encoders,
            token_counts=inputs.token_counts,
            spaces=inputs.spaces,
            head=HeadSize.of(inputs.task, inputs.schema, inputs.data.dev),
            precision=precision,
            resources=resources,
            in_ray=in_ray,
        )

    @property
    def likely_precision(self) -> str:
        """The precision that trials will use. bf16 stands for fp16 too, which takes the same memory."""
        if self.precision != "auto":
            return self.precision
        return "bf16" if self.resources.gpus else "fp32"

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


def comfortable_memory(spec: SweepSpec, inputs: Inputs) -> float:
    """The RAM with which every config runs on a CPU without checkpointing."""
    on_cpu = MemoryCheck.of(inputs, spec.precision, TrialResources(cpus=1, gpus=0.0, memory=0, parallel=1))
    heaviest = map(on_cpu.heaviest_config, inputs.spaces)
    return max(on_cpu.footprint(config).peak([on_cpu.longest_row(config)]) for config in heaviest)


def resources_on(machine: Machine, spec: SweepSpec, inputs: Inputs) -> TrialResources:
    """What each of the sweep's trials gets of one machine."""
    return share_machine(machine, spec.resources, spec.budget.most_trials, comfortable_memory(spec, inputs))
