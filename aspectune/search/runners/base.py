"""What a runner is."""

from typing import Protocol

from aspectune.planning.inputs import Inputs
from aspectune.planning.resources import TrialResources
from aspectune.search.driver import Driver
from aspectune.spaces.spec import SweepSpec
from aspectune.trainables.job import Job


class Runner(Protocol):
    """A place where trials run."""

    def assign_resources(self, spec: SweepSpec, inputs: Inputs) -> TrialResources:
        """Settle what each trial gets, and refuse what the place does not have."""

    def run(self, driver: Driver, job: Job) -> None:
        """Run trials until the driver has no more."""
