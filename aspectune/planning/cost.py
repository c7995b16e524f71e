"""How long things take: a run, runs side by side, and the closing work after the last one."""

import heapq
import math
from collections.abc import Mapping
from functools import cache
from statistics import median
from typing import NamedTuple

from aspectune.models.config import Config
from aspectune.models.tokens import WINDOW_OVERLAP
from aspectune.planning.inputs import Inputs
from aspectune.planning.resources import TrialResources
from aspectune.planning.speed import TRAINING_PASSES, Speed, forward_operations, rough_speed, scoring_rate
from aspectune.spaces.defaults import first_stage_config

START_SECONDS = 20.0  # until new workers train
_SETUP_SECONDS = 2.0  # of a run
_CLOSING_SECONDS = 5.0  # for stopping Ray, loading the finalists and writing to MLflow
_FINAL_MODEL_SECONDS = 5.0  # for its estimate, its timing and the report
_TIMING_SECONDS = 1.0  # for the latency of one encoder's network
_HANDLED_BYTES_PER_SECOND = 60e6  # of a model: loading, copying and fetching it
_SAVED_BYTES_PER_SECOND = 600e6  # after each epoch that is the best so far
_MOST_SAVES = 12
_FETCHED_BYTES_PER_SECOND = 100e6  # from a worker, with hashing
_COMPARED_ON_DEV = 3  # the winner, and its rivals, some of which are smaller
_RECENT_TIMINGS = 20


class Timing(NamedTuple):
    """What some epochs of a config really took."""

    config: Config
    epochs: int
    seconds: float
    learnt: float = 1.0  # the amount of text, as a multiple of train


