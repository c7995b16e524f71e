"""A phase's time limit: when training stops, and when the workers are given up."""

import math
import time
from dataclasses import dataclass

from aspectune.search.state import attributes
from aspectune.search.state.study import Study
from aspectune.spaces.spec import SweepSpec

_MOST_FOR_CLOSING = 0.25  # of the limit
_FOR_A_FIRST_MODEL = 30.0  # seconds that even a shorter limit gives a command to start and get one


@dataclass
class TimeLimit:
    """Times are those of `time.monotonic`."""

    seconds: float | None  # None for no limit
    started: float  # when this command began
    spent_before: float = 0.0  # by earlier commands
    closing_seconds: float = 0.0  # expected after the last trial, for scoring the finalists and recording
    fetching_seconds: float = 0.0  # spent copying models after training's end, while other workers had to wait
    is_budget: bool = False  # whether it is the sweep's `budget.time`, which counts over all its commands

    @property
    def spent(self) -> float:
        return self.spent_before + time.monotonic() - self.started

    @property
    def training_left(self) -> float:
        """Seconds until the trials must have ended, so that the sweep can close in time."""
        if self.seconds is None:
            return math.inf
        return self.seconds - min(self.closing_seconds, _MOST_FOR_CLOSING * self.seconds) - self.spent

    def is_over(self, has_model: bool) -> bool:
        """Whether the trials that have not answered are given up."""
        if self.seconds is None or self.spent < self.seconds + self.fetching_seconds:
            return False
        return has_model or time.monotonic() - self.started > _FOR_A_FIRST_MODEL


def budget_limit(spec: SweepSpec, study: Study, started: float) -> TimeLimit:
    """The sweep's time, for a command that began at `started`."""
    return TimeLimit(spec.budget.time, started, spent_before=study.read(attributes.SECONDS_SPENT) or 0, is_budget=True)
