"""Running a sweep on this machine."""

import tempfile
from pathlib import Path

from aspectune.files import require_space
from aspectune.search.driver import Driver
from aspectune.search.launch import local_ray
from aspectune.spaces.fit import Fit, fit_machine
from aspectune.spaces.inputs import Inputs
from aspectune.spaces.resources import this_machine
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.trainables.job import Job
from aspectune.trainables.storage import Storage


class ThisMachine:
    def __init__(self) -> None:
        self._cards = 0

    def fit(self, spec: SweepSpec, inputs: Inputs) -> Fit:
        machine = this_machine(use_cards=spec.gpus != 0)
        self._cards = machine.cards
        fit = fit_machine(spec, inputs, machine, spec.max_trials)
        require_space(Path(tempfile.gettempdir()), inputs.model_bytes * fit.share.parallel)
        if spec.storage:
            with Storage(spec.storage).marker():
                pass
        return fit

    def run(self, driver: Driver, job: Job) -> None:
        with local_ray(job.share, self._cards) as scratch:
            from aspectune.search.tuner import run_trials  # Ray must be imported under our settings

            run_trials(driver, job, scratch, lambda: job.share.parallel)