class CostModel:
    def __init__(self, inputs: Inputs, resources: TrialResources, speeds: dict[str, Speed]) -> None:
        """`speeds` is by encoder."""
        self._inputs, self._resources, self._speeds = inputs, resources, speeds
        self._passes = cache(inputs.data.passes_per_epoch)
        self._sizes = cache(self._rows_and_operations)
        self._ratios: dict[str, dict[int, float]] = {}  # real over modelled seconds, by encoder and trial

    @classmethod
    def guessed(cls, inputs: Inputs, resources: TrialResources, precision: str) -> "CostModel":
        """A model that has timed no step yet. It is good once it has learnt of a trial."""
        speeds = {
            name: rough_speed(encoder.layers, encoder.body_parameters, precision, resources)
            for name, encoder in inputs.encoders.items()
        }
        return cls(inputs, resources, speeds)

    def learn(self, timings: Mapping[int, Timing]) -> None:
        """Correct `run_seconds` by these trials."""
        for number, (config, epochs, seconds, learnt) in timings.items():
            modelled = epochs * learnt * self.epoch_seconds(config)
            self._ratios.setdefault(config.model, {})[number] = seconds / modelled

    def run_seconds(self, config: Config, *, learnt: float = 1.0, labelled: float = 0.0) -> float:
        """From handing a run out to having its model.

        Args:
            learnt: The amount of text that it trains on, as a multiple of train.
            labelled: The same for the texts that it labels afterwards.
        """
        size = self._inputs.model_bytes_of(config.model)
        work = config.epochs * learnt * self.epoch_seconds(config) + labelled * self._labelling_seconds(config)
        files = size / _HANDLED_BYTES_PER_SECOND + min(config.epochs, _MOST_SAVES) * size / _SAVED_BYTES_PER_SECOND
        return _SETUP_SECONDS + files + work * self._correction(config.model)

    def first_stage_seconds(self, config: Config, text_count: int | None = None) -> float:
        """Of the first stage that this config goes on from, on so many weak texts. By default they are the sweep's."""
        inputs = self._inputs
        if not config.weak_epochs:
            return 0.0
        stage = first_stage_config(inputs.task, inputs.encoders[config.model]).replace(epochs=config.weak_epochs)
        return self.run_seconds(stage, learnt=(text_count or len(inputs.weak)) / len(inputs.data.train))

    def epoch_seconds(self, config: Config, *, checkpointing: bool = False) -> float:
        """An epoch on train, with its evaluation on dev."""
        row_count, on_train, on_dev = self._sizes(config.model, config.max_length)
        passes = self._inputs.networks_per_run * self._passes(config.undersample, config.oversample)
        speed = self._speeds[config.model]
        training_passes = TRAINING_PASSES + 1 if checkpointing else TRAINING_PASSES
        if config.adversarial:
            training_passes *= 2
        operations = training_passes * passes * on_train + self._inputs.networks_per_run * on_dev
        steps = math.ceil(passes * row_count / config.batch_size)
        return operations * speed.seconds_per_operation + steps * speed.seconds_per_step

    def closing_seconds(self, *, with_final_model: bool) -> float:
        """The time that a command needs after its last trial, most of it for scoring the finalists."""
        inputs, dev_count = self._inputs, len(self._inputs.data.dev)
        on_dev = [
            forward_operations(encoder, inputs.token_counts[name].dev_lengths)
            for name, encoder in inputs.encoders.items()
        ]
        tests_over_dev = sum(map(len, inputs.tests.values())) / dev_count
        fetching = inputs.model_bytes / _FETCHED_BYTES_PER_SECOND
        # Each encoder's best is tested, and so are the baseline and the default config, which have the first encoder.
        operations = _COMPARED_ON_DEV * max(on_dev) + tests_over_dev * (sum(on_dev) + 2 * on_dev[0])
        seconds = _CLOSING_SECONDS + self._resources.parallel * fetching
        seconds += _TIMING_SECONDS * len(inputs.encoders) * inputs.networks_per_run
        if with_final_model:
            operations += max(on_dev) * (tests_over_dev + len(inputs.data.checked_on(None)) / dev_count)
            seconds += _FINAL_MODEL_SECONDS + fetching
        return seconds + inputs.networks_per_run * operations / scoring_rate(self._resources)

    def _correction(self, encoder_name: str) -> float:
        of_all = [ratio for by_trial in self._ratios.values() for ratio in by_trial.values()]
        ratios = list(self._ratios.get(encoder_name, {}).values()) or of_all
        return median(ratios[-_RECENT_TIMINGS:]) if ratios else 1.0

    def _labelling_seconds(self, config: Config) -> float:
        """Running the model once over as many texts as train has."""
        _, on_train, _ = self._sizes(config.model, config.max_length)
        return self._inputs.networks_per_run * on_train * self._speeds[config.model].seconds_per_operation

    def _rows_and_operations(self, encoder_name: str, max_length: int) -> tuple[int, float, float]:
        """The training rows, and the operations of a forward pass over them and over dev's."""
        encoder, counts = self._inputs.encoders[encoder_name], self._inputs.token_counts[encoder_name]
        in_windows = self._inputs.task.examples.head_kind == "tags"
        train = row_lengths(counts.train_lengths, max_length, in_windows)
        dev = row_lengths(counts.dev_lengths, max_length, in_windows=True)
        return len(train), forward_operations(encoder, train), forward_operations(encoder, dev)


class Workers:
    """Simulated workers. Each run goes to the one that is free first."""

    def __init__(self, count: int) -> None:
        self._busy_until = [0.0] * count  # a heap

    @property
    def first_free(self) -> float:
        return self._busy_until[0]

    @property
    def end(self) -> float:
        return max(self._busy_until)

    def add(self, seconds: float, not_before: float = 0.0) -> float:
        """Returns when the run ends."""
        end = max(self.first_free, not_before) + seconds
        heapq.heapreplace(self._busy_until, end)
        return end

    def copy(self) -> "Workers":
        workers = Workers(0)
        workers._busy_until = list(self._busy_until)
        return workers


def row_lengths(lengths: list[int], max_length: int, in_windows: bool) -> list[int]:
    """The lengths under this limit. A text that is read in windows takes several rows."""
    rows = []
    for length in lengths:
        beyond = max(0, length - max_length) if in_windows else 0
        rows += [min(length, max_length)] * (1 + math.ceil(beyond / (max_length * (1 - WINDOW_OVERLAP))))
    return rows
