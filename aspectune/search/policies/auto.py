"""The policy of `auto`'s search: a first model at once, then each encoder trained as thoroughly as the time allows.

These thorough configs are the presets. Within one encoder's space there is little to find, so tuning gets only the
time that is left beside them. After the search, `FinishPolicy` decides.
"""

import time
from collections.abc import Collection

from aspectune.models.config import Config
from aspectune.planning.cost import RUNS_IN_A_ROW, CostModel
from aspectune.planning.memory_check import MemoryCheck
from aspectune.search.policies.search import SearchPolicy
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial, ranked
from aspectune.search.strategy.noise import score_noise
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.spaces.defaults import priors
from aspectune.spaces.dimensions import Space

_FEWEST_RUNS_IN_A_ROW = 2.3  # for an encoder's quickest preset: this run, and a refit beside a fold
_SHARE_FOR_TUNING = 0.2  # of the whole time
_PATIENCE = 3  # tuned trials that do not beat the earlier ones beyond noise


class AutoPolicy(SearchPolicy):
    def __init__(
        self,
        folder: SweepFolder,
        study: Study,
        memory: MemoryCheck,
        limit: TimeLimit,
        costs: CostModel | None = None,
        without_weak_labels: Config | None = None,
    ) -> None:
        """`without_weak_labels` is the config that a sweep's weak labels have to beat."""
        super().__init__(folder, study, memory, limit, costs)
        counts = next(iter(memory.token_counts.values()))
        largest_first = reversed(folder.spaces.values())  # as it takes longest
        self._presets = [_presets_in(space, folder.spec.space) for space in largest_first]
        self._presets[:0] = [[without_weak_labels]] if without_weak_labels else []
        self._noise = score_noise(len(counts.dev_lengths))

    @property
    def is_exhausted(self) -> bool:
        return False  # the presets lie outside the space

    def _next_config_in_time(self, costs: CostModel) -> Config | None:
        return self._next_preset(costs) or self._proposed_within(self._seconds_for_tuning(costs), costs)

    def is_hopeless(self, trial: Trial) -> bool:
        """A preset is never pruned, since `finish` compares it on folds."""
        return not self._is_preset(trial) and super().is_hopeless(trial)

    def _next_preset(self, costs: CostModel) -> Config | None:
        """An encoder's most thorough preset that fits, with time left to run it again in `finish`."""
        tried = [trial.config for trial in self.trials.values() if not trial.cut_short]
        for most_thorough_first in self._presets:
            for config in most_thorough_first:
                if config in tried:  # so this encoder has had one that is at least as thorough
                    break
                runs = _FEWEST_RUNS_IN_A_ROW if config is most_thorough_first[-1] else RUNS_IN_A_ROW
                has_time = (
                    self._wait_seconds(config, costs) + runs * costs.run_seconds(config) <= self.limit.training_left
                )
                if has_time and self._memory.least_memory(config) <= self._memory.resources.memory:
                    return config
        return None

    def _seconds_for_tuning(self, costs: CostModel) -> float:
        """How long a tuned trial may take: while a preset runs anyway, or early on if tuning still pays."""
        running = (trial for trial in self.trials.values() if not trial.ended and self._is_preset(trial))
        lengths = [trial.started + costs.run_seconds(trial.config) - time.time() for trial in running]
        if not self._has_tuning_stopped_paying():
            lengths.append(_SHARE_FOR_TUNING * (self.limit.seconds or 0) - self.limit.spent)
        return max(lengths, default=0.0)

    def _has_tuning_stopped_paying(self) -> bool:
        tuned = [trial for trial in self.trials.values() if trial.ended and not self._is_preset(trial)]
        latest = tuned[-_PATIENCE:]
        earlier = ranked(trial for trial in self.trials.values() if trial not in latest)
        if len(latest) < _PATIENCE or not earlier:
            return False
        return max(trial.score or 0 for trial in latest) < (earlier[0].score or 0) + self._noise

    def _is_preset(self, trial: Trial) -> bool:
        return any(trial.config in configs for configs in self._presets)


def _presets_in(space: Space, given: Collection[str]) -> list[Config]:
    """The usual config with adversarial training, and then without. `given` names the user's own settings."""
    usual = priors(space)[0]
    return [usual] if "adversarial" in given else [usual.replace(adversarial=1.0), usual]
