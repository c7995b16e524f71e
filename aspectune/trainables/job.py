"""What a driver sends to its workers, and what comes back."""

import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from aspectune.inference import metadata
from aspectune.models.config import Config
from aspectune.models.encoder import Encoder
from aspectune.planning.inputs import Inputs
from aspectune.planning.resources import TrialResources
from aspectune.planning.training_data import TrainingData
from aspectune.spaces.defaults import first_stage_config
from aspectune.tasks.base import Task
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.objective import Objective

_MOST_TOLD_EPOCHS = 12


@dataclass(frozen=True, kw_only=True)
class Job:
    """What all runs of a sweep share."""

    data: TrainingData
    encoders: dict[str, Encoder]
    resources: TrialResources
    precision: str = "auto"
    objective: Objective = field(default_factory=Objective)
    in_ray: bool = False

    @classmethod
    def of(cls, inputs: Inputs, resources: TrialResources, precision: str, *, in_ray: bool) -> "Job":
        return cls(
            data=inputs.data,
            encoders=inputs.encoders,
            resources=resources,
            precision=precision,
            objective=inputs.objective,
            in_ray=in_ray,
        )


CHECKED_OUTPUTS_FILE = "checked.outputs"
"""What a run in a race leaves: its outputs on the texts that check it."""


@dataclass(frozen=True)
class Finishing:
    """Marks a run of `auto` or `finish`, which keeps its last epoch. The study stores these fields by name."""

    fold: int | None  # that it does not learn; None to learn all labelled texts
    head_seed: int  # which all share, so that their weights can be averaged
    teachers: tuple[int, ...] = ()  # only in sweeps of formats 2 and 3: the trials that have taught a student
    teaches: str | None = None  # the file into which it writes weak labels for the unlabelled texts


@dataclass(frozen=True)
class Run:
    """A config with a seed. Within one job, the same run always trains the same model."""

    config: Config
    seed: int
    finishing: Finishing | None = None
    weak_file: str | None = (
        None  # within the sweep's folder, where its weak labels are not those that the sweep began with
    )
    is_first_stage: bool = False  # whether it learns the weak labels, for other runs to go on from


def first_stage_of(run: Run, task: Task, encoder: Encoder) -> Run:
    """The run whose model this one goes on from. It is the same for every seed."""
    config = first_stage_config(task, encoder).replace(epochs=run.config.weak_epochs)
    return Run(config, seed=0, weak_file=run.weak_file, is_first_stage=True)


@dataclass(frozen=True)
class TrialRequest:
    """Asks a worker to train a run, as the trial with this number."""

    number: int
    run: Run
    deadline: float | None = None  # the Unix time by which to have stopped, evaluated and answered
    seconds_between_updates: float = 5.0
    weak_labels: bytes | None = field(default=None, repr=False)  # for a first stage, its packed documents
    first_stage: Path | None = None  # the model to go on from
    first_stage_files: bytes | None = field(default=None, repr=False)  # where the worker cannot see that folder


def snapshot_folder(number: int, config: Config) -> str:
    """A trial's folder in the storage.

    Two copies of a sweep may give one number to different configs, and another format names the weights otherwise.
    """
    contents = json.dumps([metadata.FORMAT, config.to_json()], sort_keys=True)
    return f"trial-{number}-{zlib.crc32(contents.encode()):08x}"


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    loss: float
    dev: Metrics
    seconds: float  # spent training and evaluating
    peak_memory: int
    finished: float  # Unix time


def best_epoch(epochs: Sequence[Epoch], objective_name: str | None) -> Epoch:
    """The epoch with the highest score; of two equals, the earlier. Without a score to go by, the last."""
    if objective_name is None:
        return epochs[-1]
    return max(epochs, key=lambda epoch: epoch.dev[objective_name])


def is_worth_telling(epoch_number: int, epochs: int) -> bool:
    """Few texts take many short epochs, and a dozen lines show how they go."""
    return (epochs - epoch_number) % math.ceil(epochs / _MOST_TOLD_EPOCHS) == 0


Fault = Literal["trial", "too big", "node"]
"""Where an error's cause lies: in the trial, in its need for memory, or in a node that can run no trial."""


@dataclass(frozen=True)
class TrialUpdate:
    """News from a run that is training."""

    progress: float  # the share of the run's steps
    epoch: Epoch | None = None  # if one has just ended
    done: bool = False
    replayed: bool = False  # from a snapshot, which may hold later epochs
    cut_short: bool = False  # by the deadline
    error: str | None = None
    fault: Fault = "trial"
    warning: str | None = None
    files: dict[str, bytes] = field(default_factory=dict, repr=False)  # what a run in a race leaves beside its model
