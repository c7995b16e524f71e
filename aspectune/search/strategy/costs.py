"""How long a run will take, corrected by the trials that have been timed."""

from collections.abc import Iterable
from statistics import median

from aspectune.models.config import Config
from aspectune.planning.cost import CostModel
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory_check import MemoryCheck
from aspectune.planning.speed import rough_speed
from aspectune.search.state.trial import Trial

_SETUP_SECONDS = 2.0
_HANDLED_BYTES_PER_SECOND = 60e6  # of a model: loading, copying and fetching it
_SAVED_BYTES_PER_SECOND = 600e6  # after each epoch
_RECENT = 20


class Costs:
    def __init__(self, inputs: Inputs, check: MemoryCheck) -> None:
        resources, precision = check.resources, check.likely_precision
        speeds = {
            name: rough_speed(own, precision, resources.cpus, resources.gpus) for name, own in inputs.encoders.items()
        }
        self._inputs, self._model = inputs, CostModel(inputs, speeds)
        self._ratios: dict[str, dict[int, float]] = {}  # real over modelled seconds, by encoder and trial

    def learn(self, trials: Iterable[Trial]) -> None:
        """Take the timings of the search's trials, finished or not."""
        for trial in trials:
            if trial.epochs and not trial.cut_short and not trial.is_finishing:
                modelled = trial.epochs_run * self._model.epoch_seconds(trial.config)
                self._ratios.setdefault(trial.config.model, {})[trial.number] = trial.seconds / modelled

    def seconds(self, config: Config, *, learnt: float = 1.0, labelled: float = 0.0) -> float:
        """From handing a run out to having its model.

        Args:
            learnt: The amount of text that it trains on, as a multiple of train.
            labelled: The same for the texts that it labels afterwards.
        """
        model, size = self._model, self._inputs.model_bytes_of(config.model)
        work = config.epochs * learnt * model.epoch_seconds(config) + labelled * model.labelling_seconds(config)
        files = size / _HANDLED_BYTES_PER_SECOND + config.epochs * size / _SAVED_BYTES_PER_SECOND
        return _SETUP_SECONDS + files + work * self._ratio(config.model)

    def _ratio(self, encoder_name: str) -> float:
        of_all = [ratio for own in self._ratios.values() for ratio in own.values()]
        ratios = list(self._ratios.get(encoder_name, {}).values()) or of_all
        return median(ratios[-_RECENT:]) if ratios else 1.0
