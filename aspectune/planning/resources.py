"""How trials share a machine."""

from dataclasses import dataclass
from typing import NamedTuple

import psutil

from aspectune import cgroup
from aspectune.errors import InputError, SweepError
from aspectune.models.gpus import fault_message, inspect_gpu, survey_gpus
from aspectune.spaces.spec import ResourceSettings
from aspectune.units import GIB, format_size

# More at once would leave the sampler few finished trials to learn from, and each one costs RAM.
_MAX_ON_CPUS = 4
_TRIALS_PER_GPU = (4, 2)
_FOR_RAY = 1 * GIB
UNKNOWN_MEMORY = 2**60  # on nodes that have yet to start; each worker then finds its own limit


class CoreRates(NamedTuple):
    """The operations a second of one core in a large matrix product."""

    fp32: float
    bf16: float


@dataclass(frozen=True)
class Machine:
    cores: int
    ram: int  # that is free
    gpu_count: int = 0
    gpu_memory: int = 0  # that is free on the fullest
    can_share_gpus: bool = True  # whether several processes may use each
    total_ram: int = UNKNOWN_MEMORY
    cpu_has_bf16: bool = False  # and is faster in it
    gpus_have_bf16: bool | None = None  # None for GPUs that are only assumed
    core_rates: CoreRates | None = None  # None where this machine's hold


@dataclass(frozen=True)
class TrialResources:
    """What each trial gets, and how many run at once."""

    cpus: int
    gpus: float
    memory: int
    parallel: int
    has_bf16: bool | None = None  # whether every device is faster in it; None where some are not known
    core_rates: CoreRates | None = None  # of a cluster's slowest node

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"

    def __str__(self) -> str:
        where = f"{self.gpus:g} GPU" if self.gpus else f"{self.cpus} CPU core(s)"
        within = "" if self.memory == UNKNOWN_MEMORY else f" within {format_size(self.memory)}"
        return f"{self.parallel} trial(s) at a time, each on {where}{within}"


def this_machine(allow_gpu: bool = True) -> Machine:
    """This machine's cores, memory and GPUs. A GPU that cannot be used is an error, if GPUs are allowed."""
    total, ram = psutil.virtual_memory()[:2]
    total = min([total, *cgroup.memory_limits()])
    ram = min(ram, total - psutil.Process().memory_info().rss)
    surveyed = survey_gpus() if allow_gpu else []
    if message := fault_message(surveyed, "this machine"):
        raise InputError(message)
    from aspectune.models.cpu import HAS_FAST_BF16  # torch

    return Machine(
        cores=cgroup.usable_cores(),
        ram=ram,
        gpu_count=len(surveyed),
        gpu_memory=min((gpu["free_memory"] for gpu in surveyed), default=0),
        can_share_gpus=not any(gpu["is_exclusive"] for gpu in surveyed),
        total_ram=total,
        cpu_has_bf16=HAS_FAST_BF16,
        gpus_have_bf16=all(gpu["has_bf16"] for gpu in surveyed) if surveyed else None,
    )


def memory_limit_here(resources: TrialResources) -> int:
    """A worker's memory limit, also on a node that the driver has not seen."""
    if resources.gpus:
        gpu = inspect_gpu(0)
        if message := fault_message([gpu], "the worker"):
            raise SweepError(message)
        return min(resources.memory, int(gpu["memory"] * resources.gpus), gpu["free_memory"])
    if resources.memory != UNKNOWN_MEMORY:
        return resources.memory
    machine = this_machine(allow_gpu=False)
    return machine.ram * resources.cpus // machine.cores


def granted_memory(asked: int, available: int, *, on_gpu: bool, where: str) -> int:
    """The memory that a trial gets when it asks for some.

    A GPU has up to a tenth less than its name says, so `16GiB` is good for a "16 GB" one.
    """
    if asked * (0.9 if on_gpu else 1) > available:
        raise InputError(
            f"resources.memory asks for {format_size(asked)}, and a trial can have {format_size(available)} "
            f"on {where}. Lower it, or give each trial more of the machine."
        )
    return min(asked, available)


def gpus_per_trial(asked: ResourceSettings, has_gpu: bool) -> float:
    if asked.gpus is not None:
        return asked.gpus
    return 1.0 if has_gpu else 0.0


def require_whole_gpus(gpus: float, where: str) -> None:
    """For a GPU in exclusive mode."""
    if gpus < 1:
        raise InputError(
            f"resources.gpus asks for {gpus:g}, and a GPU of {where} is in exclusive mode, which admits one trial "
            "at a time. Remove the setting."
        )


def default_share_of_gpu(gpu_memory: int, comfortable_memory: float, most_per_gpu: float) -> float:
    """A small trial leaves a GPU idle between launches, so several share one if each still has a step in one pass."""
    fitting = (count for count in _TRIALS_PER_GPU if count <= min(most_per_gpu, gpu_memory / comfortable_memory))
    return 1 / next(fitting, 1)


def share_machine(
    machine: Machine, asked: ResourceSettings, trials: int | None, comfortable_memory: float
) -> TrialResources:
    """Share a machine among trials, and refuse what it does not have.

    Fewer trials run at once if that gives each its `comfortable_memory`, on the device that they will use.
    """
    gpus, cores = gpus_per_trial(asked, has_gpu=machine.gpu_count > 0), machine.cores
    if gpus and not machine.gpu_count:
        raise InputError(f"resources.gpus asks for {gpus:g}, and this machine has 0. Remove it or set it to 0.")
    if asked.cpus and asked.cpus > cores:
        raise InputError(f"resources.cpus asks for {asked.cpus}, and this machine has {cores}. Lower it.")
    most_at_once = min(cores // (asked.cpus or 1), trials or cores, asked.parallel or cores)

    if gpus:
        if not machine.can_share_gpus:
            require_whole_gpus(gpus, "this machine")
        elif asked.gpus is None:
            wanted = asked.memory or comfortable_memory
            gpus = default_share_of_gpu(machine.gpu_memory, wanted, most_at_once / machine.gpu_count)
        share_of_gpu = int(machine.gpu_memory * gpus)
        memory = granted_memory(asked.memory or share_of_gpu, share_of_gpu, on_gpu=True, where="this machine")
        parallel = min(most_at_once, machine.gpu_count * int(1 / gpus))
        return TrialResources(
            cpus=asked.cpus or cores // parallel,
            gpus=gpus,
            memory=memory,
            parallel=parallel,
            has_bf16=machine.gpus_have_bf16,
        )

    free_ram = max(machine.ram - _FOR_RAY, machine.ram // 2)
    limit = asked.memory and granted_memory(asked.memory, machine.total_ram, on_gpu=False, where="this machine")
    parallel = max(1, min(most_at_once, int(free_ram // (limit or comfortable_memory))))
    if not asked.cpus:  # as many as leave at most a quarter of the cores idle
        parallel = next(count for count in range(min(parallel, _MAX_ON_CPUS), 0, -1) if cores % count <= cores // 4)
    cpus = asked.cpus or cores // parallel
    return TrialResources(
        cpus=cpus, gpus=0.0, memory=limit or free_ram // parallel, parallel=parallel, has_bf16=machine.cpu_has_bf16
    )
