"""Running a finished model on a cluster's workers, whose head may be a small machine without a GPU."""

import logging
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import ray

from aspectune.data.document import Document
from aspectune.errors import cause
from aspectune.inference.predictor import Predictor
from aspectune.planning.resources import TrialResources
from aspectune.search.runners.nodes import living_nodes
from aspectune.tasks.values import LabelSchema, Output
from aspectune.trainables.model_shipping import pack_model, unpack_model

log = logging.getLogger(__name__)

_CHECK_SECONDS = 5.0
_LONGEST_WAIT_SECONDS = 300.0  # as other jobs may hold the workers


class PredictorOnWorkers(Predictor):
    """Where no worker answers, the model runs in this process, so that a sweep still ends."""

    def __init__(self, folder: Path, resources: TrialResources, given_up: Event) -> None:
        """`given_up` is shared by a command's models, so that it waits in vain only once."""
        super().__init__(folder, allow_gpu=False)
        self._resources, self._given_up = resources, given_up

    def outputs(self, documents: Sequence[Document], schema: LabelSchema) -> list[Output]:
        if self._given_up.is_set():
            return super().outputs(documents, schema)
        cpus, gpus = self._resources.cpus, self._resources.gpus
        task = _outputs_on_a_worker.options(num_cpus=cpus, num_gpus=gpus)
        try:
            return self._wait_for(task.remote(self._packed, documents, schema, cpus))
        except ray.exceptions.RayError as error:
            self._given_up.set()
            log.warning("no worker could score the model (%s), so it is scored here", cause(error))
            return super().outputs(documents, schema)

    @cached_property
    def _packed(self) -> bytes:
        return pack_model(self.folder)

    def _wait_for(self, call: Any) -> list[Output]:
        until = time.monotonic() + _LONGEST_WAIT_SECONDS
        while not ray.wait([call], timeout=_CHECK_SECONDS)[0]:
            has_worker = any(node.slots(self._resources.cpus, self._resources.gpus) for node in living_nodes())
            if not has_worker or time.monotonic() > until:
                ray.cancel(call, force=True)
                raise ray.exceptions.GetTimeoutError("none is free")
        outputs: list[Output] = ray.get(call)
        return outputs


def _run_model(packed: bytes, documents: Sequence[Document], schema: LabelSchema, cpus: int) -> list[Output]:
    import torch

    torch.set_num_threads(cpus)
    with TemporaryDirectory() as scratch:
        unpack_model(packed, Path(scratch, "model"))
        return Predictor(Path(scratch, "model")).outputs(documents, schema)


_outputs_on_a_worker: Any = ray.remote(max_calls=0)(_run_model)  # by default, each task on a GPU starts a new process
