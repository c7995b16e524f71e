"""How a job travels to the workers. All goes through Ray, so a node needs neither the hub nor the driver's files."""

import inspect
import sysconfig
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

from ray import cloudpickle

from aspectune.errors import InputError, SweepError, cause
from aspectune.tasks.objective import Objective
from aspectune.trainables.job import Job, TrialRequest
from aspectune.trainables.model_shipping import Chunks, get_files, put_files, unpack_model


@dataclass(frozen=True, kw_only=True)
class Shipment:
    """A job, with all that a worker needs to open it."""

    job: Job  # without the objective's function
    packed_objective: bytes  # unpacked apart, so that a node that lacks one of its imports can say so
    encoder_files: dict[str, Chunks]  # empty where the workers see the driver's files
    storage: tuple[str, str] | None  # its URI, and the sweep's folder in it
    version: str  # the driver's, for nodes that join after it has checked the cluster

    @classmethod
    def pack(cls, job: Job, storage: tuple[str, str] | None, *, with_encoders: bool) -> "Shipment":
        encoders = job.encoders if with_encoders else {}
        return cls(
            job=replace(job, objective=Objective(job.objective.name)),
            packed_objective=pack_objective(job.objective),
            encoder_files={name: put_files(encoder.files()) for name, encoder in encoders.items()},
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
            get_files(files, encoders[name].folder)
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


def with_first_stage_here(request: TrialRequest, folder: Path) -> TrialRequest:
    """The request on a worker. The first worker on a node that needs a first stage writes it into `folder`."""
    if request.first_stage is None or request.first_stage_files is None:
        return request
    unpack_model(request.first_stage_files, folder / request.first_stage.name)
    return replace(request, first_stage=folder / request.first_stage.name)
