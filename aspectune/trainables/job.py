"""What a driver sends to its workers, and what comes back."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from aspectune.data.document import Document
from aspectune.data.prepare import Preparation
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
    objective: str = "f1"
    phrases: dict[str, str] = field(default_factory=dict)
    preparation: Preparation = field(default_factory=Preparation)  # already applied; saved with the model
    storage: tuple[str, str] | None = None  # its URI, and the sweep's folder in it
    parcels: dict[str, Any] = field(default_factory=dict)  # the encoders' files, for other nodes
    version: str | None = None  # the driver's, for nodes that join after it has checked the cluster

    @classmethod
    def of(cls, fit: Fit) -> "Job":
        inputs, splits = fit.inputs, fit.inputs.splits
        job = cls(inputs.task.name, splits.train, splits.dev, inputs.encoders, fit.share, fit.precision, fit.in_ray)
        return replace(job, objective=inputs.objective, phrases=inputs.scheme.phrases, preparation=splits.preparation)


def trial_folder(number: int, params: dict[str, Any]) -> str:
    """In the storage. Two copies of a sweep may give one number to different configs."""
    return f"trial-{number}-{zlib.crc32(json.dumps(params, sort_keys=True).encode()):08x}"


@dataclass(frozen=True)
class Assignment:
    number: int
    params: dict[str, Any]
    seed: int
    deadline: float | None = None  # Unix time at which to stop, evaluate and end
    report_seconds: float = 5.0


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    loss: float
    dev: Metrics
    seconds: float  # spent training and evaluating
    peak_memory: int
    finished: float  # Unix time


def best_of(epochs: Sequence[Epoch], objective: str) -> Epoch:
    """The earlier of two equals."""
    return max(epochs, key=lambda epoch: epoch.dev[objective])


Fault = Literal["trial", "too big", "node"]
"""Where an error's cause lies: in the trial, in its need for memory, or in a node that can run no trial."""


@dataclass(frozen=True)
class Report:
    progress: float  # share of the trial's steps
    epoch: Epoch | None = None
    done: bool = False
    replayed: bool = False  # from a snapshot, which may hold later epochs
    cut_short: bool = False  # by the deadline
    error: str | None = None
    fault: Fault = "trial"
    warning: str | None = None
