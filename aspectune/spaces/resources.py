"""How trials share a machine."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import joblib
import psutil

from aspectune.errors import InputError
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.units import GIB, format_size

# More at once would leave the sampler few finished trials to learn from, and each one costs RAM.
_MAX_ON_CPUS = 4
_FOR_RAY = 1 * GIB


@dataclass(frozen=True)
class Machine:
    cores: int
    ram: int  # that is free
    cards: int = 0
    card_memory: int = 0  # of the smallest


@dataclass(frozen=True)
class Share:
    """What each trial gets, and how many run at once."""

    cpus: int
    gpus: float
    memory: int
    parallel: int

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"

    def __str__(self) -> str:
        where = f"{self.gpus:g} GPU" if self.gpus else f"{self.cpus} CPU core(s)"
        return f"{self.parallel} trial(s) at a time, each on {where} within {format_size(self.memory)}"


def this_machine() -> Machine:
    import torch

    ram = psutil.virtual_memory().available
    for file in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # a container's limit
            ram = min(ram, int(Path(file).read_text()) - psutil.Process().memory_info().rss)
    cards = [torch.cuda.get_device_properties(card).total_memory for card in range(torch.cuda.device_count())]
    return Machine(joblib.cpu_count(), ram, len(cards), min(cards, default=0))


def gpus_per_trial(spec: SweepSpec, machine: Machine) -> float:
    return float(machine.cards > 0) if spec.gpus is None else spec.gpus


def share_machine(spec: SweepSpec, machine: Machine, trials: int | None, wanted_memory: float) -> Share:
    """Refuses what the machine does not have. On CPUs, runs fewer at once to give each its `wanted_memory`."""
    gpus, cores = gpus_per_trial(spec, machine), machine.cores
    if gpus and not machine.cards:
        raise InputError(f"resources.gpus asks for {gpus:g}, and this machine has 0. Remove it or set it to 0.")
    if spec.cpus and spec.cpus > cores:
        raise InputError(f"resources.cpus asks for {spec.cpus}, and this machine has {cores}. Lower it.")
    available = int(machine.card_memory * gpus) if gpus else machine.ram - _FOR_RAY
    if spec.memory and spec.memory > available:
        raise InputError(
            f"resources.memory asks for {format_size(spec.memory)}, and a trial can have "
            f"{format_size(available)} on this machine. Lower it, or remove it."
        )
    room = min(cores // (spec.cpus or 1), trials or cores)
    if gpus:
        parallel = min(room, machine.cards * int(1 / gpus))
        return Share(spec.cpus or cores // parallel, gpus, spec.memory or available, parallel)
    parallel = max(1, min(room, int(available // (spec.memory or wanted_memory))))
    if not spec.cpus:
        parallel = next(n for n in range(min(parallel, _MAX_ON_CPUS), 0, -1) if cores % n <= cores // 4)
    return Share(spec.cpus or cores // parallel, 0.0, spec.memory or available // parallel, parallel)
