"""How long a run is expected to take, before any has been timed."""

import math
from functools import cache

from aspectune.models.config import Config
from aspectune.models.tokens import WINDOW_OVERLAP
from aspectune.planning.inputs import Inputs
from aspectune.planning.speed import TRAINING_PASSES, Speed, forward_operations
from aspectune.tasks.sampling import EpochSampler


class CostModel:
    def __init__(self, inputs: Inputs, speeds: dict[str, Speed]) -> None:
        """`speeds` is by encoder."""
        self._inputs, self._speeds = inputs, speeds
        self._passes = cache(self._passes_per_epoch)
        self._sizes = cache(self._rows_and_operations)

    def epoch_seconds(self, config: Config, *, checkpointing: bool = False) -> float:
        """An epoch on train, with its evaluation on dev."""
        row_count, on_train, on_dev = self._sizes(config.model, config.max_length)
        passes, speed = self._passes(config.undersample, config.oversample), self._speeds[config.model]
        training_passes = TRAINING_PASSES + 1 if checkpointing else TRAINING_PASSES
        if config.adversarial:
            training_passes *= 2
        operations = training_passes * passes * on_train + self._inputs.networks_per_run * on_dev
        steps = math.ceil(passes * row_count / config.batch_size)
        return operations * speed.seconds_per_operation + steps * speed.seconds_per_step

    def labelling_seconds(self, config: Config) -> float:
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

    def _passes_per_epoch(self, undersample: float | None, oversample: float) -> float:
        """How often an epoch goes through the training rows, over all networks."""
        inputs, train = self._inputs, self._inputs.data.train
        if not (undersample or oversample):
            return inputs.networks_per_run
        passes = 0.0
        for task in inputs.task.parts(inputs.schema) or [inputs.task]:
            schema = task.examples.schema(train, {})
            targets = [task.examples.target(document, schema) for document in train]
            if task.examples.is_paired:
                targets = [[label] for target in targets for label in target]
            passes += len(EpochSampler(targets, task.examples.unrelated_target, undersample, oversample)) / len(targets)
        return passes


def row_lengths(lengths: list[int], max_length: int, in_windows: bool) -> list[int]:
    """The lengths under this limit. A text that is read in windows takes several rows."""
    rows = []
    for length in lengths:
        beyond = max(0, length - max_length) if in_windows else 0
        rows += [min(length, max_length)] * (1 + math.ceil(beyond / (max_length * (1 - WINDOW_OVERLAP))))
    return rows
