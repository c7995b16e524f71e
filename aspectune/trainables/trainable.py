"""The Ray Tune trainable: one reused worker that runs trial after trial."""

import math
import os
import shutil
import time
import traceback
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
from ray import tune

from aspectune.errors import SweepError, cause, is_disk_full
from aspectune.models.params import Params
from aspectune.spaces.memory import DoesNotFit
from aspectune.trainables import heartbeat, shipping
from aspectune.trainables.job import Assignment, Job, Report, trial_folder
from aspectune.trainables.storage import Storage

if TYPE_CHECKING:
    from aspectune.trainables.workshop import Workshop


class _UnfitNode(SweepError):
    """The worker could not get ready, whatever the trial."""


class FineTuneTrainable(tune.Trainable):
    """A step ends with an epoch, or after a few seconds so that the driver can show progress."""

    def setup(self, config: dict[str, Any], job: Job) -> None:
        os.environ["RAYON_NUM_THREADS"] = str(job.share.cpus)  # the tokenizer's threads
        self._job = job
        self._workshop: Workshop | None = None
        self._model = Path(self.logdir).parent / f"model-{ray.get_runtime_context().get_actor_id()}"
        self._model.parent.chmod(0o700)  # a cluster's temp folder is open to every user of the node
        heartbeat.start_beating()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._assignment: Assignment = new_config["assignment"]
        self._reports = self.reports(self._assignment)
        self.cleanup()
        return True

    def reports(self, assignment: Assignment) -> Generator[Report, None, None]:
        from aspectune.trainables.loop import fine_tune  # torch, which the driver may not want to wait for
        from aspectune.trainables.snapshots import Snapshots

        job, folder = self._job, trial_folder(assignment.number, assignment.params)
        try:
            self._workshop = self._workshop or self._open_workshop()
        except Exception as error:
            raise _UnfitNode(str(error) if isinstance(error, SweepError) else cause(error)) from error
        storage = job.storage and partial(Storage, *job.storage, folder)
        snapshots = Snapshots(storage, self._model, job.objective) if storage else None
        params, deadline = Params(**assignment.params), assignment.deadline or math.inf
        for report in fine_tune(self._workshop, params, assignment.seed, self._model, snapshots, deadline):
            if report.epoch and snapshots:
                report, snapshots.warning = replace(report, warning=snapshots.warning), None
            yield report

    def _open_workshop(self) -> "Workshop":
        from aspectune.trainables.workshop import Workshop

        job = self._job
        if job.version and (own := metadata.version("aspectune")) != job.version:
            raise SweepError(f"it has aspectune {own}, and the driver has {job.version}")
        encoders = dict(job.encoders)
        for number, (name, parcel) in enumerate(job.parcels.items()):
            encoders[name] = shipping.unpack(encoders[name], parcel, self._model.parent / f"encoder-{number}")
        return Workshop(replace(job, encoders=encoders))

    def step(self) -> dict[str, Any]:
        until = time.monotonic() + self._assignment.report_seconds
        try:
            report = next(found for found in self._reports if found.epoch or time.monotonic() > until)
        except Exception as error:  # raised to Tune, it would cost the worker and its caches
            traceback.print_exc()
            if needs_new_process(error):
                raise RuntimeError(cause(error)) from None  # on one line, as the driver quotes only the last
            report = _failure(error)
        worker = ray.get_runtime_context().current_actor
        return {"number": self._assignment.number, "report": report, "worker": worker, "done": report.done}

    def model_files(self) -> dict[str, int]:
        """The best epoch's files and their sizes. The driver fetches them if the trial leads."""
        return {path.name: path.stat().st_size for path in self._model.iterdir() if path.is_file()}

    def read_model(self, name: str, offset: int) -> bytes:
        with (self._model / name).open("rb") as stream:
            stream.seek(offset)
            return stream.read(shipping.CHUNK_BYTES)

    def cleanup(self) -> None:
        shutil.rmtree(self._model, ignore_errors=True)


def needs_new_process(error: Exception) -> bool:
    """A CUDA error sticks to its process. One that came before any trial is the node's, and would come again."""
    return "CUDA error" in str(error) and not isinstance(error, _UnfitNode)


def _failure(error: Exception) -> Report:
    if is_disk_full(error):
        return Report(0.0, done=True, error="the disk of Ray's temp folder is full", fault="node")
    message = str(error) if isinstance(error, SweepError) else cause(error)
    if isinstance(error, _UnfitNode):
        return Report(0.0, done=True, error=message, fault="node")
    return Report(0.0, done=True, error=message, fault="too big" if isinstance(error, DoesNotFit) else "trial")
