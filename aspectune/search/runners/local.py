"""Running trials on this machine."""

import tempfile
from pathlib import Path

from aspectune.files import require_space
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory_check import resources_on
from aspectune.planning.resources import TrialResources, this_machine
from aspectune.search.base_driver import BaseDriver
from aspectune.search.runners.ray_session import local_ray
from aspectune.spaces.spec import SweepSpec
from aspectune.trainables.job import Job
from aspectune.trainables.storage import Storage


class LocalRunner:
    def __init__(self) -> None:
        self._cards = 0

    def assign_resources(self, spec: SweepSpec, inputs: Inputs) -> TrialResources:
        machine = this_machine(use_cards=spec.resources.allows_gpu)
        self._cards = machine.cards
        resources = resources_on(machine, spec, inputs)
        require_space(Path(tempfile.gettempdir()), inputs.model_bytes * resources.parallel)
        if spec.storage:
            with Storage(spec.storage).marker():  # which proves that it can be written
                pass
        return resources

    def run(self, driver: BaseDriver, job: Job) -> None:
        with local_ray(job.resources, self._cards) as scratch:
            from aspectune.search.runners.tune import run_trials, ship  # Ray must be imported under our settings

            run_trials(driver, ship(driver, job, with_encoders=False), scratch, lambda: job.resources.parallel)
