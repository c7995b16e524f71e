"""How a job travels to the workers. All goes through Ray, so a node needs neither the hub nor the driver's files."""

import inspect
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock
from ray import cloudpickle

from aspectune.errors import InputError, SweepError, cause
from aspectune.files import new_folder
from aspectune.tasks.objective import Objective
from aspectune.trainables.job import Job, TrialRequest

CHUNK_BYTES = 32 * 2**20

_Chunks = dict[str, list[Any]]  # for each file's name, Ray's references to its chunks


@dataclass(frozen=True, kw_only=True)
class Shipment:
    """A job, with all that a worker needs to open it."""

    job: Job  # without the objective's function
    packed_objective: bytes  # unpacked apart, so that a node that lacks one of its imports can say so
    encoder_files: dict[str, _Chunks]  # empty where the workers see the driver's files
    storage: tuple[str, str] | None  # its URI, and the sweep's folder in it
    version: str  # the driver's, for nodes that join after it has checked the cluster

    @classmethod
    def pack(cls, job: Job, storage: tuple[str, str] | None, *, with_encoders: bool) -> "Shipment":
        encoders = job.encoders if with_encoders else {}
        return cls(
            job=replace(job, objective=Objective(job.objective.name)),
            packed_objective=pack_objective(job.objective),
            encoder_files={name: _put_files(encoder.files()) for name, encoder in encoders.items()},
            storage=storage,
            version=metadata.version("aspectune"),
        )

    def unpack(self, folder: Path) -> Job:
        """The job, on a worker. The first worker on a node writes the encoders into `folder`."""
        own_version = metadata.version("aspectune")
        if own_version != self.version:
            raise SweepError(f"it has aspectune {own_version}, and the driver has {self.version}")
        encoders = dict(self.job.encoders)
        for number, (name, files) in enumerate(self.encoder_files.items()):
            encoders[name] = replace(encoders[name], folder=folder / f"encoder-{number}")
            _get_files(files, encoders[name].folder)
        return replace(self.job, encoders=encoders, objective=cloudpickle.loads(self.packed_objective))


def pack_objective(objective: Objective) -> bytes:
    """The objective for sending. A function from a notebook or from the user's own file travels with its code."""
    module = inspect.getmodule(objective.function)
    file = getattr(module, "__file__", None)
    is_users_own = file is not None and not Path(file).is_relative_to(sysconfig.get_path("purelib"))
    if is_users_own:
        cloudpickle.register_pickle_by_value(module)
    try:
        packed: bytes = cloudpickle.dumps(objective)
    except Exception as error:
        raise InputError(
            f"the objective {objective.name} cannot be sent to the workers ({cause(error)}). "
            "Open files and connections within the function, not outside it."
        ) from None
    finally:
        if is_users_own:
            cloudpickle.unregister_pickle_by_value(module)
    return packed


def pack_model(folder: Path) -> bytes:
    """Put a saved model's files into Ray, where they stay until the command ends."""
    packed: bytes = cloudpickle.dumps(_put_files(folder.iterdir()))
    return packed


def unpack_model(packed: bytes, folder: Path) -> None:
    """Write it into a new folder, unless another worker on this node has."""
    _get_files(cloudpickle.loads(packed), folder)


def with_first_stage_here(request: TrialRequest, folder: Path) -> TrialRequest:
    """The request on a worker. The first worker on a node that needs a first stage writes it into `folder`."""
    if request.first_stage is None or request.first_stage_files is None:
        return request
    unpack_model(request.first_stage_files, folder / request.first_stage.name)
    return replace(request, first_stage=folder / request.first_stage.name)


def _put_files(paths: Iterable[Path]) -> _Chunks:
    files = {}
    for path in paths:
        with path.open("rb") as stream:
            files[path.name] = [ray.put(stream.read(CHUNK_BYTES)) for _ in range(0, path.stat().st_size, CHUNK_BYTES)]
    return files


def _get_files(files: _Chunks, folder: Path) -> None:
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            return
        with new_folder(folder) as scratch:
            for name, chunks in files.items():
                with (scratch / name).open("wb") as stream:
                    stream.writelines(map(ray.get, chunks))
