"""What a driver sends to its workers, and what comes back."""

from dataclasses import dataclass
from typing import Any

from aspectune.data.document import Document
from aspectune.models.encoder import Encoder
from aspectune.spaces.fit import Fit
from aspectune.spaces.resources import Share
from aspectune.tasks.metrics import Metrics


@dataclass(frozen=True)
class Job:
    """What all trials of a sweep share. It has no room for test data."""

    task: str
    train: list[Document]
    dev: list[Document]
    encoders: dict[str, Encoder]
    share: Share
    precision: str = "auto"
    in_ray: bool = False

    @classmethod
    def of(cls, fit: Fit) -> "Job":
        inputs, splits = fit.inputs, fit.inputs.splits
        return cls(inputs.task.name, splits.train, splits.dev, inputs.encoders, fit.share, fit.precision, fit.in_ray)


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
    too_big: bool = False  # the error is that the config does not fit in memory
