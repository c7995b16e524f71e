"""The Ray Tune trainable: one reused worker that runs trial after trial."""

import gc
import os
import shutil
import time
import traceback
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
from ray import tune

from aspectune.environment import collect_garbage_less_often
from aspectune.errors import SweepError, cause, is_disk_full
from aspectune.planning.memory import DoesNotFit
from aspectune.trainables import heartbeat
from aspectune.trainables.job import Fault, TrialRequest, TrialUpdate, snapshot_folder
from aspectune.trainables.model_shipping import CHUNK_BYTES
from aspectune.trainables.shipping import Shipment, with_first_stage_here
from aspectune.trainables.storage import Storage

if TYPE_CHECKING:
    from aspectune.trainables.worker_cache import WorkerCache


class UnfitNode(SweepError):
    """The worker could not get ready, whatever the trial."""


class FineTuneTrainable(tune.Trainable):
    """One of Tune's steps ends with an epoch, or after a few seconds so that the driver can show progress."""

    def setup(self, config: dict[str, Any], shipment: Shipment) -> None:
        collect_garbage_less_often()
        os.environ["RAYON_NUM_THREADS"] = str(shipment.job.resources.cpus)  # the tokenizer's threads
        self._shipment = shipment
        self._cache: WorkerCache | None = None
        self._scratch = Path(self.logdir).parent
        self._scratch.chmod(0o700)  # a cluster's temp folder is open to every user of the node
        self._model_folder = self._scratch / f"model-{ray.get_runtime_context().get_actor_id()}"
        heartbeat.start_beating()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._request: TrialRequest = new_config["request"]
        self._updates = self.updates(self._request)
        self.cleanup()
        return True

    def updates(self, request: TrialRequest) -> Iterator[TrialUpdate]:
        from aspectune.trainables.requests import train_request  # torch, which the driver need not wait for
        from aspectune.trainables.snapshots import Snapshots

        cache, snapshots = self._open_cache(), None
        if self._shipment.storage:
            connect = partial(Storage, *self._shipment.storage, snapshot_folder(request.number, request.run.config))
            keeps_last_epoch = request.run.finishing or request.run.is_first_stage
            snapshots = Snapshots(connect, self._model_folder, None if keeps_last_epoch else cache.objective.name)
        request = with_first_stage_here(request, self._scratch)
        for update in train_request(cache, request, self._model_folder, snapshots):
            yield replace(update, warning=snapshots.take_warning()) if update.epoch and snapshots else update

    def _open_cache(self) -> "WorkerCache":
        from transformers import AutoTokenizer, PreTrainedModel  # noqa: F401 (now, to be frozen too)

        from aspectune.trainables.worker_cache import WorkerCache

        if self._cache is None:
            gc.freeze()  # each run collects garbage, and would walk through all that has been imported
            try:
                self._cache = WorkerCache(self._shipment.unpack(self._scratch))
            except Exception as error:
                raise UnfitNode(_message(error)) from error
        return self._cache

    def step(self) -> dict[str, Any]:
        until = time.monotonic() + self._request.seconds_between_updates
        try:
            update = next(update for update in self._updates if update.epoch or time.monotonic() > until)
        except Exception as error:  # raised to Tune, it would cost the worker and its caches
            traceback.print_exc()
            if needs_new_process(error):
                raise RuntimeError(cause(error)) from None  # on one line, as the driver quotes only the last
            update = _failure(error)
        worker = ray.get_runtime_context().current_actor
        return {"number": self._request.number, "update": update, "worker": worker, "done": update.done}

    def use_cores(self, count: int) -> None:
        """For the rest of this run."""
        import torch

        torch.set_num_threads(count)

    def model_files(self) -> dict[str, int]:
        """The best epoch's files and their sizes. The driver fetches them if the trial leads."""
        return {path.name: path.stat().st_size for path in self._model_folder.iterdir() if path.is_file()}

    def read_model(self, name: str, offset: int) -> bytes:
        with (self._model_folder / name).open("rb") as stream:
            stream.seek(offset)
            return stream.read(CHUNK_BYTES)

    def cleanup(self) -> None:
        shutil.rmtree(self._model_folder, ignore_errors=True)


def needs_new_process(error: Exception) -> bool:
    """Whether it is a CUDA error, which sticks to its process. One from before any trial would only come again."""
    return "CUDA error" in str(error) and not isinstance(error, UnfitNode)


def _message(error: Exception) -> str:
    return str(error) if isinstance(error, SweepError) else cause(error)


def _failure(error: Exception) -> TrialUpdate:
    if is_disk_full(error):
        return TrialUpdate(0.0, done=True, error="the disk of Ray's temp folder is full", fault="node")
    fault: Fault = "trial"
    if isinstance(error, UnfitNode):
        fault = "node"
    elif isinstance(error, DoesNotFit):
        fault = "too big"
    return TrialUpdate(0.0, done=True, error=_message(error), fault=fault)
