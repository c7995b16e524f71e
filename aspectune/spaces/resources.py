"""How trials share a machine."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import joblib
import psutil

from aspectune.errors import InputError, SweepError
from aspectune.models import cards
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.units import GIB, format_size

# More at once would leave the sampler few finished trials to learn from, and each one costs RAM.
_MAX_ON_CPUS = 4
_FOR_RAY = 1 * GIB
UNKNOWN_MEMORY = 2**60  # on nodes that have yet to start; each worker then finds its own limit


@dataclass(frozen=True)
class Machine:
    cores: int
    ram: int  # that is free
    cards: int = 0
    card_memory: int = 0  # of the smallest
    total_ram: int = UNKNOWN_MEMORY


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
        within = "" if self.memory == UNKNOWN_MEMORY else f" within {format_size(self.memory)}"
        return f"{self.parallel} trial(s) at a time, each on {where}{within}"


def this_machine(use_cards: bool = True) -> Machine:
    """Its cores, memory and GPUs. A GPU that cannot be used is an error, unless the cards are left out."""
    total, ram = psutil.virtual_memory()[:2]
    for file in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # a container's limit
            total = min(total, int(Path(file).read_text()))
    ram = min(ram, total - psutil.Process().memory_info().rss)
    found = cards.survey_cards() if use_cards else []
    if message := cards.fault_message(found, "this machine"):
        raise InputError(message)
    return Machine(joblib.cpu_count(), ram, len(found), min((card["memory"] for card in found), default=0), total)


def limit_here(share: Share) -> int:
    """A worker's memory limit, also on a node that the driver has not seen."""
    if share.gpus:
        card = cards.inspect_card(0)
        if message := cards.fault_message([card], "the worker"):
            raise SweepError(message)
        return min(share.memory, int(card["memory"] * share.gpus))
    if share.memory != UNKNOWN_MEMORY:
        return share.memory
    machine = this_machine(use_cards=False)
    return machine.ram * share.cpus // machine.cores


def granted(asked: int, there: int, gpus: float, where: str) -> int:
    """A card has up to a tenth less than its name says, so `16GiB` is good for a "16 GB" one."""
    if asked * (0.9 if gpus else 1) > there:
        raise InputError(
            f"resources.memory asks for {format_size(asked)}, and a trial can have {format_size(there)} on {where}. "
            "Lower it, or give each trial more of the machine."
        )
    return min(asked, there)


def share_machine(spec: SweepSpec, machine: Machine, trials: int | None, wanted_memory: float) -> Share:
    """Refuses what the machine does not have. On CPUs, runs fewer at once to give each its `wanted_memory`."""
    gpus, cores = float(machine.cards > 0) if spec.gpus is None else spec.gpus, machine.cores
    if gpus and not machine.cards:
        raise InputError(f"resources.gpus asks for {gpus:g}, and this machine has 0. Remove it or set it to 0.")
    if spec.cpus and spec.cpus > cores:
        raise InputError(f"resources.cpus asks for {spec.cpus}, and this machine has {cores}. Lower it.")
    available = int(machine.card_memory * gpus) if gpus else max(machine.ram - _FOR_RAY, machine.ram // 2)
    memory = spec.memory and granted(spec.memory, available if gpus else machine.total_ram, gpus, "this machine")
    room = min(cores // (spec.cpus or 1), trials or cores, spec.parallel or cores)
    if gpus:
        parallel = min(room, machine.cards * int(1 / gpus))
        return Share(spec.cpus or cores // parallel, gpus, memory or available, parallel)
    parallel = max(1, min(room, int(available // (memory or wanted_memory))))
    if not spec.cpus:
        parallel = next(n for n in range(min(parallel, _MAX_ON_CPUS), 0, -1) if cores % n <= cores // 4)
    return Share(spec.cpus or cores // parallel, 0.0, memory or available // parallel, parallel)
