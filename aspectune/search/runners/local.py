"""Running trials on this machine."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from aspectune.files import require_space
from aspectune.inference.predictor import Predictor
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory_check import resources_on
from aspectune.planning.resources import Machine, TrialResources, this_machine
from aspectune.search.driver import Driver
from aspectune.search.runners.ray_session import local_ray
from aspectune.spaces.spec import SweepSpec
from aspectune.trainables.job import Job
from aspectune.trainables.storage import Storage


class LocalRunner:
    """Ray starts with the first trial, and serves all later phases and tasks until `close`."""

    def __init__(self) -> None:
        self._cpus = self._gpus = 0  # the most that any task needs
        self._ray = ExitStack()
        self._started_with: tuple[int, int] | None = None

    def machine(self, spec: SweepSpec) -> Machine:
        return this_machine(allow_gpu=spec.resources.allows_gpu)

    def assign_resources(self, spec: SweepSpec, inputs: Inputs) -> TrialResources:
        machine = self.machine(spec)
        resources = resources_on(machine, spec, inputs)
        require_space(Path(tempfile.gettempdir()), inputs.model_bytes * resources.parallel)
        if spec.storage:
            with Storage(spec.storage).marker():  # which proves that it can be written
                pass
        self._cpus = max(self._cpus, resources.cpus * resources.parallel)
        self._gpus = max(self._gpus, machine.gpu_count if resources.gpus else 0)
        return resources

    def run(self, driver: Driver, job: Job) -> None:
        if self._started_with != (self._cpus, self._gpus):  # a later task of a resumed suite may need more
            self.close()
            self._scratch = self._ray.enter_context(local_ray(self._cpus, self._gpus))
            self._started_with = self._cpus, self._gpus
        from aspectune.search.runners.tune import run_trials, ship  # Ray must be imported under our settings

        try:
            run_trials(driver, ship(driver, job, with_encoders=False), self._scratch, lambda: job.resources.parallel)
        except BaseException:  # after Ctrl-C, Tune leaves its workers running
            self.close()
            raise

    def open_model(self, model: Path, resources: TrialResources) -> Predictor:
        return Predictor(model, allow_gpu=bool(resources.gpus))

    def close(self) -> None:
        self._started_with = None
        self._ray.close()
