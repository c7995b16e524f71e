"""What a runner is."""

from pathlib import Path
from typing import Protocol

from aspectune.inference.predictor import Predictor
from aspectune.planning.inputs import Inputs
from aspectune.planning.resources import Machine, TrialResources
from aspectune.search.driver import Driver
from aspectune.spaces.spec import SweepSpec
from aspectune.trainables.job import Job


class Runner(Protocol):
    """A place where trials run."""

    def machine(self, spec: SweepSpec) -> Machine:
        """The weakest machine that would run the sweep's trials."""

    def assign_resources(self, spec: SweepSpec, inputs: Inputs) -> TrialResources:
        """Settle what each trial gets, and refuse what the place does not have."""

    def run(self, driver: Driver, job: Job) -> None:
        """Run trials until the driver has no more."""

    def open_model(self, model: Path, resources: TrialResources) -> Predictor:
        """A saved model, to be run where the trials are."""
