"""What a driver sends to its workers, and what comes back."""

from dataclasses import dataclass
from typing import Any

from aspectune.data.document import Document
from aspectune.models.encoder import Encoder
from aspectune.tasks.metrics import Metrics


@dataclass(frozen=True)
class Job:
    """What all trials of a sweep share. It has no room for test data."""

    task: str
    train: list[Document]
    dev: list[Document]
    encoders: dict[str, Encoder]
    cpus: int
    gpus: float


@dataclass(frozen=True)
class Assignment:
    number: int
    params: dict[str, Any]
    seed: int
    seconds: float | None = None  # after this long, stop at the end of the epoch


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    loss: float
    dev: Metrics
    seconds: float  # spent training and evaluating
    peak_memory: int
    finished: float  # Unix time


@dataclass(frozen=True)
class Report:
    progress: float  # share of the trial's steps
    epoch: Epoch | None = None
    done: bool = False
    error: str | None = None
