"""The first stages on weak labels. Each is trained when a trial first needs it, and then serves all that do."""

import time
from dataclasses import replace

from aspectune.models.encoder import Encoder
from aspectune.search.policies.base import Policy
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.tasks import get_task
from aspectune.trainables.job import Run, TrialRequest, first_stage_of

_MOST_OF_THE_TIME = 0.6  # that is left. A first stage that is cut short there still serves


class FirstStagePolicy(Policy):
    """It runs beside the policy of a phase, and proposes nothing by itself."""

    def __init__(self, folder: SweepFolder, study: Study, limit: TimeLimit, encoders: dict[str, Encoder]) -> None:
        stages = [trial for trial in study.all_trials() if trial.kind == "first stage"]
        super().__init__((trial for trial in stages if not trial.ended), limit)  # so one that has failed is tried again
        self._folder, self._encoders = folder, encoders

    def awaited_by(self, trial: Trial) -> Trial | Run | None:
        """The first stage that this trial still lacks: its trial if it has one, and else the run to make."""
        if not trial.config.weak_epochs:
            return None
        run = first_stage_of(trial.run, get_task(self._folder.spec.task), self._encoders[trial.config.model])
        model = self._folder.models.first_stage_of(trial)
        latest = next(
            (stage for stage in reversed(self.trials.values()) if self._folder.models.of(stage) == model), None
        )
        if latest and latest.state != "complete":
            return latest
        return None if model.exists else run

    def request(self, trial: Trial) -> TrialRequest:
        deadline = time.time() + _MOST_OF_THE_TIME * self.limit.training_left if self.limit.seconds else None
        weak_labels = self._folder.read_weak_labels(trial.run.weak_file)
        return replace(super().request(trial), deadline=deadline, weak_labels=weak_labels)

    @property
    def may_propose(self) -> bool:
        return False

    def propose(self) -> None:
        return None

    def keeps_model(self, trial: Trial) -> bool:
        return True

    def tell(self, trial: Trial) -> None:
        """Nothing follows from it."""
