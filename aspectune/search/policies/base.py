"""What a policy is."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable

from aspectune.search.state.trial import Trial
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.trainables.job import TrialRequest


class Policy(ABC):
    """The decisions of one phase. They follow from the trials so far, so a resumed phase decides alike."""

    shares_idle_cores = False  # which moves a score a little, so that `train` would not repeat it

    def __init__(self, trials: Iterable[Trial], limit: TimeLimit) -> None:
        self.trials = {trial.number: trial for trial in trials}  # the driver keeps them up to date
        self.limit = limit

    @property
    @abstractmethod
    def may_propose(self) -> bool:
        """Whether a new trial may be due now."""

    @abstractmethod
    def propose(self) -> Trial | None:
        """The next trial, which has no number yet. None if there is none for now."""

    @abstractmethod
    def keeps_model(self, trial: Trial) -> bool:
        """Whether the model of a trial that has just completed is fetched."""

    @abstractmethod
    def tell(self, trial: Trial) -> None:
        """Learn of a trial that has just been added, or has ended."""

    @property
    def trial_budget(self) -> int | None:
        """How many trials there may be in all, if that is known."""
        return None

    @property
    def has_model(self) -> bool:
        return any(trial.state == "complete" for trial in self.trials.values())

    def is_hopeless(self, trial: Trial) -> bool:
        """Whether a running trial is pruned."""
        return False

    def reconsider(self) -> None:  # noqa: B027
        """Learn that a first stage has ended, for which runs may have waited."""

    def is_obsolete(self, trial: Trial) -> bool:
        """Whether an interrupted trial is no longer wanted."""
        return False

    def request(self, trial: Trial) -> TrialRequest:
        """What the worker is sent. The time limit does not bind a rerun."""
        is_timed = self.limit.seconds and trial.kind != "rerun"
        return TrialRequest(trial.number, trial.run, time.time() + self.limit.training_left if is_timed else None)
