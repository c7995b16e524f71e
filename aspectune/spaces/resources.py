"""How trials share this machine."""

from dataclasses import dataclass

import joblib
import torch

from aspectune.errors import InputError
from aspectune.spaces.sweep_file import SweepSpec

# More at once would leave the sampler few finished trials to learn from, and each one costs RAM.
_MAX_ON_CPUS = 4


@dataclass(frozen=True)
class Share:
    cpus: int
    gpus: float
    parallel: int


def share_machine(spec: SweepSpec, trials: int | None) -> Share:
    """What each trial gets, and how many run at once. Refuses what the machine does not have."""
    cores, cards = joblib.cpu_count(), torch.cuda.device_count()
    gpus = float(cards > 0) if spec.gpus is None else spec.gpus
    if gpus and not cards:
        raise InputError(f"resources.gpus asks for {gpus:g}, and this machine has 0. Remove it or set it to 0.")
    if spec.cpus and spec.cpus > cores:
        raise InputError(f"resources.cpus asks for {spec.cpus}, and this machine has {cores}. Lower it.")
    room = cores // (spec.cpus or 1)
    wanted = cards * int(1 / gpus) if gpus else room if spec.cpus else _MAX_ON_CPUS
    parallel = min(room, wanted, trials or room)
    while not (spec.cpus or gpus) and cores % parallel > cores // 4:  # leave few cores idle
        parallel -= 1
    return Share(spec.cpus or cores // parallel, gpus, parallel)
