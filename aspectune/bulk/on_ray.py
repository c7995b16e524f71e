"""Labelling parts on a pool of Ray Data's actors, with one for each GPU, or else for each core."""

import logging
import pickle
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
import ray.data
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from aspectune.bulk.job import BulkJob
from aspectune.data.formats.files import write_file
from aspectune.data.formats.table_writers import RowLayout
from aspectune.environment import collect_garbage_less_often
from aspectune.errors import InputError, SweepError
from aspectune.inference.questions import Question
from aspectune.search.runners import nodes
from aspectune.search.runners.autoscaler import startable_nodes
from aspectune.trainables.model_shipping import pack_model, unpack_model

log = logging.getLogger(__name__)

_TRIES_OF_A_PART = 100  # Ray spends some on a dead node, until it knows of its death


def labelled_parts(
    job: BulkJob, question: Question, layout: RowLayout, folder: Path, names: Sequence[str], *, can_use_gpu: bool
) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each part's output, as they end. The input's parts lie in `folder`."""
    _quiet_ray_data()
    gpus, most_workers = _workers(can_use_gpu=can_use_gpu)
    run_name, packed = f"predict-{uuid.uuid4().hex}", list(map(pack_model, job.models))
    part_server = _part_server(folder)
    arguments = job, question, layout, part_server, packed, run_name, metadata.version("aspectune")
    parts = ray.data.from_items([{"name": name} for name in names], override_num_blocks=len(names))
    with warnings.catch_warnings(action="ignore"):  # Ray deprecates the only way to limit the tries
        labelled = parts.map(
            _Labeller,
            fn_constructor_args=arguments,
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=min(most_workers, len(names))),
            num_cpus=1,
            num_gpus=gpus,
            max_task_retries=_TRIES_OF_A_PART - 1,
        )
    try:
        for batch in labelled.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for part in batch.to_pylist():
                if part["refusal"]:
                    raise InputError(part["refusal"])
                yield part["name"], part["content"]
    except ray.exceptions.RayError as error:
        reason = str(error).strip().rpartition("\n")[2]  # of the worker's traceback
        raise SweepError(
            f"a worker has failed ({reason}). Each node needs the driver's version of Aspectune, and "
            "memory for a model on each core. The same command goes on from the parts that are done."
        ) from None
    finally:
        with suppress(Exception):  # the cluster may be what failed
            nodes.remove_scratch(run_name)


def _quiet_ray_data() -> None:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").handlers = [logging.NullHandler()]


def _workers(*, can_use_gpu: bool) -> tuple[int, int]:
    """The GPUs of each, and how many the cluster holds or can grow to hold."""
    living = nodes.living_nodes()
    grown = [*startable_nodes(living), *(node for node in living if node.is_head)]
    gpus = int(can_use_gpu and any(node.slots(1, 1) for node in (*living, *grown)))
    now, at_most = (sum(node.slots(1, gpus) for node in among) for among in (living, grown))
    if now:
        log.info("Labelling on %d %s%s", now, "GPU" if gpus else "core", "s" if now > 1 else "")
    else:
        log.info("Waiting for a node with a %s", "GPU" if gpus else "CPU")
    return gpus, max(now, at_most, 1)


def _part_server(folder: Path) -> Any:
    """An actor on the driver's node, from which a worker fetches a part."""

    class PartServer:  # needs nothing of ours
        def read(self, name: str) -> bytes:
            return (folder / name).read_bytes()

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options = {"num_cpus": 0, "max_restarts": -1, "max_task_retries": -1, "scheduling_strategy": here}
    return ray.remote(**options)(PartServer).remote()


class _Labeller:
    def __init__(
        self,
        job: BulkJob,
        question: Question,
        layout: RowLayout,
        part_server: Any,
        packed_models: Sequence[bytes],
        run_name: str,
        version: str,
    ) -> None:
        if metadata.version("aspectune") != version:
            raise SweepError(f"a node has aspectune {metadata.version('aspectune')}, and the driver has {version}")
        collect_garbage_less_often()
        self._job, self._question, self._layout, self._part_server = job, question, layout, part_server
        context = ray.get_runtime_context()
        self._scratch = Path(context.get_temp_dir(), context.get_session_name(), "artifacts", "models", run_name)
        self._scratch.mkdir(parents=True, exist_ok=True)
        folders = [self._scratch / f"stage-{number}" for number in range(len(packed_models))]
        for packed, folder in zip(packed_models, folders, strict=True):
            unpack_model(packed, folder)
        self._pipeline = job.pipeline(folders, allow_gpu=bool(ray.get_gpu_ids()))

    def __call__(self, part: dict[str, Any]) -> dict[str, Any]:
        documents = pickle.loads(ray.get(self._part_server.read.remote(part["name"])))
        pairs = self._pipeline.annotate(documents, self._question)
        with TemporaryDirectory(dir=self._scratch) as scratch:
            try:
                write_file(pairs, self._job.output_format, Path(scratch, "part"), ",", self._layout)
            except InputError as error:
                return {"name": part["name"], "content": b"", "refusal": str(error)}
            return {"name": part["name"], "content": Path(scratch, "part").read_bytes(), "refusal": ""}
